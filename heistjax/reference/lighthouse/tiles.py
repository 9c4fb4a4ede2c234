"""Tiles, and walking between them."""

from collections.abc import Container

from heistjax.reference.lighthouse.codes import DIRECTIONS

Tile = tuple[int, int]  # (x, y), with y = 0 at the top

NOWHERE = (-1, -1)

_OFFSETS = ((0, -1), (1, 0), (0, 1), (-1, 0), (0, 0))  # by move


def moved(tile: Tile, move: int) -> Tile:
    dx, dy = _OFFSETS[move]
    return tile[0] + dx, tile[1] + dy


def neighbours(tile: Tile) -> list[Tile]:
    return [moved(tile, direction) for direction in DIRECTIONS]


def reading_order(tile: Tile) -> tuple[int, int]:
    return tile[1], tile[0]


def distances(origin: Tile, passable: Container[Tile]) -> dict[Tile, int]:
    """The fewest steps from `origin` to each tile it can reach; empty if it is not passable."""
    if origin not in passable:
        return {}
    steps = {origin: 0}
    queue = [origin]
    for tile in queue:
        for neighbour in neighbours(tile):
            if neighbour in passable and neighbour not in steps:
                steps[neighbour] = steps[tile] + 1
                queue.append(neighbour)
    return steps
