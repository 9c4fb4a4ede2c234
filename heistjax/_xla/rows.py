"""A tree of arrays as a row of bytes and a row of words.

XLA gives each leaf its own kernel wherever a tree is stacked, gathered or scattered. That costs
compiling on a CPU, and launches on a GPU. Reading a leaf back is a slice, which XLA fuses.
"""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from heistjax._xla.nodes import Node

_BYTE, _WORD = np.dtype("i1"), np.dtype("i4")
_ROW_OF: dict[str, Any] = dict.fromkeys(("bool", "int8", "uint8"), _BYTE)
_ROW_OF |= dict.fromkeys(("int16", "uint16", "int32", "uint32", "float32"), _WORD)


class Rows(Node):
    """The arrays may gain or lose leading axes, as under `vmap`. They may be NumPy's too."""

    rows: tuple[Any, ...]  # [..., cells] for each type in use, and then any leaves of other types
    types: tuple[tuple[tuple[int, ...], Any], ...] = struct.field(pytree_node=False)
    structure: Any = struct.field(pytree_node=False)

    @classmethod
    def of(cls, tree: Any, axes: int = 0, xp: Any = jnp) -> "Rows":
        """Pack a tree whose leaves share that many leading `axes`."""
        leaves, structure = jax.tree.flatten(tree)
        leaves = list(map(xp.asarray, leaves))
        parts: dict[Any, list[Any]] = {}
        for x in leaves:
            if row := _ROW_OF.get(x.dtype.name):
                cells = x.view(row) if x.dtype.kind == "f" else x.astype(row)
                flat = cells.reshape(*x.shape[:axes], math.prod(x.shape[axes:]))
                parts.setdefault(row, []).append(flat)
        others = [x for x in leaves if x.dtype.name not in _ROW_OF]
        rows = (*(xp.concatenate(x, -1) for x in parts.values()), *others)
        return cls(rows, tuple((x.shape[axes:], x.dtype) for x in leaves), structure)

    def unpack(self) -> Any:
        used = dict.fromkeys((_ROW_OF[x.name] for _, x in self.types if x.name in _ROW_OF), 0)
        rows, others = dict(zip(used, self.rows, strict=False)), iter(self.rows[len(used) :])

        def leaf(shape: tuple[int, ...], dtype: Any) -> Any:
            if not (row := _ROW_OF.get(dtype.name)):
                return next(others)
            start, used[row] = used[row], used[row] + math.prod(shape)
            cells = rows[row][..., start : used[row]].reshape((*rows[row].shape[:-1], *shape))
            return cells.view(dtype) if dtype.kind == "f" else cells.astype(dtype)

        return self.structure.unflatten(leaf(*x) for x in self.types)
