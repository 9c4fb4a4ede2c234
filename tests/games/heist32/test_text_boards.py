"""Text boards in the JAX engine. The notation itself is tested with the reference engine."""

import jax
import numpy as np
import pytest

import heistjax
from heistjax.registry import make_reference
from heistjax.replay import check_parity
from heistjax.replay.frames import by_lane
from tests.games.heist32.playing import CORRIDOR, STANDARD

pytestmark = [pytest.mark.xdist_group(STANDARD), pytest.mark.medium]

PUBLISHED = """
    ###############
    #$#...........#
    #V#.#####...#.#
    #k#.....#E#.#.#
    #.#.#.#.###.#.#
    #.#.#.#.....#.#
    #.###.#.###.#.#
    #.......#...#.#
    ###.###.#.#.#.#
    #B.+....#A#...#
    ###############
"""
# Thief 1 cannot start out of view of thief 2, and no tile can begin a route.
CRAMPED = """
    ##########
    #B+k.2.A##
    ####E#V$##
    ##########
"""


@pytest.mark.parametrize(
    "board",
    [
        pytest.param(PUBLISHED, id="nothing marked"),
        pytest.param(PUBLISHED + "patrol 13,1 13,2 13,3", id="one route listed"),
        pytest.param(CRAMPED, id="cramped"),
    ],
)
def test_both_engines_draw_the_same_for_what_a_text_leaves_out(board):
    game, seeds = heistjax.make(STANDARD, board=board), range(64)
    draw = jax.jit(jax.vmap(lambda seed: game.describe_board(game.reset(seed, game.rules))))
    boards = by_lane(draw(np.uint32(seeds)), seeds)
    assert boards == [make_reference(game, seed).board() for seed in seeds]
    assert len({str(board["starts"]) for board in boards}) > 1


def test_the_engines_agree_in_random_play_on_a_board_small_enough_to_stumble_through():
    game = heistjax.make(STANDARD, board=CORRIDOR, press_points=0, patrol_points=0, max_ticks=200)
    result = check_parity(game, seeds=64, team="random", plays=["scripted"])
    assert result.difference is None
    assert result.plays["scripted"].terminated > 0
