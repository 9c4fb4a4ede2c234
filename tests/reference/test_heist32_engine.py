"""The rules, one at a time, on the published board."""

import copy
import subprocess
import sys

import pytest

from heistjax.errors import InputError
from heistjax.reference.heist32 import Engine
from heistjax.reference.heist32.codes import (
    ASK_DOOR,
    BUSTED,
    DOOR_DONE,
    EAST,
    EMPTY_HANDED,
    ESCAPED,
    FIRST_FACT,
    HAVE_CARD,
    IDLE,
    NORTH,
    PRESS_AT,
    READY,
    RUNNING,
    SOUTH,
    TIMEOUT,
    USE,
    WAIT,
    WEST,
)
from heistjax.reference.heist32.plans import winning_plan
from heistjax.reference.rng import below, draw

GRID = """
###############
#$#.....1.....#
#V#.#####...#.#
#k#.....#E#.#.#
#.#.#.#.###.#.#
#.#.#.#.....#.#
#.###.#.###.#.#
#.2.....#...#.#
###.###.#.#.#.#
#B.+....#A#...#
###############
"""
A, B, CARD, EXIT, OUT = (9, 9), (1, 9), (1, 3), (9, 3), (-1, -1)
BELOW_CARD, BY_DOOR, IN_VAULT = (1, 4), (4, 9), (1, 2)
EAST_SIDE = "13,1 13,2 13,3 13,4 13,5"


def position(*tiles, seed=1, routes=("none", "none"), grid=GRID, state=(), **settings):
    """The first thieves on `tiles`, with the flags named in `state` set."""
    engine = Engine(seed, board=grid + "".join(f"patrol {r}\n" for r in routes), **settings)
    for thief, tile in zip(engine.thieves, tiles, strict=False):
        thief.position = tile
    for flag in state:
        setattr(engine, flag, True)
    return engine


def play(engine, *acts, say=(), reply=()):
    """`say` and `reply` are thief 1's and thief 2's choices on the radio heads, in order."""
    heads = {head: [idle, idle] for head, idle in IDLE.items()}
    heads["act"][: len(acts)] = acts
    for seat, choices in enumerate((say, reply)):
        for head, choice in zip(("token", "column", "row", "delay"), choices, strict=False):
            heads[head][seat] = choice
    return engine.step({"thief": heads})


def field(engine, name):
    return engine.snapshot()[name]


def seen(engine, name):
    return engine.observe()["thief"]["obs"][name]


def legal(engine, head, seat=0):
    return [
        n for n, allowed in enumerate(engine.observe()["thief"]["legal"][head][seat]) if allowed
    ]


def view(engine, seat):
    views = engine.observe()["thief"]
    parts = {**views["obs"], **views["legal"], "active": views["active"]}
    return {name: values[seat] for name, values in parts.items()}


def heard(engine, seat):
    names = "heard", "heard_column", "heard_row", "heard_tick"
    return [seen(engine, name)[seat] for name in names]


def window(engine, seat=0):
    return ["".join("#.ABk+V$E/vg"[code] for code in row) for row in seen(engine, "window")[seat]]


