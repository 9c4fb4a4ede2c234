"""The original game's generator, xoroshiro128+ (55, 14, 36), on 32-bit words."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax._xla.bitboards import select
from heistjax._xla.trees import tree_where

_JUMP = 0xD86B048B86AA9922_BEAC0467EBA5FACB


class Generator(NamedTuple):
    """The 64-bit words A and B, each as two halves."""

    a_high: Array
    a_low: Array
    b_high: Array
    b_low: Array


def _advance(g: Generator) -> Generator:
    c_high, c_low = g.a_high ^ g.b_high, g.a_low ^ g.b_low
    return Generator(
        (g.a_low << 23 | g.a_high >> 9) ^ c_high ^ (c_high << 14 | c_low >> 18),
        (g.a_high << 23 | g.a_low >> 9) ^ c_low ^ (c_low << 14),
        c_low << 4 | c_high >> 28,
        c_high << 4 | c_low >> 28,
    )


@functools.cache
def _jump_table() -> np.ndarray:
    """Returns uint32[4, 48]: where the jump and the discarded draw take each starting bit.

    Both are linear over bits, so a start is the xor of its bits' columns.
    """
    units = np.uint64(1) << np.arange(48, dtype=np.uint64)
    halves = (np.zeros_like(units), units >> 16, np.zeros_like(units), units & 0xFFFF)
    state = Generator(*(half.astype(np.uint32) for half in halves))  # type: ignore[arg-type]
    total = np.zeros((4, 48), np.uint32)
    for bit in range(128):
        if _JUMP >> bit & 1:
            total ^= np.array(state)
        state = _advance(state)
    return np.array(_advance(Generator(*total)))


def start(seed: Array, times: int, plus: int) -> Generator:
    """Returns the generator started from `times * seed + plus`, which needs up to 48 bits."""
    low = (seed & 0xFFFF) * times + plus
    high = (seed >> 16) * times + (low >> 16)
    bits = [low >> i & 1 for i in range(16)] + [high >> i & 1 for i in range(32)]
    return Generator(
        *(
            functools.reduce(jnp.bitwise_xor, (-bit & c for bit, c in zip(bits, row, strict=True)))
            for row in _jump_table()
        )
    )


def pick(g: Generator, top: int) -> tuple[Generator, Array]:
    """Returns the next generator, and one draw as a number from 0 to `top`.

    The original redraws when a draw is among the last few of the 2**64. The chance that this
    touches even one of all 2**32 seeds is about one in a million, so it is left out.
    """
    low = g.a_low + g.b_low
    high = g.a_high + g.b_high + (low < g.a_low)
    count = top + 1
    # Folding the 16-bit pieces first leaves one division in place of three.
    pieces = (low & 0xFFFF, low >> 16, high & 0xFFFF, high >> 16)
    folded = sum(piece * pow(2, 16 * i, count) for i, piece in enumerate(pieces))
    return _advance(g), (folded % jnp.uint32(count)).astype(jnp.int32)


def shuffle(
    g: Generator, items: Sequence[Array | int], count: Array | None = None
) -> tuple[Generator, list[Array]]:
    """Returns the next generator, and `items` shuffled, or only their first `count`."""
    mixed = [jnp.asarray(item, jnp.int32) for item in items]
    for last in range(len(mixed) - 1, 0, -1):
        after, other = pick(g, last)
        if count is not None:
            after, other = tree_where(last < count, (after, other), (g, jnp.int32(last)))
        g, moved = after, mixed[last]
        mixed[last] = select(other, mixed[:last], moved)
        mixed[:last] = [jnp.where(other == i, moved, mixed[i]) for i in range(last)]
    return g, mixed
