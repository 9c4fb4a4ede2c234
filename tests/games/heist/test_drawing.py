from dataclasses import replace

from heistjax.games.heist.drawing import LEGEND, draw
from heistjax.reference.heist import Engine
from heistjax.reference.heist.board import fixed_board
from heistjax.reference.heist.codes import INTERACT, LEFT, RIGHT, ROLES, WAIT

HUDDLE = {"terminal": (4, 3), "loot": (4, 5), "starts": ((4, 4),) * 4}


def staged(layout, **rules):
    engine = Engine(1, side=11, min_rooms=1, max_rooms=1, **rules)
    engine.begin(replace(fixed_board(11, 0), **layout))
    return engine


def scene(engine, outcome=None):
    return draw(engine.board(), {"state": engine.snapshot(), "outcome": outcome})


def play(engine, **choices):
    actions = {role: {"action": [choices.get(role, WAIT)]} for role in ROLES}
    return scene(engine, engine.step(actions))


def test_the_first_frame_shows_things_and_layout_through_the_fog():
    floor = fixed_board(11, 0).floor - {(6, y) for y in range(1, 9)}
    first = scene(staged({"floor": floor, "guard_starts": ((8, 8),)}))
    assert [row[:6] for row in first.board[:3]] == ["######", "#SH...", "#MX..."]
    assert [row[6:] for row in first.board[:3]] == ["#%%%%", "#,T%%", "#,,%%"]
    assert (first.board[4], first.board[8]) == ("#...E.#,,%%", "%$....#,G%%")
    assert first.board[10] == "%" * 11
    assert first.messages == []
    assert first.gauges == {
        "tick": "0",
        "terminal": "untouched",
        "loot": "in place",
        "on exit": "nobody",
        "knockouts": "0",
        **dict.fromkeys(ROLES, "return +0.00"),
    }


def test_fog_is_read_from_both_words_of_a_wide_board():
    engine = Engine(4)
    rows = list(enumerate(scene(engine).board))
    clear = {(x, y) for y, row in rows for x, glyph in enumerate(row) if glyph in "#."}
    foggy = {(x, y) for y, row in rows for x, glyph in enumerate(row) if glyph in "%,"}
    assert clear <= engine.fog.revealed
    assert foggy.isdisjoint(engine.fog.revealed)
    assert {x // 32 for x, _ in clear} == {0, 1}


def test_the_chain_is_followed_to_a_win():
    engine = staged(HUDDLE, shared_reward=False)
    play(engine, scout=INTERACT, muscle=LEFT)
    hacking = play(engine, hacker=INTERACT)
    assert [row[3:5] for row in hacking.board[3:6]] == [".T", "M&", ".$"]
    assert hacking.gauges["terminal"] == "tagged, 1 of 3 hacks"
    assert hacking.gauges["on exit"] == "scout, hacker, extractor"
    play(engine, hacker=INTERACT)
    play(engine, hacker=INTERACT)
    won = play(engine, extractor=INTERACT, muscle=RIGHT)
    assert [row[3:5] for row in won.board[3:6]] == [".t", ".&", ".."]
    assert won.gauges == {
        "tick": "5",
        "terminal": "disabled",
        "loot": "secured",
        "on exit": "scout, hacker, muscle, extractor",
        "scout": "return +10.45",
        "hacker": "return +11.95",
        "muscle": "return +9.95",
        "extractor": "return +11.95",
        "ending": "won",
    }


def test_the_other_endings_and_who_was_caught():
    assert play(staged({}, max_ticks=1)).gauges["ending"] == "timeout"
    engine = staged({"starts": ((1, 1), (6, 6), (1, 1), (6, 6)), "guard_starts": ((6, 6),)})
    assert play(engine).gauges["ending"] == "alarm (hacker, extractor caught)"


def test_agents_cover_knocked_out_guards_and_not_awake_ones():
    engine = staged({"guard_starts": ((1, 1), (2, 1), (3, 1))})
    engine.guards[1].stun = engine.guards[2].stun = 4
    assert scene(engine).board[1][:5] == "#GHz."


def test_the_legend_holds_exactly_the_glyphs_that_are_drawn():
    late = staged(HUDDLE | {"guard_starts": ((8, 8),)})
    late.hacks, late.guards[0].stun = 3, 1
    assert set("".join(scene(Engine(4)).board + scene(late).board)) == set("".join(LEGEND))
