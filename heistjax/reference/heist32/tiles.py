"""Tiles, and walking between them."""

from collections.abc import Iterable

from heistjax.reference.heist32.codes import SIGHT
from heistjax.reference.tiles import Tile

NOWHERE = (-1, -1)

_OFFSETS = ((0, -1), (0, 1), (1, 0), (-1, 0), (0, 0), (0, 0))  # by act


def moved(tile: Tile, act: int) -> Tile:
    dx, dy = _OFFSETS[act]
    return tile[0] + dx, tile[1] + dy


def neighbours(tile: Tile) -> list[Tile]:
    """Returns the tiles north, south, east and west, as the moves are numbered."""
    x, y = tile
    return [(x, y - 1), (x, y + 1), (x + 1, y), (x - 1, y)]


def in_view(one: Tile, other: Tile) -> bool:
    return abs(one[0] - other[0]) <= SIGHT and abs(one[1] - other[1]) <= SIGHT


def around(tiles: Iterable[Tile]) -> set[Tile]:
    """Returns every tile that differs from one of `tiles` by at most 1 in both x and y."""
    return {(x + dx, y + dy) for x, y in tiles for dx in (-1, 0, 1) for dy in (-1, 0, 1)}