def test_the_package_loads_neither_jax_nor_numpy():
    program = (
        "import sys, heistjax.reference.heist32.notation;"
        "print([name for name in ('jax', 'numpy') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


@pytest.mark.parametrize(
    "bad",
    [
        {"seed": -1},
        {"seed": 2**32},
        {"budget": -1},
        {"budget": 5001},
        {"alarm_limit": 0},
        {"press_points": 101},
        {"patrol_points": 0.5},
        {"max_ticks": 961},
        {"escape_reward": float("nan")},
        {"keycard_bonus": 101},
        {"door_bonus": -101},
        {"vault_bonus": "1"},
        {"loot_bonus": None},
        {"out_bonus": True},
        {"timelock": "no"},
        {"board": None},
    ],
    ids=str,
)
def test_a_value_outside_the_rules_is_refused_by_name(bad):
    with pytest.raises(InputError, match=f"^{next(iter(bad))} must be"):
        Engine(**{"seed": 1} | bad)


# Radio.


@pytest.mark.parametrize(
    ("tick", "say", "sent", "facts", "control"),
    [
        (0, (READY, 3, 4, 5), [1, 0, 0, 0], 0, 1),
        (0, (ASK_DOOR,), [2, 0, 0, 0], 0, 2),
        (0, (DOOR_DONE,), [3, 0, 0, 0], 0, 2),
        (0, (HAVE_CARD,), [4, 0, 0, 0], 0, 2),
        (0, (PRESS_AT, 3, 4, 9), [5, 0, 0, 9], 0, 2),
        (1, (PRESS_AT, 0, 0, 9), [5, 0, 0, 10], 0, 3),
        (105, (PRESS_AT, 0, 0, 32), [5, 0, 0, 137], 0, 4),
        (0, (FIRST_FACT, 9, 9, 5), [6, 9, 9, 0], 4, 0),
        (0, (FIRST_FACT + 6, 10, 1), [12, 10, 1, 0], 5, 0),
        (0, (0, 3, 4, 5), [0, 0, 0, 0], 0, 0),
        (7, (PRESS_AT, 3, 4, 0), [0, 0, 0, 0], 0, 0),
        (0, (FIRST_FACT, 0, 4, 5), [0, 0, 0, 0], 0, 0),
        (0, (FIRST_FACT, 3, 0, 5), [0, 0, 0, 0], 0, 0),
    ],
)
def test_a_token_costs_its_text_and_is_heard_for_one_tick(tick, say, sent, facts, control):
    engine = position()
    engine.tick = tick
    metrics = play(engine, say=say)["metrics"]
    assert (metrics["fact_chars"], metrics["control_chars"]) == (facts, control)
    assert seen(engine, "budget") == [32 - facts - control, 32]
    assert field(engine, "sent") == [sent, [0] * 4] == [heard(engine, 1), heard(engine, 0)]
    play(engine)
    assert heard(engine, 1) == [0] * 4


@pytest.mark.parametrize(
    ("budget", "tick", "tokens", "columns", "rows", "delays"),
    [
        (0, 0, 1, 1, 1, 1),
        (1, 0, 2, 1, 1, 1),
        (2, 0, 6, 1, 1, 10),
        (2, 8, 6, 1, 1, 2),
        (2, 9, 5, 1, 1, 1),
        (3, 67, 6, 1, 1, 33),
        (3, 68, 6, 1, 1, 32),
        (3, 99, 5, 1, 1, 1),
        (4, 959, 13, 10, 10, 33),
        (5, 0, 13, 14, 10, 33),
    ],
)
def test_masks_allow_what_the_budget_pays_for(budget, tick, tokens, columns, rows, delays):
    engine = position(budget=budget)
    engine.tick = tick
    for head, count in {"token": tokens, "column": columns, "row": rows, "delay": delays}.items():
        assert legal(engine, head) == list(range(count))


@pytest.mark.parametrize(
    ("say", "cost"),
    [((READY,), 1), ((HAVE_CARD,), 2), ((PRESS_AT, 0, 0, 10), 3), ((FIRST_FACT, 10, 1), 5)],
)
def test_a_token_one_character_too_dear_is_dropped_free(say, cost):
    poor, rich = position(budget=cost - 1), position(budget=cost)
    play(poor, say=say)
    play(rich, say=say)
    assert (heard(poor, 1), seen(poor, "budget")[0]) == ([0] * 4, cost - 1)
    assert (heard(rich, 1)[0], seen(rich, "budget")[0]) == (say[0], 0)


def test_each_budget_runs_out_by_itself():
    engine = position(budget=2)
    play(engine, say=(HAVE_CARD,))
    play(engine, say=(READY,), reply=(READY,))
    assert [heard(engine, seat)[0] for seat in (0, 1)] == [READY, 0]
    assert field(engine, "control_chars") == [2, 1]


@pytest.mark.parametrize("say", [(-1,), (13,), (FIRST_FACT, 14, 1), (FIRST_FACT, 1, -1)])
@pytest.mark.parametrize("act", [-4, 6])
def test_a_choice_out_of_range_idles(act, say):
    engine, idle = position(), position()
    play(engine, act, say=say, reply=(PRESS_AT, 0, 0, 33))
    play(idle)
    assert engine.snapshot() == idle.snapshot()


# Moves and uses.


def test_each_move_goes_its_way():
    for act, tile in {NORTH: [11, 1], SOUTH: [11, 3], WEST: [10, 2], WAIT: [11, 2]}.items():
        engine = position((11, 2))
        play(engine, act, EAST)
        assert field(engine, "positions") == [tile, [3, 7]]


def test_walls_block_and_so_do_the_door_and_the_vault_until_open():
    engine = position(CARD, BY_DOOR)
    assert [legal(engine, "act", seat) for seat in (0, 1)] == [[SOUTH, WAIT], [EAST, WAIT]]
    play(engine, EAST, NORTH)
    play(engine, NORTH, WEST)
    assert field(engine, "positions") == [[1, 3], [4, 9]]
    engine.door_open = engine.vault_open = True
    play(engine, NORTH, WEST)
    assert field(engine, "positions") == [[1, 2], [3, 9]]


def test_neither_a_thief_nor_a_patrol_blocks():
    engine = position((12, 1), (13, 1), routes=(EAST_SIDE, "none"))
    play(engine, EAST)
    assert field(engine, "positions") == [[13, 1], [13, 1]]


@pytest.mark.parametrize(("tile", "item"), [(BELOW_CARD, "card"), (IN_VAULT, "loot")])
def test_an_item_goes_once_to_the_first_on_it_or_to_thief_1(tile, item):
    engine = position(tile, tile, state=["vault_open"])
    tie = copy.deepcopy(engine)
    play(tie, NORTH, NORTH)
    assert field(tie, f"has_{item}") == [True, False]
    play(engine, WAIT, NORTH)
    play(engine, NORTH, SOUTH)
    assert field(engine, f"has_{item}") == [False, True]
    assert (field(engine, f"{item}_taken"), seen(engine, f"has_{item}")) == (True, [0, 1])
    assert window(engine)[3][3] == "."


def test_the_door_opens_only_to_the_keycard_beside_it():
    engine = position(BY_DOOR, (3, 8))
    play(engine, USE, USE)
    assert not field(engine, "door_open")
    for tile, opens in {(5, 9): False, (2, 7): False, (3, 8): True, BY_DOOR: True}.items():
        engine = position(BY_DOOR, tile)
        engine.thieves[1].has_card = True
        assert (USE in legal(engine, "act", 1)) == opens
        play(engine, WEST, USE)
        assert field(engine, "door_open") == opens
        assert field(engine, "positions")[0] == [4, 9]
        assert USE not in legal(engine, "act", 1)


@pytest.mark.parametrize("tile", [(2, 1), (3, 2)])
def test_opening_the_door_comes_before_a_press_and_before_leaving(tile):
    grid = "########\n#kA+B$V#\n#12E####\n########\n"
    engine = position(tile, grid=grid, state=["vault_open"] if tile == (3, 2) else [])
    engine.thieves[0].has_card = True
    play(engine, USE)
    assert engine.door_open
    assert (engine.alarm, engine.thieves[0].position) == (0, tile)
    play(engine, USE)
    assert (engine.alarm, engine.thieves[0].position) in [(5, (2, 1)), (0, OUT)]


@pytest.mark.parametrize(
    ("tiles", "acts", "opens", "points"),
    [
        ((A, B), (USE, USE), True, [0, 0]),
        ((B, A), (USE, USE), True, [0, 0]),
        ((A, B), (USE, WAIT), False, [3, 0]),
        ((A, B), (WAIT, USE), False, [0, 3]),
        ((A, A), (USE, USE), False, [3, 3]),
        ((A, (2, 9)), (USE, WEST), False, [3, 0]),
        ((EXIT, B), (USE, USE), False, [0, 3]),
    ],
)
def test_only_a_double_press_opens_the_vault(tiles, acts, opens, points):
    engine = position(*tiles, press_points=3)
    metrics = play(engine, *acts)["metrics"]
    assert (metrics["breached"], metrics["press_alarm"]) == (opens, sum(points))
    assert (field(engine, "press_alarm"), seen(engine, "vault_open")) == (points, [opens] * 2)


def test_a_press_is_not_remembered():
    engine = position(A, B)
    play(engine, USE, WAIT)
    play(engine, WAIT, USE)
    assert (engine.vault_open, seen(engine, "alarm")) == (False, [10, 10])


def test_the_open_vault_turns_the_switches_off_and_the_exit_on():
    shut, breached = position(A, EXIT), position(A, EXIT, state=["vault_open"])
    assert [USE in legal(shut, "act", seat) for seat in (0, 1)] == [True, False]
    assert [USE in legal(breached, "act", seat) for seat in (0, 1)] == [False, True]
    play(breached, USE, USE)
    assert (breached.alarm, field(breached, "positions")) == (0, [[9, 9], [-1, -1]])


def test_a_thief_who_leaves_has_a_last_word_then_only_listens():
    engine = position(EXIT, state=["vault_open"])
    engine.thieves[0].has_loot = True
    play(engine, USE, say=(READY,))
    assert heard(engine, 1)[0] == READY
    play(engine, SOUTH, say=(READY,), reply=(HAVE_CARD,))
    assert [heard(engine, seat)[0] for seat in (0, 1)] == [HAVE_CARD, 0]
    gone = view(engine, 0)
    assert [gone[name] for name in ("active", "position", "has_loot", "budget")] == [
        False,
        [-1, -1],
        1,
        31,
    ]
    assert window(engine) == ["#######"] * 7
    assert {head: legal(engine, head) for head in IDLE} == {h: [i] for h, i in IDLE.items()}


# Patrols.


@pytest.mark.parametrize(
    ("route", "rows"),
    [(EAST_SIDE, [1, 2, 3, 4, 5, 4, 3, 2, 1, 2]), ("13,1 13,2", [1, 2, 1, 2]), ("13,4", [4] * 3)],
)
def test_a_patrol_paces_to_and_fro(route, rows):
    engine = position(routes=("none", route))
    for row in rows:
        assert field(engine, "patrols") == [[-1, -1], [13, row]]
        play(engine)


@pytest.mark.parametrize(
    ("tile", "points"), [((13, 1), 2), ((13, 2), 2), ((13, 3), 2), ((13, 4), 0), ((12, 1), 0)]
)
def test_a_patrol_spots_within_one_step_of_where_it_arrives(tile, points):
    engine = position(tile, routes=(EAST_SIDE, "none"), patrol_points=2)
    assert play(engine)["metrics"]["patrol_alarm"] == points
    assert field(engine, "patrol_alarm") == [points, 0]


def test_two_patrols_count_once_for_each_thief():
    engine = position((13, 2), (13, 2), routes=("13,1", "13,3"))
    play(engine)
    assert field(engine, "patrol_alarm") == [1, 1]


def test_an_absent_patrol_does_not_spot_a_thief_who_has_left():
    engine = position(OUT)
    play(engine)
    assert engine.alarm == 0


# Endings and rewards.


def ending(engine, outcome):
    names = "success", "empty_handed", "busted", "timeout"
    flags = [code for code, name in enumerate(names, 1) if outcome["metrics"][name]]
    assert flags == ([engine.ending] if engine.ending else [])
    return field(engine, "ending"), outcome["terminated"], outcome["truncated"]


def test_both_thieves_points_add_up_to_a_bust_which_outranks_a_timeout():
    for limit, expected in {10: (BUSTED, True, False), 11: (TIMEOUT, False, True)}.items():
        engine = position(A, A, alarm_limit=limit, max_ticks=1)
        assert ending(engine, play(engine, USE, USE)) == expected


@pytest.mark.parametrize(("loot", "code", "reward"), [(True, ESCAPED, 9), (False, EMPTY_HANDED, 2)])
def test_the_heist_ends_when_both_have_left_even_on_the_last_tick(loot, code, reward):
    engine = position(EXIT, EXIT, state=["vault_open"], max_ticks=2, escape_reward=7, out_bonus=2)
    engine.thieves[0].has_loot = engine.loot_taken = loot
    assert ending(engine, play(engine, USE)) == (RUNNING, False, False)
    outcome = play(engine, WAIT, USE)
    assert ending(engine, outcome) == (code, True, False)
    assert (outcome["reward"], outcome["metrics"]["phase"]) == ({"thief": [reward] * 2}, 5)


def test_each_bonus_is_paid_once_as_its_phase_begins():
    bonuses = {"keycard_bonus": 1, "door_bonus": 2, "vault_bonus": -4, "loot_bonus": 8}
    engine = position(**bonuses, out_bonus=16, escape_reward=0.5)
    outcomes = [engine.step(actions) for actions in winning_plan(engine)]
    paid = [(o["metrics"]["phase"], o["reward"]["thief"]) for o in outcomes]
    assert [(phase, first) for phase, (first, second) in paid if first == second != 0] == [
        (1, 1),
        (2, 2),
        (3, -4),
        (4, 8),
        (5, 16.5),
    ]


def test_a_late_event_is_paid_but_does_not_lower_the_phase():
    engine = position(BELOW_CARD, state=["vault_open"], keycard_bonus=1)
    outcome = play(engine, NORTH)
    assert (outcome["reward"]["thief"], field(engine, "phase")) == ([1, 1], 3)


def test_a_finished_episode_is_frozen():
    engine = position(BELOW_CARD, routes=(EAST_SIDE, "none"), max_ticks=1, keycard_bonus=1)
    last = play(engine, NORTH, say=(READY,))
    before = engine.snapshot(), engine.observe()
    assert play(engine, SOUTH, EAST, reply=(READY,)) == last | {"reward": {"thief": [0, 0]}}
    assert (engine.snapshot(), engine.observe()) == before
    assert (before[0]["sent"][0][0], before[1]["thief"]["active"]) == (READY, [True, True])


@pytest.mark.parametrize(
    ("routes", "span"),
    [
        (("none", "none"), 32),
        ((EAST_SIDE, "none"), 32),
        (("13,1 13,2 13,3 13,4", "none"), 36),
        (("13,1 13,2 13,3 13,4", EAST_SIDE), 48),
    ],
)
def test_an_orbit_is_the_last_span_repeating_the_one_before(routes, span):
    def is_orbit(max_ticks, stray_tick=None, seat=0):
        """One thief is off its start after `stray_tick` ticks, and at no other time."""
        engine = position(routes=routes, max_ticks=max_ticks)
        for tick in range(1, max_ticks + 1):
            act = {tick: EAST, tick - 1: WEST}.get(stray_tick, WAIT)
            metrics = play(engine, *[WAIT] * seat, act)["metrics"]
            assert metrics["timeout_orbit"] + metrics["timeout_other"] == (tick == max_ticks)
        return metrics["timeout_orbit"]

    assert is_orbit(2 * span)
    assert not is_orbit(2 * span - 1)
    assert is_orbit(2 * span + 5, stray_tick=5)
    assert not is_orbit(2 * span + 5, stray_tick=6)
    assert not is_orbit(2 * span, stray_tick=2 * span, seat=1)


@pytest.mark.parametrize(("stride", "orbit"), [(2, True), (3, False)])
def test_pacing_is_an_orbit_only_in_time_with_the_patrols(stride, orbit):
    engine = position(routes=(EAST_SIDE, "none"), max_ticks=70)
    for tick in range(70):
        metrics = play(engine, WEST if tick // stride % 2 else EAST)["metrics"]
    assert (metrics["timeout_orbit"], metrics["timeout_other"]) == (orbit, not orbit)


# Views.


def test_the_window_looks_through_walls_and_shows_no_thief():
    engine = position(BELOW_CARD, (3, 5), routes=("3,1 3,2", "4,3"))
    assert window(engine) == [
        "###$#g.",
        "###V#.#",
        "###k#.g",
        "###.#.#",
        "###.#.#",
        "###.###",
        "###....",
    ]
    engine = position((3, 7), (13, 9), state=["door_open"])
    assert window(engine)[5] == "#B./..."
    assert window(engine, 1)[3:] == ["#...###", *["#######"] * 3]


def test_a_patrol_covers_the_keycard_and_the_vault_shows_its_breach():
    engine = position(BELOW_CARD, routes=("1,3", "none"), state=["vault_open"])
    assert [row[3] for row in window(engine)[:3]] == ["$", "v", "g"]
    assert NORTH in legal(engine, "act")


@pytest.mark.parametrize("timelock", [False, True])
def test_a_view_holds_nothing_of_the_partner_or_of_far_tiles(timelock):
    plain = position((11, 5), timelock=timelock)
    hidden = position(
        (11, 5),
        (11, 6),
        seed=2,
        routes=("3,3", "none"),
        state=["card_taken", "door_open", "loot_taken"],
        timelock=timelock,
    )
    partner = hidden.thieves[1]
    partner.has_card = partner.has_loot = True
    partner.fact_chars = 30
    assert view(hidden, 0) == view(plain, 0)
    partner.press_alarm = 5
    assert seen(hidden, "alarm") == [0 if timelock else 5, 5]


def test_results_have_the_names_and_types_of_the_rules_page():
    def kinds(record):
        def leaf(value):
            return leaf(value[0]) if isinstance(value, list) else value

        names = {bool: set(), int: set()}
        for name, value in record.items():
            names[type(leaf(value))].add(name)
        return [" ".join(sorted(names[kind])) for kind in (bool, int)]

    engine = Engine(1)
    assert kinds(engine.board()) == ["", "extra_tick first_steps floor places routes starts"]
    assert kinds(engine.snapshot()) == [
        "card_taken door_open has_card has_loot loot_taken vault_open",
        "control_chars ending fact_chars patrol_alarm patrols phase positions press_alarm "
        "sent tick",
    ]
    assert kinds(play(engine)["metrics"]) == [
        "breached busted empty_handed success timeout timeout_orbit timeout_other",
        "control_chars fact_chars patrol_alarm phase press_alarm ticks",
    ]
    views = engine.observe()["thief"]
    assert kinds(views["legal"]) == ["act column delay row token", ""]
    assert [len(views["legal"][head][1]) for head in IDLE] == [6, 13, 14, 10, 33]
    assert kinds(views["obs"]) == [
        "",
        "alarm budget has_card has_loot heard heard_column heard_row heard_tick position seat "
        "tick vault_open window",
    ]
    assert (views["obs"]["seat"], views["obs"]["tick"]) == ([0, 1], [1, 1])


def test_results_share_nothing_with_the_engine():
    def spoil(value):
        for item in value.values() if isinstance(value, dict) else value:
            if isinstance(item, dict | list):
                spoil(item)
        value.clear()

    engine = Engine(1)
    results = [engine.board(), engine.snapshot(), engine.observe()]
    before = copy.deepcopy(results)
    spoil(results)
    assert [engine.board(), engine.snapshot(), engine.observe()] == before


# The timelock.


def drawn_open(seed, ticks):
    return [tick for tick in ticks if draw(seed, 9, tick) < 2**27]


def test_the_timelock_takes_a_double_press_only_on_an_open_tick():
    open_ticks = drawn_open(1, range(100))
    assert open_ticks
    for tick in range(100):
        engine = position(A, B, timelock=True)
        engine.tick = tick
        play(engine, USE, USE)
        assert engine.vault_open == (tick in open_ticks)
        assert seen(engine, "alarm") == ([0, 0] if engine.vault_open else [5, 5])


def test_only_a_thief_on_a_sees_an_open_tick_coming():
    open_ticks = drawn_open(1, range(400))
    engine = position(B, A, timelock=True)
    for tick in range(open_ticks[-1]):
        wait = min(t for t in open_ticks if t >= tick) - tick
        assert seen(engine, "timelock") == [-1, wait if wait <= 3 else -1]
        play(engine)


def test_a_tick_is_added_only_when_none_of_128_to_287_is_open():
    seed = next(seed for seed in range(2000) if not drawn_open(seed, range(128, 288)))
    engine = position(A, B, seed=seed, timelock=True)
    engine.tick = engine.board()["extra_tick"]
    assert engine.tick == 128 + below(draw(seed, 10, 0), 160)
    assert seen(engine, "timelock") == [0, -1]
    assert play(engine, USE, USE)["metrics"]["breached"]
    assert Engine(seed).board()["extra_tick"] == -1
    assert Engine(seed + 1, timelock=True).board()["extra_tick"] == -1


def test_under_the_timelock_the_points_are_seen_apart_but_bust_together():
    engine = position(A, A, timelock=True, alarm_limit=10)
    play(engine, USE, USE)
    assert (seen(engine, "alarm"), engine.ending) == ([5, 5], BUSTED)
