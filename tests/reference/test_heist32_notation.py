"""Text boards: what they mean, what is refused, and what changes nothing."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heistjax.errors import InputError
from heistjax.reference.heist32 import Engine
from heistjax.reference.heist32.notation import normalise, parse

GRID = """\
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
###############"""
BOARD = GRID + "\npatrol 13,1 13,2 13,3 13,4 13,5\npatrol none"
PUBLISHED = GRID.replace("1", ".").replace("2", ".")


def edited(*changes, text=GRID):
    """`text` with a glyph written at each (x, y)."""
    rows = [list(row) for row in text.split("\n")]
    for x, y, glyph in changes:
        rows[y][x] = glyph
    return "\n".join(map("".join, rows))


def test_a_board_is_read_as_written():
    layout = parse(BOARD)
    assert layout.places == ((9, 9), (1, 9), (1, 3), (3, 9), (1, 2), (1, 1), (9, 3))
    assert layout.starts == ((8, 1), (2, 7))
    assert layout.routes == (((13, 1), (13, 2), (13, 3), (13, 4), (13, 5)), ())
    board = Engine(5, board=BOARD).board()
    assert board["floor"] == [[int(glyph != "#") for glyph in row] for row in GRID.split()]
    assert board["routes"] == [[[13, y] for y in range(1, 6)] + [[-1, -1]] * 3, [[-1, -1]] * 8]
    assert (board["starts"], board["first_steps"]) == ([[8, 1], [2, 7]], [0, 0])


def test_what_is_left_out_is_left_to_the_seed():
    assert (parse(PUBLISHED).starts, parse(PUBLISHED).routes) == ((None, None), (None, None))
    assert parse(GRID + "\npatrol none").routes == ((), None)
    assert Engine(1, board=PUBLISHED).board() != Engine(2, board=PUBLISHED).board()


def test_a_drawn_grid_given_as_text_gives_its_seeds_whole_board():
    for seed in range(20):
        board = Engine(seed).board()
        grid = "\n".join("".join("#."[tile] for tile in row) for row in board["floor"])
        places = [(x, y, glyph) for (x, y), glyph in zip(board["places"], "ABk+V$E", strict=True)]
        assert Engine(seed, board=edited(*places, text=grid)).board() == board


@pytest.mark.parametrize(
    "text",
    [
        BOARD,
        PUBLISHED,
        GRID + "\npatrol none",
        edited((8, 1, "&"), text=PUBLISHED),
        edited((8, 1, "2"), text=PUBLISHED),
    ],
    ids=["whole", "published", "one patrol", "shared start", "one start"],
)
def test_a_canonical_text_is_its_own_normal_form(text):
    assert normalise(text) == text


def test_a_small_grid_is_filled_out_with_wall():
    text = "###########\n#B+k12AEV$#\n###########"
    assert normalise(text).split() == ["#" * 15, "#B+k12AEV$#####", *["#" * 15] * 9]
    assert parse(normalise(text)) == parse(text)


@pytest.mark.parametrize("text", ["", " \t\r\n\n", "\ufeff\n"], ids=repr)
def test_blank_text_is_no_board(text):
    assert normalise(text) == ""
    assert Engine(3, board=text).board() == Engine(3).board()
    with pytest.raises(InputError, match="there is no grid"):
        parse(text)


HARMLESS = {
    "Windows line ends": BOARD.replace("\n", "\r\n") + "\r\n",
    "carriage returns": BOARD.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + BOARD,
    "uneven indentation": "\n".join(
        " \t"[n % 2] * n + row for n, row in enumerate(BOARD.split("\n"))
    ),
    "trailing spaces": BOARD.replace("\n", "  \n"),
    "blank lines around": f"\n \n{BOARD}\n\t\n\n",
    "blank lines before patrols": BOARD.replace("patrol", "\n\npatrol"),
    "wide patrol lines": BOARD.replace(" ", " \t "),
}


@pytest.mark.parametrize("text", HARMLESS.values(), ids=HARMLESS)
def test_white_space_changes_nothing(text):
    assert len({parse(text), parse(BOARD)}) == 1
    assert normalise(text) == BOARD


def patrol(words):
    return f"{GRID}\npatrol {words}"


def corridor(row, *routes):
    return "\n".join(["#" * len(row), row, "#" * len(row), *(f"patrol {r}" for r in routes)])


