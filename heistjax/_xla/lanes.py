"""Code that has the lanes in plain sight, as a last axis of every array.

`vmap` puts lanes first, so XLA vectorises an array of four guards over those four. It also makes
every lane pay for whatever any lane does. Inside `lanewise`, neither need be so.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from heistjax._util.modes import standard_promotion
from heistjax._xla.bitboards import any_of, nth_bit, words_of
from heistjax._xla.hints import Tree, materialize
from heistjax._xla.loops import fixed_trip

_ACCELERATOR_SHARE = 16  # one turn of costly work there serves this fraction of the items


def lanewise(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call `function(*arguments)` with the lanes as a last axis of every array.

    Outside `vmap` there is one lane. `function` must not close over a traced value.
    """
    wrapped = jax.custom_batching.custom_vmap(standard_promotion(function))

    @wrapped.def_vmap
    def across(size: int, batched: list[Any], *arguments: Any) -> tuple[Any, Any]:
        def joined(array: Array, has_lanes: bool) -> Array:
            array = array if has_lanes else jnp.broadcast_to(array, (size, *array.shape))
            array = jnp.moveaxis(array, -1, 1)
            return _last(array.reshape(size * array.shape[1], *array.shape[2:]))

        def parted(array: Array) -> Array:
            shape = size, array.shape[-1] // size, *array.shape[:-1]
            return jnp.moveaxis(_first(array).reshape(shape), 1, -1)

        result = wrapped(*jax.tree.map(joined, arguments, tuple(batched)))
        return jax.tree.map(parted, result), jax.tree.map(lambda _: True, result)

    result = wrapped(*jax.tree.map(lambda x: jnp.asarray(x)[..., None], arguments))
    return jax.tree.map(lambda x: x.squeeze(-1), result)


def _first(array: Array) -> Array:
    return jnp.moveaxis(array, -1, 0)


def _last(array: Array) -> Array:
    return jnp.moveaxis(array, 0, -1)


def each_lane(function: Callable[..., Any], *arguments: Any) -> Any:
    """Map `function` over the lanes. It suits whole grids, which lie lanes first in memory."""
    return jax.tree.map(_last, jax.vmap(function)(*jax.tree.map(_first, arguments)))


def gathered(tree: Tree) -> Tree:
    """Returns `tree` with its lanes side by side in memory, which XLA would not arrange."""
    flat = materialize(jax.tree.map(jnp.ravel, tree))
    return jax.tree.map(lambda x, like: x.reshape(like.shape), flat, tree)


def fold(operation: Callable[[Array, Array], Array], rows: Array, initial: Any) -> Array:
    """Reduce a short first axis, unrolled so that the work is vectorised over the lanes."""
    return functools.reduce(operation, rows, jnp.full(rows.shape[1:], initial))


def numbers(rows: Array) -> Array:
    """Returns each entry's index along the first axis."""
    return jax.lax.broadcasted_iota(jnp.int32, rows.shape, 0)


def nth_true(flags: Array, search: str = "scan") -> Callable[[Array], Array]:
    """Returns a function from n to the place of the nth true flag, or a place past the end."""
    words = words_of(flags)
    sizes = jax.lax.population_count(words).astype(jnp.int32)
    ends = jnp.cumsum(sizes, dtype=jnp.int32)

    def places(rank: Array) -> Array:
        index = jnp.searchsorted(ends, rank, side="right", method=search).astype(jnp.int32)
        return 32 * index + nth_bit(words[index], rank - (ends - sizes)[index])

    return places


class Items(NamedTuple):
    """Some entries of arrays [n, lanes]."""

    entry: Array
    lane: Array
    needed: Array  # bool

    def of(self, array: Array) -> Array:
        return array.at[self.entry, self.lane].get(mode="promise_in_bounds")


class _WorkCarry(NamedTuple):
    results: Array
    served: Array


def where_needed(
    work: Callable[[Items], Array], needed: Sequence[Array], width: int, costly: bool = False
) -> Array:
    """Returns int32[n, lanes]: the result of `work` where it is needed, and 0 elsewhere.

    A CPU does it for those items alone, `width` at a time. An accelerator does it for all, and so
    needs no host sync, unless it is `costly`. `needed` has a bool[n, lanes] for each grade of items
    that take about as long.
    """
    shape, total = needed[0].shape, needed[0].size
    if fixed_trip():
        width = max(width, total // _ACCELERATOR_SHARE) if costly else total
    if total <= width:
        wanted = any_of(needed).ravel()
        found = work(Items(*divmod(jnp.arange(total, dtype=jnp.int32), shape[1]), wanted))
        return jnp.where(wanted, found, 0).reshape(shape)
    flags = materialize(jnp.concatenate(needed).ravel())
    places_of, count = nth_true(flags, "scan_unrolled"), flags.sum(dtype=jnp.int32)

    def serve(now: _WorkCarry) -> _WorkCarry:
        ranks = now.served + jnp.arange(width, dtype=jnp.int32)
        places = materialize(places_of(jnp.minimum(ranks, count - 1)) % total)
        found = work(Items(*materialize(divmod(places, shape[1])), ranks < count))
        results = now.results.at[jnp.where(ranks < count, places, total)].set(found, mode="drop")
        return _WorkCarry(results, now.served + width)

    start = _WorkCarry(jnp.zeros(total, jnp.int32), jnp.int32(0))
    return jax.lax.while_loop(lambda now: now.served < count, serve, start).results.reshape(shape)
