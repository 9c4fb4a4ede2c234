"""The neighbours of a tile, and rectangles of tiles."""

from collections.abc import Iterable

from heistjax.reference.tiles import Tile as Tile
from heistjax.reference.tiles import reading_order


def neighbours(tile: Tile) -> tuple[Tile, Tile, Tile, Tile]:
    """Returns the tiles up, down, left and right, as the moves are numbered."""
    x, y = tile
    return (x, y - 1), (x, y + 1), (x - 1, y), (x + 1, y)


def rectangle(corner: Tile, opposite: Tile) -> list[Tile]:
    """Returns every tile between two corners, both included, in reading order."""
    left, right = sorted((corner[0], opposite[0]))
    top, bottom = sorted((corner[1], opposite[1]))
    return [(x, y) for y in range(top, bottom + 1) for x in range(left, right + 1)]


def in_reading_order(tiles: Iterable[Tile]) -> list[Tile]:
    return sorted(tiles, key=reading_order)
