"""Playing episodes into arrays that hold every live tick."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from heistjax._xla.trees import tree_index, tree_zeros
from heistjax.core import Game, State, View
from heistjax.errors import Progress
from heistjax.runtime import rollouts
from heistjax.runtime.jobs import Boards, MappedJob
from heistjax.runtime.rollouts import Episode
from heistjax.runtime.runner import CPU_LANES, EpisodeRunner
from heistjax.runtime.teams import Setup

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
    """How many episodes to hold at once: a power of two, which depends on no device."""
    views = jax.eval_shape(lambda: game.observe(game.reset(0, game.rules), game.rules))
    size = sum(x.size * x.dtype.itemsize for x in jax.tree.leaves(views))
    size += sum(4 * len(role.seats) * (len(role.heads) + 1) for role in game.roles)
    fitting = _BATCH_BYTES // (size * int(game.rules.max_ticks))
    return min(1 << max(fitting.bit_length() - 1, 0), CPU_LANES)


class Recorder:
    """Plays one setup on the devices. `chunk`, `progress` and `total` are as for the runner."""

    def __init__(
        self, setup: Setup, chunk: int | None = None, progress: Progress = None, total: int = 0
    ) -> None:
        self.runner = EpisodeRunner(chunk, progress, total, CPU_LANES // batch_seeds(setup.game))
        self._job = _Recorded(*setup, limit=int(setup.game.rules.max_ticks))

    def play(self, batches: Iterable[range]) -> Iterator[Ticks]:
        """The ticks of each batch of seeds in turn."""
        batches, ahead = itertools.tee(batches)
        played = self.runner.play((self._job, seeds) for seeds in ahead)
        return map(_unpadded, batches, played)

    def hosted(self, seeds: np.ndarray) -> Iterator[tuple[int, Ticks]]:
        """For a team with seats on the host: episodes as they finish, with how many they are."""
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


class _Recorded(MappedJob):
    """Gives every tick as [episodes, limit, ...], and the last views."""

    limit: int = struct.field(pytree_node=False)

    def output(self, state: State) -> Episode:
        return self.begin(state, ()).packed(self.game)

    def play(self, boards: Boards, extra: Any, count: Array) -> Any:
        # One loop for all lanes, so that it stops with the longest episode, not at the limit.
        game, episodes = self.game, super().play(boards, extra, count)
        wanted = jnp.arange(boards[0].shape[1], dtype=jnp.uint32) < count

        @jax.vmap
        def advance(episode: Episode) -> tuple[Episode, Any]:
            after, x = rollouts.advance(game, self.team, episode.unpacked())
            kept = x.views, x.actions, x.outcome.reward, x.outcome.terminated, x.outcome.truncated
            return after.packed(game), (x.live, kept)

        def tick(now: tuple[Array, Episode, Any]) -> tuple[Array, Episode, Any]:
            index, episodes, record = now
            episodes, new = advance(episodes)
            return index + 1, episodes, jax.tree.map(lambda x, y: x.at[index].set(y), record, new)

        def unfinished(now: tuple[Array, Episode, Any]) -> Array:
            return (now[0] < self.limit) & (wanted & ~now[1].state.unpack().done).any()

        blank = tree_zeros(jax.eval_shape(advance, episodes)[1], self.limit)
        _, episodes, record = jax.lax.while_loop(unfinished, tick, (jnp.int32(0), episodes, blank))
        states = episodes.state.unpack()
        last_views = jax.vmap(lambda state: game.observe(state, game.rules))(states)
        return jax.tree.map(lambda x: x.swapaxes(0, 1), record), last_views
