"""Hints to the compiler. None of them changes a result."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

Tree = TypeVar("Tree")


def once(tree: Tree) -> Tree:
    """`tree`, of whole numbers and flags, computed once and stored.

    XLA's CPU back end gives every output a kernel of its own, and repeats in each kernel all the
    cheap work that leads to it. Marking a value that is long to compute and widely used stops that.
    """
    return jax.lax.platform_dependent(tree, cpu=_through_empty_loop, default=lambda same: same)


def _through_empty_loop(tree: Tree) -> Tree:
    # JAX 0.10 drops an `optimization_barrier` before fusing, but nothing fuses across a loop. The
    # barrier only hides from the simplifier that this loop never runs.
    never = jax.lax.optimization_barrier(jnp.bool(False))

    def scramble(now: tuple[Array, Tree]) -> tuple[Array, Tree]:
        return ~now[0], jax.tree.map(jnp.invert, now[1])

    return jax.lax.while_loop(lambda now: now[0], scramble, (never, tree))[1]


@jax.custom_batching.custom_vmap
def in_any_lane(flag: Array) -> Array:
    """`flag`, or under `vmap` whether it is true in any lane.

    A loop or a branch on this stays a real one under `vmap`, where it would otherwise run every
    side and select. What it guards must do no harm in the lanes that do not need it.
    """
    return flag


@in_any_lane.def_vmap
def _across_lanes(size: int, batched: list[bool], flags: Array) -> tuple[Array, bool]:
    return in_any_lane(flags.any()), False


def settle(unfinished: Callable[[Tree], Array], step: Callable[[Tree], Tree], tree: Tree) -> Tree:
    """Repeat `step` while `unfinished`. Once finished, a further `step` must not matter."""
    return jax.lax.while_loop(lambda now: in_any_lane(unfinished(now)), step, tree)


def lanes_last(function: Callable[..., Array], *arguments: Any) -> Array:
    """`function(*arguments)`, which under `vmap` gets the lanes as a last axis of every array.

    `vmap` puts lanes first, which leaves a picture's few columns as the axis that XLA vectorises.
    `function` must treat trailing axes alike, as broadcasting and slicing from the front do.
    """
    wrapped = jax.custom_batching.custom_vmap(function)

    @wrapped.def_vmap
    def across(size: int, batched: list[Any], *arguments: Any) -> tuple[Array, bool]:
        def last(array: Array, has_lanes: bool) -> Array:
            return jnp.moveaxis(array, 0, -1) if has_lanes else jnp.asarray(array)[..., None]

        return jnp.moveaxis(function(*jax.tree.map(last, arguments, tuple(batched))), -1, 0), True

    return wrapped(*jax.tree.map(jnp.asarray, arguments))
