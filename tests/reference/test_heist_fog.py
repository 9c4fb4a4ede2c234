from dataclasses import replace

import pytest

from heistjax.reference.heist.board import fixed_board
from heistjax.reference.heist.codes import FLOOR, FOG, LOOT, WALL
from heistjax.reference.heist.fog import Fog, ray
from heistjax.reference.heist.tiles import rectangle

# What is seen from `@`. Floor is `.` where revealed and `,` in fog; wall is `#` and `%` likewise.
PICTURES = {
    "the top left corner": (
        2,
        """
        ####%%
        #@..,%
        #...,%
        #...,%
        %,,,,%
        %%%%%%
        """,
    ),
    "the bottom right corner": (
        2,
        """
        %%%%%%
        %,,,,%
        %,...#
        %,...#
        %,..@#
        %%####
        """,
    ),
    "an edge": (
        2,
        """
        %#####%
        %..@..%
        %.....%
        %.....%
        %,,,,,%
        %%%%%%%
        """,
    ),
    "a pillar alongside hides three tiles": (
        2,
        """
        %%%%%%%
        %.....%
        %....,%
        %..@#,%
        %....,%
        %.....%
        %%%%%%%
        """,
    ),
    "a pillar on the diagonal hides one": (
        2,
        """
        %%%%%%%
        %,....%
        %.#...%
        %..@..%
        %.....%
        %.....%
        %%%%%%%
        """,
    ),
    "a ray slips between two corners": (
        2,
        """
        %%%%%%%
        %.....%
        %....,%
        %..@#,%
        %..#.,%
        %.,,,.%
        %%%%%%%
        """,
    ),
    "a corridor's walls show for five tiles, and its floor for eight": (
        8,
        """
        %%%%%%%%%%%%
        #######%%%%%
        #@........,%
        #######%%%%%
        %%%%%%%%%%%%
        """,
    ),
    "rays to targets beyond the board count": (
        8,
        """
        #######%
        #@.....#
        #######%
        """,
    ),
}


def tiles_of(rows, glyphs):
    return {(x, y) for y, row in enumerate(rows) for x, glyph in enumerate(row) if glyph in glyphs}


def fog_over(side, floor):
    return Fog(replace(fixed_board(side, 0), floor=frozenset(floor)))


@pytest.mark.parametrize(
    ("target", "tiles"),
    [
        ((0, -2), [(0, -1), (0, -2)]),
        ((-2, 2), [(-1, 1), (-2, 2)]),
        ((2, 1), [(1, 0), (2, 1)]),
        ((-1, -2), [(0, -1), (-1, -2)]),
        ((5, -2), [(1, 0), (2, -1), (3, -1), (4, -2), (5, -2)]),
        ((0, 0), []),
    ],
)
def test_a_ray_keeps_straight_on_a_tie(target, tiles):
    assert ray(target) == tiles


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("name", PICTURES)
def test_what_one_look_reveals(name, transposed):
    radius, picture = PICTURES[name]
    rows = list(zip(*picture.split(), strict=True)) if transposed else picture.split()
    fog = fog_over(max(len(rows), len(rows[0])), tiles_of(rows, "@.,"))
    fog.look(*tiles_of(rows, "@"), radius)
    assert fog.revealed == tiles_of(rows, "@.#")


def test_looks_add_up_and_a_wider_one_from_the_same_tile_reveals_more():
    fog = fog_over(30, rectangle((1, 1), (28, 28)))
    fog.look((3, 3), 2)
    fog.look((18, 18), 2)
    assert len(fog.revealed) == 50
    fog.look((18, 18), 8)
    assert fog.revealed == {*rectangle((1, 1), (5, 5)), *rectangle((10, 10), (26, 26))}


@pytest.mark.parametrize(
    ("side", "row"),
    [(32, [0b1111 << 28]), (33, [0b1111 << 28, 1]), (64, [0b1111 << 28, 1])],
)
def test_a_row_takes_a_second_word_above_32_tiles(side, row):
    fog = fog_over(side, rectangle((1, 1), (side - 2, side - 2)))
    fog.look((30, 5), 2)
    blank = [0] * len(row)
    assert fog.words() == [blank] * 3 + [row] * 5 + [blank] * (side - 8)


def test_beyond_the_board_is_wall_even_in_fog():
    fog = Fog(fixed_board(11, 0))
    assert fog.window((1, 1)) == [[WALL] * 5] + [[WALL, FOG, FOG, FOG, FOG]] * 4
    assert fog.window((9, 9)) == [[FOG, FOG, FOG, FOG, WALL]] * 4 + [[WALL] * 5]


def test_a_removed_thing_leaves_floor_and_lifts_no_fog():
    seen, unseen = Fog(fixed_board(11, 0)), Fog(fixed_board(11, 0))
    seen.look((1, 8), 2)
    assert seen.window((1, 8))[2][2] == LOOT
    seen.remove((1, 8))
    unseen.remove((1, 8))
    assert [fog.window((1, 8))[2][2] for fog in (seen, unseen)] == [FLOOR, FOG]
