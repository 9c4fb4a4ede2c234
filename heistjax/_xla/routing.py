"""Each lane through one of a stack of networks, without a copy of the weights for each lane."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from heistjax._xla.loops import fixed_trip
from heistjax._xla.trees import tree_index, tree_where, tree_zeros

_MOST_ROOM = 4  # times the lanes. With more places to fill, copying the weights is quicker.


def routed(function: Callable[[Any, Any], Any], share: float) -> Callable[[Any, Array, Any], Any]:
    """Returns `function(stack[index], own)` as a function of those three, for one lane.

    Under `vmap`, a CPU seats the lanes by their index, as a mixture of experts does. There is room
    for an index that has the `share` of them, and lanes that find none wait for another round.
    The function may close over no array.
    """

    def alone(stack: Any, index: Array, own: Any) -> Any:
        return function(jax.tree.map(lambda x: x.at[index].get(mode="clip"), stack), own)

    def together(lanes: int, batched: list[Any], stack: Any, index: Array, own: Any) -> Any:
        axes = jax.tree.map(lambda x: 0 if x else None, batched)
        count = len(jax.tree.leaves(stack)[0])
        room = min(lanes, math.ceil(lanes * share + 3 * math.sqrt(lanes * share)))
        copying = jax.vmap(alone, axes)
        shared = not any(jax.tree.leaves(batched[0])) and batched[1]
        if fixed_trip() or not shared or count * room > _MOST_ROOM * lanes:
            results = copying(stack, index, own)
            return results, jax.tree.map(lambda _: True, results)
        own = jax.tree.map(lambda x, y: x if y else jax.lax.broadcast(x, (lanes,)), own, batched[2])
        own = jax.tree.map(jnp.asarray, own)
        ranks = jnp.cumsum(index[:, None] == jnp.arange(count), 0)[jnp.arange(lanes), index] - 1

        def play(number: Array, results: Any) -> Any:
            due, places = ranks // room == number, ranks % room
            seats = jnp.zeros((count, room), jnp.int32)
            seats = seats.at[jnp.where(due, index, count), places].set(
                jnp.arange(lanes), mode="drop"
            )
            found = jax.vmap(jax.vmap(function, (None, 0)))(stack, tree_index(own, seats))
            return jax.vmap(tree_where)(due, tree_index(found, (index, places)), results)

        blank = tree_zeros(jax.eval_shape(jax.vmap(alone, (None, 0, 0)), stack, index, own))
        results = jax.lax.fori_loop(0, ranks.max() // room + 1, play, blank)
        return results, jax.tree.map(lambda _: True, results)

    routing = jax.custom_batching.custom_vmap(alone)
    routing.def_vmap(together)
    return lambda *arguments: routing(*jax.tree.map(jnp.asarray, arguments))
