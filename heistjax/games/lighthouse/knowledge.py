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

_Search = tuple[Bits, tuple[Bits, ...], Array]  # the tiles reached, those left each way, distances


def routes(state: State, width: int, height: int) -> Array:
    """Returns int8[runners]: the first two moves to the nearest key, or with none to the exit.

    Each is `first * len(MOVES) + second`, and takes no account of the water. There are two because
    an order arrives after the first.
    """
    floor = state.board.floor
    keys = map(Bits.when, map(floor.only, state.board.keys), state.keys_left)
    goals = functools.reduce(operator.or_, keys, floor.only(state.board.exit).when(state.gate_open))
    tiles = jnp.stack([runner.tile for runner in state.runners])
    (first, second), _ = moves_to(goals, tiles, floor, (width, height), 2)
    return (first * len(r.MOVES) + second).astype(jnp.int8)


def moves_to(
    goals: Bits, tiles: Array, floor: Bits, size: tuple[int, int], count: int
) -> tuple[list[Array], Array]:
    """Returns each tile's first `count` moves to the nearest goal, and its distance or -1."""
    steps, area = offsets(size[0]), size[0] * size[1]

    def wave(search: _Search) -> tuple[_Search, Array]:
        reached, ways, distances = search
        entering = [(reached.shift(-step) & floor) - reached for step in steps]
        new = functools.reduce(operator.or_, entering)
        ways, farther = tuple(map(operator.or_, ways, entering)), ~reached.has(tiles) & new.any()
        return (reached | new, ways, distances + farther), new.any()

    start: _Search = goals, (Bits.of(area),) * len(steps), jnp.zeros_like(tiles)
    reached, ways, distances = fixed_point(wave, start, area)
    distances, moves = jnp.where(reached.has(tiles), distances, -1), []
    for _ in range(count):
        moves.append(jnp.select([way.has(tiles) for way in ways], range(len(ways)), r.WAIT))
        tiles += select(moves[-1], steps)
    return moves, distances
