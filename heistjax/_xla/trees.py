"""Operations on whole pytrees."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax._xla.hints import Tree, lanes_last


def stack(items: Sequence[Tree]) -> Tree:
    """Returns trees of one structure, joined along a new first axis.

    Games and rollouts keep each seat in leaves of its own, which `vmap` turns into contiguous
    vectors. XLA cancels a `stack` against the `unstack` that follows it, so the seat axis of the
    public interface costs nothing inside a rollout.
    """
    return jax.tree.map(lambda *leaves: lanes_last(_join, *leaves), *items)


def _join(*leaves: Array) -> Array:
    return jnp.stack(jnp.broadcast_arrays(*leaves))


def unstack(tree: Tree, count: int) -> list[Tree]:
    def item(index: int) -> Tree:
        return jax.tree.map(lambda x: jax.lax.index_in_dim(x, index, keepdims=False), tree)

    return [item(index) for index in range(count)]


def tree_where(condition: Array, yes: Tree, no: Tree) -> Tree:
    """Apply `where` to whole trees. Leaves that the two share are passed through untouched."""
    return jax.tree.map(lambda a, b: a if a is b else jnp.where(condition, a, b), yes, no)


def tree_index(tree: Tree, index: Any) -> Tree:
    return jax.tree.map(lambda leaf: leaf[index], tree)


def tree_zeros(shapes: Tree, *leading: int) -> Tree:
    """Returns zeros like each leaf of `shapes`, with `leading` axes before its own."""
    return jax.tree.map(lambda x: jnp.zeros((*leading, *x.shape), x.dtype), shapes)


def concatenate(trees: Sequence[Any]) -> Any:
    """Returns one tree of NumPy arrays, joined along their first axis."""
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *trees)
