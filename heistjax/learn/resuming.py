"""Whether a user's own code is that which a run began with."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax import rng
from heistjax.agents.basic import Random
from heistjax.core import State, Team
from heistjax.learn.recipes import Recipe
from heistjax.learn.trainer import Trainer
from heistjax.provenance import resuming, tracing
from heistjax.provenance.contents import contents_digest
from heistjax.registry import GAMES, is_stock
from heistjax.runtime.jobs import Job, Metrics
from heistjax.runtime.rollouts import Episode, Overrule, Tick
from heistjax.runtime.runner import EpisodeRunner

_SEEDS = range(1, 257)


class _Probed(Job):
    """Gives checksums of an episode's actions, views and rewards, beside its metrics."""

    def begin(self, state: State, extra: Any) -> Episode:
        sums = {"actions": jnp.uint32(0), "whole": jnp.uint32(0), "real": jnp.float32(0)}
        return super().begin(state, sums)

    def advance(self, episode: Episode, overrule: Overrule | None = None) -> tuple[Episode, Tick]:
        after, tick = super().advance(episode, overrule)
        sums, given = episode.extra, jax.tree.leaves((tick.views, tick.outcome.reward))
        real = [x.astype(jnp.float32).ravel() for x in given if x.dtype.kind == "f"]
        new = {
            "actions": _mixed(sums["actions"], jax.tree.leaves(tick.actions)),
            "whole": _mixed(sums["whole"], [x for x in given if x.dtype.kind != "f"]),
            "real": sums["real"] + sum((abs(x) + x / 2).sum() for x in real),
        }
        return after._replace(extra={k: jnp.where(tick.live, new[k], sums[k]) for k in new}), tick

    def finish(self, episode: Episode, outputs: Any) -> Any:
        return super().finish(episode, outputs), episode.extra

    def on_host(self, outputs: Any) -> Any:
        return super().on_host(outputs[0]) | outputs[1]


def _mixed(checksum: Array, arrays: list[Array]) -> Array:
    flat = jnp.concatenate([x.ravel().astype(jnp.uint32) for x in arrays])
    return rng.draw(checksum, np.arange(len(flat)), flat).sum(dtype=jnp.uint32)


def record(trainer: Trainer) -> dict[str, Any]:
    """Returns entries for `run.json`. A recipe with no code of a user's needs none."""
    if trainer.all_ours:
        return {}
    recipe = trainer.recipe
    found: dict[str, Any] = {"played_by": trainer.provenance(), "contents": _contents(recipe)}
    if _plays_own_code(recipe):
        found["episodes"] = {name: values.tolist() for name, values in _play(recipe).items()}
    return found


def why_different(header: dict[str, Any], trainer: Trainer) -> str | None:
    """Returns why a run with that `run.json` must not go on, in words, or None if it may."""
    recipe, stored = trainer.recipe, header.get("played_by") or {}
    if "episodes" not in header and recipe.game.id in GAMES and not is_stock(recipe.game):
        return f"it began on {recipe.game.id} as heistjax has it"
    if not stored and "contents" not in header:
        return None
    now = trainer.provenance()
    retraced = bool(now) and isinstance(stored, dict) and stored.get("tools") == now["tools"]
    if not retraced and "contents" in header:
        if not header["contents"]:
            return "its learner or networks cannot be shown to be the same with other tools"
        if header["contents"] != _contents(recipe):
            return "its learner or networks, or values that they read, differ"
    episodes = {name: np.array(x) for name, x in header.get("episodes", {}).items()}
    batches = [(_SEEDS, episodes)] if episodes else []
    return resuming.why_different([stored], now, batches, lambda _: _play(recipe), rounds=True)


def _contents(recipe: Recipe) -> str:
    chosen: list[Any] = [recipe.learner, *recipe.shapes.values()]
    return contents_digest([x.kind for x in chosen if getattr(x, "name", "") in recipe.own_code])


def _plays_own_code(recipe: Recipe) -> bool:
    return not tracing.all_ours((recipe.game, _team(recipe)))


def _team(recipe: Recipe) -> Team:
    """Returns the team to probe with. With no teacher, the learning roles play at random."""
    team = recipe.scripted(recipe.game)
    learners = [role.name for role in recipe.game.roles if role.name not in recipe.fixed]
    return team.replace(
        policies=team.policies | {x: Random() for x in learners if not recipe.teacher}
    )


def _play(recipe: Recipe) -> Metrics:
    runner, team = EpisodeRunner(len(_SEEDS)), _team(recipe)
    episodes: Metrics = runner.play_one(_Probed(recipe.game, team), _SEEDS)
    if recipe.options.senses:
        sensed = runner.play_one(_Probed(recipe.played(recipe.stages[0], 0), team), _SEEDS)
        episodes |= {f"sensed {name}": values for name, values in sensed.items()}
    return episodes
