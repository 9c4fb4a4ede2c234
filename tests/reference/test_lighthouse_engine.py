"""The rules, one at a time. Most tests set a position on seed 7's board:

```
#########E#
#.........#
#.#######.#
#.#.......#
#.###.#####
#..K#..K#K#
###.###.#.#
#1..#2...3#
###########
```
"""

import copy
import subprocess
import sys

import pytest

from heistjax.reference.lighthouse import Engine
from heistjax.reference.lighthouse.codes import (
    ACTIVE,
    COMPLETE,
    DROWNED,
    EAST,
    ESCAPED,
    NORTH,
    ORDER_HEADS,
    RUNNING,
    SOUTH,
    TIMEUP,
    WAIT,
    WEST,
)

EXIT, BELOW_EXIT = (9, 0), (9, 1)
KEY, BESIDE_KEY = (3, 5), (2, 5)


def position(*tiles, clock=0, keys_left=None, **settings):
    """Seed 7 with the first runners moved to `tiles`."""
    engine = Engine(7, **settings)
    for runner, tile in zip(engine.runners, tiles, strict=False):
        runner.position = tile
    engine.clock = clock
    if keys_left is not None:
        engine.keys_left = set(keys_left)
    return engine


def play(engine, *moves, say=None, transmit=None):
    keeper = {head: [order] for head, order in zip(ORDER_HEADS, say or (0, 0, 0), strict=True)}
    keeper["transmit"] = [int(say is not None) if transmit is None else transmit]
    return engine.step({"keeper": keeper, "runner": {"move": [*moves, WAIT, WAIT, WAIT][:3]}})


def fields(engine, *names):
    return tuple(engine.snapshot()[name] for name in names)


def glyphs(picture):
    return ["".join(".#~KEO123@"[code] for code in row) for row in picture]


def keeper_map(engine):
    return glyphs(engine.observe()["keeper"]["obs"]["map"][0])


def window(engine, seat):
    return glyphs(engine.observe()["runner"]["obs"]["window"][seat])


