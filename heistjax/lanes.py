"""A batch of episodes in which each finished one gives way to the next seed's.

Under `vmap` a branch runs both sides, so resetting inside a step would draw a board for every lane
on every tick. Here new episodes are drawn a batch at a time into a pool, and only the finished
lanes take from it. Seeds are dealt in order, each once.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from heistjax.bits import nth_bit, words_of

Fresh = Callable[[Array], Any]  # from one seed to one new episode

_SHARE = 16  # one pass of `refill` serves this fraction of the lanes


class Pool(NamedTuple):
    episodes: Any  # of consecutive seeds
    dealt: Array  # int32: how many of them have been taken
    next_seed: Array  # uint32: that of the first one not taken


def _draw(fresh: Fresh, first_seed: Array, count: int) -> Any:
    return jax.vmap(fresh)(first_seed + jnp.arange(count, dtype=jnp.uint32))


def open_lanes(fresh: Fresh, first_seed: Array, lanes: int) -> tuple[Any, Pool]:
    """The first `lanes` episodes, and a pool that will go on from there."""
    episodes = _draw(fresh, first_seed, lanes)
    return episodes, Pool(episodes, jnp.int32(lanes), first_seed + jnp.uint32(lanes))


def first_true(flags: Array, count: int) -> Array:
    """The first `count` places where `flags` is true, padded with places past its end."""
    words = words_of(flags)
    sizes = jax.lax.population_count(words).astype(jnp.int32)
    ends = jnp.cumsum(sizes, dtype=jnp.int32)
    rank = jnp.arange(count, dtype=jnp.int32)
    index = jnp.searchsorted(ends, rank, side="right").astype(jnp.int32)
    return 32 * index + nth_bit(words[index], rank - (ends - sizes)[index])


def refill(fresh: Fresh, episodes: Any, done: Array, pool: Pool) -> tuple[Any, Pool]:
    """`episodes` with a new one in each lane that is `done`, lowest lane first."""
    lanes = len(done)
    width = -(-lanes // _SHARE)

    def redraw(pool: Pool) -> Pool:
        return Pool(_draw(fresh, pool.next_seed, lanes), jnp.int32(0), pool.next_seed)

    def serve(now: tuple[Any, Array, Array, Pool]) -> tuple[Any, Array, Array, Pool]:
        episodes, waiting, left, pool = now
        # A loop that runs at most once: unlike a branch, it leaves an untouched pool uncopied.
        pool = jax.lax.while_loop(lambda pool: pool.dealt + width > lanes, redraw, pool)
        places, count = first_true(waiting, width), jnp.minimum(left, width)

        def replace(current: Array, new: Array) -> Array:
            taken = jax.lax.dynamic_slice_in_dim(new, pool.dealt, width)
            return current.at[places].set(taken, mode="drop")

        return (
            jax.tree.map(replace, episodes, pool.episodes),
            waiting & (jnp.arange(lanes) > places[-1]),
            left - count,
            Pool(pool.episodes, pool.dealt + count, pool.next_seed + count.astype(jnp.uint32)),
        )

    start = (episodes, done, done.sum(dtype=jnp.int32), pool)
    episodes, _, _, pool = jax.lax.while_loop(lambda now: now[2] > 0, serve, start)
    return episodes, pool
