"""A batch of episodes in which each finished one gives way to the next seed's.

Under `vmap` a branch runs both sides, so resetting inside a step would draw a board for every lane
on every tick. Here new episodes are drawn a batch at a time into a pool, and only the finished
lanes take from it. Seeds are taken in order, each once, lowest lane first.

A CPU calls `refill`, which does no more work than is due. An accelerator calls `take`, which has no
loop or branch, and keeps the pool filled between its ticks.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from heistjax._xla.lanes import nth_true
from heistjax._xla.loops import chunked_map
from heistjax._xla.trees import tree_index, tree_where

Reset = Callable[[Array], Any]  # from one seed to one new episode

_SHARE = 16  # one pass of `refill` serves this fraction of the lanes


class ResetPool(NamedTuple):
    episodes: Any  # [size, ...], of consecutive seeds
    taken: Array  # int32[]: how many of them are gone
    next_seed: Array  # uint32[]: that of the first one not taken


class _Refilling(NamedTuple):
    episodes: Any
    pool: ResetPool
    waiting: Array  # bool[lanes]
    left: Array  # int32[]: how many are waiting


def _reset_many(reset: Reset, first_seed: Array, count: int) -> Any:
    return jax.vmap(reset)(first_seed + jnp.arange(count, dtype=jnp.uint32))


def init_envs(reset: Reset, first_seed: Array, lanes: int) -> tuple[Any, ResetPool]:
    """Returns the first `lanes` episodes, and a pool that will go on from there."""
    episodes = _reset_many(reset, first_seed, lanes)
    return episodes, ResetPool(episodes, jnp.int32(lanes), first_seed + jnp.uint32(lanes))


def first_true(flags: Array, count: int) -> Array:
    """Returns the first `count` places where `flags` is true, padded with places past its end."""
    return nth_true(flags)(jnp.arange(count, dtype=jnp.int32))


def refill(reset: Reset, episodes: Any, done: Array, pool: ResetPool) -> tuple[Any, ResetPool]:
    """Put a new episode in each lane that is `done`. The pool is as wide as `episodes`."""
    lanes = len(done)
    width = -(-lanes // _SHARE)

    def redraw_pool(pool: ResetPool) -> ResetPool:
        return ResetPool(_reset_many(reset, pool.next_seed, lanes), jnp.int32(0), pool.next_seed)

    def serve(now: _Refilling) -> _Refilling:
        # A loop that runs at most once: unlike a branch, it leaves an untouched pool uncopied.
        pool = jax.lax.while_loop(lambda pool: pool.taken + width > lanes, redraw_pool, now.pool)
        places, count = first_true(now.waiting, width), jnp.minimum(now.left, width)

        def replace(current: Array, new: Array) -> Array:
            new = jax.lax.dynamic_slice_in_dim(new, pool.taken, width)
            return current.at[places].set(new, mode="drop")

        return _Refilling(
            jax.tree.map(replace, now.episodes, pool.episodes),
            ResetPool(pool.episodes, pool.taken + count, pool.next_seed + count.astype(jnp.uint32)),
            now.waiting & (jnp.arange(lanes) > places[-1]),
            now.left - count,
        )

    start = _Refilling(episodes, pool, done, done.sum(dtype=jnp.int32))
    end = jax.lax.while_loop(lambda now: now.left > 0, serve, start)
    return end.episodes, end.pool


def fill_pool(reset: Reset, first_seed: Array, size: int) -> ResetPool:
    seeds = first_seed + jnp.arange(size, dtype=jnp.uint32)
    return ResetPool(chunked_map(reset, seeds), jnp.int32(0), first_seed)


def take(episodes: Any, done: Array, pool: ResetPool) -> tuple[Any, ResetPool]:
    """Put a new episode in each lane that is `done`, for as long as the pool lasts."""
    places = pool.taken + jnp.cumsum(done, dtype=jnp.int32) - 1
    served = done & (places < _size(pool))
    count = jnp.minimum(places[-1] + 1, _size(pool)) - pool.taken
    new = jax.tree.map(lambda x: x.at[places].get(mode="clip"), pool.episodes)
    pool = ResetPool(pool.episodes, pool.taken + count, pool.next_seed + count.astype(jnp.uint32))
    return jax.vmap(tree_where)(served, new, episodes), pool


def top_up(reset: Reset, pool: ResetPool) -> ResetPool:
    """Returns `pool`, at least half full. On an accelerator this costs a host sync."""
    half = _size(pool) // 2

    def draw_half(pool: ResetPool) -> ResetPool:
        new = fill_pool(reset, pool.next_seed + (2 * half - pool.taken).astype(jnp.uint32), half)
        kept = tree_index(pool.episodes, slice(half, None))
        episodes = jax.tree.map(lambda *halves: jnp.concatenate(halves), kept, new.episodes)
        return ResetPool(episodes, pool.taken - half, pool.next_seed)

    return jax.lax.while_loop(lambda pool: pool.taken > half, draw_half, pool)


def _size(pool: ResetPool) -> int:
    return len(jax.tree.leaves(pool.episodes)[0])