def test_the_package_loads_neither_jax_nor_numpy():
    program = (
        "import sys, heistjax.reference.rng, heistjax.reference.lighthouse.text;"
        "print([name for name in ('jax', 'numpy') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


def test_the_board_is_the_one_drawn_above():
    assert keeper_map(Engine(7)) == __doc__.split("```")[1].split()


@pytest.mark.parametrize(
    "bad",
    [
        {"width": 10},
        {"width": 11.0},
        {"height": 17},
        {"key_count": 0},
        {"tide_delay": 41},
        {"tide_period": 0},
        {"max_ticks": 3},
        {"seed": -1},
        {"seed": 2**32},
    ],
    ids=str,
)
def test_a_value_outside_the_rules_is_refused_by_name(bad):
    with pytest.raises(ValueError, match=f"^{next(iter(bad))} must be"):
        Engine(**{"seed": 1} | bad)


def test_a_wall_blocks_for_one_tick_and_waiting_never_does():
    engine = Engine(7)
    play(engine, EAST, WEST, WAIT)
    assert fields(engine, "positions") == ([[2, 7], [5, 7], [9, 7]],)
    assert fields(engine, "last_move", "blocked") == ([EAST, WEST, WAIT], [False, True, False])
    play(engine)
    assert fields(engine, "blocked") == ([False] * 3,)


def test_the_edge_of_the_board_blocks():
    engine = position(EXIT)
    play(engine, NORTH)
    assert (engine.runners[0].position, engine.runners[0].blocked) == (EXIT, True)


@pytest.mark.parametrize(("clock", "blocked", "status"), [(30, False, DROWNED), (31, True, ACTIVE)])
def test_water_blocks_by_the_clock_at_the_start_of_the_tick(clock, blocked, status):
    engine = position((7, 5), clock=clock)  # row 6 floods at 31
    play(engine, SOUTH)
    assert (engine.runners[0].blocked, engine.runners[0].status) == (blocked, status)


def test_runners_swap_and_share_tiles():
    engine = position((1, 1), (2, 1), (3, 1))
    play(engine, EAST, WEST, WEST)
    assert fields(engine, "positions") == ([[2, 1], [1, 1], [2, 1]],)


def test_the_lower_number_takes_a_contested_key():
    engine = position((1, 1), (3, 6), BESIDE_KEY)
    outcome = play(engine, WAIT, NORTH, EAST)
    assert fields(engine, "keys_held", "keys_left") == ([0, 1, 0], [False, True, True])
    assert outcome["reward"] == {"keeper": [2.0], "runner": [2.0] * 3}
    assert engine.observe()["keeper"]["obs"]["keys"] == [[[-1, -1], [7, 5], [9, 5]]]


def test_a_key_counts_though_its_holder_drowns_at_once():
    engine = position(BESIDE_KEY, (1, 1), clock=37)  # row 5 floods at 38
    metrics = play(engine, EAST)["metrics"]
    assert engine.runners[0].status == DROWNED
    assert (metrics["keys"], metrics["score"]) == (1, 2.0)


def test_a_shut_exit_is_floor():
    engine = position(BELOW_EXIT)
    play(engine, NORTH)
    assert (engine.runners[0].position, engine.runners[0].status) == (EXIT, ACTIVE)
    play(engine, SOUTH)
    assert engine.runners[0].position == BELOW_EXIT


def test_the_last_key_frees_a_runner_waiting_on_the_exit():
    engine = position(EXIT, BESIDE_KEY, keys_left=[KEY])
    outcome = play(engine, WAIT, EAST)
    assert fields(engine, "gate_open", "status") == (True, [ESCAPED, ACTIVE, ACTIVE])
    assert engine.snapshot()["positions"][0] == [-1, -1]
    assert outcome["reward"]["keeper"] == [12.0]


def test_escaping_comes_before_drowning_and_a_late_bonus_is_not_negative():
    engine = position(EXIT, EXIT, EXIT, clock=72, keys_left=[])
    metrics = play(engine, say=(0, 0, 0))["metrics"]
    assert (metrics["clock"], metrics["escaped"], metrics["score"]) == (74, 3, 36.0)


@pytest.mark.parametrize(("out", "score"), [(2, 26.0), (3, 36 + 6 * (1 - 21 / 73))])
def test_the_time_bonus_needs_all_three_out(out, score):
    engine = position(*[EXIT] * out, clock=20, keys_left=[])
    metrics = play(engine)["metrics"]
    assert (metrics["score"], metrics["success"]) == (score, out == 3)


def test_the_key_share_rounds_as_the_original_does():
    engine = Engine(7, key_count=5)
    engine.keys_left.pop()
    assert engine.score == 1.2000000000000002


@pytest.mark.parametrize(
    ("clock", "waterline"), [(0, 9), (16, 9), (17, 8), (23, 8), (24, 7), (72, 1), (73, 0), (110, 0)]
)
def test_the_waterline(clock, waterline):
    assert position(clock=clock).waterline == waterline


def test_talking_costs_a_second_unit_and_can_drown():
    silent, talking = position(clock=22), position(clock=22)  # row 7 floods at 24
    play(silent)
    play(talking, say=(1, 1, 1))
    assert fields(silent, "clock", "status") == (23, [ACTIVE] * 3)
    assert fields(talking, "clock", "status") == (24, [DROWNED] * 3)


def test_a_message_stands_and_ages_until_it_is_replaced_whole():
    engine = Engine(7)
    heard = [fields(engine, "orders", "message_age", "messages")]
    for say, transmit in [((1, 2, 5), 1), ((3, 3, 3), 0), ((0, 4, 0), 1), ((0, 0, 0), 1)]:
        play(engine, say=say, transmit=transmit)
        heard.append(fields(engine, "orders", "message_age", "messages"))
    assert heard == [
        ([0, 0, 0], -1, 0),
        ([1, 2, 5], 1, 1),
        ([1, 2, 5], 2, 1),
        ([0, 4, 0], 1, 2),
        ([0, 0, 0], 1, 3),
    ]


def test_a_choice_out_of_range_idles():
    engine = Engine(7)
    play(engine, -1, 5, 99, say=(1, 1, 1), transmit=2)
    assert fields(engine, "clock", "last_move") == (1, [WAIT] * 3)
    play(engine, say=(-1, 6, 5))
    assert fields(engine, "orders") == ([0, 0, 5],)


def test_a_runner_that_has_left_keeps_its_move_for_one_tick_and_then_idles():
    engine = position((1, 7), (1, 1), clock=23)
    play(engine, WEST)
    runner = engine.runners[0]
    assert (runner.status, runner.last_move, runner.blocked) == (DROWNED, WEST, True)
    play(engine, EAST, say=(2, 0, 0))
    assert (runner.position, runner.last_move, runner.blocked) == ((-1, -1), WAIT, False)

    views = engine.observe()["runner"]
    assert window(engine, 0) == ["###"] * 3
    assert views["active"] == [False, True, False]
    assert views["legal"]["move"][:2] == [[False, False, False, False, True], [True] * 5]
    assert views["obs"]["orders"][0] == [2, 0, 0]


@pytest.mark.parametrize(("clock", "ending"), [(0, TIMEUP), (20, COMPLETE)])
def test_the_tick_limit_ends_only_what_the_rules_have_not(clock, ending):
    engine = position(clock=clock, max_ticks=4)
    for _ in range(4):
        assert engine.ending == RUNNING
        outcome = play(engine)
    assert engine.ending == ending
    assert (outcome["terminated"], outcome["truncated"]) == (ending == COMPLETE, ending == TIMEUP)


def test_a_finished_episode_is_frozen():
    engine = position(BESIDE_KEY, max_ticks=4)
    last = [play(engine, move) for move in (WAIT, WAIT, WAIT, EAST)][-1]
    assert last["reward"]["keeper"] == [2.0]
    state, views = engine.snapshot(), engine.observe()
    again = play(engine, WEST, EAST, NORTH, say=(1, 1, 1))
    assert again == last | {"reward": {"keeper": [0], "runner": [0] * 3}}
    assert (engine.snapshot(), engine.observe()) == (state, views)
    assert views["runner"]["active"] == [True] * 3


def test_water_hides_keys_but_not_walls_or_the_exit():
    engine = position(clock=72, keys_left=[KEY])
    play(engine)
    rows = keeper_map(engine)
    assert (rows[0], rows[5]) == ("#########E#", "#~~~#~~~#~#")


def test_the_exit_shows_the_gate():
    engine = position(BELOW_EXIT, keys_left=[])
    play(engine)
    assert window(engine, 0) == ["#O#", ".@#", "#.#"]


def test_a_window_shows_the_lowest_runner_and_walls_off_the_board():
    engine = position(EXIT, BELOW_EXIT, BELOW_EXIT)
    assert window(engine, 0) == ["###", "#@#", ".2#"]
    assert window(engine, 2) == ["#1#", ".@#", "#.#"]


def test_results_share_nothing_with_the_engine():
    def empty(node):
        if isinstance(node, list | dict):
            for child in node.values() if isinstance(node, dict) else node:
                empty(child)
            node.clear()

    engine = Engine(7)
    results = [engine.board(), engine.snapshot(), engine.observe()]
    kept = copy.deepcopy(results)
    empty(results)
    assert [engine.board(), engine.snapshot(), engine.observe()] == kept
