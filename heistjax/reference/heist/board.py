"""From a seed to a board: rooms on plots, corridors between them, then things and guards."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from heistjax.errors import InputError
from heistjax.reference.heist.tiles import Tile, in_reading_order, rectangle
from heistjax.reference.rng import below, draw
from heistjax.reference.tiles import manhattan

ATTEMPTS = 16
SMALLEST_ROOM, LARGEST_ROOM = 4, 8  # in tiles along a side
THINGS = 7  # the terminal, the loot, the exit and four starts

_SHAPE, _PLOT, _WIDTH, _LEFT, _HEIGHT, _TOP, _TURN, _THING, _GUARD = range(9)  # random streams

Plot = tuple[range, range]  # its values of x, and of y


@dataclass(frozen=True)
class Board:
    """The outermost tiles are always wall, so neither a move nor a ray can leave the board."""

    side: int
    floor: frozenset[Tile]
    terminal: Tile
    loot: Tile
    exit: Tile
    starts: tuple[Tile, ...]
    guard_starts: tuple[Tile, ...]
    rooms: int


@dataclass(frozen=True)
class Layout:
    """What a text fixes."""

    side: int
    floor: frozenset[Tile]
    places: tuple[Tile | None, ...]  # the terminal, the loot and the exit; None if under a guard
    starts: tuple[Tile, ...]
    posts: tuple[Tile, ...]  # of the guards that are drawn, in reading order

    def spare_posts(self, guards: int) -> list[Tile]:
        """Returns the tiles where those of `guards` that the text does not show may start."""
        if guards < len(self.posts):
            raise InputError(
                f"guards is {guards}, but the board has {len(self.posts)}: leave guards out"
            )
        far = far_tiles(self.side, self.floor, self.starts)
        if guards > len(self.posts) and not far:
            raise InputError(
                f"guards is {guards}, but no tile of the board is far enough from every start: "
                "write G where each one begins, and leave guards out"
            )
        return far


class Room(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    @property
    def centre(self) -> Tile:
        return self.left + self.width // 2, self.top + self.height // 2

    @property
    def tiles(self) -> list[Tile]:
        last = self.left + self.width - 1, self.top + self.height - 1
        return rectangle((self.left, self.top), last)


def make_board(seed: int, side: int, min_rooms: int, max_rooms: int, guards: int) -> Board:
    for number in range(ATTEMPTS):
        if board := Attempt(seed, number, side).board(min_rooms, max_rooms, guards):
            return board
    return fixed_board(side, guards)


def fixed_board(side: int, guards: int) -> Board:
    return Board(
        side,
        floor=frozenset(rectangle((1, 1), (8, 8))),
        terminal=(8, 1),
        loot=(1, 8),
        exit=(4, 4),
        starts=((1, 1), (2, 1), (1, 2), (2, 2)),
        guard_starts=((8, 8),) * guards,
        rooms=1,
    )


def written_board(seed: int, layout: Layout, guards: int) -> Board:
    """Returns `layout`, with what it leaves out drawn from the seed."""
    uncovered, places = list(layout.posts), []
    for index, place in enumerate(layout.places):
        places.append(place or uncovered.pop(below(draw(seed, _THING, index), len(uncovered))))
    terminal, loot, way_out = places

    draws = [draw(seed, _GUARD, guard) for guard in range(guards)]
    marked, far = range(len(layout.posts)), layout.spare_posts(guards)
    lowest_first = sorted(marked, key=lambda guard: draws[guard])
    posts = [layout.posts[lowest_first.index(guard)] for guard in marked]
    posts += [far[below(random, len(far))] for random in draws[len(marked) :]]
    return Board(layout.side, layout.floor, terminal, loot, way_out, layout.starts, tuple(posts), 0)


def far_tiles(side: int, floor: frozenset[Tile], starts: Iterable[Tile]) -> list[Tile]:
    least = max(4, min(6, side // 3))
    far = list(floor)
    for start in starts:
        far = [tile for tile in far if manhattan(tile, start) >= least]
    return in_reading_order(far)


def smallest_side(rooms: int) -> int:
    """Returns the least side with a plot for each room, and a wall around every plot."""
    return (SMALLEST_ROOM + 1) * math.ceil(math.sqrt(rooms)) + 1


@dataclass(frozen=True)
class Attempt:
    """One try at a board, with random numbers of its own."""

    seed: int
    number: int
    side: int

    def board(self, min_rooms: int, max_rooms: int, guards: int) -> Board | None:
        """Returns this attempt's board, or None if the guards have nowhere to start."""
        rooms = self.rooms(min_rooms + self._pick(_SHAPE, 0, max_rooms - min_rooms + 1))
        floor = frozenset(self._corridors(rooms)).union(*(room.tiles for room in rooms))
        terminal, loot, way_out, *starts = self._things(rooms)
        far = far_tiles(self.side, floor, starts) if guards else []
        if guards and not far:
            return None
        posts = tuple(far[self._pick(_GUARD, guard, len(far))] for guard in range(guards))
        return Board(self.side, floor, terminal, loot, way_out, tuple(starts), posts, len(rooms))

    def rooms(self, count: int) -> list[Room]:
        free = self._plots(count)
        rooms = []
        for index in range(count):
            across, down = free.pop(self._pick(_PLOT, index, len(free)))
            left, width = self._extent(across, index, _WIDTH, _LEFT)
            top, height = self._extent(down, index, _HEIGHT, _TOP)
            rooms.append(Room(left, top, width, height))
        return rooms

    def _pick(self, stream: int, index: int, count: int) -> int:
        return below(draw(self.seed, stream, 256 * self.number + index), count)

    def _plots(self, rooms: int) -> list[Plot]:
        columns = math.ceil(math.sqrt(rooms))
        rows = math.ceil(rooms / columns)
        if self._pick(_SHAPE, 1, 2):
            columns, rows = rows, columns
        return [(across, down) for down in self._bands(rows) for across in self._bands(columns)]

    def _bands(self, count: int) -> list[range]:
        length = self.side - 1
        return [range(1 + j * length // count, (j + 1) * length // count) for j in range(count)]

    def _extent(self, band: range, room: int, sizes: int, offsets: int) -> tuple[int, int]:
        """Returns a room's start and size along one axis. `sizes` and `offsets` are streams."""
        longest = min(len(band), LARGEST_ROOM)
        size = SMALLEST_ROOM + self._pick(sizes, room, longest - SMALLEST_ROOM + 1)
        return band[self._pick(offsets, room, len(band) - size + 1)], size

    def _corridors(self, rooms: list[Room]) -> list[Tile]:
        tiles = []
        for index in range(1, len(rooms)):
            start, end = rooms[index - 1].centre, rooms[index].centre
            bend = (start[0], end[1]) if self._pick(_TURN, index, 2) else (end[0], start[1])
            tiles += rectangle(start, bend) + rectangle(bend, end)
        return tiles

    def _things(self, rooms: list[Room]) -> list[Tile]:
        things: list[Tile] = []
        for index in range(THINGS):
            free = [tile for tile in rooms[index % len(rooms)].tiles if tile not in things]
            things.append(free[self._pick(_THING, index, len(free))])
        return things
