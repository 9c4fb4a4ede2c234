"""The ticks on which the timelock lets the vault open."""

import jax
import jax.numpy as jnp
from jax import Array

from heistjax import rng
from heistjax.games.heist32.rules import PREVIEW

_OPEN, _EXTRA = 9, 10  # streams
_SURE = range(128, 288)  # at least one of these ticks is open


def _drawn_open(seed: Array, tick: Array) -> Array:
    return rng.draw(seed, _OPEN, tick) < 2**27


def extra_tick(seed: Array) -> Array:
    """The tick that is opened to make the board winnable, or -1 if none is needed."""

    def any_open(tick: Array, found: Array) -> Array:
        return found | _drawn_open(seed, tick)

    some = jax.lax.fori_loop(_SURE.start, _SURE.stop, any_open, jnp.bool(False), unroll=8)
    return jnp.where(some, -1, _SURE.start + rng.below(rng.draw(seed, _EXTRA, 0), len(_SURE)))


def is_open(seed: Array, extra: Array, tick: Array) -> Array:
    return _drawn_open(seed, tick) | (tick == extra)


def countdown(seed: Array, extra: Array, tick: Array) -> Array:
    """The ticks until the next open one, or -1 if that is beyond the preview."""
    ticks = jnp.int32(-1)
    for ahead in range(PREVIEW, -1, -1):
        ticks = jnp.where(is_open(seed, extra, tick + ahead), ahead, ticks)
    return ticks
