"""Hints to the compiler. None of them changes a result."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from heistjax._util.modes import usual_promotion

Tree = TypeVar("Tree")


def materialize(tree: Tree) -> Tree:
    """`tree`, computed once and stored. No gradient may pass through it.

    XLA's CPU back end gives every output a kernel of its own, and repeats in each kernel all the
    cheap work that leads to it. Marking a value that is long to compute and widely used stops that.
    """
    if not any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(tree)):
        return jax.tree.map(jnp.asarray, tree)
    return jax.lax.platform_dependent(tree, cpu=_through_empty_loop, default=lambda same: same)


class _Loop(NamedTuple):
    tree: Any
    going: Array


def _changed(leaf: Array) -> Array:
    return ~leaf if leaf.dtype.kind in "biu" else -leaf


def _through_empty_loop(tree: Tree) -> Tree:
    # JAX 0.10 drops an `optimization_barrier` before fusing, but nothing fuses across a loop. The
    # barrier only hides from the simplifier that this loop never runs.
    never = jax.lax.optimization_barrier(jnp.bool(False))

    def scramble(now: _Loop) -> _Loop:
        return _Loop(jax.tree.map(_changed, now.tree), ~now.going)

    return jax.lax.while_loop(lambda now: now.going, scramble, _Loop(tree, never)).tree


def lanes_last(function: Callable[..., Array], *arguments: Any) -> Array:
    """`function(*arguments)`, which under `vmap` gets the lanes as a last axis of every array.

    `vmap` puts lanes first, which leaves a picture's few columns as the axis that XLA vectorises.
    `function` must treat trailing axes alike, as broadcasting and slicing from the front do.
    """
    wrapped = jax.custom_batching.custom_vmap(function)

    @wrapped.def_vmap
    @usual_promotion  # it runs when the caller's `vmap` does
    def across(size: int, batched: list[Any], *arguments: Any) -> tuple[Array, bool]:
        def last(array: Array, has_lanes: bool) -> Array:
            return jnp.moveaxis(array, 0, -1) if has_lanes else jnp.asarray(array)[..., None]

        return jnp.moveaxis(function(*jax.tree.map(last, arguments, tuple(batched))), -1, 0), True

    return wrapped(*jax.tree.map(jnp.asarray, arguments))
