"""From a seed to a board: maze, dead ends, loops, places, starts and patrols, in that order."""

from collections.abc import Iterable
from dataclasses import dataclass

from heistjax.reference.heist32.codes import DIRECTIONS, HEIGHT, LONGEST_ROUTE, WIDTH
from heistjax.reference.heist32.layout import Layout, Places, Route
from heistjax.reference.heist32.tiles import NOWHERE, around, in_view, moved, neighbours
from heistjax.reference.rng import below, draw
from heistjax.reference.tiles import Tile, distances, reading_order

LOOP_COUNT = 6
SWITCH_GAP = 10  # in steps

# Streams of the seed. Patrol p draws its route from ROUTES + p.
FIRST_ROOM, MAZE, DEAD_ENDS, LOOPS, PLACES, STARTS, ROUTES = range(7)
FIRST_STEPS = 8

_INSIDE = [(x, y) for y in range(1, HEIGHT - 1) for x in range(1, WIDTH - 1)]
ROOMS = frozenset((x, y) for x, y in _INSIDE if x % 2 == 1 and y % 2 == 1)
GAPS = frozenset((x, y) for x, y in _INSIDE if x % 2 != y % 2)


@dataclass(frozen=True)
class Patrol:
    route: Route
    first_step: int = 0

    @property
    def period(self) -> int:
        return max(2 * len(self.route) - 2, 1)

    def position(self, tick: int) -> Tile:
        """Returns the patrol's tile once `tick` ticks have been played."""
        if not self.route:
            return NOWHERE
        step = (self.first_step + tick) % self.period
        return self.route[step if step < len(self.route) else self.period - step]


@dataclass(frozen=True)
class Board:
    floor: frozenset[Tile]  # includes the places
    places: Places
    starts: tuple[Tile, ...]
    patrols: tuple[Patrol, ...]


def make_board(seed: int, layout: Layout | None = None) -> Board:
    """Returns the seed's board, or `layout` with what it leaves out drawn from the seed."""
    layout = layout or _draw_layout(seed)
    starts = _draw_starts(seed, layout)
    beat = layout.beat(starts)
    patrols = []
    for number, route in enumerate(layout.routes):
        patrols.append(_draw_patrol(seed, number, beat) if route is None else Patrol(route))
        beat -= around(patrols[-1].route)
    return Board(layout.floor, layout.places, starts, tuple(patrols))


def pick(seed: int, stream: int, counter: int, count: int) -> int:
    return below(draw(seed, stream, counter), count)


def _choose(seed: int, stream: int, counter: int, tiles: Iterable[Tile]) -> Tile:
    ordered = sorted(tiles, key=reading_order)
    return ordered[pick(seed, stream, counter, len(ordered))]


def _draw_layout(seed: int) -> Layout:
    floor = _carve_maze(seed)

    ways_out = {room: floor.intersection(neighbours(room)) for room in ROOMS}
    dead_ends = {room for room in ROOMS if len(ways_out[room]) == 1}
    loot = _choose(seed, DEAD_ENDS, 0, dead_ends)
    switch_b = _choose(seed, DEAD_ENDS, 1, dead_ends - {loot})
    (vault,), (door,) = ways_out[loot], ways_out[switch_b]

    breakable = GAPS - {*neighbours(loot), *neighbours(switch_b)}
    for loop in range(LOOP_COUNT):
        floor.add(_choose(seed, LOOPS, loop, breakable - floor))

    rooms = ROOMS - {loot, switch_b}
    steps = distances(switch_b, floor)
    far = [room for room in rooms if steps[room] >= SWITCH_GAP and not in_view(room, switch_b)]
    switch_a = _choose(seed, PLACES, 0, far)
    card = _choose(seed, PLACES, 1, rooms - {switch_a})
    exit_tile = _choose(seed, PLACES, 2, rooms - {switch_a, card})
    return Layout(frozenset(floor), Places(switch_a, switch_b, card, door, vault, loot, exit_tile))


def _carve_maze(seed: int) -> set[Tile]:
    """Returns the floor carved by a depth-first walk that enters every room."""
    path = [_choose(seed, FIRST_ROOM, 0, ROOMS)]
    floor = set(path)
    entered = 1
    while path:
        gaps = [moved(path[-1], direction) for direction in DIRECTIONS]
        ways = [(gap, moved(gap, direction)) for direction, gap in enumerate(gaps)]
        ways = [(gap, room) for gap, room in ways if room in ROOMS and room not in floor]
        if ways:
            gap, room = ways[pick(seed, MAZE, entered, len(ways))]
            floor |= {gap, room}
            path.append(room)
            entered += 1
        else:
            path.pop()
    return floor


def _draw_starts(seed: int, layout: Layout) -> tuple[Tile, ...]:
    starts = list(layout.starts)
    for seat in (0, 1):
        if starts[seat] is None:
            free, other = layout.free_tiles(starts), starts[1 - seat]
            hidden = [tile for tile in free if other is None or not in_view(tile, other)]
            starts[seat] = _choose(seed, STARTS, seat, hidden or free)
    return tuple(filter(None, starts))


def _draw_patrol(seed: int, number: int, beat: frozenset[Tile]) -> Patrol:
    route: Route = ()
    through = {tile for tile in beat if len(beat.intersection(neighbours(tile))) >= 2}
    options = {tile for tile in beat if not through.isdisjoint(neighbours(tile))}
    while options and len(route) < LONGEST_ROUTE:
        route += (_choose(seed, ROUTES + number, len(route), options),)
        options = set(neighbours(route[-1])) & (through if len(route) == 1 else beat - {*route})
    return Patrol(route, pick(seed, FIRST_STEPS, number, Patrol(route).period))
