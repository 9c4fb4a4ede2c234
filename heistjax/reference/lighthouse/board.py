"""From a seed to a board: maze, exit, starts and keys, drawn in that order from one generator."""

from dataclasses import dataclass
from itertools import combinations, pairwise

from heistjax.reference.lighthouse.codes import DIRECTIONS, RUNNERS, SOUTH
from heistjax.reference.lighthouse.tiles import moved, neighbours
from heistjax.reference.lighthouse.xoroshiro import Xoroshiro
from heistjax.reference.tiles import Tile, distances, reading_order

TRIES = 50
START_GAP = 4  # in columns
KEY_GAP = 6  # in steps through the maze
KEY_POOL = 8


@dataclass(frozen=True)
class Board:
    floor: frozenset[Tile]  # includes the exit
    exit: Tile
    starts: tuple[Tile, ...]  # in runner order
    keys: tuple[Tile, ...]  # in reading order


def make_board(seed: int, width: int, height: int, key_count: int) -> Board:
    random = Xoroshiro(7919 * seed + 17)
    floor = _carve_maze(random, width, height)
    exit_tile = (1 + 2 * random.pick((width - 3) // 2), 0)
    floor.add(exit_tile)
    starts = [(x, height - 2) for x in _start_columns(random, width)]
    keys = _place_keys(random, floor, exit_tile, height, key_count)
    return Board(frozenset(floor), exit_tile, tuple(starts), tuple(sorted(keys, key=reading_order)))


def _carve_maze(random: Xoroshiro, width: int, height: int) -> set[Tile]:
    """Returns the floor carved by a depth-first walk over the rooms: tiles with odd x and y."""
    floor: set[Tile] = set()

    def enter(room: Tile) -> None:
        floor.add(room)
        for direction in random.shuffled(DIRECTIONS):
            door = moved(room, direction)
            x, y = beyond = moved(door, direction)
            if 0 < x < width and 0 < y < height and beyond not in floor:
                floor.add(door)
                enter(beyond)

    enter((1, height - 2))
    return floor


def _start_columns(random: Xoroshiro, width: int) -> list[int]:
    columns = range(1, width, 2)
    for _ in range(TRIES):
        chosen = sorted(random.shuffled(columns)[:RUNNERS])
        if all(right - left >= START_GAP for left, right in pairwise(chosen)):
            return chosen
    return [columns[0], columns[len(columns) // 2], columns[-1]]


def _place_keys(
    random: Xoroshiro, floor: set[Tile], exit_tile: Tile, height: int, count: int
) -> list[Tile]:
    doorway = (exit_tile, moved(exit_tile, SOUTH))
    eligible = [
        tile
        for tile in sorted(floor, key=reading_order)
        if tile[1] <= height - 4 and tile not in doorway
    ]
    dead_ends = [tile for tile in eligible if _is_dead_end(tile, floor)]
    from_exit = distances(exit_tile, floor)
    # Sorting is stable, so ties stay in reading order.
    if len(dead_ends) >= count:
        nearest_first = sorted(dead_ends, key=lambda tile: from_exit[tile])
        return _keys_in_dead_ends(random, floor, nearest_first[:KEY_POOL], count)
    farthest_first = sorted(eligible, key=lambda tile: -from_exit[tile])
    return _keys_spread_out(floor, farthest_first, count)


def _is_dead_end(tile: Tile, floor: set[Tile]) -> bool:
    is_room = tile[0] % 2 == 1 and tile[1] % 2 == 1
    return is_room and sum(neighbour in floor for neighbour in neighbours(tile)) == 1


def _keys_in_dead_ends(
    random: Xoroshiro, floor: set[Tile], pool: list[Tile], count: int
) -> list[Tile]:
    steps = {tile: distances(tile, floor) for tile in pool}
    for _ in range(TRIES):
        chosen = random.shuffled(pool)[:count]
        if all(steps[one][other] >= KEY_GAP for one, other in combinations(chosen, 2)):
            return chosen
    return pool[:count]


def _keys_spread_out(floor: set[Tile], ranking: list[Tile], count: int) -> list[Tile]:
    taken: dict[Tile, dict[Tile, int]] = {}  # each key, with the distances from it
    # A key is 0 steps from itself, so no gap of 1 or more lets it be taken twice.
    for gap in range(KEY_GAP, 0, -1):
        for tile in ranking:
            if len(taken) < count and all(steps[tile] >= gap for steps in taken.values()):
                taken[tile] = distances(tile, floor)
    return list(taken)
