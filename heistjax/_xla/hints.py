"""Hints to the compiler. None of them changes a result."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

Tree = TypeVar("Tree")


def materialize(tree: Tree) -> Tree:
    """`tree`, of whole numbers and flags, computed once and stored.

    XLA's CPU back end gives every output a kernel of its own, and repeats in each kernel all the
    cheap work that leads to it. Marking a value that is long to compute and widely used stops that.
    """
    return jax.lax.platform_dependent(tree, cpu=_through_empty_loop, default=lambda same: same)


class _Loop(NamedTuple):
    tree: Any
    going: Array


def _through_empty_loop(tree: Tree) -> Tree:
    # JAX 0.10 drops an `optimization_barrier` before fusing, but nothing fuses across a loop. The
    # barrier only hides from the simplifier that this loop never runs.
    never = jax.lax.optimization_barrier(jnp.bool(False))

    def scramble(now: _Loop) -> _Loop:
        return _Loop(jax.tree.map(jnp.invert, now.tree), ~now.going)

    return jax.lax.while_loop(lambda now: now.going, scramble, _Loop(tree, never)).tree


@jax.custom_batching.custom_vmap
def any_in_batch(flag: Array) -> Array:
    """`flag`, or under `vmap` whether it is true in any lane.

    A loop or a branch on this stays a real one under `vmap`, where it would otherwise run every
    side and select. What it guards must do no harm in the lanes that do not need it.
    """
    return flag


@any_in_batch.def_vmap
def _across_lanes(size: int, batched: list[bool], flags: Array) -> tuple[Array, bool]:
    return any_in_batch(flags.any()), False


def while_any(
    unfinished: Callable[[Tree], Array], step: Callable[[Tree], Tree], tree: Tree
) -> Tree:
    """Repeat `step` while `unfinished`. Once finished, a further `step` must not matter."""
    return jax.lax.while_loop(lambda now: any_in_batch(unfinished(now)), step, tree)


def fixed_point(step: Callable[[Tree], tuple[Tree, Array]], tree: Tree) -> Tree:
    """Repeat `step`, which also says whether it changed anything, until it changes nothing."""
    start = _Loop(tree, jnp.bool(True))
    return while_any(lambda now: now.going, lambda now: _Loop(*step(now.tree)), start).tree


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
