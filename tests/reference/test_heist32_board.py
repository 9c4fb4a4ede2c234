"""Drawn boards keep the promises of the rules page."""

from itertools import pairwise

import pytest

from heistjax.reference.heist32.board import make_board
from heistjax.reference.heist32.notation import parse
from heistjax.reference.heist32.tiles import neighbours
from heistjax.reference.rng import below, draw
from heistjax.reference.tiles import distances, manhattan

SEEDS = [*range(200), 2**32 - 1]


@pytest.fixture(scope="module")
def boards():
    return [make_board(seed) for seed in SEEDS]


def apart(one, other):
    return max(abs(one[0] - other[0]), abs(one[1] - other[1]))


def hall(board):
    places = board.places
    return board.floor - {places.loot, places.vault, places.switch_b, places.door}


def beat(board):
    quiet = board.places.switch_a, board.places.switch_b, board.places.exit, *board.starts
    return {tile for tile in hall(board) if all(apart(tile, other) > 1 for other in quiet)}


def test_a_seed_fixes_its_board_and_no_two_share_one(boards):
    assert make_board(7) == boards[7]
    assert len({board.floor for board in boards}) == len(SEEDS)


def test_the_floor_is_a_maze_of_35_rooms_with_six_loops(boards):
    for board in boards:
        assert all(0 < x < 14 and 0 < y < 10 and (x % 2 or y % 2) for x, y in board.floor)
        assert sum(x % 2 and y % 2 for x, y in board.floor) == 35
        assert len(board.floor) == 35 + 34 + 6


def test_the_maze_sets_out_from_the_first_room_with_counter_1(boards):
    for seed, board in zip(SEEDS, boards, strict=True):
        row, column = divmod(below(draw(seed, 0, 0), 35), 7)
        gaps = [(x, y) for x, y in neighbours((2 * column + 1, 2 * row + 1)) if x % 14 and y % 10]
        assert gaps[below(draw(seed, 1, 1), len(gaps))] in board.floor


def test_the_loot_and_b_are_sealed_in_and_all_else_can_be_reached(boards):
    for board in boards:
        places = board.places
        assert board.floor.intersection(neighbours(places.loot)) == {places.vault}
        assert board.floor.intersection(neighbours(places.switch_b)) == {places.door}
        assert set(distances(places.card, hall(board))) == hall(board)
        assert len(set(places)) == 7
        for x, y in (places.switch_a, places.card, places.exit):
            assert x % 2 == y % 2 == 1


def test_the_switches_are_out_of_view_and_ten_steps_apart_or_more(boards):
    pairs = [(board.places.switch_a, board.places.switch_b, board.floor) for board in boards]
    assert min(apart(a, b) for a, b, _ in pairs) == 4
    assert min(distances(b, floor)[a] for a, b, floor in pairs) == 10


def test_the_starts_are_plain_hall_tiles_out_of_each_others_view(boards):
    assert min(apart(*board.starts) for board in boards) == 4
    for board in boards:
        assert set(board.starts) <= hall(board) - set(board.places)


def test_a_route_runs_through_the_beat_until_it_is_long_enough_or_stuck(boards):
    for seed, board in zip(SEEDS, boards, strict=True):
        allowed = beat(board)
        for number, patrol in enumerate(board.patrols):
            route = patrol.route
            assert 3 <= len(set(route)) == len(route) <= 8
            assert set(route) <= allowed
            assert all(manhattan(*pair) == 1 for pair in pairwise(route))
            assert len(route) == 8 or allowed.intersection(neighbours(route[-1])) <= set(route)
            assert patrol.first_step == below(draw(seed, 8, number), 2 * len(route) - 2)
            assert patrol.position(-patrol.first_step) == route[0]
            allowed = {tile for tile in allowed if all(apart(tile, step) > 1 for step in route)}


# What a text leaves out.

CORRIDOR = "###############\n#{}kAE+BV$#\n###############\n"


def drawn(text):
    return [make_board(seed, parse(text)) for seed in range(40)]


def test_a_drawn_start_keeps_out_of_view_of_a_marked_one():
    starts = {board.starts for board in drawn(CORRIDOR.format("2....."))}
    assert starts == {((5, 1), (1, 1)), ((6, 1), (1, 1))}


def test_starts_come_into_view_where_they_must():
    starts = {board.starts for board in drawn(CORRIDOR.format("####.."))}
    assert starts == {((5, 1), (6, 1)), ((6, 1), (5, 1))}


def test_drawn_starts_keep_away_from_a_listed_route_which_begins_at_step_0():
    boards = drawn(CORRIDOR.format("......") + "patrol 3,1 4,1")
    assert {tile for board in boards for tile in board.starts} == {(1, 1), (6, 1)}
    assert {board.patrols[0].position(0) for board in boards} == {(3, 1)}


def test_a_patrol_is_drawn_only_where_three_free_tiles_of_the_beat_meet():
    for corridor, routes in {
        "#&....": {((4, 1), (5, 1), (6, 1)), ((6, 1), (5, 1), (4, 1))},
        "##&...": {()},
    }.items():
        boards = drawn(CORRIDOR.format(corridor))
        assert {board.patrols[0].route for board in boards} == routes
        assert {board.patrols[1].route for board in boards} == {()}
    assert {patrol.first_step for board in boards for patrol in board.patrols} == {0}
