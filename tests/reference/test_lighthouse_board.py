import itertools

import pytest

from heistjax.reference.lighthouse.board import make_board
from heistjax.reference.lighthouse.tiles import neighbours
from heistjax.reference.tiles import distances, reading_order

SEEDS = (0, 1, 2, 2**31, 2**32 - 1)

every_size = pytest.mark.parametrize(
    ("width", "height"), [(9, 9), (11, 9), (15, 13), (9, 15), (25, 9), (25, 15)]
)


@every_size
def test_the_floor_is_a_tree_through_every_room_with_one_opening(width, height):
    for seed in SEEDS:
        board = make_board(seed, width, height, 3)
        floor = board.floor
        joins = sum(other in floor for tile in floor for other in neighbours(tile)) // 2
        assert set(distances(board.exit, floor)) == floor
        assert joins == len(floor) - 1
        assert floor >= set(itertools.product(range(1, width, 2), range(1, height, 2)))
        border = [(x, y) for x, y in floor if x in (0, width - 1) or y in (0, height - 1)]
        assert border == [(board.exit[0], 0)]


@every_size
def test_keys_are_distinct_eligible_tiles_in_reading_order(width, height):
    for seed, count in itertools.product(SEEDS, range(1, 6)):
        board = make_board(seed, width, height, count)
        assert len(board.keys) == count
        assert list(board.keys) == sorted(set(board.keys) & board.floor, key=reading_order)
        assert max(y for _, y in board.keys) <= height - 4
        assert not {board.exit, (board.exit[0], 1)} & set(board.keys)


@pytest.mark.parametrize(("width", "columns"), [(9, (1, 5, 7)), (11, (1, 5, 9))])
def test_narrow_boards_have_fixed_starts(width, columns):
    starts = {make_board(seed, width, 9, 3).starts for seed in range(30)}
    assert starts == {tuple((x, 7) for x in columns)}


def test_wide_boards_vary_their_starts_and_keep_them_apart():
    columns = {tuple(x for x, _ in make_board(seed, 15, 9, 3).starts) for seed in range(100)}
    spaced = itertools.combinations(range(1, 15, 2), 3)
    assert columns == {(a, b, c) for a, b, c in spaced if b - a >= 4 and c - b >= 4}


def test_the_exit_can_be_in_any_odd_column():
    assert {make_board(seed, 11, 9, 3).exit[0] for seed in range(50)} == {1, 3, 5, 7, 9}
