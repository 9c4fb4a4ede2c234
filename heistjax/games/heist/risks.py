"""Where a guard may be, from one agent's views: a Bayes filter on the 9x9 tiles around it.

A guard's walk is uniform, so one that has never been seen is on a tile in proportion to the ways
out of it. `odds` counts from that: it is 1 where nothing is known, and each tick a tile takes the
mean of its neighbours. Tiles that leave the square are forgotten.
"""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax._xla.hints import lanes_last, materialize
from heistjax.games.heist.charts import Sight
from heistjax.games.heist.routes import WAYS
from heistjax.games.heist.rules import SIGHT, WINDOW

CERTAIN = 256.0  # the risk of a guard that is sure to come: about the ways out of all its tiles

_REACH = 4
_UNSEEN = 0.6  # the chance that a tile not yet seen is floor
_BITS = np.pad(1 << np.arange(WINDOW**2, dtype=np.int32).reshape(WINDOW, WINDOW), _REACH - SIGHT)
_IS_EVEN = np.indices(_BITS.shape).sum(0) % 2 == 0


def start() -> Array:
    """Returns a first belief: a plane of each tile's chance of floor, and that times its odds."""
    return jnp.full((2, *_BITS.shape), _UNSEEN, jnp.float32)


def _stored(planes: Array) -> Array:
    bits = jax.lax.bitcast_convert_type(planes, jnp.int32)
    return jax.lax.bitcast_convert_type(materialize(bits), jnp.float32)


def _beside(plane: Array, beyond: Array | float = _UNSEEN) -> list[Array]:
    """Returns a plane for each move, with the value that the move leads to from each tile."""
    rest = [(0, 0)] * (plane.ndim - 2)
    wide, size = jnp.pad(plane, [(1, 1), (1, 1), *rest], constant_values=-1), len(plane)
    moved = (wide[1 + y : 1 + y + size, 1 + x : 1 + x + size] for x, y in WAYS[:4])
    return [jnp.where(x < 0, beyond, x) for x in moved]


def follow(belief: Array, move: Array, sight: Sight, afar: Sequence[Array]) -> Array:
    """Returns `belief` after the agent's `move`, the guards' steps and a new `sight`.

    `afar` is the odds beyond the square, at distances that are now even and odd.
    """

    def advance(belief: Array, move: Array, bits: Array, is_even: Array, *rest: Array) -> Array:
        moves, (even, odd, *windows) = [move == way for way in range(4)], rest
        fog, wall, guards = (window & bits != 0 for window in windows)
        seen, (floor, weight) = (bits != 0) & ~fog, belief
        floor = _stored(jnp.where(seen, 1.0 - wall, jnp.select(moves, _beside(floor), floor)))
        # The guards have not stepped yet, and so are on the other colour of tile.
        weight = jnp.select(moves, _beside(weight, _UNSEEN * jnp.where(is_even, odd, even)), weight)
        inflow = sum(_beside(_stored(weight * ~wall), _UNSEEN * jnp.where(is_even, even, odd)))
        arriving = jnp.where(seen, CERTAIN * guards, floor * inflow)
        return jnp.stack([floor, arriving / jnp.maximum(sum(_beside(floor)), 1e-3)])

    windows = sight.fog, sight.wall, sight.guards
    return lanes_last(advance, belief, move, _BITS, _IS_EVEN, *afar, *windows)


def by_way(belief: Array) -> Array:
    """Returns float32[5]: `CERTAIN` times the guards expected within 1 of each way's end."""

    def risks(belief: Array) -> Array:
        floor, weight = _stored(belief)

        def around(plane: Array, x: int, y: int) -> Array:
            return sum((plane[y + dy, x + dx] for dx, dy in WAYS[:4]), jnp.float32(0))

        def risk(x: int, y: int) -> Array:
            tiles = [(x + dx, y + dy) for dx, dy in WAYS]
            return sum((floor[b, a] * around(weight, a, b) for a, b in tiles), jnp.float32(0))

        return _stored(jnp.stack([risk(_REACH + x, _REACH + y) for x, y in WAYS]))

    return lanes_last(risks, belief)
