"""What an agent makes of its own views: windows as bits, and a chart kept by dead reckoning.

A window is a whole number with a bit for each of the 25 cells, as `state.cell` lays them out.
"""

import functools
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax._xla.bitboards import lowest_bit
from heistjax._xla.hints import lanes_last, materialize
from heistjax._xla.trees import unstack
from heistjax.games.heist import grids
from heistjax.games.heist import rules as r
from heistjax.games.heist.rules import SIGHT, STRIDE, WINDOW
from heistjax.games.heist.state import cell

_SPAN = range(-SIGHT, SIGHT + 1)
_ALL = 2 ** (WINDOW**2) - 1
_LEFT, _RIGHT = (sum(1 << cell(x, y) for y in _SPAN) for x in (-SIGHT, SIGHT))
_CENTRE = 1 << cell(0, 0)
EVEN = sum(1 << cell(x, y) for x in _SPAN for y in _SPAN if (x + y) % 2 == 0)
_KINDS = (r.FOG, r.WALL, r.TERMINAL, r.LOOT, r.EXIT, r.GUARD, r.KNOCKED_OUT, r.ALLY)


def near(dx: int, dy: int, reach: int) -> int:
    return sum(1 << cell(x, y) for x in _SPAN for y in _SPAN if abs(x - dx) + abs(y - dy) <= reach)


class Sight(NamedTuple):
    """The window of each of `_KINDS`."""

    fog: Array
    wall: Array
    terminal: Array
    loot: Array
    exit: Array
    guards: Array
    stunned: Array
    allies: Array


def look(observation: Array) -> Sight:
    def windows(cells: Array, kinds: Array) -> Array:
        bits = ((x == kinds).astype(jnp.int32) << i for i, x in enumerate(materialize(cells)))
        return functools.reduce(jnp.bitwise_or, bits)

    found = lanes_last(windows, observation.reshape(-1), np.array(_KINDS, np.int8))
    return Sight(*materialize(unstack(found, len(_KINDS))))


def neighbours(window: Array) -> Array:
    across = (window & ~_RIGHT) << 1 | (window & ~_LEFT) >> 1
    return (across | window << WINDOW | window >> WINDOW) & _ALL


def stamp(chart: Array, tile: Array, windows: Array) -> tuple[Array, Array]:
    """Returns `chart` with a window added to each plane at `tile`, and whether it changed."""
    x, y = grids.coordinates(tile)
    _, side, words = chart.shape
    rows, width = (y + np.array(_SPAN, np.int32)) % side, 32 * words
    lines = windows[:, None] >> WINDOW * np.arange(WINDOW, dtype=np.int32) & 2**WINDOW - 1
    shifts = (x - SIGHT - 32 * np.arange(words, dtype=np.int32)) % width
    seen = grids.shifted(lines[..., None], shifts) | grids.shifted(lines[..., None], shifts - width)
    old = chart.at[:, rows].get(mode="promise_in_bounds")
    new = chart.at[:, rows].set(old | seen, mode="promise_in_bounds", unique_indices=True)
    return new, (seen & ~old).any()


def walkable(sight: Sight) -> Array:
    """Returns the window's floor that can be walked to, without floor seen through a wall."""
    floor = jnp.int32(_CENTRE)
    for _ in range(WINDOW):
        floor = (floor | neighbours(floor)) & ~(sight.fog | sight.wall)
    return floor


def beside(side: int, tile: Array, dx: Array | int, dy: Array | int) -> Array:
    x, y = grids.coordinates(tile)
    return (y + dy) % side * STRIDE + (x + dx) % (32 * grids.words(side))


def distance(side: int, a: Array, b: Array) -> Array:
    (ax, ay), (bx, by) = grids.coordinates(a), grids.coordinates(b)
    dx, dy = abs(ax - bx), abs(ay - by)
    return jnp.minimum(dx, 32 * grids.words(side) - dx) + jnp.minimum(dy, side - dy)


def offset(window: Array) -> tuple[Array, Array]:
    """Returns the x and y of the first cell that is set, from the window's middle."""
    row, column = divmod(lowest_bit(window.astype(jnp.uint32)), WINDOW)
    return column - SIGHT, row - SIGHT


def spotted(side: int, tile: Array, window: Array, before: Array) -> Array:
    """Returns the tile of what is in the window around `tile`, or `before` if it is empty."""
    return jnp.where(window != 0, beside(side, tile, *offset(window)), before)
