"""From a seed to a board, by the steps of `docs/heist-alarm.md`."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from heistjax.reference.heist.tiles import Tile, in_reading_order, rectangle
from heistjax.reference.rng import below, draw
from heistjax.reference.tiles import manhattan

COUNT, WIDTH, HEIGHT, LEFT, TOP, CAMERAS, DOORS, THINGS, HIDEOUT, STARTS, POSTS = range(11)


class Room(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    @property
    def tiles(self) -> set[Tile]:
        corner = self.left + self.width - 1, self.top + self.height - 1
        return set(rectangle((self.left, self.top), corner))

    @property
    def centre(self) -> Tile:
        return self.left + self.width // 2, self.top + self.height // 2


class Board(NamedTuple):
    side: int
    floor: frozenset[Tile]  # all that is not wall
    terminal: Tile
    loot: Tile
    exit: Tile
    cameras: list[Tile]
    doors: list[Tile]
    starts: list[Tile]
    posts: list[Tile]  # where the guards start

    @property
    def sites(self) -> list[Tile]:
        return [self.terminal, self.loot, self.exit, *self.cameras, *self.doors]


def make_rooms(seed: int, side: int) -> list[Room]:
    def room(index: int) -> Room:
        width, height = (4 + below(draw(seed, stream, index), 5) for stream in (WIDTH, HEIGHT))
        left = 1 + below(draw(seed, LEFT, index), side - width - 2)
        return Room(left, 1 + below(draw(seed, TOP, index), side - height - 2), width, height)

    return [room(index) for index in range(8 + below(draw(seed, COUNT, 0), 5))]


def dig(rooms: Sequence[Room]) -> set[Tile]:
    """Returns the floor of the rooms, and of the corridor from each to the next."""
    floor = {tile for room in rooms for tile in room.tiles}
    for start, end in pairwise(room.centre for room in rooms):
        turn = end[0], start[1]
        floor.update(rectangle(start, turn), rectangle(turn, end))
    return floor


def make_board(seed: int, side: int, guards: int, cameras: int, doors: int) -> Board:
    rooms = make_rooms(seed, side)
    floor, indoors = dig(rooms), {tile for room in rooms for tile in room.tiles}
    plain = set(floor)

    def take(stream: int, count: int, among: Iterable[Tile]) -> list[Tile]:
        left = in_reading_order(plain.intersection(among))
        indices = range(min(count, len(left)))
        taken = [left.pop(below(draw(seed, stream, index), len(left))) for index in indices]
        plain.difference_update(taken)
        return taken

    lenses, shut = take(CAMERAS, cameras, indoors), take(DOORS, doors, floor - indoors)
    terminal, loot, way_out = take(THINGS, 3, floor)
    quiet = [room for room in rooms if room.tiles <= plain] or rooms
    starts = take(STARTS, 4, quiet[below(draw(seed, HIDEOUT, 0), len(quiet))].tiles)
    gaps = {tile: min(manhattan(tile, start) for start in starts) for tile in plain}
    least = min(6, side // 3)
    while least > 1 and sum(gap >= least for gap in gaps.values()) < guards:
        least -= 1
    posts = take(POSTS, guards, [tile for tile, gap in gaps.items() if gap >= least])
    posts += [way_out] * (guards - len(posts))
    return Board(side, frozenset(floor), terminal, loot, way_out, lenses, shut, starts, posts)
