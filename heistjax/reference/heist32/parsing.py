"""From a board's text to a layout. Every refusal names a line of the text as it was given."""

import re
from dataclasses import replace
from functools import lru_cache

from heistjax.errors import quote
from heistjax.reference import text_boards
from heistjax.reference.heist32.codes import HEIGHT, LONGEST_ROUTE, PLACE_GLYPHS, WIDTH
from heistjax.reference.heist32.layout import Layout, Places, Route
from heistjax.reference.text_boards import (
    Line,
    at_most_one,
    exactly_one,
    find,
    refusal,
    refusal_at,
    written_lines,
)
from heistjax.reference.tiles import Tile, manhattan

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
}
_HALL = "what can be reached from k without crossing + or V"


def is_blank(text: str) -> bool:
    return not written_lines(text)


def parse(text: str) -> Layout:
    """Returns the layout that `text` describes. It need not be one that can be won."""
    return _parse(tuple(written_lines(text)))


@lru_cache(maxsize=64)
def _parse(lines: tuple[Line, ...]) -> Layout:
    grid, patrol_lines = _split(lines)
    text_boards.check_glyphs(grid, _ALLOWED, _ADVICE)
    text_boards.check_shape(grid, WIDTH, HEIGHT)
    text_boards.check_walls(grid)
    places = zip(PLACE_GLYPHS, PLACE_NAMES, strict=True)
    layout = Layout(
        floor=frozenset(find(grid, _ALLOWED.replace("#", ""))),
        places=Places(*(exactly_one(grid, glyph, name) for glyph, name in places)),
        starts=tuple(at_most_one(grid, f"{n}&", f"the start of thief {n}") for n in (1, 2)),
    )
    _check_marked_starts(grid, layout)
    routes = [_route(line, layout) for line in patrol_lines]
    layout = replace(layout, routes=(*routes, None, None)[:2])
    _check_room_for_starts(grid, layout)
    return layout


def _split(lines: tuple[Line, ...]) -> tuple[list[Line], list[Line]]:
    """Returns the grid's rows, and the patrol lines."""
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


def _check_marked_starts(grid: list[Line], layout: Layout) -> None:
    for number, start in enumerate(layout.starts, 1):
        if start is not None and start not in layout.hall:
            cause = f"thief {number} starts outside the hall, which is {_HALL}"
            raise refusal_at(grid, start, cause, "move the start, or clear a way from it to k")


def _check_room_for_starts(grid: list[Line], layout: Layout) -> None:
    free, needed = len(layout.free_tiles(layout.starts)), layout.starts.count(None)
    if free < needed:
        cause = f"too few tiles are free for the starts, {free} of {needed}, in {_HALL}"
        fix = "add floor there, more than 1 tile from any listed route, or mark starts with 1 and 2"
        raise refusal_at(grid, layout.places.card, cause, fix)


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
