"""Playing episodes into arrays that hold every live tick."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from heistjax._xla.trees import tree_index
from heistjax.core import Game, View
from heistjax.runtime.jobs import Job, Metrics
from heistjax.runtime.rollouts import Episode, Tick
from heistjax.runtime.runner import CPU_LANES, EpisodeRunner
from heistjax.teams import Setup

_BATCH_BYTES = 2**25


class Ticks(NamedTuple):
    """Whole episodes end to end, on the host. Arrays by role are [ticks, seats, ...]."""

    seed: np.ndarray  # [ticks]
    tick: np.ndarray  # [ticks]: from 0 in each episode
    views: dict[str, View]  # what the seats chose from
    actions: dict[str, dict[str, np.ndarray]]  # by role and head
    reward: dict[str, np.ndarray]
    terminated: np.ndarray  # bool[ticks]
    truncated: np.ndarray  # bool[ticks]
    last_views: dict[str, View]  # after each episode's last tick: [episodes, seats, ...]


def batch_seeds(game: Game) -> int:
    """Returns how many episodes to hold at once: a power of two, the same on any device."""
    views = jax.eval_shape(lambda: game.observe(game.reset(0, game.rules), game.rules))
    size = sum(x.size * x.dtype.itemsize for x in jax.tree.leaves(views))
    size += sum(4 * len(role.seats) * (len(role.heads) + 1) for role in game.roles)
    fitting = _BATCH_BYTES // (size * int(game.rules.max_ticks))
    return min(1 << max(fitting.bit_length() - 1, 0), CPU_LANES)


class Recorder:
    """Plays one setup with a runner."""

    def __init__(self, setup: Setup, runner: EpisodeRunner) -> None:
        self.runner = runner
        self._job = _Recorded(*setup, limit=int(setup.game.rules.max_ticks))

    def play(self, batches: Iterable[Any]) -> Iterator[Ticks]:
        """Yields the ticks of each batch of seeds in turn."""
        batches, ahead = itertools.tee(batches)
        played = self.runner.play((self._job, seeds) for seeds in ahead)
        return map(_unpadded, batches, played)

    def hosted(self, seeds: np.ndarray) -> Iterator[tuple[int, Ticks]]:
        """Yields a count of episodes and their ticks as they finish, for a team on the host."""
        for places, played in self.runner.hosted(self._job, seeds):
            yield len(places), _unpadded(seeds[places], played)


def _unpadded(seeds: Any, played: tuple[Any, ...]) -> Ticks:
    (live, kept), last_views = played
    episode, tick = np.nonzero(live)
    views, actions, reward, terminated, truncated = tree_index(kept, live)
    last_views = tree_index(last_views, live[:, 0])  # an episode may be over as it begins
    return Ticks(
        np.asarray(seeds)[episode], tick, views, actions, reward, terminated, truncated, last_views
    )


class _Recorded(Job):
    """Gives every tick as [episodes, limit, ...], and the last views."""

    limit: int = struct.field(pytree_node=False)

    @property
    def ticks(self) -> int:
        return self.limit

    def output(self, before: Episode, after: Episode, tick: Tick) -> Any:
        reward, terminated, truncated, _ = tick.outcome
        return tick.live, (tick.views, tick.actions, reward, terminated, truncated)

    def finish(self, episode: Episode, outputs: Any) -> Any:
        live, kept = outputs
        return (live & (jnp.arange(self.limit) < episode.state.tick), kept), self.views(episode)

    def on_host(self, outputs: Any) -> Any:
        return outputs

    def with_metrics(self, outputs: Any, more: Metrics) -> Any:
        return outputs
