"""Reducing a device's episodes to their distinct rows of metrics, each with its count.

Exact totals need float64 and `Game.refine`, which only the host has. A million episodes end in a
few thousand ways, so the host gets those, and no bit of a result changes.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from heistjax import rng
from heistjax._xla.trees import tree_index

_SHARE = 8  # a tally has room for this fraction of the episodes


class Tally(NamedTuple):
    rows: Any  # [room]
    weights: Array  # int32[room]: how many episodes each stands for
    places: Array  # int32[room]: the first of those
    size: Array  # int32[1]: the rows in use. Beyond the room, the tally is of no use.


def tally(outputs: Any, count: Array) -> Tally:
    """Tally the first `count` of `outputs`, a tree of vectors. A row may come twice."""
    columns = list(map(_bits, jax.tree.leaves(outputs)))
    length = len(columns[0])
    own, room = jnp.arange(length, dtype=jnp.int32), -(-length // _SHARE)

    # The first episode in each slot of a hash table stands for those that equal it.
    hashed = functools.reduce(lambda seed, x: rng.draw(seed, 0, x), columns, jnp.uint32(0))
    slots = hashed % jnp.uint32(length)
    first = jnp.full(length, length, jnp.int32).at[slots].min(own)[slots]
    same = functools.reduce(jnp.logical_and, (x[first] == x for x in columns))
    played = (own < count.astype(jnp.int32)).astype(jnp.int32)
    weights = jnp.zeros(length, jnp.int32).at[jnp.where(same, first, own)].add(played)

    ranks = jnp.cumsum(weights > 0, dtype=jnp.int32)
    kept = (
        jnp.zeros(room, jnp.int32).at[jnp.where(weights > 0, ranks - 1, room)].set(own, mode="drop")
    )
    return Tally(tree_index(outputs, kept), weights[kept], kept, ranks[-1:])


def _bits(column: Array) -> Array:
    """Returns floats as their bits, since a device may take the smallest of them for zero."""
    floating = jnp.issubdtype(column.dtype, jnp.floating)
    return column.view(f"uint{8 * column.dtype.itemsize}") if floating else column
