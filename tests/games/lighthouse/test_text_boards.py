import jax
import numpy as np
import pytest

import heistjax
from heistjax import InputError, replay
from heistjax.registry import game_ids, make_reference
from heistjax.replay import check_parity
from tests.support.text_boards import edited, watched

# No seed makes this: passages off the odd rows and columns, and runners out of order and row.
MAZE = """
    ####E######
    #K#....#.K#
    #.#.##...##
    #...#.##.3#
    ##.##..#.##
    #..2##...##
    #.###..#..#
    #K#1..###.#
    ###########
"""
# Its one route has 32 steps, which is one too many.
WINDING = """
    #E#######
    #.......#
    #######.#
    #123#...#
    #.#.#.###
    #.#.#...#
    #.#..##.#
    #K.#....#
    #########
"""


@pytest.mark.parametrize("name", [name for name in game_ids() if name.startswith("lighthouse")])
def test_what_watch_prints_gives_its_board_back(name):
    for seed in range(1, 61):
        text, board = watched(heistjax.make(name), seed)
        game = heistjax.make("lighthouse", board=text)
        assert make_reference(game, seed + 1).board() == board
        assert (game.height, game.width) == np.shape(board["floor"])


@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        (edited(MAZE, (3, 1, "k")), (2, 4), "unknown glyph 'k': use one of # . K E 1 2 3"),
        (edited(MAZE, (3, 1, " ")), (2, 4), "write . for floor"),
        (edited(MAZE, (4, 0, "O")), (1, 5), "only in mid-game, so write E"),
        (edited(MAZE, (4, 7, "~")), (8, 5), "copy the board of tick 0"),
        (edited(MAZE, (4, 7, "")), (8, 11), "ragged"),
        (edited(MAZE) + "\n###########", (10, 1), "the grid has 10 rows"),
        (edited(MAZE, *((10, y, "##") for y in range(9))), (1, 12), "has 12 columns"),
        (edited(MAZE, *((10, y, "#" * 17) for y in range(9))), (1, 26), "too large"),
        (edited(MAZE, (0, 5, ".")), (6, 1), "not walled"),
        (edited(MAZE, (4, 0, "#"), (4, 8, "E")), (9, 5), "not in the top wall"),
        (edited(MAZE, (4, 0, "#"), (0, 0, "E")), (1, 1), "between its corners"),
        (edited(MAZE, (6, 0, "E")), (1, 7), "the exit is repeated"),
        (edited(MAZE, (4, 7, "2")), (8, 5), "runner 2 is repeated from line"),
        (edited(MAZE, (3, 1, "K"), (4, 1, "K"), (9, 7, "K")), (8, 10), "there are 6 keys"),
        (edited(MAZE, (1, 6, "#")), (8, 2), "'K' is cut off"),
        (edited(MAZE, (4, 1, "#")), (1, 5), "'E' is cut off"),
        (edited(MAZE, (2, 1, ".")), (4, 2), "loop"),
        (edited(WINDING), (8, 3), "a route of 32 steps ends here"),
        (edited(MAZE) + "\ntick 1\n" + edited(MAZE), (10, 1), "a second board"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_refusal_has_the_line_and_column_that_an_editor_shows(text, place, cause):
    line, column = place
    pasted = "\ufefftick 0\r\n  " + text.replace("\n", "  \r\n  ")
    for given, where in ((text, place), (pasted, (line + 1, column + 2))):
        with pytest.raises(
            InputError, match="^board, line {}, column {}: ".format(*where)
        ) as error:
            heistjax.make("lighthouse", board=given)
        assert cause in str(error.value)


@pytest.mark.parametrize(("glyph", "cause"), [("K", "no key"), ("2", "runner 2"), ("E", "exit")])
def test_what_is_missing_is_named(glyph, cause):
    with pytest.raises(InputError, match=f"lines 2 to 10: .*{cause}"):
        heistjax.make("lighthouse", board=MAZE.replace(glyph, "."))


def test_a_terminals_colours_and_an_editors_habits_change_nothing():
    saved = "\ufeff" + MAZE.replace("K", "\x1b[1;33mK\x1b[0m").replace("\n", "\t \r\n") + "\r\n"
    assert heistjax.make("lighthouse", board=saved).board == edited(MAZE)


def test_sizes_follow_from_the_board_and_may_not_contradict_it():
    game = heistjax.make("lighthouse-large", board=edited(WINDING, (2, 7, "#")))
    assert (game.width, game.height, game.key_count, game.rules.max_ticks) == (9, 9, 1, 100)
    assert heistjax.make(game.id, **game.settings) == game
    with pytest.raises(InputError, match="key_count is 2, but the board makes it 1"):
        game.configure(keyCount=2)
    assert "board" not in game.configure(board="").settings


@pytest.mark.medium
@pytest.mark.xdist_group("lighthouse text")
def test_the_engines_and_their_lanterns_agree():
    game = heistjax.make("lighthouse", board=MAZE, tide_delay=20)
    assert check_parity(game, seeds=16, plays=["scripted"]).difference is None


@pytest.mark.slow
@pytest.mark.xdist_group("lighthouse text")
def test_pilot_wins_and_no_team_beats_the_bound():
    game = heistjax.make("lighthouse", board=MAZE, tide_delay=20)
    lantern, pilot, bound = (
        replay.record(game, team, 1).frames[-1]["outcome"]["metrics"]
        for team in ("lantern", "pilot", "bound")
    )
    assert pilot["success"]
    assert bound["score"] >= pilot["score"] >= lantern["score"] > 0


@pytest.mark.medium
@pytest.mark.xdist_group("lighthouse text")
def test_a_trace_holds_the_board_and_the_originals_layout_is_refused(tmp_path):
    trace = replay.record(heistjax.make("lighthouse", board=MAZE, tide_delay=20), "lantern", 1)
    replay.save(trace, tmp_path / "a.jsonl")
    assert replay.load(tmp_path / "a.jsonl").board == trace.board
    with pytest.raises(InputError, match=r"end it in \.jsonl"):
        replay.save(trace, tmp_path / "a.json")


@pytest.mark.slow
def test_a_grid_of_boards_is_headed_only_by_the_sizes_that_they_share():
    result = heistjax.sweep(
        "lighthouse", "random", 8, grid={"board": ["", MAZE.replace("K", ".", 1)]}
    )
    assert [row.settings["key_count"] for row in result.rows] == [3, 2]
    assert "width=11" in repr(result)
    assert "key_count" not in repr(result)


def test_some_seeds_are_held_out_and_most_are_trained_on():
    game = heistjax.make("lighthouse", board=MAZE)
    held = jax.vmap(lambda seed: game.held_out(game.reset(seed, game.rules)))
    assert 0.1 < jax.jit(held)(np.arange(4000, dtype=np.uint32)).mean() < 0.15
