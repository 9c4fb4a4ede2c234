"""The ticks on which the timelock lets the vault open."""

import jax
import jax.numpy as jnp
from jax import Array

from heistjax import rng
from heistjax.games.heist32.rules import PREVIEW, Rules

_OPEN, _EXTRA = 9, 10  # streams


def _drawn_open(seed: Array, tick: Array, rules: Rules) -> Array:
    return rules.opens(rng.draw(seed, _OPEN, tick))


def extra_tick(seed: Array, rules: Rules) -> Array:
    """Returns the tick that is opened to keep the rules' promise, or -1 if none is needed."""
    first, count = rules.promised

    def any_open(offset: Array, found: Array) -> Array:
        return found | _drawn_open(seed, first + offset, rules)

    some = jax.lax.fori_loop(0, count, any_open, jnp.bool(False), unroll=8)
    return jnp.where(some, -1, first + rng.below(rng.draw(seed, _EXTRA, 0), count))


def is_open(seed: Array, extra: Array, tick: Array, rules: Rules) -> Array:
    return _drawn_open(seed, tick, rules) | (tick == extra)


def countdown(seed: Array, extra: Array, tick: Array, rules: Rules) -> Array:
    """Returns the ticks until the next open one, or -1 if that is beyond the preview."""
    ticks = jnp.int32(-1)
    for ahead in range(PREVIEW, -1, -1):
        ticks = jnp.where(is_open(seed, extra, tick + ahead, rules), ahead, ticks)
    return ticks
