"""The exact way towards some tiles, by a flood that spreads from them. Lanes are a last axis."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax._xla.hints import materialize
from heistjax._xla.lanes import Items, gathered, where_needed
from heistjax._xla.loops import repeat, while_any
from heistjax.games.heist import grids, routes
from heistjax.games.heist.rules import STEPS, STRIDE

_WAVES = grids.MARGIN  # between two looks at whether it is over. Each uses up a row of margin
_GRADES = (8, 20)  # distances that part floods into those of like length


class _Flood(NamedTuple):
    reached: Array  # a grid for each walker, on a last axis
    going: Array  # bool[]


def nearer_ways(grid: Array, tiles: Array, ways: Array, goals: Sequence[Array]) -> Array:
    """Find the moves that lead one step nearer to the nearest goal, on foot.

    Args:
        grid: The tiles that may be walked on, which include the goals.
        tiles, ways: int32[n]: each walker's tile, and a bit for each move that is open to it.
            Give no moves to one that needs no answer.
        goals: Each an int32[n].
    Returns:
        int32[n]: a bit for each such move. There is none on a goal, or where no way leads to one.
    """

    def nearest(tiles: Array) -> Array:
        return functools.reduce(jnp.minimum, (grids.distance(tiles, goal) for goal in goals))

    gap, gaps = materialize((nearest(tiles), [nearest(tiles + step) for step in STEPS]))
    close = materialize(ways & routes.move_bits([x < gap for x in gaps]) * (gap <= 2))
    grade = sum((gap > x).astype(jnp.int32) for x in _GRADES)
    far = (ways != 0) & (close == 0) & (gap > 0)

    def flood(walkers: Items) -> Array:
        floor = jnp.moveaxis(grid, -1, 0).at[walkers.lane].get(mode="promise_in_bounds")
        given = jnp.moveaxis(floor, 0, -1), walkers.of(tiles), list(map(walkers.of, goals))
        return _flood(*gathered(given), walkers.needed)

    by_grade = [far & (grade == x) for x in range(len(_GRADES) + 1)]
    return close | where_needed(flood, by_grade, width=32, costly=True)


def _flood(floor: Array, tiles: Array, goals: list[Array], needed: Array) -> Array:
    """Returns a bit for each move that takes a walker nearer to its goals.

    Each flood stops short of its walker, and then all take their last waves one at a time.
    """
    (rows, words, count), each = floor.shape, np.arange(len(tiles), dtype=np.int32)

    def holds(reached: Array, tiles: Array, margin: int) -> Array:
        x, y = grids.coordinates(tiles)
        word = reached.ravel().at[((y + margin) * words + (x >> 5)) * count + each].get(mode="clip")
        return word >> (x & 31).astype(jnp.uint32) & 1 == 1

    def further(now: _Flood) -> _Flood:
        reached = now.reached
        for wave in range(1, _WAVES + 1):
            reached = materialize(routes.grow(reached) & floor[wave:-wave])
        short, before = materialize(~holds(reached, tiles, 0)), grids.without_margin(now.reached)
        grew = materialize(functools.reduce(jnp.bitwise_or, map(jnp.bitwise_xor, reached, before)))
        kept = now.reached.at[_WAVES:-_WAVES].set(jnp.where(short, reached, before))
        return _Flood(kept, (needed & short & (grew != 0)).any())

    def last_wave(now: tuple[Array, Array]) -> tuple[Array, Array]:
        reached, nearer = now
        found = routes.move_bits([holds(reached, tiles + step, grids.MARGIN) for step in STEPS])
        grown = materialize(routes.grow(reached[_WAVES - 1 : 1 - _WAVES]) & floor[_WAVES:-_WAVES])
        return reached.at[_WAVES:-_WAVES].set(grown), jnp.where(nearer != 0, nearer, found)

    seeds = (grids.only(goal + grids.MARGIN * STRIDE, (rows, words)) for goal in goals)
    start = _Flood(functools.reduce(jnp.bitwise_or, seeds), jnp.bool(True))
    reached = while_any(lambda now: now.going, further, start, most=None).reached
    return repeat(_WAVES, last_wave, (reached, jnp.zeros_like(tiles)))[1]
