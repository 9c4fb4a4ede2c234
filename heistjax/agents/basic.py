"""Policies that can take any seat of any game."""

import jax.numpy as jnp
from flax import struct
from jax import Array

from heistjax import rng
from heistjax.core import Action, Head, Memory, Policy, View


def random_legal(legal: Array, random: Array) -> Array:
    """Returns the index of one true entry of `legal`, each equally likely."""
    # Running counts as separate scalars: under `vmap` they stay contiguous, unlike a `cumsum`.
    counts = [legal[0].astype(jnp.int32)]
    for index in range(1, len(legal)):
        counts.append(counts[-1] + legal[index])
    rank = rng.below(random, counts[-1])
    return sum(((count <= rank).astype(jnp.int32) for count in counts[:-1]), jnp.int32(0))


class Random(Policy):
    """Picks each head uniformly among its legal choices."""

    def act(self, memory: Memory, view: View, random: Array) -> tuple[Memory, Action]:
        return memory, {
            head: random_legal(view.legal[head], rng.split(random, index))
            for index, head in enumerate(sorted(view.legal))
        }


class Idle(Policy):
    """Does nothing: waits, and never speaks."""

    heads: tuple[Head, ...] = struct.field(pytree_node=False)

    def act(self, memory: Memory, view: View, random: Array) -> tuple[Memory, Action]:
        return memory, {head.name: jnp.int32(head.idle) for head in self.heads}
