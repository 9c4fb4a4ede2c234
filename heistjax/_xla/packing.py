"""A state's small numbers folded into a few words, between the ticks of a loop.

On a CPU every leaf that a loop carries costs a kernel and a copy on each turn, whatever its size.
Unpacking is a shift and a mask, which XLA folds into whatever reads the number.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from heistjax._xla.nodes import Node

UNPACKED = 2**32  # the bound of a leaf that is carried as it is


class _Slot(NamedTuple):
    word: int
    shift: int
    bits: int  # 0 for a leaf that has its word to itself
    dtype: Any


class Packed(Node):
    words: tuple[Array, ...]
    slots: tuple[_Slot, ...] = struct.field(pytree_node=False)
    structure: Any = struct.field(pytree_node=False)

    def unpack(self) -> Any:
        def leaf(slot: _Slot) -> Array:
            word = self.words[slot.word]
            if not slot.bits:
                return word
            stored = (word >> slot.shift & 2**slot.bits - 1).astype(jnp.int32)
            return (stored - 1).astype(slot.dtype)

        return jax.tree.unflatten(self.structure, map(leaf, self.slots))


def pack(tree: Any, bounds: Any) -> Packed:
    """Returns `tree` packed into 32-bit words.

    `bounds` is a prefix of `tree` that has each leaf's greatest value. The least is -1.
    """
    leaves, structure = jax.tree.flatten(tree)
    words: list[Array] = []
    slots = []
    used = 32
    for leaf, bound in zip(leaves, jax.tree.leaves(jax.tree.broadcast(bounds, tree)), strict=True):
        if bound >= UNPACKED:
            words, used = [*words, leaf], 32
            slots.append(_Slot(len(words) - 1, 0, 0, leaf.dtype))
            continue
        bits = (bound + 1).bit_length()
        if used + bits > 32:
            words, used = [*words, jnp.uint32(0)], 0
        words[-1] |= (leaf.astype(jnp.int32) + 1).astype(jnp.uint32) << used
        slots.append(_Slot(len(words) - 1, used, bits, leaf.dtype))
        used += bits
    return Packed(tuple(words), tuple(slots), structure)
