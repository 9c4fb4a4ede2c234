"""Tiles, and walking between them."""

from heistjax.reference.lighthouse.codes import DIRECTIONS
from heistjax.reference.tiles import Tile

NOWHERE = (-1, -1)

_OFFSETS = ((0, -1), (1, 0), (0, 1), (-1, 0), (0, 0))  # by move


def moved(tile: Tile, move: int) -> Tile:
    dx, dy = _OFFSETS[move]
    return tile[0] + dx, tile[1] + dy


def neighbours(tile: Tile) -> list[Tile]:
    return [moved(tile, direction) for direction in DIRECTIONS]
