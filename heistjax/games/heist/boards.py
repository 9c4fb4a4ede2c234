"""From a seed to a board, by the steps of `docs/heist.md`."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from heistjax import rng
from heistjax._xla.bitboards import nth_bit, select
from heistjax._xla.hints import lanes_last, materialize
from heistjax._xla.loops import while_any
from heistjax._xla.trees import tree_where, unstack
from heistjax.games.heist import grids
from heistjax.games.heist.rules import AGENTS, STRIDE
from heistjax.reference.heist.board import Layout

_COUNT, _PLOT, _WIDTH, _LEFT, _HEIGHT, _TOP, _TURN, _THING, _GUARD = range(9)  # streams
ATTEMPTS = 16
THINGS = 3 + len(AGENTS)

Pick = Callable[[int, ArrayLike, ArrayLike], Array]  # from a stream, a counter and a count


class Size(NamedTuple):
    side: int
    min_rooms: int
    max_rooms: int
    guards: int


class Board(NamedTuple):
    floor: Array  # a grid
    terminal: Array
    loot: Array
    exit: Array
    starts: tuple[Array, ...]
    guard_starts: tuple[Array, ...]
    rooms: Array


class _Box(NamedTuple):
    """Rectangles of floor, with inclusive edges. Each field has one entry for each."""

    left: Array
    right: Array
    top: Array
    bottom: Array


def plots_across(rooms: int) -> int:
    return math.isqrt(rooms - 1) + 1


class _Search(NamedTuple):
    board: Board
    found: Array
    attempts: Array


def make_board(seed: Array, size: Size) -> Board:
    if not size.guards:
        return _attempt(seed, jnp.int32(0), size)[0]

    def again(now: _Search) -> _Search:
        new, fits = _attempt(seed, now.attempts, size)
        board = tree_where(fits & ~now.found, new, now.board)
        return _Search(board, now.found | fits, now.attempts + 1)

    start = _Search(_fixed_board(size), jnp.bool(False), jnp.int32(0))
    end = while_any(lambda now: ~now.found & (now.attempts < ATTEMPTS), again, start, ATTEMPTS)
    return end.board


def written_board(seed: Array, layout: Layout, guards: int) -> Board:
    """Returns the board of a text, with what the text leaves out drawn from the seed."""
    posts, far = _tiles(layout.posts), _tiles(layout.spare_posts(guards))

    free, places = jnp.int32(2 ** len(posts) - 1), []
    for index, place in enumerate(layout.places):
        if place:
            places.append(_tiles([place])[0])
        else:
            rank = rng.below(rng.draw(seed, _THING, index), jax.lax.population_count(free))
            post = nth_bit(free, rank)
            places.append(posts[post])
            free &= ~(1 << post)
    terminal, loot, way_out = places

    # A seed's own guards lie in the order of their draws, so its picture gets their numbers back.
    draws = rng.draw(seed, _GUARD, np.arange(guards, dtype=np.int32))
    marked = posts[jnp.argsort(jnp.argsort(draws[: len(posts)]))]
    others = far[rng.below(draws[len(posts) :], len(far))]
    starts, patrol = _tiles(layout.starts), jnp.concatenate([marked, others])
    people = tuple(unstack(starts, len(AGENTS))), tuple(unstack(patrol, guards))
    floor = grids.with_margin(jnp.asarray(grids.rows_of(layout.floor, layout.side)))
    return Board(floor, terminal, loot, way_out, *people, jnp.int32(0))


def _tiles(pairs: Iterable[tuple[int, int]]) -> Array:
    return jnp.asarray(np.array([y * STRIDE + x for x, y in pairs], np.int32))


def _fixed_board(size: Size) -> Board:
    rows = np.zeros((size.side, grids.words(size.side)), np.uint32)
    rows[1:9, 0] = 0b111111110
    spots = ((8, 1), (1, 8), (4, 4), (1, 1), (2, 1), (1, 2), (2, 2), (8, 8))
    terminal, loot, way_out, *starts, corner = (jnp.int32(y * STRIDE + x) for x, y in spots)
    floor, guards = grids.with_margin(jnp.asarray(rows)), (corner,) * size.guards
    return Board(floor, terminal, loot, way_out, tuple(starts), guards, jnp.int32(1))


def _attempt(seed: Array, attempt: Array, size: Size) -> tuple[Board, Array]:
    """Returns a board, and whether it has a place for its guards."""

    def pick(stream: int, counter: ArrayLike, count: ArrayLike) -> Array:
        return rng.below(rng.draw(seed, stream, 256 * attempt + counter), count)

    count = materialize(size.min_rooms + pick(_COUNT, 0, size.max_rooms - size.min_rooms + 1))
    rooms = _rooms(pick, count, size)
    floor = _dig(pick, rooms, count, size.side)
    terminal, loot, way_out, *starts = _things(pick, rooms, count)
    guards, fits = _guards(pick, floor, starts, size) if size.guards else ((), jnp.bool(True))
    places = terminal, loot, way_out, tuple(starts), guards
    return Board(grids.with_margin(floor), *places, count), fits


def _rooms(pick: Pick, count: Array, size: Size) -> _Box:
    """Returns `max_rooms` rooms, of which those from `count` on are meaningless."""
    shapes = [(plots_across(n), -(-n // plots_across(n))) for n in range(1, size.max_rooms + 1)]
    more, fewer = (select(count - 1, axis) for axis in zip(*shapes, strict=True))
    columns, rows = materialize(tree_where(pick(_COUNT, 1, 2) == 1, (fewer, more), (more, fewer)))

    def extent(index: Array, plot: Array, plots: Array, stream: int) -> tuple[Array, Array]:
        first = 1 + plot * (size.side - 1) // plots
        room = (plot + 1) * (size.side - 1) // plots - first
        length = 4 + pick(stream, index, room.clip(max=8) - 3)
        first += pick(stream + 1, index, room - length + 1)
        return first, first + length - 1

    def place(free: Array, index: Array) -> tuple[Array, _Box]:
        plot = materialize(nth_bit(free, pick(_PLOT, index, jax.lax.population_count(free))))
        across = extent(index, plot % columns, columns, _WIDTH)
        down = extent(index, plot // columns, rows, _HEIGHT)
        return free & ~grids.shifted(1, plot), _Box(*across, *down)

    every_plot = grids.shifted(1, columns * rows) - 1
    return jax.lax.scan(place, every_plot, jnp.arange(size.max_rooms, dtype=jnp.int32))[1]


def _dig(pick: Pick, rooms: _Box, count: Array, side: int) -> Array:
    """Returns the floor's rows: each room, and the corridor that leads to it."""

    def dig(now: tuple[Array, Array, Array], step: tuple[Array, _Box]) -> tuple[tuple, None]:
        (floor, last_x, last_y), (index, room) = now, step
        x, y = (room.left + room.right + 1) >> 1, (room.top + room.bottom + 1) >> 1
        last_x, last_y = tree_where(index == 0, (x, y), (last_x, last_y))
        turn_x, turn_y = tree_where(pick(_TURN, index, 2) == 1, (last_x, y), (x, last_y))
        along = _Box(jnp.minimum(x, last_x), jnp.maximum(x, last_x), turn_y, turn_y)
        down = _Box(turn_x, turn_x, jnp.minimum(y, last_y), jnp.maximum(y, last_y))
        boxes = [b._replace(top=jnp.where(index < count, b.top, side)) for b in (room, along, down)]
        boxes = materialize(boxes)
        return (floor | lanes_last(_cover, grids.places(side), boxes), x, y), None

    start = (jnp.zeros((side, grids.words(side)), jnp.uint32), jnp.int32(0), jnp.int32(0))
    return jax.lax.scan(dig, start, (jnp.arange(len(rooms.left), dtype=jnp.int32), rooms))[0][0]


