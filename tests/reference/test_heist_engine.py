import random
from copy import deepcopy
from dataclasses import replace

import pytest

from heistjax.errors import InputError
from heistjax.reference.heist import Engine
from heistjax.reference.heist.board import fixed_board
from heistjax.reference.heist.codes import (
    ALLY,
    DOWN,
    EXIT,
    FLOOR,
    FOG,
    GUARD,
    INTERACT,
    KNOCKED_OUT,
    LEFT,
    LOOT,
    RIGHT,
    ROLES,
    TERMINAL,
    UP,
    WAIT,
    WALL,
)
from heistjax.reference.heist.tiles import rectangle
from heistjax.reference.rng import below, draw
from heistjax.reference.tiles import manhattan

ONE_ROOM = {"side": 11, "min_rooms": 1, "max_rooms": 1, "guards": 0}
# Everyone starts on the exit, with the terminal above and the loot below.
HUDDLE = {"terminal": (4, 3), "loot": (4, 5), "starts": ((4, 4),) * 4}
# The guard's only way is to (8, 8), beside the hacker and the extractor.
AMBUSH = {
    "floor": frozenset([*rectangle((1, 1), (8, 8)), (9, 8)]),
    "starts": ((1, 1), (7, 8), (7, 7), (8, 8)),
    "guard_starts": ((9, 8),),
}
CHAIN = ["scout", "hacker", "hacker", "hacker", "extractor"]


def staged(layout=(), **rules):
    """An engine on the fixed board, one room from (1, 1) to (8, 8), with parts of it changed."""
    engine = Engine(7, **ONE_ROOM | rules)
    engine.begin(replace(fixed_board(11, 0), **dict(layout)))
    return engine


def with_muscle(tile, *guards):
    return staged({"starts": ((1, 1), (1, 1), tile, (1, 1)), "guard_starts": guards})


def play(engine, **choices):
    return engine.step({role: {"action": [choices.get(role, WAIT)]} for role in ROLES})


def interact(engine, roles):
    return [play(engine, **{role: INTERACT}) for role in roles]


def rewards(outcome):
    return pytest.approx([outcome["reward"][role][0] for role in ROLES])


def seen(engine, role, feature="observation"):
    return engine.observe()[role]["obs"][feature][0]


def may_interact(engine):
    return [role for role in ROLES if seen(engine, role, "action_mask")[INTERACT]]


def test_the_four_moves():
    engine = staged(HUDDLE)
    play(engine, scout=UP, hacker=DOWN, muscle=LEFT, extractor=RIGHT)
    assert engine.snapshot()["positions"] == [[4, 3], [4, 5], [3, 4], [5, 4]]


def test_only_walls_block_a_move():
    engine = staged()
    assert seen(engine, "scout", "action_mask") == [0, 1, 0, 1, 1, 0]
    assert engine.observe()["scout"]["legal"]["action"] == [[False, True, False, True, True, False]]
    play(engine, scout=UP, hacker=LEFT, muscle=LEFT, extractor=LEFT)
    assert engine.snapshot()["positions"] == [[1, 1], [1, 1], [1, 2], [1, 2]]


@pytest.mark.parametrize("choice", [-1, -4, -6, 6, 256, 261, -(2**31)])
def test_a_choice_out_of_range_waits(choice):
    engine, waiting = staged(HUDDLE), staged(HUDDLE)
    assert play(engine, **dict.fromkeys(ROLES, choice)) == play(waiting)
    assert engine.snapshot() == waiting.snapshot()


def test_each_task_opens_the_next_only_on_the_following_tick():
    engine, found = staged(HUDDLE), []
    for _ in CHAIN:
        found.append((may_interact(engine), seen(engine, "muscle", "global_state")))
        play(engine, **dict.fromkeys(ROLES, INTERACT))
    assert found == [
        (["scout"], [0, 0, 0, 0]),
        (["hacker"], [1, 0, 0, 1]),
        (["hacker"], [1, 0, 0, 2]),
        (["hacker"], [1, 0, 0, 3]),
        (["extractor"], [2, 0, 0, 4]),
    ]
    assert (may_interact(engine), seen(engine, "muscle", "global_state")) == ([], [2, 1, 0, 5])


