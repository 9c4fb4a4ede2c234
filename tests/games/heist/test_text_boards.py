from collections import Counter

import jax
import numpy as np
import pytest

import heistjax
from heistjax import InputError
from heistjax.registry import GAMES, make_reference
from heistjax.replay import check_parity
from heistjax.replay.frames import by_lane
from tests.support.text_boards import edited, watched

BANK = """
    ##############
    #SH..#.....T.#
    #MX..........#
    #....#...G...#
    #E...#......$#
    ##############
"""
# Two words wide, with a shared start, and the terminal and the loot under guards.
HALL = "\n".join(["#" * 40, *(f"#{x:.<35}G.G#" for x in ("&..E", ".M")), "#" * 40])
PLACES = ("terminal", "loot", "exit")


@pytest.mark.parametrize("name", [k for k, x in GAMES.items() if x.package == "heist"])
def test_what_watch_prints_gives_its_board_back_but_for_what_a_guard_hides(name):
    kinds = Counter()
    for seed in range(1, 61):
        text, board = watched(heistjax.make(name), seed)
        again, found = watched(heistjax.make("heist-tiny", board=text), seed)
        rows = [[line.split()[0] for line in x.splitlines()[3:]] for x in (text, again)]
        assert rows[0] == rows[1]
        guards = board["guard_starts"]
        hidden = [place for place in PLACES if board[place] in guards]
        shared = any(guards.count(tile) > 1 for tile in guards)
        assert all(found[place] in guards for place in hidden)
        unsure = hidden * (len(guards) > 1) + ["guard_starts"] * shared
        assert found | {key: board[key] for key in ("rooms", *unsure)} == board
        kinds[bool(unsure)] += 1
    assert kinds[False] > 45


@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        (edited(BANK, (3, 2, "g")), (3, 4), "unknown glyph 'g'"),
        (edited(BANK, (11, 1, "t")), (2, 12), "only in mid-game, so write T"),
        (edited(BANK, (9, 3, "z")), (4, 10), "only in mid-game, so write G"),
        (edited(BANK, (3, 2, "..")), (3, 15), "ragged"),
        (edited(BANK, (13, 2, ",")), (3, 14), "not walled"),
        (edited(BANK, (3, 2, "$")), (5, 13), "the loot is repeated from line 3"),
        (edited(BANK, (3, 2, "S")), (3, 4), "the scout is repeated from line 2"),
        (edited(BANK, (1, 1, "&")), (2, 2), "& stands for several agents"),
        (edited(BANK, (5, 2, "%")), (2, 2), "'S' is cut off"),
        (edited(BANK, *((x, 2, "G") for x in range(4, 12))), (4, 10), "there are 9 guards"),
        ("\n".join(["#" * 65] * 3), (1, 65), "too large"),
        ("\n".join(["###"] * 65), (65, 1), "too large"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_refusal_has_the_line_and_column(text, place, cause):
    with pytest.raises(InputError, match="^board, line {}, column {}: ".format(*place)) as error:
        heistjax.make("heist", board=text)
    assert cause in str(error.value)


@pytest.mark.parametrize(("gone", "name"), [("H", "hacker"), ("TG", "terminal"), ("TE", "exit")])
def test_what_is_missing_is_named_unless_a_guard_could_hide_it(gone, name):
    with pytest.raises(InputError, match=f"lines 2 to 7: the {name} is missing"):
        heistjax.make("heist", board=BANK.translate(dict.fromkeys(map(ord, gone), ".")))


def test_sizes_follow_from_the_board_and_only_guards_may_be_added():
    game = heistjax.make("heist", board=BANK)
    assert (game.side, game.guards) == (14, 1)
    more = game.configure(guards=3).configure(max_ticks=9)
    assert more.guards == 3
    assert heistjax.make(game.id, **more.settings) == more
    assert "board" not in heistjax.make("heist").settings
    for changes, cause in (
        ({"side": 17}, "side is 17, but the board makes it 14"),
        ({"guards": 0}, "guards is 0, but the board has 1"),
        ({"board": "######\n#&T$E#\n######", "guards": 1}, "no tile of the board is far enough"),
        ({"board": "bank.txt"}, "board=@bank.txt"),
        ({"board": BANK.ljust(20_001)}, "too large, at 20,001 characters"),
    ):
        with pytest.raises(InputError, match=cause):
            game.configure(**changes)


@pytest.mark.medium
@pytest.mark.parametrize(
    ("text", "guards"), [(HALL, 6), (BANK.replace("G", "."), 0)], ids=["hall", "unguarded"]
)
def test_both_engines_draw_the_same_for_what_a_text_leaves_out(text, guards):
    game, seeds = heistjax.make("heist", board=text, guards=guards), range(64)
    draw = jax.jit(jax.vmap(lambda seed: game.describe_board(game.reset(seed, game.rules))))
    boards = by_lane(draw(np.uint32(seeds)), seeds)
    assert boards == [make_reference(game, seed).board() for seed in seeds]
    assert all(board["terminal"] != board["loot"] for board in boards)
    assert len({str(board["loot"]) for board in boards}) == (4 if guards else 1)


@pytest.mark.medium
def test_the_engines_agree_in_random_play():
    game = heistjax.make("heist-tiny", board=HALL)
    assert check_parity(game, "random", seeds=16, plays=["scripted"]).difference is None


@pytest.mark.slow
@pytest.mark.parametrize("team", ["crew", "oracle"])
def test_scripted_teams_win_and_the_engines_agree(team):
    game = heistjax.make("heist-small", board=BANK)
    assert check_parity(game, team, seeds=8).difference is None
    assert heistjax.sweep(game, team, seeds=32).rows[0].metrics["success"].mean > 0.5
