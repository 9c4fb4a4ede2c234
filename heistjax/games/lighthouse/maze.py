"""Perfect mazes as sets of tiles: carving one, and finding routes in it."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from heistjax._xla.bitboards import Bits, any_of, dead_ends, select
from heistjax._xla.hints import materialize
from heistjax._xla.loops import fixed_point
from heistjax._xla.trees import tree_where
from heistjax.games.lighthouse import xoroshiro
from heistjax.games.lighthouse.xoroshiro import Generator

_FRAME = 10  # bits on the stack for each room: its shuffled directions, then the one taken


def offsets(width: int) -> tuple[int, int, int, int]:
    """Returns what a step north, east, south and west adds to a tile."""
    return -width, 1, width, -1


def rooms(width: int, height: int) -> list[int]:
    return [y * width + x for y in range(1, height, 2) for x in range(1, width, 2)]


class _Walk(NamedTuple):
    g: Generator
    floor: Bits
    room: Array
    order: Array  # this room's shuffled directions, two bits each, the first lowest
    stack: Bits  # the rooms to return to, the latest lowest


def _shuffled_directions(g: Generator) -> tuple[Generator, Array]:
    g, mixed = xoroshiro.shuffle(g, range(4))
    return g, mixed[0] | mixed[1] << 2 | mixed[2] << 4 | mixed[3] << 6


def carve(g: Generator, width: int, height: int) -> tuple[Generator, Bits]:
    """Carve a depth-first maze. Each turn enters a new room or backs out of a finished one."""
    size, steps = width * height, offsets(width)
    every_room = rooms(width, height)

    def turn(_: int, walk: _Walk) -> _Walk:
        # Two steps off the side of the board is a border tile, so no step needs a bounds check.
        fresh = Bits.of(size, every_room) - walk.floor
        ways = sum(fresh.has(walk.room + 2 * s).astype(jnp.int32) << d for d, s in enumerate(steps))
        way = walk.order >> 6
        for place in (4, 2, 0):
            earlier = walk.order >> place & 3
            way = jnp.where(ways >> earlier & 1 == 1, earlier, way)
        way = materialize(jnp.where(ways == 0, -1, way))

        step = select(way, steps)
        g, order = _shuffled_directions(walk.g)
        dug = walk.floor.only(walk.room + step) | walk.floor.only(walk.room + 2 * step)
        top, *rest = walk.stack.shift(_FRAME).words
        pushed = Bits((top | (walk.order << 2 | way).astype(jnp.uint32), *rest))
        entered = _Walk(g, walk.floor | dug, walk.room + 2 * step, order, pushed)

        frame = (walk.stack.words[0] & (2**_FRAME - 1)).astype(jnp.int32)
        back = walk.room - 2 * select(frame & 3, steps)
        left = _Walk(walk.g, walk.floor, back, frame >> 2, walk.stack.shift(-_FRAME))
        return tree_where(way >= 0, entered, left)

    first = (height - 2) * width + 1
    g, order = _shuffled_directions(g)
    stack = Bits.of(_FRAME * len(every_room))
    walk = _Walk(g, Bits.of(size, [first]), jnp.int32(first), order, stack)
    walk = jax.lax.fori_loop(0, 2 * len(every_room) - 3, turn, walk)
    return walk.g, walk.floor


def routes(
    floor: Bits, width: int, height: int, goal: Array, tiles: Sequence[Array]
) -> tuple[Bits, ...]:
    """Returns the one route from each of `tiles` to `goal`, both ends included.

    It is what remains when every other dead end has been filled in.
    """
    ends = materialize([floor.only(tile) | floor.only(goal) for tile in tiles])

    def loose(route: Bits, kept: Bits) -> Bits:
        return dead_ends(route, width) - kept

    def shortened(routes: tuple[Bits, ...]) -> tuple[Bits, ...]:
        return materialize(tuple(r - loose(r, kept) for r, kept in zip(routes, ends, strict=True)))

    def fill(routes: tuple[Bits, ...]) -> tuple[tuple[Bits, ...], Array]:
        after = shortened(shortened(routes))  # twice, since the check costs more than a step
        return after, any_of((a ^ b).any() for a, b in zip(routes, after, strict=True))

    return fixed_point(fill, (floor,) * len(tiles), most=len(rooms(width, height)))
