"""What rays reach: who sees whom, and what lifts the fog."""

from collections.abc import Container
from functools import cache

from heistjax.reference.heist import fog
from heistjax.reference.heist.tiles import Tile, rectangle
from heistjax.reference.heist_alarm.board import Board
from heistjax.reference.tiles import manhattan

_ray = cache(fog.ray)


def sees(eye: Tile, target: Tile, reach: int, clear: Container[Tile]) -> bool:
    x, y = eye
    return manhattan(eye, target) <= reach and all(
        (x + dx, y + dy) in clear for dx, dy in _ray((target[0] - x, target[1] - y))[:-1]
    )


def look(board: Board, eye: Tile, radius: int) -> set[Tile]:
    """Returns the tiles that an agent reveals. It casts no ray to a tile beyond the board."""
    (x, y), last, lit = eye, board.side - 1, {eye}
    corner = -min(radius, x), -min(radius, y)
    for target in rectangle(corner, (min(radius, last - x), min(radius, last - y))):
        for dx, dy in _ray(target):
            lit.add(tile := (x + dx, y + dy))
            if tile not in board.floor:
                break
    return lit
