"""Sets of tiles as a few 32-bit words.

Each word is a leaf of its own, so under `vmap` it is one contiguous vector over the batch, and
every operation here is elementwise: no gather, no scatter.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax._xla.hints import lanes_last, materialize
from heistjax._xla.nodes import Node

_ONES = np.uint32(0xFFFFFFFF)


def select(index: Array, options: Sequence[Any], default: Any = 0) -> Array:
    """Returns `options[index]` without a gather, or `default` if there is no such option."""
    chosen = default
    for position, option in enumerate(options):
        chosen = jnp.where(index == position, option, chosen)
    return chosen


def any_of(flags: Iterable[Array]) -> Array:
    return functools.reduce(operator.or_, flags)


def all_of(flags: Iterable[Array]) -> Array:
    return functools.reduce(operator.and_, flags)


def count_of(flags: Iterable[Array]) -> Array:
    return functools.reduce(operator.add, (flag.astype(jnp.int32) for flag in flags))


def narrowest(count: int) -> type:
    """Returns the smallest signed type for indices below `count`, so more fit a register."""
    return np.int8 if count <= 128 else np.int16


def lowest_bit(word: Array) -> Array:
    """Returns the place of a word's lowest set bit, or 32 if it has none."""
    return jax.lax.population_count(~word & (word - 1)).astype(jnp.int32)


def nth_bit(word: Array, rank: Array) -> Array:
    """Returns the place of the set bit that has `rank` set bits below it."""
    place = jnp.zeros_like(word)
    for half in (16, 8, 4, 2, 1):
        lower = jax.lax.population_count((word >> place) & (2**half - 1)).astype(jnp.int32)
        place, rank = jnp.where(rank >= lower, place + half, place), rank - lower * (rank >= lower)
    return place.astype(jnp.int32)


