"""Hints to the compiler. None of them changes a result."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from heistjax._util.modes import standard_promotion
from heistjax._xla.rounding import Tree, rounded

# `with hinting(False):` turns them off. JAX's caches are keyed on it.
hinting = jax.make_user_context(True)


def materialize(tree: Tree) -> Tree:
    """Returns `tree`, computed once and stored. No gradient may pass through it.

    XLA's CPU back end gives every output a kernel of its own, and repeats in each kernel all the
    cheap work that leads to it. Marking a value that is long to compute and widely used stops that.
    """
    return rounded(tree) if hinting.value else jax.tree.map(jnp.asarray, tree)


def lanes_last(function: Callable[..., Array], *arguments: Any) -> Array:
    """Call `function(*arguments)`, under `vmap` with the lanes as every array's last axis.

    `vmap` puts lanes first, which leaves a picture's few columns as the axis that XLA vectorises.
    `function` must treat trailing axes alike, as broadcasting and slicing from the front do.
    """
    if not hinting.value:
        return function(*jax.tree.map(jnp.asarray, arguments))
    wrapped = jax.custom_batching.custom_vmap(function)

    @wrapped.def_vmap
    @standard_promotion  # it runs when the caller's `vmap` does
    def across(size: int, batched: list[Any], *arguments: Any) -> tuple[Array, bool]:
        def last(array: Array, has_lanes: bool) -> Array:
            return jnp.moveaxis(array, 0, -1) if has_lanes else jnp.asarray(array)[..., None]

        return jnp.moveaxis(function(*jax.tree.map(last, arguments, tuple(batched))), -1, 0), True

    return wrapped(*jax.tree.map(jnp.asarray, arguments))
