"""Which seed each episode plays, which may be trained on, and which evaluate a team.

Training data comes from seeds of 2**31 and up, less the boards that a game holds out. Evaluation
plays seeds from 1, and in a game that holds boards out, only those.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from heistjax import rng
from heistjax._xla.loops import while_any
from heistjax._xla.nodes import Node
from heistjax._xla.trees import tree_index
from heistjax.core import Game, State, Team
from heistjax.errors import LAST_SEED, InputError
from heistjax.runtime.jobs import Boards, Job, packed_state
from heistjax.runtime.runner import EpisodeRunner

FIRST_TRAINING_SEED = 2**31
MOST_DRAWS = 1000  # for one seed that is not held out
_REDRAWS, _IDENTITIES = 2001, 2002  # streams
_LEAST_ROOM = 1024  # for listed seeds, so that lists of most lengths share a program
_PATIENCE = 2**14  # seeds in a row with no new board, after which a game is taken to have no more


class SeedSet(Node):
    """Which seed episode n plays: one of a range, or of a list that a user or a learner has made.

    Episodes are numbered from `first`, and after `count` of them the seeds come round again.
    """

    first: Any
    count: Any
    listed: Any = None  # uint32[at least count]. With none, an episode's number is its seed.

    @classmethod
    def to_train_on(cls, listed: np.ndarray) -> "SeedSet":
        """Returns the `listed` seeds, or with none every seed that may be trained on."""
        if not len(listed):
            return cls(np.uint32(FIRST_TRAINING_SEED), np.uint32(FIRST_TRAINING_SEED))
        room = max(_LEAST_ROOM, 1 << (len(listed) - 1).bit_length())
        return cls(np.uint32(0), np.uint32(len(listed)), np.resize(listed, room))

    def at(self, numbers: Any) -> Any:
        """Returns the seeds of those episodes, given as uint32 or as a range within the set."""
        if isinstance(numbers, range):
            places = slice(numbers.start - self.first, numbers.stop - self.first)
            return numbers if self.listed is None else self.listed[places]
        places = (numbers - self.first) % self.count
        return self.first + places if self.listed is None else jnp.asarray(self.listed)[places]

    def has(self, seeds: Array) -> Array:
        if self.listed is None:
            return seeds - self.first < self.count
        return jnp.isin(seeds, self.listed)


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


def unseen_seeds(game: Game, count: int, trained: Any = ()) -> np.ndarray:
    """Returns the first `count` seeds from 1 up: held-out ones, in a game that has them.

    None has the board of a seed that is `trained` on, unless the game seems to have no other.
    """
    seeds = range(1, FIRST_TRAINING_SEED)
    if holds_out(game):
        return _first(_held_out(game), seeds, count, lambda held: held, "few")
    if len(trained):
        both = np.r_[trained, seeds[:_PATIENCE]].astype(np.uint32)
        known, usual = np.split(EpisodeRunner().play_one(_boards(game), both), [len(trained)])
        if not np.isin(usual, known).all():
            return _first(_boards(game), seeds, count, lambda x: ~np.isin(x, known), "few")
    usual = np.arange(1, count + len(trained) + 1, dtype=np.uint32)
    return usual[~np.isin(usual, trained)][:count]


def distinct_boards(game: Game, count: int) -> np.ndarray:
    """Returns the first training seed of each of the first `count` boards not held out."""
    runner, found = EpisodeRunner(), dict[int, int]()  # seeds by board
    for start in range(FIRST_TRAINING_SEED, LAST_SEED, _PATIENCE):
        before, seeds = len(found), not_held_out(game, range(start, start + _PATIENCE), runner)
        boards = runner.play_one(_boards(game), seeds).tolist() if len(seeds) else []
        for board, seed in zip(boards, seeds, strict=True):
            found.setdefault(board, seed)
        if len(found) >= count:
            return np.array(list(found.values())[:count], np.uint32)
        if len(found) == before:
            break
    raise InputError(f"{game.id} has only {len(found):,} boards to train on: lower boards")


def training_span(game: Game, count: int) -> range:
    """Returns the shortest range from the first training seed with `count` not held out."""
    seeds = range(FIRST_TRAINING_SEED, LAST_SEED + 1)
    if not holds_out(game):
        return range(seeds.start, seeds.start + count)
    last = _first(_held_out(game), seeds, count, np.logical_not, "many")[-1]
    return range(seeds.start, int(last) + 1)


def not_held_out(game: Game, seeds: Any, runner: EpisodeRunner) -> np.ndarray:
    seeds = np.asarray(seeds, np.uint32)
    return seeds[~runner.play_one(_held_out(game), seeds)] if holds_out(game) else seeds


def _first(job: Job, seeds: range, count: int, wanted: Callable[[Any], Any], kind: str) -> Any:
    """Returns the first `count` of `seeds` that are `wanted`, by what `job` gives for them."""
    runner, parts, left = EpisodeRunner(), [], count
    for start in range(0, len(seeds), size := runner.capacity(job)):
        some = seeds[start : start + size]
        parts.append(some.start + np.flatnonzero(wanted(runner.play_one(job, some)))[:left])
        if not (left := left - len(parts[-1])):
            return np.concatenate(parts).astype(np.uint32)
        if left == count and start > 2**20:
            break
    raise InputError(
        f"{job.game.id} holds out too {kind} boards for {count:,} seeds: mend its held_out"
    )


class _Describing(Job):
    """Plays nothing. It gives whether each board is held out, or if `hashed` a hash of it."""

    hashed: bool = struct.field(pytree_node=False)

    @property
    def episodes_per_lane(self) -> int:
        return 1

    def play(self, boards: Boards, extra: Any, count: Array) -> Any:
        read = self._hash if self.hashed else self.game.held_out
        return jax.vmap(lambda x: read(packed_state(self.game, x).unpack()))(tree_index(boards, 0))

    def _hash(self, state: State) -> Array:
        """A game that does not describe its boards is taken at its first state, less the seed."""
        fields = jax.tree.leaves(self.game.describe_board(state))
        fields = fields or [x for x in jax.tree.leaves(state) if x is not state.seed]
        plain = (x for x in map(jnp.ravel, fields) if isinstance(x.dtype, np.dtype))  # not keys
        whole = (x.astype("f4").view("u4") if x.dtype.kind == "f" else x for x in plain)
        flat = jnp.concatenate([x.astype(jnp.uint32) for x in whole])
        halves = _IDENTITIES + np.arange(2)[:, None]
        return rng.draw(halves, np.arange(len(flat)), flat).sum(1, jnp.uint32)

    def on_host(self, outputs: Any) -> Any:
        return np.ascontiguousarray(outputs).view(np.uint64)[:, 0] if self.hashed else outputs


def _held_out(game: Game) -> Job:
    return _Describing(game, Team("", {}), False)


def _boards(game: Game) -> Job:
    return _Describing(game, Team("", {}), True)
