"""Tiles, their neighbours and the distances between them."""

from collections.abc import Iterable

Tile = tuple[int, int]  # x, y


def neighbours(tile: Tile) -> tuple[Tile, Tile, Tile, Tile]:
    """Up, down, left and right, as the moves are numbered."""
    x, y = tile
    return (x, y - 1), (x, y + 1), (x - 1, y), (x + 1, y)


def rectangle(corner: Tile, opposite: Tile) -> list[Tile]:
    """Every tile between two corners, both included, in reading order."""
    left, right = sorted((corner[0], opposite[0]))
    top, bottom = sorted((corner[1], opposite[1]))
    return [(x, y) for y in range(top, bottom + 1) for x in range(left, right + 1)]


def in_reading_order(tiles: Iterable[Tile]) -> list[Tile]:
    return sorted(tiles, key=lambda tile: (tile[1], tile[0]))
