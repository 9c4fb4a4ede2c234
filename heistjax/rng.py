"""Game randomness: the same bits on every device, batch size and JAX version.

A draw is XXH32 of eight bytes (the stream, then the counter, each little-endian) under the
episode's seed. `heistjax.reference.rng` is the same function in plain Python.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from heistjax._util.modes import standard_promotion

__all__ = ["below", "chance", "draw", "split"]

POLICY_STREAMS = 1000  # seat i of a game draws from stream 1000 + i; games use lower ones

_P2, _P3, _P4, _P5 = np.array([0x85EBCA77, 0xC2B2AE3D, 0x27D4EB2F, 0x165667B1], np.uint32)


def _word(value: ArrayLike) -> Array:
    return jnp.asarray(np.uint32(value) if isinstance(value, int) else value).astype(jnp.uint32)


@standard_promotion
def draw(seed: ArrayLike, stream: ArrayLike, counter: ArrayLike) -> Array:
    """Returns the games' hash. Like the other functions here, it broadcasts its arguments.

    Args:
        seed, stream, counter: uint32[...].
    Returns:
        Uniform uint32[...].
    """
    mixed = _word(seed) + _P5 + 8
    for word in (stream, counter):
        mixed = mixed + _word(word) * _P3
        mixed = ((mixed << 17) | (mixed >> 15)) * _P4
    mixed = (mixed ^ (mixed >> 15)) * _P2
    mixed = (mixed ^ (mixed >> 13)) * _P3
    return mixed ^ (mixed >> 16)


def split(random: Array, index: ArrayLike) -> Array:
    """Returns another random word from a policy's, independent for each index.

    Args:
        random, index: uint32[...].
    Returns:
        Uniform uint32[...].
    """
    return draw(random, 0, index)


@standard_promotion
def below(random: Array, count: ArrayLike) -> Array:
    """Returns a whole number from 0 to `count` - 1.

    Args:
        random, count: uint32[...], and a count of at most 65,536.
    Returns:
        int32[...]: `random * count // 2**32`.
    """
    n = _word(count)
    return (((random >> 16) * n + (((random & 0xFFFF) * n) >> 16)) >> 16).astype(jnp.int32)


@standard_promotion
def chance(random: Array, probability: ArrayLike) -> Array:
    """Returns whether a chance comes up, to 24 bits.

    Args:
        random, probability: uint32[...], and float32[...] from 0 to 1.
    Returns:
        bool[...].
    """
    return (random >> 8).astype(jnp.float32) < jnp.asarray(probability, jnp.float32) * 2**24
