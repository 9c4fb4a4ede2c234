"""Which tiles an agent's Bresenham rays reveal, for all the rays at once.

The rays are alike in all eight octants, and in each a ray goes one row further on every move. So an
octant is swept row by row, with one bit for each ray that no wall has stopped yet.
"""

import functools

import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax._xla.hints import lanes_last, materialize


def _ray(rows: int, columns: int) -> tuple[int, ...]:
    """The ray's column on each row from 1, for a target no more across than ahead."""
    error, column, path = rows - columns, 0, []
    for _ in range(rows):
        across = 2 * error < rows
        error, column = error - columns + across * rows, column + across
        path.append(column)
    return tuple(path)


@functools.cache
def _crossings(radius: int) -> list[list[np.uint32]]:
    """For each row from 1 and each of its columns: the rays that pass there, as bits."""
    rays = {_ray(row, column) for row in range(1, radius + 1) for column in range(row + 1)}
    # A ray that is the start of another reveals nothing more. The rest fit one word.
    longest = sorted(rays - {ray[:end] for ray in rays for end in range(len(ray))})
    return [
        [
            np.uint32(
                sum(1 << i for i, ray in enumerate(longest) if ray[row : row + 1] == (column,))
            )
            for column in range(row + 2)
        ]
        for row in range(radius)
    ]


def _leading(values: np.ndarray, like: Array) -> np.ndarray:
    """`values` along the first axis of `like`."""
    return values.astype(np.uint32).reshape(-1, *[1] * (like.ndim - 1))


def _transposed(square: Array) -> Array:
    places = _leading(np.arange(len(square)), square)
    columns = ((square[row] >> places & 1) << row for row in range(len(square)))
    return materialize(functools.reduce(jnp.bitwise_or, columns))


def _sweep(floor: Array) -> Array:
    # One kernel for each row gathers the lanes together, whatever layout the square came in.
    floor, radius = materialize(jnp.stack(materialize(list(floor)))), len(floor) // 2
    turned = _transposed(floor)
    rows = [
        jnp.stack([grid[radius + way * row] for grid in (floor, turned) for way in (-1, 1)])[None]
        for row in range(1, radius + 1)
    ]
    sides = np.array([-1, 1])  # each row is now [side, cone]: all eight octants together
    alive, lit = jnp.uint32(0xFFFFFFFF), []
    for row, crossings in zip(materialize(rows), _crossings(radius), strict=True):
        reached, stopped = jnp.uint32(0), jnp.uint32(0)
        for column, rays in enumerate(crossings):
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
    """What the agent at the centre of a square reveals. Both are as `grids.read` gives them."""
    return lanes_last(_sweep, floor)
