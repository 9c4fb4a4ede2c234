"""An agent's window and compass."""

import math
from collections.abc import Container, Mapping

from heistjax.reference.checks import single
from heistjax.reference.heist.tiles import Tile

FOG, FLOOR, WALL, TERMINAL, LOOT, EXIT, GUARD, ALLY, CAMERA, DOOR, MARKER = range(-1, 10)
RADIUS = 3


def window(
    eye: Tile,
    side: int,
    ground: Mapping[Tile, int],
    people: Mapping[Tile, int],
    revealed: Container[Tile],
    mark: Tile | None,
) -> list[list[int]]:
    """Returns the tile codes around `eye`, with a marker on the edge towards a distant `mark`.

    `ground` has the code of each tile that is not wall, and `people` of whoever covers one.
    """

    def code(tile: Tile) -> int:
        if not (0 <= tile[0] < side and 0 <= tile[1] < side):
            return WALL
        if tile not in revealed:
            return FOG
        return people[tile] if tile != eye and tile in people else ground.get(tile, WALL)

    span = range(-RADIUS, RADIUS + 1)
    rows = [[code((eye[0] + dx, eye[1] + dy)) for dx in span] for dy in span]
    if mark and max(abs(dx := mark[0] - eye[0]), abs(dy := mark[1] - eye[1])) > RADIUS:
        column, row = (RADIUS + max(-RADIUS, min(RADIUS, part)) for part in (dx, dy))
        rows[row][column] = MARKER
    return rows


def compass(eye: Tile, goal: Tile) -> list[float]:
    dx, dy = goal[0] - eye[0], goal[1] - eye[1]
    length = single(single(math.hypot(dx, dy)) + single(0.00001))
    return [single(dx / length), single(dy / length)]