class Bits(Node):
    """A set of small whole numbers. Member i is bit i % 32 of word i // 32."""

    words: tuple[Array, ...]

    @classmethod
    def of(cls, size: int, members: Iterable[int] = ()) -> Bits:
        """Returns a constant set, with room for members below `size`."""
        whole = sum(1 << member for member in set(members))
        return cls(tuple(jnp.uint32(whole >> at & 0xFFFFFFFF) for at in range(0, size, 32)))

    @classmethod
    def pack(cls, flags: Array) -> Bits:
        """Returns the set of places where a vector is true."""
        return cls(tuple(words_of(flags)))

    def unpack(self, size: int) -> Array:
        """Returns the set as bool[size], which is the inverse of `pack`."""
        rows = jnp.stack(self.words)[:, None] >> np.arange(32, dtype=np.uint32)
        return (rows & 1 == 1).reshape(-1)[:size]

    def paint(
        self, shape: tuple[int, int], colour: Callable[[Array, Array, Any], Array], marks: Any
    ) -> Array:
        """Returns a picture of the set, with its cells numbered in reading order.

        Cell i is `colour(i, whether i is a member, marks)`. `colour` must be elementwise. It
        gets i in the narrowest signed type that holds it.
        """
        size = shape[0] * shape[1]
        starts = range(0, size, 8)
        octets = materialize([(self.words[at // 32] >> at % 32).astype(jnp.uint8) for at in starts])
        cells: np.ndarray = np.arange(8 * len(starts), dtype=narrowest(size)).reshape(-1, 8)

        def picture(cells: Array, octets: list[Array], bits: Array, marks: Any) -> Array:
            members = jnp.stack(jnp.broadcast_arrays(*octets))[:, None] & bits != 0
            flat = colour(cells, members, marks)
            return flat.reshape(-1, *flat.shape[2:])[:size].reshape(*shape, *flat.shape[2:])

        bits = np.uint8(1) << np.arange(8, dtype=np.uint8)
        return lanes_last(picture, cells, octets, bits, marks)

    def __and__(self, other: Bits) -> Bits:
        return jax.tree.map(operator.and_, self, other)

    def __or__(self, other: Bits) -> Bits:
        return jax.tree.map(operator.or_, self, other)

    def __xor__(self, other: Bits) -> Bits:
        return jax.tree.map(operator.xor, self, other)

    def __sub__(self, other: Bits) -> Bits:
        return jax.tree.map(lambda mine, theirs: mine & ~theirs, self, other)

    def shift(self, by: int) -> Bits:
        """Returns the set with `by` added to each member, less those that no longer fit.

        `by` may be negative.
        """
        whole, part = divmod(by, 32)

        def word(index: int) -> Array:
            return self.words[index] if 0 <= index < len(self.words) else jnp.uint32(0)

        def shifted(index: int) -> Array:
            return word(index) << part | word(index - 1) >> (32 - part) if part else word(index)

        return Bits(tuple(shifted(index - whole) for index in range(len(self.words))))

    def only(self, member: Array) -> Bits:
        """Returns a set of this capacity with just `member`, or empty if that is negative."""
        bit = jnp.uint32(1) << (member & 31).astype(jnp.uint32)
        return Bits(tuple(jnp.where(member >> 5 == i, bit, 0) for i in range(len(self.words))))

    def below(self, limit: Array) -> Bits:
        """Returns the members less than `limit`."""

        def kept(index: int) -> Array:
            bits = jnp.clip(limit - 32 * index, 0, 32).astype(jnp.uint32)
            return jnp.where(bits == 32, _ONES, (jnp.uint32(1) << bits) - 1)

        return Bits(tuple(word & kept(index) for index, word in enumerate(self.words)))

    def when(self, condition: Array) -> Bits:
        """Returns this set if `condition` holds, else the empty one."""
        return jax.tree.map(lambda word: jnp.where(condition, word, 0), self)

    def has(self, member: Array) -> Array:
        word = select(member >> 5, self.words, jnp.uint32(0))
        return (word >> (member & 31).astype(jnp.uint32)) & 1 == 1

    def word_at(self, start: Array) -> Array:
        """Returns a uint32 whose bit i is set if `start` + i is a member.

        `start` may be negative.
        """
        index, part = start >> 5, (start & 31).astype(jnp.uint32)
        low = select(index, self.words, jnp.uint32(0))
        high = select(index + 1, self.words, jnp.uint32(0))
        return low >> part | (high << 1) << (31 - part)

    def any(self) -> Array:
        return functools.reduce(operator.or_, self.words) != 0

    def count(self) -> Array:
        return count_of(jax.lax.population_count(word) for word in self.words)

    def first(self) -> Array:
        """Returns the least member, or -1 if there is none."""
        word, base = jnp.uint32(0), jnp.int32(-33)
        for index in reversed(range(len(self.words))):
            found = self.words[index] != 0
            word = jnp.where(found, self.words[index], word)
            base = jnp.where(found, 32 * index, base)
        return base + lowest_bit(word)

    def nth(self, rank: Array) -> Array:
        """Returns the member with `rank` members below it, or -1 if there are too few."""
        word, base, skip = jnp.uint32(0), jnp.int32(-1), rank
        for index, mine in enumerate(self.words):
            here = rank >= 0
            word, base = jnp.where(here, mine, word), jnp.where(here, 32 * index, base)
            skip = jnp.where(here, rank, skip)
            rank = rank - jax.lax.population_count(mine).astype(jnp.int32)
        return jnp.where(rank < 0, base + nth_bit(word, skip), -1)

    def neighbours(self, width: int) -> tuple[Bits, Bits, Bits, Bits]:
        """Returns this set moved north, east, south and west.

        The board must be walled, with tile = y * width + x.
        """
        return self.shift(-width), self.shift(1), self.shift(width), self.shift(-1)

    def grow(self, width: int) -> Bits:
        """Returns these tiles and their four neighbours."""
        return functools.reduce(operator.or_, self.neighbours(width), self)


def dead_ends(tiles: Bits, width: int) -> Bits:
    """Returns those of `tiles` that have at most one neighbour among them."""
    a, b, c, d = tiles.neighbours(width)
    return tiles - ((a & b) | (c & d) | ((a | b) & (c | d)))


def way_into(tiles: Bits, tile: Array, steps: Iterable[int], otherwise: int) -> Array:
    """Returns the index of the last of `steps` that leads from `tile` to one of `tiles`."""
    move = jnp.int32(otherwise)
    for direction, step in enumerate(steps):
        move = jnp.where(tiles.has(tile + step), direction, move)
    return move


def words_of(flags: Array) -> Array:
    """Returns a vector of bools packed into uint32 words, lowest bit first."""
    rows = jnp.pad(flags, (0, -len(flags) % 32)).reshape(-1, 32).astype(jnp.uint32)
    return (rows << np.arange(32, dtype=np.uint32)).sum(1, dtype=jnp.uint32)