@pytest.mark.parametrize("done", [0, 1, 4])
@pytest.mark.parametrize(
    ("offset", "near"), [((0, 0), True), ((-1, 0), True), ((1, 1), False), ((0, 2), False)]
)
def test_a_task_is_done_from_within_one_tile(done, offset, near):
    engine, role = staged(HUDDLE), CHAIN[done]
    interact(engine, CHAIN[:done])
    x, y = HUDDLE["loot" if role == "extractor" else "terminal"]
    engine.positions[ROLES.index(role)] = x + offset[0], y + offset[1]
    assert may_interact(engine) == [role] * near


def test_hacks_need_not_come_in_a_row():
    engine = staged(HUDDLE)
    interact(engine, ["scout", "hacker"])
    for choice in (DOWN, INTERACT, UP, INTERACT, WAIT):
        assert not play(engine, hacker=choice)["metrics"]["disabled"]
    assert play(engine, hacker=INTERACT)["metrics"]["disabled"]


def test_gates_hold_and_each_bonus_is_paid_once_when_masks_are_ignored():
    dice, furthest = random.Random(0), set()
    for _ in range(60):
        engine = staged(HUDDLE, max_ticks=30, step_cost=0, win_reward=0, secure_bonus=4)
        while not engine.ending:
            before, allowed = engine.snapshot(), may_interact(engine)
            choices = {role: dice.choice([*range(6), *[INTERACT] * 9]) for role in ROLES}
            metrics, after = play(engine, **choices)["metrics"], engine.snapshot()
            for role, task in (("scout", "tagged"), ("hacker", "hacks"), ("extractor", "secured")):
                assert after[task] - before[task] == (choices[role] == INTERACT and role in allowed)
            assert after["hacks"] <= 3 * before["tagged"]
            assert after["secured"] <= (before["hacks"] == 3)
        tasks = metrics["tagged"], metrics["disabled"], metrics["secured"]
        assert metrics["return_muscle"] == 0.5 * tasks[0] + 2 * tasks[1] + 4 * tasks[2]
        furthest.add(sum(tasks))
    assert furthest == {0, 1, 2, 3}


def test_shared_rewards():
    paid = [rewards(outcome) for outcome in interact(staged(HUDDLE), CHAIN)]
    assert paid == [[amount] * 4 for amount in (0.49, -0.01, -0.01, 1.99, 11.99)]


def test_individual_rewards_pay_the_doer_and_everyone_for_a_win():
    rules = {"step_cost": 1, "tag_bonus": 2, "disable_bonus": 4, "secure_bonus": 8}
    outcomes = interact(staged(HUDDLE, shared_reward=False, win_reward=16, **rules), CHAIN)
    assert [rewards(outcome) for outcome in outcomes] == [
        [1, -1, -1, -1],
        [-1, -1, -1, -1],
        [-1, -1, -1, -1],
        [-1, 3, -1, -1],
        [15, 15, 15, 23],
    ]
    assert [outcomes[-1]["metrics"][f"return_{role}"] for role in ROLES] == [13, 15, 11, 19]


@pytest.mark.parametrize(("shared", "paid"), [(True, [-3] * 4), (False, [0, -3, 0, -3])])
def test_the_alarm_ends_the_episode_and_costs_all_or_only_those_reached(shared, paid):
    engine = staged(AMBUSH, shared_reward=shared, alarm_penalty=3, step_cost=0, max_ticks=1)
    outcome = play(engine)
    assert rewards(outcome) == paid
    assert (outcome["terminated"], outcome["truncated"]) == (True, False)
    true = [name for name, value in outcome["metrics"].items() if value is True]
    assert true == ["alarm", "caught_hacker", "caught_extractor"]
    assert seen(engine, "scout", "global_state") == [0, 0, 1, 1]


