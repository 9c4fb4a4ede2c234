"""An episode's state, and each agent's job in it. Arrays may have a last axis of lanes."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from heistjax._xla.hints import materialize
from heistjax._xla.lanes import fold, gathered, numbers
from heistjax.games.heist import grids
from heistjax.games.heist.rules import EXTRACTOR, HACKER, MUSCLE, SCOUT, STEPS
from heistjax.games.heist_alarm import rules as r
from heistjax.games.heist_alarm.boards import Board

_LAST = np.int32(2**30)


class Guards(NamedTuple):
    """Each field has an entry for each guard."""

    tile: Array
    down: Array  # bool
    mode: Array
    target: Array
    patience: Array
    contact: Array  # bool
    cut_off: Array  # bool: it hunts, and has found no way since a door last opened


class Ledger(NamedTuple):
    """What has been paid for. It leaves out a win's or an alarm's tick, whose reward is fixed."""

    work: Array  # int32[4]: each agent's jobs, in halves
    homing: Array  # int32[4]: steps nearer the exit
    alarm: Array  # float32


class RecordedDice(NamedTuple):
    """The guards' luck in a recording. Each has a die for a target, and one for a step."""

    dice: Array  # uint32[guards, 2]: for the next tick, in place of the seed's draws
    choices: Array  # int32[guards, 2]: how many each had on the last, or 0 if it was not used


class State(NamedTuple):
    seed: Array  # uint32
    tick: Array
    ending: Array
    board: Board
    clear: Array  # a grid: the floor, less the shut doors
    revealed: Array  # a grid
    agents: Array  # int32[4]: their tiles
    anchors: Array  # int32[4]
    guards: Guards
    alarm: Array  # float32
    hacks: Array
    secured: Array  # bool
    held: Array  # the ticks that have ended with the loot secured
    tagged: Array  # bool[sites]
    shut: Array  # bool[doors]
    ledger: Ledger
    tape: RecordedDice | None = None
    returns: Any = None  # see `core.returns`

    @property
    def done(self) -> Array:
        return self.ending != r.RUNNING

    @property
    def truncated(self) -> Array:
        return self.ending == r.TIMEOUT

    @property
    def disabled(self) -> Array:
        return self.hacks == r.HACKS

    @property
    def scouted(self) -> Array:
        return self.tagged.sum(0, dtype=jnp.int32) >= 2 + len(self.board.cameras)

    def countdown(self, rules: r.Rules) -> Array:
        return jnp.maximum(rules.max_ticks // 2 - self.held, 0).astype(jnp.int32)

    @property
    def to_tag(self) -> Array:
        """The untagged sites within the scout's reach, as bool[sites]."""
        sites = self.board.sites
        near = grids.distance(sites, self.agents[SCOUT]) <= r.TAG_REACH
        return near & ~self.tagged & (sites != r.ABSENT)

    @property
    def can_hack(self) -> Array:
        return ~self.disabled & (grids.distance(self.agents[HACKER], self.board.things[0]) <= 1)

    @property
    def door_ways(self) -> Array:
        """The hacker's move that each shut door stops, or 4, as int32[doors]."""
        offsets, ways = self.board.doors - self.agents[HACKER], jnp.int32(len(STEPS))
        for way, step in enumerate(STEPS):
            ways = jnp.where(self.shut & (offsets == step), way, ways)
        return ways

    @property
    def to_strike(self) -> Array:
        """The standing guards within the muscle's reach, as bool[guards]."""
        near = grids.distance(self.guards.tile, self.agents[MUSCLE]) <= r.MUSCLE_REACH
        return near & ~self.guards.down

    @property
    def can_secure(self) -> Array:
        near = grids.distance(self.agents[EXTRACTOR], self.board.things[1]) <= 1
        return near & self.disabled & ~self.secured

    def laid_out(self) -> "State":
        """Returns the state with the lanes of its short arrays side by side in memory."""
        leaves, structure = jax.tree.flatten(self)
        short = iter(gathered([x for x in leaves if x.ndim == 2]))
        state: State = jax.tree.unflatten(
            structure, [next(short) if x.ndim == 2 else x for x in leaves]
        )
        return state


def _words(grid: Array, lanes: ArrayLike, rows: Array, words: ArrayLike) -> Array:
    """Returns words of the lanes' grids by one flat index, as they lie end to end in memory."""
    index = (rows + lanes * grid.shape[0] + grids.MARGIN) * grid.shape[1] + words
    flat = jnp.moveaxis(grid, -1, 0).ravel()
    return materialize(flat.at[materialize(index.astype(jnp.uint32))].get(mode="promise_in_bounds"))


def squares(grid: Array, tiles: Array, radius: int) -> Array:
    """Returns uint32[2 * radius + 1, n, lanes]: `grids.read` around each of `tiles`."""
    lanes, words = (np.arange(grid.shape[axis], dtype=np.int32) for axis in (2, 1))
    down = np.arange(-radius, radius + 1, dtype=np.int32)[:, None, None, None]
    rows = _words(grid, lanes, grids.coordinates(tiles)[1] + down, words[:, None, None])
    return materialize(grids.cropped(rows, tiles))


def holds(grid: Array, tiles: Array, lanes: Array) -> Array:
    """Returns whether each of `tiles` is in the grid of its lane."""
    x, y = grids.coordinates(tiles)
    return _words(grid, lanes, y, x >> 5) >> (x & 31).astype(jnp.uint32) & 1 == 1


def some(flags: Array) -> Array:
    return fold(jnp.logical_or, flags, False)


def least(ranks: Array, wanted: Array) -> Array:
    """Returns bool[n], set at the wanted entry of least rank, if any. The earliest wins a tie."""
    keys = materialize(jnp.where(wanted, ranks << 5 | numbers(wanted), _LAST))
    return keys == materialize(fold(jnp.minimum, keys, _LAST - 1))


def first(wanted: Array) -> Array:
    return least(jnp.int32(0), wanted)


def picked(tiles: Array, chosen: Array, otherwise: Any) -> Array:
    """Returns the one of `tiles` that is chosen, or `otherwise` if none is."""
    tile = fold(jnp.maximum, jnp.where(chosen, tiles, r.ABSENT), np.int32(r.ABSENT))
    return materialize(jnp.where(tile == r.ABSENT, otherwise, tile))


def step_of(move: Array) -> Array:
    """Returns what each action adds to a tile, where there is no wall."""
    return sum((jnp.where(move == way, step, 0) for way, step in enumerate(STEPS)), jnp.int32(0))
