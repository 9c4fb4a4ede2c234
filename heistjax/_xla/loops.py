"""Loops whose length depends on data, in the form that suits the device. No form changes a result.

A CPU stops such a loop as soon as it can. An accelerator needs a host sync to learn that, which
costs more than many kernels. So there the loop has a fixed trip count: it always runs as often as
it could need to.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from heistjax._xla.rounding import Tree

TICKS_PER_SYNC = 16  # that an accelerator plays before the host may ask how it stands
_WIDEST = 2**18  # about as many threads as a large GPU runs at once

# `with fixed_trip_loops(True):` gives any device an accelerator's loops. It keys JAX's caches.
fixed_trip_loops = jax.make_user_context(None)


def fixed_trip() -> bool:
    return (
        jax.default_backend() != "cpu" if fixed_trip_loops.value is None else fixed_trip_loops.value
    )


def repeat(times: int, step: Callable[[Tree], Tree], tree: Tree) -> Tree:
    return step(tree) if times == 1 else jax.lax.fori_loop(0, times, lambda _, x: step(x), tree)


def chunked_map(function: Callable[[Array], Tree], items: Array) -> Tree:
    """Map like `vmap`, in chunks that just fill an accelerator, since wider ones cost memory."""
    return jax.lax.map(function, items, batch_size=_WIDEST)


@jax.custom_batching.custom_vmap
def _any_in_batch(condition: Array) -> Array:
    """Returns `condition`, or under `vmap` whether it is true in any lane.

    A loop or a branch on this stays a real one under `vmap`, where it would otherwise run every
    side and select.
    """
    return condition


@_any_in_batch.def_vmap
def _across_lanes(size: int, batched: list[bool], conditions: Array) -> tuple[Array, bool]:
    return _any_in_batch(conditions.any()), False


def if_any(needed: Array, step: Callable[[Tree], Tree], tree: Tree, costly: bool = False) -> Tree:
    """Apply `step` to `tree`. Unless it is `needed`, it may be skipped, and must not matter.

    An accelerator skips it only if it is `costly`: worth a host sync.
    """
    if fixed_trip() and not costly:
        return step(tree)
    return jax.lax.cond(_any_in_batch(needed), step, lambda same: same, tree)


def while_any(
    unfinished: Callable[[Tree], Array], step: Callable[[Tree], Tree], tree: Tree, most: int | None
) -> Tree:
    """Repeat `step` while `unfinished`. Once finished, a further `step` must not matter.

    `most` steps always suffice. With None the loop has no fixed trip count, which suits one that
    seldom comes near its bound, and whose steps cost more than a host sync.
    """
    if most is not None and fixed_trip():
        return repeat(most, step, tree)
    return jax.lax.while_loop(lambda now: _any_in_batch(unfinished(now)), step, tree)


class _FixedPointCarry(NamedTuple):
    tree: Any
    changed: Array


def fixed_point(step: Callable[[Tree], tuple[Tree, Array]], tree: Tree, most: int) -> Tree:
    """Repeat `step`, which also says whether it changed anything, until it changes nothing."""
    start = _FixedPointCarry(tree, jnp.bool(True))
    return while_any(
        lambda x: x.changed, lambda x: _FixedPointCarry(*step(x.tree)), start, most
    ).tree


def linear_recurrence(factors: Array, terms: Array, first: Array) -> Array:
    """Returns each `x[t] = factors[t] * x[t - 1] + terms[t]`, from `x[-1] = first`."""
    if len(terms) == 1:
        return factors * first + terms
    # As a linear system, its gradient is the same recurrence backwards, and stores nothing more.
    opening = (jnp.arange(len(terms)) == 0).reshape(-1, *[1] * first.ndim)
    return jax.lax.custom_linear_solve(
        lambda x: x - factors * _later(x, 1),
        terms + jnp.where(opening, factors * first, 0),
        lambda _, given: _recurred(factors, given, False),
        lambda _, given: _recurred(_later(factors, -1), given, True),
    )


def _recurred(factors: Array, terms: Array, reverse: bool) -> Array:
    """An accelerator takes a parallel scan, whose launches go with the logarithm of its length."""
    if not fixed_trip():
        zeros, ticks = jnp.zeros_like(terms[0]), (factors, terms)
        return jax.lax.scan(lambda x, t: (t[0] * x + t[1],) * 2, zeros, ticks, reverse=reverse)[1]
    for step in (2**i * (-1) ** reverse for i in range((len(terms) - 1).bit_length())):
        factors, terms = factors * _later(factors, step), factors * _later(terms, step) + terms
    return terms


def _later(x: Array, ticks: int) -> Array:
    widths = [(ticks, -ticks, 0)] + [(0, 0, 0)] * (x.ndim - 1)
    return jax.lax.pad(x, jnp.zeros((), x.dtype), widths)
