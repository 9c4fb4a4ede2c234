"""From a board's text to a layout. Every refusal names a line of the text as it was given."""

import re
from collections import Counter
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from heistjax.errors import InputError, quote
from heistjax.reference.heist32.codes import HEIGHT, LONGEST_ROUTE, PLACE_GLYPHS, WIDTH
from heistjax.reference.heist32.layout import Layout, Places, Route
from heistjax.reference.tiles import Tile, manhattan

LONGEST_TEXT = 10_000  # in characters; a full board with two routes has under 300

PLACE_NAMES = (
    "the switch A",
    "the switch B",
    "the keycard k",
    "the door +",
    "the vault V",
    "the loot $",
    "the exit E",
)

_ALLOWED = f"#.{PLACE_GLYPHS}12&"
_ADVICE = {
    "g": "write . there, and list the patrol's route below the grid, as in: patrol 3,1 4,1",
    "/": "an open door is seen only in mid-game, so write +",
    "v": "a breached vault is seen only in mid-game, so write V",
    " ": "write . for floor",
}
_HALL = "what can be reached from k without crossing + or V"


class Line(NamedTuple):
    number: int  # from 1
    text: str  # with no white space at either end


def refusal(where: Line | list[Line], cause: str, fix: str) -> InputError:
    """The error for a fault on one line, or in a run of lines as a whole."""
    first, last = (where, where) if isinstance(where, Line) else (where[0], where[-1])
    span = f"line {first.number}" if first == last else f"lines {first.number} to {last.number}"
    return InputError(f"board, {span}: {cause}: {fix}")


def written_lines(text: str) -> list[Line]:
    """The lines that are not blank. In a well-formed board, number y of them is the row y."""
    if not isinstance(text, str):
        raise InputError(f"board must be the text of a board, not {quote(text)}")
    if len(text) > LONGEST_TEXT:
        raise InputError(
            f"board is too large, at {len(text):,} characters: "
            f"give one grid and its patrol lines, in at most {LONGEST_TEXT:,}"
        )
    # `splitlines` would also break at form feeds and the like, which editors do not count.
    pieces = re.split(r"\r\n|\r|\n", text.removeprefix("\ufeff"))
    return [Line(number, piece.strip()) for number, piece in enumerate(pieces, 1) if piece.strip()]


def is_blank(text: str) -> bool:
    return not written_lines(text)


def parse(text: str) -> Layout:
    """The layout that `text` describes. It need not be one that can be won."""
    return _parse(tuple(written_lines(text)))


@lru_cache(maxsize=64)
def _parse(lines: tuple[Line, ...]) -> Layout:
    grid, patrol_lines = _split(lines)
    _check_glyphs(grid)
    _check_shape(grid)
    _check_walls(grid)
    layout = Layout(
        floor=frozenset(_find(grid, _ALLOWED.replace("#", ""))),
        places=Places(*(_place(grid, index) for index in range(len(PLACE_GLYPHS)))),
        starts=tuple(_only(grid, f"{n}&", f"the start of thief {n}") for n in (1, 2)),
    )
    _check_marked_starts(grid, layout)
    routes = [_route(line, layout) for line in patrol_lines]
    layout = replace(layout, routes=(*routes, None, None)[:2])
    _check_room_for_starts(grid, layout)
    return layout


def _split(lines: tuple[Line, ...]) -> tuple[list[Line], list[Line]]:
    """The grid's rows, and the patrol lines."""
    grid: list[Line] = []
    patrol_lines: list[Line] = []
    for line in lines:
        if line.text.lower().startswith("patrol"):
            patrol_lines.append(line)
        elif patrol_lines:
            cause = f"{quote(line.text)} follows a patrol line"
            raise refusal(line, cause, "put the whole grid first, then only patrol lines")
        else:
            grid.append(line)
    if not grid:
        first = lines[0] if lines else Line(1, "")
        raise refusal(first, "there is no grid", "begin with the board's rows, walled with #")
    if len(patrol_lines) > 2:
        raise refusal(patrol_lines[2], "this is a third patrol", "list two at most")
    return grid, patrol_lines


# The grid.


def _check_glyphs(grid: list[Line]) -> None:
    for line in grid:
        for x, glyph in enumerate(line.text):
            if glyph not in _ALLOWED:
                fix = _ADVICE.get(glyph, f"use one of {' '.join(_ALLOWED)}")
                raise refusal(line, f"unknown glyph {quote(glyph)} at x = {x}", fix)


