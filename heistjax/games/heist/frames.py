"""The eight ways to turn or mirror a view, so that what is learnt in one holds in them all."""

from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from heistjax._xla.hints import materialize
from heistjax.games.heist.rules import SIGHT
from heistjax.games.heist.state import cell

_CELLS = [(x, y) for x in range(-SIGHT, SIGHT + 1) for y in range(-SIGHT, SIGHT + 1)]


class Frame(NamedTuple):
    """Three mirrorings, each of which is done or not, in this order."""

    swaps: Array  # x with y
    flips_x: Array
    flips_y: Array

    @classmethod
    def facing(cls, x: Array, y: Array) -> "Frame":
        """Returns the frame in which this offset points up, or between up and up-right."""
        swaps = abs(x) > abs(y)
        return materialize(cls(swaps, jnp.where(swaps, y, x) < 0, jnp.where(swaps, x, y) > 0))

    def offset(self, x: Array, y: Array) -> tuple[Array, Array]:
        x, y = jnp.where(self.swaps, y, x), jnp.where(self.swaps, x, y)
        return jnp.where(self.flips_x, -x, x), jnp.where(self.flips_y, -y, y)

    def by_move(self, values: Sequence[Array]) -> list[Array]:
        """Returns each move's value in the frame's order. Further values keep their places."""
        moved = list(values[:4])
        for done, order in zip(self, ((2, 3, 0, 1), (0, 1, 3, 2), (1, 0, 2, 3)), strict=True):
            moved = [jnp.where(done, moved[old], x) for old, x in zip(order, moved, strict=True)]
        return [*moved, *values[4:]]

    def move(self, move: Array | int) -> Array:
        """Returns the move that `move` becomes in the frame."""
        move = move ^ 2 * self.swaps.astype(jnp.int32)
        return move ^ jnp.where(move < 2, self.flips_y, self.flips_x).astype(jnp.int32)

    def window(self, window: Array) -> Array:
        images = ([cell(y, x), cell(-x, y), cell(x, -y)] for x, y in _CELLS)
        for done, targets in zip(self, zip(*images, strict=True), strict=True):
            window = jnp.where(done, _permuted(window, targets), window)
        return window


def _permuted(window: Array, targets: Sequence[int]) -> Array:
    """Returns `window` with its bits moved to `targets`, by one shift for each distance."""
    masks: dict[int, int] = {}
    for source, target in zip((cell(*x) for x in _CELLS), targets, strict=True):
        masks[target - source] = masks.get(target - source, 0) | 1 << source
    parts = ((window & x) << by if by > 0 else (window & x) >> -by for by, x in masks.items())
    return sum(parts, jnp.int32(0))
