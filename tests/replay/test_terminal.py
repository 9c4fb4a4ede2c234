import dataclasses

import pytest

import heistjax
from heistjax._util.tables import printable
from heistjax.replay import terminal
from tests.support import by_hand
from tests.support.dice import DICE


def test_skipped_frames_keep_their_messages(episode):
    shown = [line.plain for line in terminal.lines(episode, every=10)]
    assert [line for line in shown if line.startswith("tick")] == [
        f"tick {tick}" for tick in (0, 10, 20, 25)
    ]
    assert [int(line.split()[0]) for line in shown if "keeper:" in line] == list(range(0, 25, 2))


def test_names_stay_text(episode):
    trace = dataclasses.replace(episode, team="[red]\x1b[2J\n\u202e")
    assert next(terminal.lines(trace)).plain.endswith(r"team [red]\x1b[2J\n\u202e")


@pytest.mark.parametrize(
    "text",
    [
        "\U0001f469\u200d\U0001f680 \u2764\ufe0f 1\ufe0f\u20e3 \U0001fae9",
        "\U0001f3f4\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
        "oui\u202f! a\xa0b\u3000\u0e01\u200b\u0e02",
    ],
)
def test_what_writing_needs_is_kept(episode, text):
    assert terminal.title(dataclasses.replace(episode, team=text)).endswith(f"team {text}")


@pytest.mark.parametrize(
    "char", "\0\t\x7f\x9b\u2028\u202a\u202e\u2066\u2069\ufeff\ud800\U000e0067", ids=ascii
)
def test_controls_overrides_and_hidden_text_are_escaped(char):
    assert printable(f"a{char}") == f"a{ascii(char)[1:-1]}"


def test_a_right_to_left_name_moves_nothing_beside_it(episode):
    name = "\u0645\u06cc\u200c\u0631\u0648\u0645"
    trace = dataclasses.replace(episode, team=f"{name}, 2")
    assert terminal.title(trace).endswith(f"team \u2068{name}\u2069, 2")


def test_who_shares_a_tile_is_said_beside_a_board_that_can_be_read_back():
    trace = by_hand.huddle()
    text = "\n".join(line.plain for line in terminal.whole(trace, 0))
    assert "scout, hacker, muscle and extractor at 1,1" in text
    assert trace.game.configure(board=text).board == trace.game.board


def test_a_game_with_no_board_shows_each_seats_choice_and_view():
    trace = heistjax.watch(DICE, "greedy", 3).traces[0]
    shown = [" ".join(str(line).split()) for line in terminal.lines(trace)]
    die = trace.frames[1]["views"]["thrower"]["obs"]["die"][0]
    assert shown[shown.index("thrower chose take yes") + 1] == f"die {die}"
