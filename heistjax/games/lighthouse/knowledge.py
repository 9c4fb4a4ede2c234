"""What the keeper could tell each runner, whichever keeper plays."""

import functools
import operator

import jax.numpy as jnp
from jax import Array

from heistjax._xla.bitboards import Bits, select
from heistjax._xla.loops import fixed_point
from heistjax.games.lighthouse import rules as r
from heistjax.games.lighthouse.maze import offsets
from heistjax.games.lighthouse.state import State

_Search = tuple[Bits, tuple[Bits, ...]]  # the tiles reached, and those left by each direction


def routes(state: State, width: int, height: int) -> Array:
    """int8[runners]: the first two moves to the nearest key, or with none left to the exit.

    Each is `first * len(MOVES) + second`, and takes no account of the water. There are two because
    an order arrives after the first.
    """
    floor, steps = state.board.floor, offsets(width)
    keys = map(Bits.when, map(floor.only, state.board.keys), state.keys_left)
    goals = functools.reduce(operator.or_, keys, floor.only(state.board.exit).when(state.gate_open))

    def wave(search: _Search) -> tuple[_Search, Array]:
        reached, ways = search
        entering = [(reached.shift(-step) & floor) - reached for step in steps]
        new = functools.reduce(operator.or_, entering)
        return (reached | new, tuple(map(operator.or_, ways, entering))), new.any()

    start: _Search = goals, (Bits.of(width * height),) * len(steps)
    _, ways = fixed_point(wave, start, width * height)

    def move(tiles: Array) -> Array:
        return jnp.select([way.has(tiles) for way in ways], range(len(ways)), r.WAIT)

    tiles = jnp.stack([runner.tile for runner in state.runners])
    first = move(tiles)
    return (first * len(r.MOVES) + move(tiles + select(first, steps))).astype(jnp.int8)
