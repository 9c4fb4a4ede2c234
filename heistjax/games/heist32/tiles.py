"""Sets of tiles on the 15 by 11 board."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from heistjax._xla.bitboards import Bits
from heistjax.games.heist32.rules import SIZE, WIDTH


def where(condition: Callable[[int, int], bool]) -> Bits:
    """Returns the constant set of tiles inside the border whose x and y meet `condition`."""
    inside = (t for t in range(WIDTH, SIZE - WIDTH) if 0 < t % WIDTH < WIDTH - 1)
    return Bits.of(SIZE, (tile for tile in inside if condition(tile % WIDTH, tile // WIDTH)))


def rooms() -> Bits:
    return where(lambda x, y: x % 2 == y % 2 == 1)


def only(*tiles: Array) -> Bits:
    chosen = Bits.of(SIZE)
    for tile in tiles:
        chosen |= chosen.only(tile)
    return chosen


def coordinates(tile: Array) -> tuple[Array, Array]:
    """Returns (x, y), or (-1, -1) for a negative tile."""
    y = (tile.astype(jnp.uint32) // WIDTH).astype(jnp.int32)
    return jnp.where(tile < 0, -1, tile - y * WIDTH), jnp.where(tile < 0, -1, y)


def beside(a: Array, b: Array) -> Array:
    """Returns whether two tiles are the same or neighbours. A negative tile is beside none."""
    gap = abs(a - b)
    return ((gap <= 1) | (gap == WIDTH)) & (a >= 0) & (b >= 0)


def next_to(spots: Bits, among: Bits) -> Bits:
    north, east, south, west = spots.neighbours(WIDTH)
    return (north | east | south | west) & among


def around(tiles: Bits, radius: int) -> Bits:
    """Returns the tiles inside the border that are within `radius` of `tiles` in both x and y."""
    inside = where(lambda x, y: True)

    def widen(_: int, now: Bits) -> Bits:
        row = now | now.shift(1) | now.shift(-1)
        return (row | row.shift(WIDTH) | row.shift(-WIDTH)) & inside

    return jax.lax.fori_loop(0, radius, widen, tiles)
