from heistjax.games.heist32.drawing import LEGEND, draw
from heistjax.reference.heist32 import Engine
from heistjax.reference.heist32.codes import (
    EAST,
    FIRST_FACT,
    GLYPHS,
    IDLE,
    PRESS_AT,
    READY,
    USE,
    WAIT,
    WEST,
)
from heistjax.reference.heist32.plans import winning_plan

BOARD = """
    ###########
    #A1.2k+B.E#
    #V#.#######
    #$#.......#
    ###########
    patrol 5,3 6,3 7,3
    patrol none
"""


def scene(engine):
    return draw(engine.board(), {"state": engine.snapshot(), "views": engine.observe()})


def rows(engine):
    return [row[:11] for row in scene(engine).board[1:4]]


def play(engine, **heads):
    engine.step({"thief": {head: [idle, idle] for head, idle in IDLE.items()} | heads})
    return scene(engine)


def test_the_legend_covers_every_glyph():
    assert sorted("".join(LEGEND)) == sorted(GLYPHS + "12&")


def test_the_first_frame():
    first = scene(Engine(1, board=BOARD))
    top = ["#" * 15, "#A1.2k+B.E#####", "#V#.###########", "#$#..g....#####"]
    assert first.board == top + ["#" * 15] * 7
    assert first.messages == []
    assert first.gauges == {
        "tick": "0",
        "phase": "searching",
        "alarm": "0 (presses 0, patrols 0)",
        "thief 1": "32 chars left",
        "thief 2": "32 chars left",
    }


def test_thieves_share_a_glyph_and_cover_patrols():
    engine = Engine(1, board=BOARD)
    play(engine, act=[EAST, WEST])
    assert rows(engine) == ["#A.&.k+B.E#", "#V#.#######", "#$#...g...#"]
    engine.thieves[1].position = (6, 3)
    assert rows(engine) == ["#A.1.k+B.E#", "#V#.#######", "#$#...2...#"]


def test_a_heist_is_drawn_phase_by_phase_to_its_end():
    engine = Engine(1, board=BOARD)
    phases = []
    for actions in winning_plan(engine):
        engine.step(actions)
        phases.append(scene(engine).gauges["phase"])
    assert list(dict.fromkeys(phases))[-5:] == [
        "keycard taken",
        "door open",
        "vault breached",
        "loot lifted",
        "both out",
    ]
    last = scene(engine)
    assert rows(engine)[:2] == ["#A..../B.E#", "#v#.#######"]
    assert (last.board[3][1], last.board[-1]) == (".", "#" * 15)
    assert last.gauges["ending"] == "escaped"


def test_gauges_show_each_thief_and_the_causes_of_the_alarm():
    engine = Engine(1, board=BOARD, budget=2, alarm_limit=6)
    first, second = engine.thieves
    first.position, first.has_loot = (1, 1), True
    second.position, second.has_card = (7, 3), True
    assert play(engine, act=[USE, WAIT], token=[READY, 0]).gauges == {
        "tick": "1",
        "phase": "searching",
        "alarm": "6 (presses 5, patrols 1)",
        "thief 1": "1 char left, loot",
        "thief 2": "2 chars left, keycard",
        "ending": "busted",
    }
    second.position = (-1, -1)
    assert scene(engine).gauges["thief 2"] == "2 chars left, keycard, out"


def test_a_message_shows_only_if_and_when_it_was_sent():
    engine = Engine(1, board=BOARD, budget=6)
    engine.tick = 130
    said = play(engine, token=[PRESS_AT, FIRST_FACT + 5], delay=[7, 0], column=[0, 13], row=[0, 9])
    assert said.messages == ["thief 1: P137 (4 chars)", "thief 2: $13,9 (5 chars)"]
    assert play(engine).messages == []
    assert play(engine, token=[PRESS_AT, READY], delay=[1, 1]).messages == ["thief 2: R (1 char)"]
