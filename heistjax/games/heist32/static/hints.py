"""What a thief has been told of a place: the columns and rows of rooms in which it may lie.

A hint is an int32 with a bit for each of the 7 columns of rooms, and above them for the 5 rows.
"""

import functools
import operator

import jax
import jax.numpy as jnp
from jax import Array

from heistjax._xla.bitboards import Bits
from heistjax.games.heist32 import rules as r
from heistjax.games.heist32 import tiles

LINES = (r.WIDTH // 2, r.HEIGHT // 2)  # by axis: x, then y
ANYWHERE = 2 ** sum(LINES) - 1

_FIRST_BIT = (0, LINES[0])


def band(axis: int, coordinate: Array, bands: Array | int) -> Array:
    """Returns which of `bands` equal bands across the board holds the rooms at this x or y."""
    return jax.lax.div((coordinate - 1 >> 1) * bands, jnp.int32(LINES[axis]))


def within(axis: int, number: Array, bands: Array | int) -> Array:
    """Returns the hint that a place lies in this band."""
    hint, lines = jnp.int32(ANYWHERE), LINES[axis]
    for line in range(lines):
        inside = (number * lines <= line * bands) & (line * bands < (number + 1) * lines)
        hint ^= jnp.where(inside, 0, 1 << _FIRST_BIT[axis] + line)
    return hint


def at(x: Array, y: Array) -> Array:
    """Returns the hint that names one room."""
    return within(0, band(0, x, LINES[0]), LINES[0]) & within(1, band(1, y, LINES[1]), LINES[1])


def rooms(hint: Array) -> Bits:
    def allowed(axis: int) -> Bits:
        lines = (
            _line(axis, line).when(hint >> _FIRST_BIT[axis] + line & 1 == 1)
            for line in range(LINES[axis])
        )
        return functools.reduce(operator.or_, lines)

    return allowed(0) & allowed(1)


def _line(axis: int, line: int) -> Bits:
    return tiles.where(lambda *spot: spot[axis] == 2 * line + 1)
