"""Which seeds may be trained on, and which evaluate a team.

Training data comes from seeds of 2**31 and up, less the boards that a game holds out. Evaluation
plays seeds from 1, and in a game that holds boards out, only those.
"""

from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax import rng
from heistjax._xla.loops import while_any
from heistjax._xla.trees import tree_index
from heistjax.core import Game, Team
from heistjax.errors import LAST_SEED, InputError
from heistjax.runtime.jobs import Boards, Job, packed_state
from heistjax.runtime.runner import EpisodeRunner

FIRST_TRAINING_SEED = 2**31
MOST_DRAWS = 1000  # for one seed that is not held out
_REDRAWS = 2001  # a stream


def holds_out(game: Game) -> bool:
    return type(game).held_out is not Game.held_out


def training_seed(game: Game, number: Array, wanted: Any = True) -> Array:
    """Returns uint32[]: the seed that episode `number` trains on, or `number` unless `wanted`."""
    top = jnp.where(wanted, jnp.uint32(FIRST_TRAINING_SEED), 0)

    def tested(now: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        seed, _, draws = now
        held = wanted & game.held_out(game.reset(seed, game.rules)) & (draws < MOST_DRAWS)
        return jnp.where(held, rng.draw(number, _REDRAWS, draws) | top, seed), held, draws + held

    if not holds_out(game):
        return number | top
    return while_any(
        lambda now: now[1], tested, (number | top, jnp.bool(True), jnp.int32(0)), None
    )[0]


def unseen_seeds(game: Game, count: int) -> np.ndarray:
    """Returns the first `count` seeds from 1 up: held-out ones, in a game that has them."""
    if not holds_out(game):
        return np.arange(1, count + 1, dtype=np.uint32)
    return np.concatenate(list(_first(game, range(1, FIRST_TRAINING_SEED), count, held=True)))


def training_span(game: Game, count: int) -> range:
    """Returns the shortest range from the first training seed with `count` not held out."""
    seeds = range(FIRST_TRAINING_SEED, LAST_SEED + 1)
    if not holds_out(game):
        return range(seeds.start, seeds.start + count)
    last = max(int(found[-1]) for found in _first(game, seeds, count, held=False) if len(found))
    return range(seeds.start, last + 1)


def not_held_out(game: Game, seeds: Any, runner: EpisodeRunner) -> np.ndarray:
    seeds = np.asarray(seeds, np.uint32)
    return (
        seeds[~runner.play_one(_HeldOut(game, Team("", {})), seeds)] if holds_out(game) else seeds
    )


def _first(game: Game, seeds: range, count: int, held: bool) -> Iterator[np.ndarray]:
    """Yields the first `count` of `seeds` that are `held` out, or that are not, some at a time."""
    runner, job = EpisodeRunner(), _HeldOut(game, Team("", {}))
    left, size = count, runner.capacity(job)
    for start in range(0, len(seeds), size):
        some = seeds[start : start + size]
        found = some.start + np.flatnonzero(runner.play_one(job, some) == held)[:left]
        yield found.astype(np.uint32)
        if not (left := left - len(found)):
            return
        if left == count and start > 2**20:
            break
    kind = "few" if held else "many"
    raise InputError(
        f"{game.id} holds out too {kind} boards for {count:,} seeds: mend its held_out"
    )


class _HeldOut(Job):
    """Plays nothing, and gives whether each board is held out."""

    @property
    def episodes_per_lane(self) -> int:
        return 1

    def play(self, boards: Boards, extra: Any, count: Array) -> Any:
        return jax.vmap(lambda x: self.game.held_out(packed_state(self.game, x).unpack()))(
            tree_index(boards, 0)
        )

    def on_host(self, outputs: Any) -> Any:
        return outputs
