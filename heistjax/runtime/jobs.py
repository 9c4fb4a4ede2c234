"""What one device does with its share of the seeds: lanes that play episodes and are refilled."""

from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax._xla.nodes import Node
from heistjax._xla.trees import tree_index, tree_zeros
from heistjax.core import Game, Team
from heistjax.errors import InputError
from heistjax.runtime import rollouts
from heistjax.runtime.reset_pool import ResetPool, refill
from heistjax.runtime.rollouts import Episode

Metrics = dict[str, np.ndarray]  # by name: bool, int64 or float64 [episodes]


class Job(Node):
    """Plays each seed to its end, and gives its metrics. A subclass changes any step of that.

    An episode's input is its seed, or in a subclass any tree of arrays.
    """

    game: Game
    team: Team

    episodes_per_lane: ClassVar[int] = 16  # in one call to the device

    def begin(self, given: Any) -> Episode:
        return rollouts.begin(self.game, self.team, given)

    def advance(self, episode: Episode) -> Episode:
        return rollouts.advance(self.game, self.team, episode)[0]

    def finish(self, episode: Episode) -> Any:
        return self.game.metrics(episode.state, self.game.rules)

    def play(self, inputs: Any, count: Array) -> Any:
        """From inputs [episodes, ...] to outputs likewise, of which the first `count` are read."""
        return play_out(self, inputs, count, count_inputs(inputs) // self.episodes_per_lane)[0]

    def on_host(self, outputs: Any) -> Any:
        """The outputs as the caller gets them."""
        refined, metrics = self.game.refine(outputs), {}
        for name in self.game.metric_names:
            wide = {"b": bool, "i": np.int64, "u": np.int64}.get(refined[name].dtype.kind, float)
            metrics[name] = refined[name].astype(wide)
            if not np.isfinite(metrics[name]).all():
                raise InputError(
                    f"{self.game.id} gave a {name} that is not finite: check its settings"
                )
        return metrics


class MappedJob(Job):
    """Any function of a seed, with a lane for each and no refilling."""

    episodes_per_lane = 1

    def output(self, seed: Array) -> Any:
        raise NotImplementedError

    def play(self, inputs: Array, count: Array) -> Any:
        return jax.vmap(self.output)(inputs)

    def on_host(self, outputs: Any) -> Any:
        return outputs


class _Lanes(NamedTuple):
    place: Array  # uint32[lanes]: of each episode among the inputs
    episode: Episode  # packed


class _Playing(NamedTuple):
    lanes: _Lanes
    pool: ResetPool
    outputs: Any  # [episodes, ...]
    ticks: Array  # int32[]: how often the lanes have stepped


def count_inputs(inputs: Any) -> int:
    return len(jax.tree.leaves(inputs)[0])


def play_out(job: Job, inputs: Any, count: Any, width: int) -> tuple[Any, Array]:
    """The outputs for the first `count` of `inputs`, and how often the `width` lanes stepped."""
    room, inputs = count_inputs(inputs), jax.tree.map(jnp.asarray, inputs)
    count = jnp.asarray(count).astype(jnp.uint32)

    def reset(place: Array) -> _Lanes:
        given = tree_index(inputs, jnp.minimum(place, room - 1))
        return _Lanes(place, job.begin(given).packed(job.game))

    def finish(lane: _Lanes) -> Any:
        return job.finish(lane.episode.unpacked())

    def live(lanes: _Lanes) -> Array:
        return (lanes.place < count) & ~lanes.episode.state.unpack().done

    def tick(now: _Playing) -> _Playing:
        episode = jax.vmap(lambda x: job.advance(x.unpacked()).packed(job.game))(now.lanes.episode)
        return now._replace(lanes=_Lanes(now.lanes.place, episode), ticks=now.ticks + 1)

    def refill_and_play(now: _Playing) -> _Playing:
        lanes, pool = refill(reset, now.lanes, ~live(now.lanes), now.pool)
        # Refilling has a fixed cost, so it waits until an eighth of the lanes are idle.
        least = jnp.where(pool.next_seed < count, width * 7 // 8, 0)
        now = now._replace(lanes=lanes, pool=pool)
        now = jax.lax.while_loop(lambda now: live(now.lanes).sum() > least, tick, now)

        # An unfinished episode's entry is written again when it has ended.
        def write(outputs: Array, latest: Array) -> Array:
            return outputs.at[now.lanes.place].set(latest, mode="drop")

        return now._replace(outputs=jax.tree.map(write, now.outputs, jax.vmap(finish)(now.lanes)))

    one = jax.eval_shape(reset, jnp.uint32(0))
    empty = tree_zeros(one, width)._replace(place=jnp.full(width, room, jnp.uint32))
    pool = ResetPool(empty, jnp.int32(width), jnp.uint32(0))
    start = _Playing(empty, pool, tree_zeros(jax.eval_shape(finish, one), room), jnp.int32(0))
    end = jax.lax.while_loop(
        lambda now: live(now.lanes).any() | (now.pool.next_seed < count), refill_and_play, start
    )
    return end.outputs, end.ticks
