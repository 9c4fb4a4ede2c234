"""Each game's events, from episodes of the reference engine."""

import dataclasses
import random
import re
from collections import Counter

import pytest

import heistjax
from heistjax.core import Piece, Scene
from heistjax.replay import record, story
from heistjax.replay.parting import parting
from heistjax.viewer.display_frames import DisplayFrames
from heistjax.viewer.play.table import Table
from tests.support import by_hand, signposts

NORTH, EAST, WEST, USE = 0, 2, 3, 5  # of a thief


def played(game, ticks, **settings):
    """`ticks` has each tick's words by seat. After them, all idle to the end."""
    table, ticks = Table(heistjax.make(game, **settings), 1, None), iter(ticks)
    while not table.ended:
        table.step(next(ticks, {}))
    return table.trace


def told(trace):
    return [(x.tick, x.kind, x.seat, x.text) for x in story.events(trace)]


def said(to, token, meaning, left):
    cost = f"Cost {len(token)} characters, {left} left"
    return f"thief {to} hears {token}, by convention “{meaning}”. {cost}"


def test_a_bust_is_traced_to_its_presses_and_tokens_are_explained():
    ticks = [{0: {"act": WEST, "token": 5, "delay": 9}, 1: {"act": NORTH, "token": 4}}]
    ticks += [{0: {"act": USE, "token": 6, "column": 1, "row": 1}}] * 2
    trace = played("heist32", ticks, board=by_hand.BOARD, budget=7, alarm_limit=10)
    failed = "pressed switch A, which opened nothing: alarm +5, now {} of 10"
    *events, ending = told(trace)
    assert events == [
        (1, "message", "thief_1", said(2, "P9", "press on tick 9", 5)),
        (1, "message", "thief_2", said(1, "!k", "I hold the keycard", 5)),
        (1, "blocked", "thief_2", "was blocked going north"),
        (2, "message", "thief_1", said(2, "A1,1", "switch A is at 1,1", 1)),
        (2, "alarm", "thief_1", failed.format(5)),
        (3, "blocked", "thief_1", "could not send A, with 1 character left"),
        (3, "alarm", "thief_1", failed.format(10)),
    ]
    assert "reached 10 of 10, with 10 from presses that opened nothing and 0 from" in ending[3]
    assert "Thief 1 pressed alone on tick 1 and thief 1 pressed alone on tick 2." in ending[3]


def test_a_timeout_says_what_was_left_undone():
    trace = played("heist32", [{1: {"act": EAST}}], board=by_hand.BOARD, max_ticks=5)
    assert "the door and the vault shut. Nothing was gained after tick 1" in told(trace)[-1][3]
    room = "##########\n#&.....T.#\n#E......$#\n##########"
    assert told(played("heist-tiny", [], max_ticks=2, board=room))[-1][3] == (
        "Lost at tick 2: time ran out. The scout had not tagged the terminal, and had never seen "
        "it."
    )


def test_escaping_and_drowning_are_told_apart(episode):
    for trace, fate in [(episode, "escaped"), (played("lighthouse", [], tide_period=1), "drowned")]:
        status = [frame["state"]["status"][0] for frame in trace.frames]
        tick, display = status.count(0), DisplayFrames(trace)
        fates = [display.at(x).seats[1].fate for x in (tick - 1, tick, -1)]
        assert fates == ["", *[f"{fate} at tick {tick}"] * 2]
    assert "1, 2 and 3 drowned. The gate never opened: only 0 of 3 keys" in display.ending


@pytest.mark.parametrize("game", ["lighthouse", "heist32-timelock", "heist-small"])
def test_blind_plays_events_add_up_to_its_metrics(game):
    dice, totals = random.Random(0), Counter()
    for seed in range(1, 9):
        table = Table(heistjax.make(game), seed, None)
        while not table.ended:
            roles = enumerate(role for role, _ in table.seats)
            table.step(
                {i: {x.name: dice.randrange(len(x.choices)) for x in r.heads} for i, r in roles}
            )
        events, metrics = story.events(table.trace), table.trace.frames[-1]["outcome"]["metrics"]
        texts = [x.text for x in events if x.seat]
        counts = {
            "messages": sum(x.kind == "message" for x in events),
            "keys": sum("took a key" in x for x in texts),
            "drowned": texts.count("drowned"),
            "press_alarm": 5 * sum("opened nothing" in x for x in texts),
            "patrol_alarm": sum("seen by a patrol" in x for x in texts),
            "knockouts": texts.count("knocked out a guard"),
            "alarm": "was caught" in texts,
            "success": events[-1].text.startswith("Won"),
        }
        counts = {name: count for name, count in counts.items() if name in metrics}
        assert counts == {name: metrics[name] for name in counts}
        totals.update(counts)
    assert totals.total() > 3