MALFORMED = [
    (edited((5, 3, "")), 4, "ragged, with 14 tiles here and 15 elsewhere"),
    ("#" + GRID, 1, "ragged, with 16 tiles here"),
    (edited((5, 3, "x")), 4, "column 6: unknown glyph 'x': use one of # . A B k + V $ E 1 2 &"),
    (edited((5, 3, "\x1b")), 4, r"unknown glyph '\x1b'"),
    (edited((5, 3, "\f")), 4, r"unknown glyph '\x0c'"),
    (edited((5, 3, " ")), 4, "write . for floor"),
    (edited((5, 3, "g")), 4, "list the patrol's route below the grid"),
    (edited((3, 9, "/")), 10, "only in mid-game, so write +"),
    (edited((1, 2, "v")), 3, "only in mid-game, so write V"),
    (edited((5, 3, "A")), 10, "the switch A is repeated"),
    (edited((5, 3, "1")), 4, "the start of thief 1 is repeated"),
    (edited((8, 1, "&")), 8, "the start of thief 2 is repeated"),
    (edited((5, 0, ".")), 1, "column 6: the grid is not walled all round, with '.'"),
    (edited((5, 10, ".")), 11, "not walled"),
    (edited((0, 4, ".")), 5, "not walled"),
    (edited((14, 4, "E")), 5, "not walled"),
    (GRID.replace("\n", "#\n") + "#", 1, "too large, at 16 columns by 11 rows"),
    (GRID + "\n" + "#" * 15, 12, "too large, at 15 columns by 12 rows"),
    (edited((14, 4, "#\n")), 6, "a blank line splits the grid"),
    (edited((2, 7, "."), (2, 9, "2")), 10, "thief 2 starts outside the hall"),
    ("patrol none", 1, "there is no grid"),
    (BOARD + "\n####", 14, "'####' follows a patrol line"),
    (BOARD + "\npatrol none", 14, "third patrol"),
    (patrol(""), 12, "'patrol' is not a patrol line"),
    (GRID + "\nPatrol none", 12, "is not a patrol line"),
    (patrol("none 13,1"), 12, "'none' is not a tile"),
    (patrol("13, 1"), 12, "'13,' is not a tile"),
    (patrol("-1,1"), 12, "is not a tile"),
    (patrol("13,\u0663"), 12, "is not a tile"),
    (patrol("1," + "9" * 5000), 12, "is not a tile"),
    (patrol(" ".join(f"13,{y}" for y in range(1, 10))), 12, "the route has 9 tiles"),
    (patrol("13,1 14,1"), 12, "14,1 is not floor"),
    (patrol("99,1"), 12, "99,1 is not floor"),
    (patrol("4,9 3,9"), 12, "3,9 is outside the hall"),
    (patrol("10,2"), 12, "10,2 is within 1 tile of a switch, the exit or a start"),
    (patrol("9,8"), 12, "9,8 is within 1 tile"),
    (patrol("7,1"), 12, "7,1 is within 1 tile"),
    (patrol("13,1 13,2 13,1"), 12, "13,1 is repeated"),
    (patrol("12,1 13,2"), 12, "13,2 is not next to the one before"),
    (corridor("#B+k.AEV$#"), 2, "too few tiles are free for the starts, 1 of 2"),
    (corridor("#B+k1AEV$#"), 2, "too few tiles are free for the starts, 0 of 1"),
    (corridor("#B+k...AEV$#", "5,1"), 2, "too few tiles"),
]
UNREACHABLE = [
    (edited((9, 8, "#")), 10, "cannot be won, as the switch A cannot be reached"),
    (edited((2, 9, "#")), 10, "the switch B cannot be reached"),
    (edited((9, 2, "#")), 4, "the exit E cannot be reached"),
    (corridor("#B+k12AEV#$#"), 2, "the loot $ cannot be reached"),
    (corridor("#E+k12AVB$#"), 2, "the switch B cannot be reached while the vault is shut"),
]


@pytest.mark.parametrize(
    ("text", "line", "cause"), MALFORMED + UNREACHABLE, ids=[c for *_, c in MALFORMED + UNREACHABLE]
)
def test_a_refusal_gives_the_users_line_and_the_cause(text, line, cause):
    for lead, offset in {"": 0, "\ufeff\r\n\r\n": 2}.items():
        with pytest.raises(InputError) as refusal:
            normalise(lead + text)
        message = str(refusal.value)
        assert message.startswith(tuple(f"board, line {line + offset}{x}" for x in ":,"))
        assert cause in message
        assert message.isprintable()
        assert len(message) < 250


@pytest.mark.parametrize("glyph", "ABk+V$E")
def test_a_missing_place_is_named(glyph):
    with pytest.raises(InputError) as refusal:
        parse("\n" + BOARD.replace(glyph, "."))
    assert str(refusal.value).startswith("board, lines 2 to 12: the ")
    assert f" {glyph} is missing: " in str(refusal.value)


def test_a_board_that_patrols_make_too_dear_is_refused():
    # A standing patrol costs 3 points to pass, and the loot is fetched there and back.
    rows = ["#" * 15, "#B+k12AE......#", "#############.#", "#$V...........#", "#" * 15]
    text = "\n".join([*rows, "patrol 10,1"])
    assert normalise(text + "\npatrol none")
    with pytest.raises(InputError, match=r"lines 1 to 7: .* no plan fits the limits of 12 alarm"):
        normalise(text + "\npatrol 6,3")


@pytest.mark.parametrize("read", [parse, normalise])
def test_what_is_not_a_short_text_is_refused(read):
    with pytest.raises(InputError, match="too large, at 10,001 characters"):
        read(BOARD.ljust(10_001))
    with pytest.raises(InputError, match="must be the text of a board"):
        read(BOARD.encode())


@st.composite
def damaged_boards(draw):
    text = draw(st.sampled_from([BOARD, PUBLISHED]))
    pieces = st.sampled_from([*"#.#.ABk+V$E12&g, \n", "", "\npatrol 5,5"]) | st.text(max_size=2)
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, len(text) - 1))
        text = text[:at] + draw(pieces) + text[at + 1 :]
    return text


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(damaged_boards() | st.text())
def test_any_text_is_read_or_refused_in_one_line(text):
    try:
        layout, canonical = parse(text), normalise(text)
    except InputError as error:
        message = str(error)
    else:
        assert (parse(canonical), normalise(canonical)) == (layout, canonical)
        assert len(Engine(2, board=text).board()["starts"]) == 2
        return
    assert message.startswith("board, line")
    assert message.isprintable()
