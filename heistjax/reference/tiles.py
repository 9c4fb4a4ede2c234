"""Tiles, and distances between them."""

from collections.abc import Container

Tile = tuple[int, int]  # (x, y), with y = 0 at the top


def reading_order(tile: Tile) -> tuple[int, int]:
    return tile[1], tile[0]


def manhattan(one: Tile, other: Tile) -> int:
    return abs(one[0] - other[0]) + abs(one[1] - other[1])


def distances(origin: Tile, passable: Container[Tile]) -> dict[Tile, int]:
    """Returns the fewest steps from `origin` to each tile in reach, or {} if it is impassable."""
    if origin not in passable:
        return {}
    steps = {origin: 0}
    queue = [origin]
    for x, y in queue:
        for neighbour in ((x, y - 1), (x + 1, y), (x, y + 1), (x - 1, y)):
            if neighbour in passable and neighbour not in steps:
                steps[neighbour] = steps[x, y] + 1
                queue.append(neighbour)
    return steps