def test_episodes_part_at_their_first_choice_state_or_length():
    one, other = (played("lighthouse", [{}, {2: {"move": x}}], max_ticks=4) for x in (0, 1))
    assert parting(one, other) == (
        2,
        "They first differ at tick 2: for runner 2's move, A chose 'N' and B 'E'.",
    )
    assert parting(one, one)[0] is None
    assert parting(one, dataclasses.replace(one, frames=one.frames[:3])) == (
        3,
        "They first differ at tick 3: only A goes on.",
    )


def test_a_seat_is_found_by_its_glyph_without_the_hook():
    members = {"legend": {"w": "walker"}, "draw": lambda *_: Scene(["..", ".w"], {}, [])}
    assert signposts.planted(**members).draw_pieces({}, {}) == [Piece("w", 1, 1, "walker")]


def test_a_choice_with_no_effect_is_no_difference():
    unsent = [{0: {"order_1": 1}}, {0: {"order_2": 3}, 3: {"move": 1}}]
    one, other = (played("lighthouse", x, max_ticks=4) for x in (unsent, []))
    assert parting(one, other) == (
        2,
        "They first differ at tick 2: for runner 3's move, A chose 'E' and B 'WAIT'.",
    )


def test_a_gloss_says_what_each_listener_gets():
    trace = played("lighthouse", [{0: {"transmit": 1, "order_1": 1, "order_2": 2}}], max_ticks=4)
    assert told(trace)[0][3].startswith("runner 1 go north, runner 2 go east. Cost")
    trace.frames[1]["notes"] = {"seats": [{"seat": f"runner_{n}", "player": "m"} for n in (1, 3)]}
    assert told(trace)[0][3].startswith("runners 1 and 3 read it whole, runner 2 go east. Cost")


@pytest.mark.parametrize(
    ("game", "settings"),
    [
        ("heist-alarm-small", {"cameras": 4, "guards": 3, "alarm_limit": 60}),
        ("heist32", {"board": by_hand.BOARD}),
        ("heist32-timelock", {}),
        ("lighthouse", {"tide_period": 2}),
    ],
)
def test_a_meters_sources_add_up_to_it_on_every_tick(game, settings):
    dice, named = random.Random(0), set()
    for seed in range(1, 5):
        table = Table(heistjax.make(game, **settings), seed, None)
        while not table.ended:
            roles = enumerate(role for role, _ in table.seats)
            table.step(
                {i: {x.name: dice.randrange(len(x.choices)) for x in r.heads} for i, r in roles}
            )
        trace = table.trace
        ((meter, sources),) = trace.game.narrate_meters(trace.board, trace.frames).items()
        for tick, frame in enumerate(trace.frames):
            value = frame["state"].get(meter, trace.game.standing(frame).meters[meter][0])
            assert sum(x[tick] for x in sources.values()) == pytest.approx(value, abs=1e-9)
        named.update(sources)
    assert len(named) >= 2


@pytest.mark.medium
def test_the_ending_names_the_camera_and_the_place_that_was_never_found():
    ending = story.events(record("heist-alarm-medium", "compass", 22))[-1].text
    assert re.search(r"filled to 125, with 10[45]\.\d from cameras \(84%\)", ending)
    trace = record("heist32-static", seed=6)
    assert "Thief 2 had not located the loot at 7,1, though thief 1 had." in told(trace)[-1][3]
    facts = dict(DisplayFrames(trace).at(-1).seats[1].facts)
    assert ("$" in facts["not located"], "A V (seen)" in facts["located"]) == (True, True)
