"""Which tiles an agent's Bresenham rays reveal, for all the rays at once.

The rays are alike in all eight octants, and in each a ray goes one row further on every move. So an
octant is swept row by row, with one bit for each ray that no wall has stopped yet.
"""

import functools
from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax._xla.hints import lanes_last, materialize


def ray(rows: int, columns: int) -> tuple[int, ...]:
    """Returns a ray's column on each row from 1, for a target no more across than ahead."""
    error, column, path = rows - columns, 0, []
    for _ in range(rows):
        across = 2 * error < rows
        error, column = error - columns + across * rows, column + across
        path.append(column)
    return tuple(path)


def _targets(radius: int) -> set[tuple[int, ...]]:
    return {ray(row, column) for row in range(1, radius + 1) for column in range(row + 1)}


@functools.cache
def _longest(radius: int) -> list[tuple[int, ...]]:
    """Returns the rays that are not the start of another, and so reveal all. They fit a word."""
    rays = _targets(radius)
    return sorted(rays - {path[:end] for path in rays for end in range(len(path))})


def _crossings(radius: int, row: int) -> list[np.uint32]:
    """Returns the rays that pass through each column of a row, as bits."""
    rays = list(enumerate(_longest(radius)))
    return [
        np.uint32(sum(1 << i for i, path in rays if path[row - 1 : row] == (column,)))
        for column in range(row + 1)
    ]


def _uncast(radius: int, row: int, ahead: Array, across: Array) -> Array:
    """Returns the rays on this row whose targets all lie further than `ahead` or `across`."""
    targets, needs = _targets(radius), dict[tuple[int, int], int]()
    for bit, path in enumerate(_longest(radius)):
        if len(path) >= row:
            end = next(end for end in range(row, radius + 1) if path[:end] in targets)
            # The border stops a ray before it leaves the board, so only a further tile matters.
            for need in {(0, end), (1, path[end - 1])} - {(0, row), (1, path[row - 1])}:
                needs[need] = needs.get(need, 0) | 1 << bit
    lost = (jnp.where((ahead, across)[i] < x, np.uint32(rays), 0) for (i, x), rays in needs.items())
    return functools.reduce(jnp.bitwise_or, lost, jnp.uint32(0))


def _leading(values: np.ndarray, like: Array) -> np.ndarray:
    """Returns `values`, shaped to broadcast along the first axis of `like`."""
    return values.astype(np.uint32).reshape(-1, *[1] * (like.ndim - 1))


def _transposed(square: Array) -> Array:
    places = _leading(np.arange(len(square)), square)
    columns = ((square[row] >> places & 1) << row for row in range(len(square)))
    return materialize(functools.reduce(jnp.bitwise_or, columns))


def sweep(floor: Array, edges: Sequence[Array] = ()) -> Array:
    """Returns what `revealed` does, for squares with any further axes.

    Given the board's tiles up, down, left and right of the agent, it aims at none beyond them.
    """
    turned, radius = _transposed(floor), len(floor) // 2
    rows = [
        jnp.stack([grid[radius + way * row] for grid in (floor, turned) for way in (-1, 1)])[None]
        for row in range(1, radius + 1)
    ]
    sides = np.array([-1, 1])  # each row is now [side, cone]: all eight octants together
    alive, lit = jnp.uint32(0xFFFFFFFF), []
    if edges:
        up, down, left, right = jnp.broadcast_arrays(*edges)
        across = jnp.stack([jnp.stack([left, left, up, up]), jnp.stack([right, right, down, down])])
        room = materialize((jnp.stack([up, down, left, right])[None], across))
    for number, row in enumerate(materialize(rows), 1):
        alive = alive & ~_uncast(radius, number, *room) if edges else alive
        reached, stopped = jnp.uint32(0), jnp.uint32(0)
        for column, rays in enumerate(_crossings(radius, number)):
            bit = _leading(1 << radius + sides * column, row)
            reached |= jnp.where(alive & rays != 0, bit, 0)
            stopped |= jnp.where(row & bit == 0, rays, 0)
        reached = jnp.broadcast_to(reached, stopped.shape)
        alive = materialize(alive & ~stopped)
        lit.append(reached[0] | reached[1])

    def square(cone: int) -> Array:
        centre = jnp.full_like(floor[0], 1 << radius)
        return jnp.stack([*(x[cone] for x in lit[::-1]), centre, *(x[cone + 1] for x in lit)])

    lit = materialize(lit)
    return materialize(square(0) | _transposed(materialize(square(2))))


def revealed(floor: Array) -> Array:
    """Returns what the agent in the middle of `floor` reveals. Both are `grids.read` squares."""
    # One kernel for each row gathers the lanes together, whatever layout the square came in.
    return lanes_last(lambda x: sweep(materialize(jnp.stack(materialize(list(x))))), floor)
