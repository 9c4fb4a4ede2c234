"""Telling whether a timeout is an orbit, with no history of positions.

Each tick of the last two stretches adds a hash of the positions and of its place in the stretch.
The hashes cancel if the stretches are alike, and otherwise only by a chance of 2**-32.
"""

import math

import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax import rng
from heistjax.games.heist32.rules import Rules
from heistjax.games.heist32.state import State

_SHORTEST = 32
_JOINT = np.array([[math.lcm(a or 1, b or 1) for b in range(15)] for a in range(15)], np.int32)
_STRETCHES = -(-_SHORTEST // _JOINT) * _JOINT
LONGEST = int(_STRETCHES[::2, ::2].max())  # a patrol that moves has an even period


def stretch(first: Array, second: Array) -> Array:
    """Returns the least common multiple of the patrols' periods that reaches `_SHORTEST`."""
    return jnp.asarray(_STRETCHES)[first, second]


def note_positions(state: State, rules: Rules) -> State:
    left, length = rules.max_ticks - state.tick, state.orbit_ticks
    positions = (state.thieves[0].tile + 1) << 8 | (state.thieves[1].tile + 1)
    mark = rng.draw(positions, 0, jnp.where(left < length, left, left - length))
    return state._replace(orbit_hash=state.orbit_hash ^ jnp.where(left < 2 * length, mark, 0))


def is_orbit(state: State) -> Array:
    """Returns whether the last two stretches were alike. It is valid only at a timeout."""
    return (state.orbit_hash == 0) & (state.tick >= 2 * state.orbit_ticks)
