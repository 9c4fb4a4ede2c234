"""From a seed, or a text, to a board, by the steps of `docs/heist32.md`."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from heistjax import rng
from heistjax._xla.bitboards import Bits, count_of, dead_ends, nth_bit, select
from heistjax._xla.hints import materialize
from heistjax._xla.loops import while_any
from heistjax._xla.trees import tree_where
from heistjax.games.heist32 import rules as r
from heistjax.games.heist32 import tiles
from heistjax.games.heist32.rules import SIZE, STEPS, WIDTH
from heistjax.reference.heist32.notation import Layout

_FIRST_ROOM, _MAZE, _DEAD_ENDS, _LOOPS, _PLACES, _STARTS, _ROUTES = range(7)  # streams
_FIRST_STEPS = 8
ROOMS = 35
EXTRA_GAPS = 6
SWITCH_DISTANCE = 10


class Patrol(NamedTuple):
    route: tuple[Array, ...]  # padded with -1
    first_step: Array

    @property
    def length(self) -> Array:
        return count_of(tile >= 0 for tile in self.route)

    @property
    def period(self) -> Array:
        return jnp.maximum(2 * self.length - 2, 1)

    def tile(self, step: Array) -> Array:
        """Returns the patrol's tile at `step`, or -1 if there is no such patrol."""
        return select(jnp.minimum(step, self.period - step), self.route, -1)


class Board(NamedTuple):
    floor: Bits  # every place is floor too
    places: tuple[Array, ...]
    starts: tuple[Array, ...]
    patrols: tuple[Patrol, ...]


def make_board(seed: Array, layout: Layout | None) -> Board:
    """Returns a board with whatever a text's `layout` fixes, and the rest drawn from the seed."""
    starts: list[Array | None] = [None] * r.THIEVES
    patrols: list[Patrol | None] = [None] * r.PATROLS
    if layout is None:
        floor, places, hall = _building(seed)
    else:
        floor = Bits.of(SIZE, (y * WIDTH + x for x, y in layout.floor))
        places = tuple(map(_tile, layout.places))
        hall = _reach(floor - tiles.only(places[r.DOOR], places[r.VAULT]), places[r.CARD])
        starts = [None if start is None else _tile(start) for start in layout.starts]
        patrols = [None if route is None else _listed(route) for route in layout.routes]

    free = hall - tiles.only(*places)
    for patrol in filter(None, patrols):
        free -= tiles.around(tiles.only(*patrol.route), 1)
    first, second = (jnp.int32(-1) if start is None else start for start in starts)
    first = _start(seed, 0, free, second) if starts[0] is None else first
    second = _start(seed, 1, free, first) if starts[1] is None else second

    posts = (places[r.SWITCH_A], places[r.SWITCH_B], places[r.EXIT], first, second)
    beat = materialize(hall - tiles.around(tiles.only(*posts), 1))
    one = patrols[0] or _patrol(seed, 0, beat)
    other = patrols[1] or _patrol(
        seed, 1, materialize(beat - tiles.around(tiles.only(*one.route), 1))
    )
    return Board(floor, places, (first, second), (one, other))


def _tile(pair: Sequence[int]) -> Array:
    return jnp.int32(pair[1] * WIDTH + pair[0])


def _listed(route: Sequence[Sequence[int]]) -> Patrol:
    padding = (jnp.int32(-1),) * (r.LONGEST_ROUTE - len(route))
    return Patrol((*map(_tile, route), *padding), jnp.int32(0))


def _reach(floor: Bits, tile: Array) -> Bits:
    return while_any(
        lambda now: ((now.grow(WIDTH) & floor) - now).any(),
        lambda now: now.grow(WIDTH) & floor,
        tiles.only(tile),
        most=SIZE,
    )


def _choose(options: Bits, seed: Array, stream: int, counter: ArrayLike) -> Array:
    """Returns one of `options` at random, or -1 if there are none."""
    return materialize(options.nth(rng.below(rng.draw(seed, stream, counter), options.count())))