def _cover(places: tuple[Array, Array], boxes: list[_Box]) -> Array:
    x, y = places
    rows = jnp.uint32(0)
    for box in boxes:
        rows |= jnp.where(
            (box.top <= y) & (y <= box.bottom), grids.run(box.left - x, box.right - x), 0
        )
    return rows


def _things(pick: Pick, rooms: _Box, count: Array) -> list[Array]:
    def place(taken: tuple[Array, ...], index: Array) -> tuple[tuple[Array, ...], Array]:
        number = index % count
        room = jax.tree.map(lambda edges: edges[number], rooms)
        width, height = room.right - room.left + 1, room.bottom - room.top + 1
        rank = materialize(pick(_THING, index, width * height - index // count))
        # Earlier things are kept as room and cell. Each one at or before the cell pushes it on.
        cell = rank
        for _ in range(THINGS - 1):
            cell = rank + sum((spot >> 6 == number) & (spot & 63 <= cell) for spot in taken)
        cell = materialize(cell.astype(jnp.int32))
        tile = (room.top + cell // width) * STRIDE + room.left + cell % width
        return (*taken[1:], number << 6 | cell), tile

    none = (jnp.int32(-1),) * (THINGS - 1)
    return unstack(jax.lax.scan(place, none, jnp.arange(THINGS, dtype=jnp.int32))[1], THINGS)


def _guards(
    pick: Pick, floor: Array, starts: list[Array], size: Size
) -> tuple[tuple[Array, ...], Array]:
    too_near = max(4, min(6, size.side // 3)) - 1

    def near(places: tuple[Array, Array], starts: list[Array]) -> Array:
        rows = jnp.uint32(0)
        for x, y in map(grids.coordinates, starts):
            reach = too_near - abs(places[1] - y)
            rows |= grids.run(x - reach - places[0], x + reach - places[0])
        return rows

    far = materialize(floor & ~lanes_last(near, grids.places(size.side), starts)).reshape(-1)
    counts = jax.lax.population_count(far).astype(jnp.int32)
    ends = jnp.cumsum(counts, dtype=jnp.int32)
    ranks = pick(_GUARD, np.arange(size.guards, dtype=np.int32), ends[-1])
    index = (ends <= ranks[:, None]).sum(1, dtype=jnp.int32).clip(max=len(far) - 1)
    bit = nth_bit(far[index], ranks - ends[index] + counts[index])
    y, word = divmod(index, floor.shape[1])
    return tuple(unstack(y * STRIDE + 32 * word + bit, size.guards)), ends[-1] > 0