def test_agents_move_before_guards():
    assert not play(staged(AMBUSH), hacker=LEFT, extractor=UP)["metrics"]["caught_hacker"]
    assert play(staged(AMBUSH), muscle=RIGHT)["metrics"]["caught_muscle"]


def test_a_win_needs_all_four_on_the_exit_and_beats_the_tick_limit():
    engine = staged(HUDDLE, max_ticks=6)
    interact(engine, CHAIN[:-1])
    assert not play(engine, extractor=INTERACT, muscle=LEFT)["terminated"]
    outcome = play(engine, muscle=RIGHT)
    assert (outcome["terminated"], outcome["truncated"]) == (True, False)
    assert outcome["metrics"]["success"]


def test_the_alarm_beats_a_win():
    engine = staged(AMBUSH | {"starts": ((8, 8),) * 4, "exit": (8, 8)})
    engine.secured = True
    outcome = play(engine)
    assert (outcome["metrics"]["success"], rewards(outcome)) == (False, [-10.01] * 4)


def test_the_tick_limit_truncates_and_a_finished_episode_is_frozen():
    engine = staged(HUDDLE | {"guard_starts": ((8, 8),)}, max_ticks=2)
    assert not play(engine)["truncated"]
    last, state = play(engine), engine.snapshot()
    assert (last["terminated"], last["truncated"], state["ending"]) == (False, True, 3)
    frozen = last | {"reward": {role: [0.0] for role in ROLES}}
    assert play(engine, scout=INTERACT, hacker=UP) == frozen
    assert engine.snapshot() == state


def test_each_guard_picks_among_the_floor_beside_it_from_its_own_stream():
    engine = staged({"guard_starts": ((8, 8), (8, 1), (6, 6))})
    for tick in range(4):
        before = engine.snapshot()["guards"]
        play(engine)
        for number, (x, y) in enumerate(before):
            beside = [[x, y - 1], [x, y + 1], [x - 1, y], [x + 1, y]]
            ways = [way for way in beside if 1 <= min(way) <= max(way) <= 8]
            expected = ways[below(draw(7, 20 + number, tick), len(ways))]
            assert engine.snapshot()["guards"][number] == expected


@pytest.mark.parametrize(
    ("guards", "stun"),
    [
        ([(5, 7), (6, 5)], [0, 7]),
        ([(6, 6), (5, 7), (7, 5)], [7, 0, 0]),
        ([(5, 8), (7, 5), (7, 5)], [0, 7, 0]),
        ([(5, 8), (7, 6)], [0, 0]),
    ],
)
def test_the_muscle_hits_the_nearest_guard_within_two_and_the_lowest_on_a_tie(guards, stun):
    engine = with_muscle((5, 5), *guards)
    assert play(engine, muscle=INTERACT)["metrics"]["knockouts"] == any(stun)
    assert engine.snapshot()["stun"] == stun


def test_the_muscle_passes_over_a_guard_who_is_already_down():
    engine = with_muscle((5, 5), (5, 6), (7, 5))
    engine.guards[0].stun = 3
    play(engine, muscle=INTERACT)
    assert engine.snapshot()["stun"] == [2, 7]


@pytest.mark.parametrize(("scout", "code"), [((1, 1), FOG), ((8, 8), GUARD)])
def test_a_guard_behind_a_wall_is_shown_and_hit_only_on_a_revealed_tile(scout, code):
    floor = frozenset(rectangle((1, 1), (4, 8)) + rectangle((6, 1), (8, 8)))
    starts = (scout, (1, 1), (4, 4), (1, 1))
    engine = staged({"floor": floor, "starts": starts, "guard_starts": ((6, 4),)})
    assert seen(engine, "muscle")[2][4] == code
    assert play(engine, muscle=INTERACT)["metrics"]["knockouts"] == (code == GUARD)