def _check_shape(grid: list[Line]) -> None:
    for above, below in pairwise(grid):
        if below.number > above.number + 1:
            raise refusal(Line(above.number + 1, ""), "a blank line splits the grid", "delete it")
    # Measured against the commonest width, a slip in the first row is blamed on that row.
    width = Counter(len(line.text) for line in grid).most_common(1)[0][0]
    for line in grid:
        if len(line.text) != width:
            cause = f"the grid is ragged, with {len(line.text)} tiles here and {width} elsewhere"
            raise refusal(line, cause, "make every row the same length")
    if width > WIDTH or len(grid) > HEIGHT:
        line = grid[0 if width > WIDTH else HEIGHT]
        cause = f"the grid is too large, at {width} columns by {len(grid)} rows"
        raise refusal(line, cause, f"keep it within {WIDTH} by {HEIGHT}")


def _check_walls(grid: list[Line]) -> None:
    for y, line in enumerate(grid):
        for x, glyph in enumerate(line.text):
            on_edge = x in (0, len(line.text) - 1) or y in (0, len(grid) - 1)
            if on_edge and glyph != "#":
                cause = f"the grid is not walled all round, with {quote(glyph)} at x = {x}"
                raise refusal(line, cause, "make every tile of its edge #")


def _find(grid: list[Line], glyphs: str) -> list[Tile]:
    return [
        (x, y)
        for y, line in enumerate(grid)
        for x, glyph in enumerate(line.text)
        if glyph in glyphs
    ]


def _only(grid: list[Line], glyphs: str, name: str) -> Tile | None:
    tiles = _find(grid, glyphs)
    if len(tiles) > 1:
        first, second = (grid[y] for _, y in tiles[:2])
        raise refusal(second, f"{name} is repeated from line {first.number}", "keep only one")
    return tiles[0] if tiles else None


def _place(grid: list[Line], index: int) -> Tile:
    glyph, name = PLACE_GLYPHS[index], PLACE_NAMES[index]
    tile = _only(grid, glyph, name)
    if tile is None:
        raise refusal(grid, f"{name} is missing", f"write {glyph} on one tile")
    return tile


def _check_marked_starts(grid: list[Line], layout: Layout) -> None:
    for number, start in enumerate(layout.starts, 1):
        if start is not None and start not in layout.hall:
            cause = f"thief {number} starts outside the hall, which is {_HALL}"
            raise refusal(grid[start[1]], cause, "move the start, or clear a way from it to k")


def _check_room_for_starts(grid: list[Line], layout: Layout) -> None:
    free, needed = len(layout.free_tiles(layout.starts)), layout.starts.count(None)
    if free < needed:
        cause = f"too few tiles are free for the starts, {free} of {needed}, in {_HALL}"
        fix = "add floor there, more than 1 tile from any listed route, or mark starts with 1 and 2"
        raise refusal(grid[layout.places.card[1]], cause, fix)


# Patrol lines.


def _route(line: Line, layout: Layout) -> Route:
    keyword, *words = line.text.split()
    if keyword != "patrol" or not words:
        fix = "write patrol none, or a route such as: patrol 3,1 4,1"
        raise refusal(line, f"{quote(line.text)} is not a patrol line", fix)
    if words == ["none"]:
        return ()
    route = tuple(_tile(line, word) for word in words)
    if len(route) > LONGEST_ROUTE:
        raise refusal(line, f"the route has {len(route)} tiles", f"list {LONGEST_ROUTE} at most")
    for index in range(len(route)):
        _check_last_tile(line, route[: index + 1], layout)
    return route


def _tile(line: Line, word: str) -> Tile:
    match = re.fullmatch(r"([0-9]{1,3}),([0-9]{1,3})", word)
    if not match:
        fix = "write each as x,y with no space inside, such as 3,1"
        raise refusal(line, f"{quote(word)} is not a tile", fix)
    return int(match[1]), int(match[2])


def _check_last_tile(line: Line, route: Route, layout: Layout) -> None:
    *earlier, tile = route
    name = f"the route's tile {tile[0]},{tile[1]}"
    if tile not in layout.floor:
        raise refusal(line, f"{name} is not floor", "count x and y from 0 at the top left")
    if tile not in layout.hall:
        raise refusal(line, f"{name} is outside the hall", f"keep to {_HALL}")
    if tile not in layout.beat(layout.starts):
        cause = f"{name} is within 1 tile of a switch, the exit or a start"
        raise refusal(line, cause, "keep 2 tiles away from each, in x or in y")
    if tile in earlier:
        raise refusal(line, f"{name} is repeated", "list the way out only, as a patrol turns back")
    if earlier and manhattan(tile, earlier[-1]) != 1:
        raise refusal(line, f"{name} is not next to the one before", "list every tile on the way")
