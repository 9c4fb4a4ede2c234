"""Whether a user's own game, fixed policies and teacher are those that a run began with."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from heistjax import rng
from heistjax.agents.basic import Random
from heistjax.core import State, Team
from heistjax.learn.recipes import Recipe
from heistjax.runtime import editions, rollouts
from heistjax.runtime.jobs import MappedJob, Metrics
from heistjax.runtime.runner import EpisodeRunner
from heistjax.sweeps import provenance

_SEEDS = 256


class _Probed(MappedJob):
    """Gives a checksum of an episode's actions, and its metrics."""

    def output(self, state: State) -> Any:
        def tick(episode: rollouts.Episode) -> rollouts.Episode:
            after, played = rollouts.advance(self.game, self.team, episode)
            chosen = jnp.concatenate(jax.tree.leaves(played.actions))
            mixed = rng.draw(episode.extra, np.arange(len(chosen)), chosen).sum(dtype=jnp.uint32)
            return after._replace(extra=mixed)

        end = jax.lax.while_loop(lambda x: ~x.state.done, tick, self.begin(state, jnp.uint32(0)))
        return self.finish(end) | {"actions": end.extra}


def record(recipe: Recipe) -> dict[str, Any]:
    """For `run.json`. A recipe with no code of a user's needs nothing."""
    team = _team(recipe)
    if not (edition := editions.edition(recipe.game, team)):
        return {}
    episodes = {name: values.tolist() for name, values in _play(recipe, team).items()}
    return {"played_by": provenance.stamp(edition, recipe.game, team), "episodes": episodes}


def unchanged(header: dict[str, Any], recipe: Recipe) -> bool:
    if "episodes" not in header:
        return True
    team = _team(recipe)
    now = provenance.stamp(editions.edition(recipe.game, team), recipe.game, team)
    if (same := provenance.same_program(header.get("played_by"), now)) is not None:
        return same
    saved, again = header["episodes"], _play(recipe, team)
    known = {name: np.array(saved[name]) for name in saved.keys() & again.keys()}
    return provenance.same_episodes(known, again, team)


def _team(recipe: Recipe) -> Team:
    """Without a teacher, the roles that learn play at random, to give the others work."""
    team = recipe.scripted(recipe.game)
    learners = [role.name for role in recipe.game.roles if role.name not in recipe.fixed]
    return team.replace(
        policies=team.policies | {x: Random() for x in learners if not recipe.teacher}
    )


def _play(recipe: Recipe, team: Team) -> Metrics:
    return EpisodeRunner(_SEEDS).play_one(_Probed(recipe.game, team), range(1, _SEEDS + 1))