@pytest.mark.parametrize("hit_again", [False, True])
def test_a_knocked_out_guard_misses_eight_moves_and_reaches_nobody(hit_again):
    engine = with_muscle((5, 5), (5, 5))
    for missed in range(1, 9):
        assert not play(engine, muscle=INTERACT)["terminated"]
        state = engine.snapshot()
        assert (state["guards"], state["stun"], state["knockouts"]) == ([[5, 5]], [8 - missed], 1)
    outcome = play(engine, muscle=INTERACT if hit_again else WAIT)
    assert outcome["metrics"]["alarm"] is not hit_again
    assert manhattan(engine.guards[0].position, (5, 5)) == (not hit_again)


def test_a_view_at_the_corner():
    engine = staged({"terminal": (3, 1), "loot": (1, 3), "exit": (3, 3)})
    assert seen(engine, "scout") == [
        [WALL, WALL, WALL, WALL, WALL],
        [WALL, WALL, WALL, WALL, WALL],
        [WALL, WALL, FLOOR, ALLY, TERMINAL],
        [WALL, WALL, ALLY, ALLY, FLOOR],
        [WALL, WALL, LOOT, FLOOR, EXIT],
    ]


def test_an_awake_guard_covers_an_ally_who_covers_a_knocked_out_guard_who_covers_the_tile():
    starts, guards = ((4, 4), (2, 4), (3, 4), (1, 1)), ((2, 4), (3, 4), (4, 4), (5, 4), (5, 4))
    engine = staged({"starts": starts, "guard_starts": guards})
    for number in (1, 2, 4):
        engine.guards[number].stun = 5
    assert seen(engine, "scout")[2] == [GUARD, ALLY, KNOCKED_OUT, GUARD, FLOOR]


def test_an_agent_sees_an_ally_on_its_own_tile_and_secured_loot_becomes_floor():
    engine = staged(HUDDLE)
    assert [row[2] for row in seen(engine, "hacker")] == [FLOOR, TERMINAL, ALLY, LOOT, FLOOR]
    interact(engine, CHAIN)
    assert [row[2] for row in seen(engine, "hacker")] == [FLOOR, TERMINAL, ALLY, FLOOR, FLOOR]


def test_the_scout_sees_8_tiles_and_the_rest_2_from_where_they_have_moved_to():
    starts = ((10, 10), (23, 3), (23, 10), (23, 17))
    engine = staged({"side": 30, "floor": frozenset(rectangle((1, 1), (28, 28))), "starts": starts})
    play(engine, **dict.fromkeys(ROLES, RIGHT))
    others = [tile for y in (3, 10, 17) for tile in rectangle((21, y - 2), (26, y + 2))]
    assert engine.fog.revealed == {*rectangle((2, 2), (19, 18)), *others}


def test_results_are_fresh():
    def spoil(node):
        if isinstance(node, list | dict):
            for child in node.values() if isinstance(node, dict) else node:
                spoil(child)
            node.clear()

    engine = Engine(3)
    results = [engine.board(), engine.snapshot(), engine.observe()]
    expected = deepcopy(results)
    spoil(results)
    assert [engine.board(), engine.snapshot(), engine.observe()] == expected


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"side": 65}, "side must be a whole number from 11 to 64"),
        ({"min_rooms": 0}, "min_rooms must be a whole number from 1 to 25"),
        ({"max_rooms": 7}, "max_rooms must be a whole number from 8 to 25"),
        ({"side": 20}, "12 rooms need a side of at least 21, not 20"),
        ({"guards": 9}, "guards must be a whole number from 0 to 8"),
        ({"max_ticks": 0}, "max_ticks must be a whole number from 1 to"),
        ({"step_cost": float("nan")}, "step_cost must be a number"),
        ({"win_reward": "10"}, "win_reward must be a number"),
        ({"shared_reward": "no"}, "shared_reward must be true or false"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        Engine(1, **settings)