def _building(seed: Array) -> tuple[Bits, tuple[Array, ...], Bits]:
    """Returns the floor, the places and the hall."""
    maze = _maze(seed)
    ends = materialize(dead_ends(maze, WIDTH))
    loot = _choose(ends, seed, _DEAD_ENDS, 0)
    switch_b = _choose(ends - tiles.only(loot), seed, _DEAD_ENDS, 1)
    vault, door = materialize(
        [(tiles.only(end).grow(WIDTH) & (maze - ends)).first() for end in (loot, switch_b)]
    )

    between_rooms = tiles.where(lambda x, y: (x + y) % 2 == 1)
    gaps = materialize(between_rooms - tiles.only(loot, switch_b).grow(WIDTH))
    floor = jax.lax.fori_loop(
        0, EXTRA_GAPS, lambda i, now: now | tiles.only(_choose(gaps - now, seed, _LOOPS, i)), maze
    )

    hall = materialize(floor - tiles.only(loot, vault, switch_b, door))
    rooms, start = hall & tiles.rooms(), tiles.only(switch_b)
    near = jax.lax.fori_loop(1, SWITCH_DISTANCE, lambda _, now: now.grow(WIDTH) & floor, start)
    switch_a = _choose(rooms - near - tiles.around(start, r.SIGHT), seed, _PLACES, 0)
    card = _choose(rooms - tiles.only(switch_a), seed, _PLACES, 1)
    way_out = _choose(rooms - tiles.only(switch_a, card), seed, _PLACES, 2)
    return floor, (switch_a, switch_b, card, door, vault, loot, way_out), hall


class _Walk(NamedTuple):
    floor: Bits
    room: Array
    entered: Array
    trail: Bits  # the directions taken, two bits each, the latest lowest


def _maze(seed: Array) -> Bits:
    def turn(_: int, walk: _Walk) -> _Walk:
        fresh = tiles.rooms() - walk.floor
        ways = jnp.uint32(0)
        for direction, offset in enumerate(STEPS):
            ways |= fresh.has(walk.room + 2 * offset).astype(jnp.uint32) << direction
        rank = rng.below(rng.draw(seed, _MAZE, walk.entered), jax.lax.population_count(ways))
        way = materialize(jnp.where(ways == 0, -1, nth_bit(ways, rank)))

        step = select(way, STEPS)
        top, *rest = walk.trail.shift(2).words
        floor = walk.floor | tiles.only(walk.room + step, walk.room + 2 * step)
        trail = Bits((top | way.astype(jnp.uint32), *rest))
        onward = _Walk(floor, walk.room + 2 * step, walk.entered + 1, trail)

        back = walk.room - 2 * select(walk.trail.words[0] & 3, STEPS)
        return tree_where(way >= 0, onward, walk._replace(room=back, trail=walk.trail.shift(-2)))

    first = _choose(tiles.rooms(), seed, _FIRST_ROOM, 0)
    walk = _Walk(tiles.only(first), first, jnp.int32(1), Bits.of(2 * ROOMS))
    return jax.lax.fori_loop(0, 2 * ROOMS - 3, turn, walk).floor


def _start(seed: Array, thief: int, free: Bits, other: Array) -> Array:
    options = free - tiles.only(other)
    unseen = options - tiles.around(tiles.only(other), r.SIGHT)
    return _choose(tree_where(unseen.any(), unseen, options), seed, _STARTS, thief)


def _patrol(seed: Array, index: int, beat: Bits) -> Patrol:
    def extend(number: Array, now: tuple[Bits, Bits, tuple[Array, ...]]) -> tuple:
        options, unused, route = now
        tile = _choose(options, seed, _ROUTES + index, number)
        unused -= tiles.only(tile)
        onward = tiles.only(tile).grow(WIDTH) & (unused - ends.when(number == 0))
        return onward, unused, (*route[1:], tile)

    # A route's second tile is no dead end of the beat, so there is always a third.
    ends = materialize(dead_ends(beat, WIDTH))
    start = (tiles.next_to(beat - ends, beat), beat, (jnp.int32(-1),) * r.LONGEST_ROUTE)
    patrol = Patrol(jax.lax.fori_loop(0, r.LONGEST_ROUTE, extend, start)[2], jnp.int32(0))
    return patrol._replace(first_step=rng.below(rng.draw(seed, _FIRST_STEPS, index), patrol.period))
