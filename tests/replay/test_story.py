"""Each game's events, from episodes of the reference engine."""

import dataclasses
import random
from collections import Counter

import pytest

import heistjax
from heistjax.core import Piece, Scene
from heistjax.replay import story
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


def test_a_bust_is_traced_to_its_presses_and_tokens_are_explained():
    ticks = [{0: {"act": WEST, "token": 5, "delay": 9}, 1: {"act": NORTH, "token": 4}}]
    ticks += [{0: {"act": USE, "token": 6, "column": 1, "row": 1}}] * 2
    trace = played("heist32", ticks, board=by_hand.BOARD, budget=7, alarm_limit=10)
    failed = "pressed switch A, which opened nothing: alarm +5, now {} of 10"
    *events, ending = told(trace)
    assert events == [
        (1, "message", "thief_1", "press on tick 9. Cost 2 characters, 5 left"),
        (1, "message", "thief_2", "I hold the keycard. Cost 2 characters, 5 left"),
        (1, "blocked", "thief_2", "was blocked going north"),
        (2, "message", "thief_1", "switch A is at 1,1. Cost 4 characters, 1 left"),
        (2, "alarm", "thief_1", failed.format(5)),
        (3, "blocked", "thief_1", "could not send A, with 1 character left"),
        (3, "alarm", "thief_1", failed.format(10)),
    ]
    assert "reached 10 of 10, with 10 from presses that opened nothing and 0 from" in ending[3]


def test_a_timeout_says_what_was_left_undone():
    trace = played("heist32", [{1: {"act": EAST}}], board=by_hand.BOARD, max_ticks=5)
    assert "the door and the vault shut. Nothing was gained after tick 1" in told(trace)[-1][3]
    assert told(played("heist-tiny", [], max_ticks=2))[-1][3] == (
        "Lost at tick 2: time ran out. The scout had not tagged the terminal."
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
    assert story.parting(one, other) == (
        2,
        "They first differ at tick 2: for runner 2's move, A chose 'N' and B 'E'.",
    )
    assert story.parting(one, one)[0] is None
    assert story.parting(one, dataclasses.replace(one, frames=one.frames[:3])) == (
        3,
        "They first differ at tick 3: only A goes on.",
    )


def test_a_seat_is_found_by_its_glyph_without_the_hook():
    members = {"legend": {"w": "walker"}, "draw": lambda *_: Scene(["..", ".w"], {}, [])}
    assert signposts.planted(**members).draw_pieces({}, {}) == [Piece("w", 1, 1, "walker")]
