"""A bit for each tile, read and written a small square at a time.

A grid is uint32[rows, words]: one word for each row, or two on a board wider than 32. It has MARGIN
empty rows above and below, so a square's rows are always one contiguous slice. What a tick costs
therefore follows the number of squares, and not the board's area.
"""

from collections.abc import Iterable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from heistjax import rng
from heistjax._xla.bitboards import nth_bit
from heistjax.games.heist.rules import SCOUT_SIGHT, STRIDE

MARGIN = SCOUT_SIGHT
_ONES = np.uint32(0xFFFFFFFF)


def coordinates(tile: Array) -> tuple[Array, Array]:
    return tile & STRIDE - 1, tile >> STRIDE.bit_length() - 1


def distance(a: Array, b: Array) -> Array:
    (ax, ay), (bx, by) = coordinates(a), coordinates(b)
    return abs(ax - bx) + abs(ay - by)


def words(side: int) -> int:
    return -(-side // 32)


def rows_of(tiles: Iterable[tuple[int, int]], side: int) -> np.ndarray:
    rows = np.zeros((side, words(side)), np.uint32)
    for x, y in tiles:
        rows[y, x // 32] |= np.uint32(1 << x % 32)
    return rows


def with_margin(rows: Array) -> Array:
    return jnp.pad(rows, ((MARGIN, MARGIN), (0, 0)))


def without_margin(grid: Array) -> Array:
    return grid[MARGIN:-MARGIN]


def unpack(grid: Array) -> Array:
    """Returns the grid as bool[side, side]."""
    rows = without_margin(grid)
    bits = rows[:, :, None] >> np.arange(32, dtype=np.uint32) & 1 == 1
    return bits.reshape(len(rows), -1)[:, : len(rows)]


def shifted(word: ArrayLike, by: Array) -> Array:
    """Returns `word` shifted left, or right if `by` is negative. XLA gives 0 from 32 bits on."""
    bits = jnp.asarray(word, jnp.uint32)
    return bits << by.astype(jnp.uint32) | bits >> (-by).astype(jnp.uint32)


def run(first: Array, last: Array) -> Array:
    """Returns a word with bits `first` to `last` set, ignoring any outside 0 to 31."""
    return shifted(_ONES, first.clip(min=0)) & shifted(_ONES, (last - 31).clip(max=0))


def _slice(grid: Array, y: Array, radius: int) -> tuple[Array, Array]:
    top = (y + MARGIN - radius).astype(jnp.uint32)
    return jax.lax.dynamic_slice_in_dim(grid, top, 2 * radius + 1), top


def read(grid: Array, tile: Array, radius: int) -> Array:
    """Returns the square around `tile`, as a word for each row. Bit 0 is its left column."""
    return cropped(_slice(grid, coordinates(tile)[1], radius)[0], tile)


def cropped(rows: Array, tile: Array) -> Array:
    """Returns the square around `tile`, as `read` does, given the whole rows that it spans."""
    x, radius = coordinates(tile)[0], len(rows) // 2
    square = shifted(rows[:, 0], radius - x)
    if rows.shape[1] > 1:
        square |= shifted(rows[:, 1], 32 + radius - x)
    return square & (2 << 2 * radius) - 1


def add(grid: Array, tile: Array, square: Array) -> Array:
    """Returns `grid` with a square's bits set around `tile`. They must all lie on the board."""
    x, y = coordinates(tile)
    radius = len(square) // 2
    rows, top = _slice(grid, y, radius)
    new = shifted(square[:, None], x - radius - 32 * np.arange(grid.shape[1], dtype=np.int32))
    return jax.lax.dynamic_update_slice_in_dim(grid, rows | new, top, 0)


def ways(above: Array, level: Array, below: Array) -> Array:
    """Returns a bit for each move onto a set tile, given the rows of `read` at radius 1."""
    return above >> 1 & 1 | below & 2 | (level & 1) << 2 | (level & 4) << 1


def only(tile: Array, shape: tuple[int, ...]) -> Array:
    """Returns uint32[rows, words, *tile.shape] with just `tile` set, or none if it is below 0."""
    x, y = coordinates(tile[None, None])
    rows, words = (jax.lax.broadcasted_iota(jnp.int32, (*shape, *tile.shape), i) for i in (0, 1))
    return jnp.where(rows == y, shifted(1, x - 32 * words), 0)


def places(side: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns the x of bit 0, and the y, for each word of a board's rows."""
    return 32 * np.arange(words(side), dtype=np.int32), np.arange(side, dtype=np.int32)[:, None]


def drawn(words: Array, random: Array) -> tuple[Array, Array, Array]:
    """Draw one set bit of `words` uniformly. Returns its word, its place and how many are set."""
    counts = jax.lax.population_count(words).astype(jnp.int32)
    ends = jnp.cumsum(counts, dtype=jnp.int32)
    rank = rng.below(random, ends[-1])
    index = (ends <= rank).sum(dtype=jnp.int32).clip(max=len(words) - 1)
    return index, nth_bit(words[index], rank - ends[index] + counts[index]), ends[-1]
