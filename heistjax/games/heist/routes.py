"""Shortest ways, searched a few steps on each tick, so that a tick's cost is fixed.

A plane is uint32[side, words], a bit for each tile. It wraps around both ways, so that an agent
that does not know where it started can keep a map in one.
"""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax import rng
from heistjax._xla.bitboards import all_of
from heistjax._xla.hints import lanes_last, materialize
from heistjax._xla.trees import unstack
from heistjax.games.heist import grids

WAVES = 8  # steps searched on a tick: a multiple of 4, which keeps distances right modulo 4
NOWHERE = -1
WAYS = ((0, -1), (0, 1), (-1, 0), (1, 0), (0, 0))  # of the four moves, and of waiting
DX, DY = np.array(WAYS, np.int32).T

# A route is four planes: the floor as the search began, the tiles reached, and the two low bits
# of their distance from the nearest goal.
_GROUND, _REACHED, _ONES, _TWOS = range(4)


def blank(planes: int, side: int) -> Array:
    return jnp.zeros((planes, side, grids.words(side)), jnp.uint32)


def move_bits(by_move: Array | list[Array]) -> Array:
    """Returns an int32 with a bit for each of the four moves whose entry is true."""
    return sum((by_move[move].astype(jnp.int32) << move for move in range(4)), jnp.int32(0))


def _wrapped(plane: Array, rows: int) -> Array:
    """Returns `plane`, padded above and below with `rows` rows from its other side."""
    return materialize(jnp.concatenate([plane[-rows:], plane, plane[:rows]]))


def grow(plane: Array) -> Array:
    """Returns the plane's tiles and their neighbours, without the first row and the last."""
    level = plane[1:-1]
    other = jnp.flip(level, 1)  # a row has two words at most
    return level | level << 1 | level >> 1 | other << 31 | other >> 31 | plane[:-2] | plane[2:]


def search(
    route: Array, restart: Array, floor: Array, goals: Sequence[Array], known: Array | None = None
) -> Array:
    """Returns `route` taken `WAVES` steps further, from scratch if `restart`.

    Goals are tiles or `NOWHERE`. With none, they are the floor at the edge of what is `known`.
    """

    def further(
        route: Array, restart: Array, floor: Array, goals: list[Array], known: Array | None
    ) -> Array:
        rows, words = (jax.lax.broadcasted_iota(jnp.int32, floor.shape, axis) for axis in (0, 1))
        seeds = jnp.zeros_like(floor)
        if known is not None:
            seeds = jnp.where(
                all_of(goal < 0 for goal in goals), floor & grow(_wrapped(~known, 1)), 0
            )
        for x, y in map(grids.coordinates, goals):
            seeds |= jnp.where(rows == y, grids.shifted(1, x - 32 * words), 0)
        none = jnp.uint32(0)
        planes = zip((floor, seeds, none, none), route, strict=True)
        ground, reached, ones, twos = jnp.broadcast_arrays(
            *(jnp.where(restart, *x) for x in planes)
        )

        # Each wave uses up a row of margin, so that none has to wrap round.
        wide, reached = _wrapped(ground, WAVES), _wrapped(reached, WAVES)
        for wave in range(WAVES):
            # A tile flips in every wave from the one that reaches it, which counts its distance.
            own = reached[WAVES - wave : wave - WAVES]
            ones, twos = ones ^ own, twos ^ own if wave & 1 else twos
            reached = materialize(grow(reached) & wide[wave + 1 : -wave - 1])
        return jnp.stack([wide[WAVES:-WAVES], reached, ones, twos])

    return lanes_last(further, route, *materialize((restart, floor, list(goals))), known)


def around(planes: Array, tile: Array) -> Array:
    """Returns int32[planes, 5]: each plane's bits where the five ways lead from `tile`."""
    x, y = grids.coordinates(tile)
    columns, rows = (x + DX) % (32 * planes.shape[2]), (y + DY) % planes.shape[1]
    words = planes.at[:, rows, columns >> 5].get(mode="promise_in_bounds")
    return (words >> (columns & 31).astype(jnp.uint32) & 1).astype(jnp.int32)


def covers(route: Array, tile: Array) -> Array:
    """Returns whether `tile` was known to be floor when the search began."""
    return around(route, tile)[_GROUND, -1] == 1


def is_empty(route: Array) -> Array:
    return lanes_last(lambda route: route[_REACHED].max((0, 1)), route) == 0


def slopes(route: Array, tile: Array) -> tuple[Array, list[Array]]:
    """Returns whether the search has reached `tile`, and what each way adds to its distance."""
    bits = around(route, tile)
    marks = materialize(unstack(bits[_REACHED] << 2 | bits[_TWOS] << 1 | bits[_ONES], len(WAYS)))
    here = marks[-1]
    # The last wave's tiles have not flipped yet, and their distance is a multiple of 4.
    rises = [jnp.where(mark >= 4, (mark - here + 1 & 3) - 1, 1) for mark in marks]
    unknown = [int(way != (0, 0)) for way in WAYS]
    return here >= 4, [jnp.where(here >= 4, *pair) for pair in zip(rises, unknown, strict=True)]


def cheapest(costs: Sequence[Array], legal: Array, random: Array) -> Array:
    """Returns the legal way of least cost. Chance breaks ties, so no two agents stay in step."""
    dice, best = materialize(rng.split(random, 0)), jnp.int32(2**30)
    for way, cost in enumerate(costs):
        rank = (cost << 4 | (dice >> 4 * way & 15).astype(jnp.int32)) << 3 | way
        best = jnp.where(legal[way], jnp.minimum(best, rank), best)
    return best & 7


def spread(trail: Array, floor: Array, goal: Array, waves: int) -> Array:
    """Returns `trail` spread further from `goal`, which may be `NOWHERE`. It never restarts.

    A trail is five planes: for each move, the tiles from which it leads back; then all those
    reached. So it keeps up with an agent who has seen the goal, by a way that may not be the least.
    """

    def further(trail: Array, floor: Array, goal: Array) -> Array:
        rows, words = (jax.lax.broadcasted_iota(jnp.int32, floor.shape, axis) for axis in (0, 1))
        (x, y), (*backs, reached) = grids.coordinates(goal), trail
        reached |= jnp.where((rows == y) & (goal >= 0), grids.shifted(1, x - 32 * words), 0)
        for _ in range(waves):
            wide, other = _wrapped(reached, 1), jnp.flip(reached, 1)
            sides = wide[:-2], wide[2:], reached << 1 | other >> 31, reached >> 1 | other << 31
            gains = [side & floor & ~reached for side in sides]
            backs = [back | gain for back, gain in zip(backs, gains, strict=True)]
            reached = reached | gains[0] | gains[1] | gains[2] | gains[3]
        return jnp.stack([*backs, reached])

    return lanes_last(further, trail, *materialize((floor, goal)))
