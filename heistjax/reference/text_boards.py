"""A board's text as a grid of glyphs, for any game. Refusals count as an editor does, from 1."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

from heistjax.errors import InputError, quote
from heistjax.reference.tiles import Tile, distances, reading_order

LONGEST_TEXT = 10_000  # in characters

# What `watch` prints around a glyph, above a board, and beside each row.
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_HEADING = re.compile(r"tick [0-9]+|\S+, seed [0-9]+, team .*")
_GAUGE = re.compile(r"([#%]\S+)\s+[a-z]{2}.*")


class Line(NamedTuple):
    number: int
    text: str  # with no white space at either end
    indent: int = 0  # the characters before it


Grid = list[Line]  # number y of them is the row y


def refusal(where: Line | list[Line], cause: str, fix: str, x: int | None = None) -> InputError:
    """Returns the error for a fault at place `x` of a line, on a line, or in a run of lines."""
    first, last = (where, where) if isinstance(where, Line) else (where[0], where[-1])
    span = f"line {first.number}" if first == last else f"lines {first.number} to {last.number}"
    column = "" if x is None else f", column {first.indent + x + 1}"
    return InputError(f"board, {span}{column}: {cause}: {fix}")


def refusal_at(grid: Grid, tile: Tile, cause: str, fix: str) -> InputError:
    return refusal(grid[tile[1]], cause, fix, tile[0])


def written_lines(text: str, longest: int = LONGEST_TEXT) -> list[Line]:
    """Returns the lines that are not blank."""
    if not isinstance(text, str):
        raise InputError(f"board must be the text of a board, not {quote(text)}")
    text = _COLOUR.sub("", text)
    if len(text) > longest:
        raise InputError(
            f"board is too large, at {len(text):,} characters: "
            f"give one board, in at most {longest:,}"
        )
    # `splitlines` would also break at form feeds and the like, which editors do not count.
    pieces = re.split(r"\r\n|\r|\n", text.removeprefix("\ufeff"))
    return [
        Line(number, piece.strip(), len(piece) - len(piece.lstrip()))
        for number, piece in enumerate(pieces, 1)
        if piece.strip()
    ]


def check_not_a_name(lines: list[Line]) -> None:
    if len(lines) == 1 and re.fullmatch(r"[^#%\s]+|[^#]+\.\w+", name := lines[0].text):
        raise InputError(
            f"board must be a board's text, and {quote(name)} looks like a file's name: "
            f"on the command line write {quote('board=@' + name, 300)}, and in Python read the file"
        )


def watched_grid(lines: list[Line]) -> Grid:
    """Returns a board's rows, without any headings and gauges that `watch` printed."""
    check_not_a_name(lines)
    grid: Grid = []
    for line in lines:
        if not _HEADING.fullmatch(line.text):
            gauged = _GAUGE.fullmatch(line.text)
            grid.append(line._replace(text=gauged[1]) if gauged else line)
        elif grid:
            raise refusal(line, "a second board begins", "keep only that of tick 0", 0)
    if not grid:
        raise refusal(lines or Line(1, ""), "there is no grid", "write its rows, walled with #")
    return grid


def check_glyphs(grid: Grid, allowed: str, advice: Mapping[str, str]) -> None:
    advice = {" ": "write . for floor", **advice}
    for line in grid:
        for x, glyph in enumerate(line.text):
            if glyph not in allowed:
                fix = advice.get(glyph, f"use one of {' '.join(allowed)}")
                raise refusal(line, f"unknown glyph {quote(glyph)}", fix, x)


def check_shape(grid: Grid, widest: int, tallest: int) -> None:
    for above, below in pairwise(grid):
        if below.number > above.number + 1:
            blank = Line(above.number + 1, "")
            raise refusal(blank, "a blank line splits the grid", "delete it", 0)
    # Measured against the commonest width, a slip in the first row is blamed on that row.
    width = Counter(len(line.text) for line in grid).most_common(1)[0][0]
    for line in grid:
        if len(line.text) != width:
            cause = f"the grid is ragged, with {len(line.text)} tiles here and {width} elsewhere"
            raise refusal(line, cause, "make every row the same length", min(len(line.text), width))
    if width > widest or len(grid) > tallest:
        tile = (widest, 0) if width > widest else (0, tallest)
        cause = f"the grid is too large, at {width} columns by {len(grid)} rows"
        raise refusal_at(grid, tile, cause, f"keep it within {widest} by {tallest}")


def check_walls(grid: Grid, walls: str = "#") -> None:
    for y, line in enumerate(grid):
        for x, glyph in enumerate(line.text):
            on_edge = x in (0, len(line.text) - 1) or y in (0, len(grid) - 1)
            if on_edge and glyph not in walls:
                cause = f"the grid is not walled all round, with {quote(glyph)} on its edge"
                raise refusal(line, cause, "write # there", x)


def find(grid: Grid, glyphs: str) -> list[Tile]:
    """Returns the tiles that hold one of `glyphs`, in reading order."""
    return [
        (x, y)
        for y, line in enumerate(grid)
        for x, glyph in enumerate(line.text)
        if glyph in glyphs
    ]


def at_most_one(grid: Grid, glyphs: str, name: str) -> Tile | None:
    tiles = find(grid, glyphs)
    if len(tiles) > 1:
        cause = f"{name} is repeated from line {grid[tiles[0][1]].number}"
        raise refusal_at(grid, tiles[1], cause, "keep only one")
    return tiles[0] if tiles else None


def exactly_one(grid: Grid, glyph: str, name: str) -> Tile:
    tile = at_most_one(grid, glyph, name)
    if tile is None:
        raise refusal(grid, f"{name} is missing", f"write {glyph} on one tile")
    return tile


def check_joined(grid: Grid, floor: frozenset[Tile]) -> None:
    """Check that the floor is in one piece. The error names a tile outside the largest."""
    pieces: list[set[Tile]] = []
    seen: set[Tile] = set()
    for tile in sorted(floor, key=reading_order):
        if tile not in seen:
            pieces.append(set(distances(tile, floor)))
            seen.update(pieces[-1])
    if len(pieces) > 1:
        x, y = tile = min(floor - max(pieces, key=len), key=reading_order)
        cause = f"{quote(grid[y].text[x])} is cut off from the rest of the floor"
        raise refusal_at(grid, tile, cause, "clear a way to it, or wall it up")


def check_sizes(found: Mapping[str, int], given: Mapping[str, int]) -> None:
    """Check that any `given` settings agree with those `found` from the board."""
    for name, value in given.items():
        if value != found[name]:
            raise InputError(
                f"{name} is {value}, but the board makes it {found[name]}: leave {name} out"
            )
