from functools import cache
from itertools import combinations

import pytest

from heistjax.reference.heist.board import ATTEMPTS, Attempt, Room, fixed_board, make_board
from heistjax.reference.heist.tiles import neighbours, rectangle
from heistjax.reference.tiles import manhattan

SIZES = [  # side, least rooms, most rooms, guards
    (11, 1, 2, 0),
    (17, 2, 4, 1),
    (25, 3, 5, 2),
    (35, 5, 8, 3),
    (50, 8, 12, 4),
    (26, 24, 25, 8),
    (64, 1, 3, 8),
]
every_size = pytest.mark.parametrize("size", SIZES, ids=str)


@cache
def boards(size):
    return [make_board(seed, *size) for seed in range(60)]


def things(board):
    return [board.terminal, board.loot, board.exit, *board.starts]


def reachable(floor, start):
    found, frontier = set(), {start}
    while frontier:
        found |= frontier
        frontier = {near for tile in frontier for near in neighbours(tile) if near in floor} - found
    return found


@every_size
def test_the_floor_is_connected_and_walled_in(size):
    for board in boards(size):
        assert reachable(board.floor, board.exit) == board.floor
        assert all(0 < value < board.side - 1 for tile in board.floor for value in tile)


@every_size
def test_every_promised_number_of_rooms_comes_up_and_no_other(size):
    assert {board.rooms for board in boards(size)} == set(range(size[1], size[2] + 1))


@every_size
def test_rooms_are_4_to_8_tiles_a_side_and_never_touch(size):
    for seed in range(10):
        rooms = Attempt(seed, 0, size[0]).rooms(size[2])
        assert all(4 <= length <= 8 for room in rooms for length in (room.width, room.height))
        for one, other in combinations(rooms, 2):
            walled = Room(one.left - 1, one.top - 1, one.width + 2, one.height + 2)
            assert set(walled.tiles).isdisjoint(other.tiles)


@every_size
def test_things_lie_on_distinct_tiles_and_go_round_the_rooms(size):
    for seed in range(20):
        board = make_board(seed, *size[:3], guards=0)
        rooms = Attempt(seed, 0, board.side).rooms(board.rooms)
        assert len(set(things(board))) == 7
        assert all(tile in rooms[j % len(rooms)].tiles for j, tile in enumerate(things(board)))


@pytest.mark.parametrize(
    ("size", "least"), [((11, 1, 4, 8), 4), ((17, 2, 4, 8), 5), ((25, 3, 5, 8), 6)]
)
def test_guards_start_on_floor_at_the_least_distance_or_more(size, least):
    pairs = [(board, guard) for board in boards(size) for guard in board.guard_starts]
    assert len(pairs) == 8 * len(boards(size))
    assert all(guard in board.floor for board, guard in pairs)
    assert min(manhattan(guard, at) for board, guard in pairs for at in board.starts) == least


def test_a_corridor_is_one_l_between_the_centres_and_turns_either_way():
    ways = set()
    for seed in range(20):
        first, second = Attempt(seed, 0, 64).rooms(2)
        (x, y), (u, v) = start, end = first.centre, second.centre
        floors = [
            {*first.tiles, *second.tiles, *rectangle(start, bend), *rectangle(bend, end)}
            for bend in ((u, y), (x, v))
        ]
        ways.add(floors.index(make_board(seed, 64, 2, 2, 0).floor))
    assert ways == {0, 1}


def test_a_centre_is_rounded_down_from_the_top_left():
    assert Room(left=3, top=10, width=4, height=7).centre == (5, 13)


def test_a_board_with_no_far_tile_is_drawn_again_and_at_last_is_the_fixed_one():
    def attempts(seed):
        return [Attempt(seed, number, 18).board(1, 1, 2) for number in range(ATTEMPTS)]

    fixed, needed = fixed_board(18, 2), set()
    for seed in range(120):
        found = [*attempts(seed), fixed]
        first = next(number for number, board in enumerate(found) if board)
        assert make_board(seed, 18, 1, 1, 2) == found[first]
        needed.add(first)
    assert needed >= {0, 1, ATTEMPTS}


def test_the_fixed_board_keeps_the_same_promises():
    board = fixed_board(11, 3)
    assert len(board.floor) == 64
    assert len(set(things(board)) & board.floor) == 7
    assert board.guard_starts == ((8, 8),) * 3
    assert min(manhattan((8, 8), start) for start in board.starts) >= 6
