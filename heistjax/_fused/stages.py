"""One traced function as LLVM's text, which reads one block of lanes and writes another."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.extend.core import ClosedJaxpr, jaxpr_as_fun
from jax.interpreters.partial_eval import dce_jaxpr

from heistjax._fused.arrays import Arrays
from heistjax._fused.ir import ALIGNMENT, BOOL, Buffer, Value
from heistjax._fused.lowering import Unsupported, lower, require_supported
from heistjax._fused.native import ENTRY

Type = tuple[Sequence[int], str]  # an array's shape, and the name of its dtype

MOST_BYTES = 2**26  # that one thread's kernel may work in
TOO_LARGE = f"a state and a tick that need over {MOST_BYTES >> 20} MiB"

SIGNATURE = (
    f"void @{ENTRY}(ptr noalias %shared, ptr noalias %source, ptr noalias %target, "
    "ptr noalias %scratch, i64 %active)"
)


class Layout:
    """Where arrays lie in a block of memory, each as [cells, lanes].

    With `by_size`, those with the smallest cells come last, so that a lane is copied in few loops.
    """

    def __init__(self, types: Sequence[Type], lanes: int, by_size: bool = True) -> None:
        self.types = [(tuple(shape), np.dtype(dtype)) for shape, dtype in types]
        self.lanes, self.starts, end = lanes, [0] * len(types), 0
        self.runs: dict[int, tuple[int, int]] = {}  # by the bytes in a cell: a start, and cells
        for i in sorted(range(len(types)), key=lambda i: -self.types[i][1].itemsize * by_size):
            size, cells = self.types[i][1].itemsize, math.prod(self.types[i][0])
            self.starts[i] = start = math.ceil(end / size) * size
            first, before = self.runs.get(size, (start, 0))
            self.runs[size], end = (first, before + cells), start + cells * lanes * size
        self.size = (end // ALIGNMENT + 1) * ALIGNMENT

    def buffer(self, b: Arrays, block: Value, index: int) -> Buffer:
        start = b.constant(self.starts[index], np.dtype("i8"))
        return Buffer(b.offset(block, 1, start), self.types[index][1], self.lanes)

    def packed(self, arrays: Sequence[Any], count: int) -> np.ndarray:
        """Returns uint8[blocks, size], from arrays [count, ...]. The last fills spare lanes."""
        blocks = aligned(math.ceil(count / self.lanes), self.size)
        for view, x in zip(self._views(blocks), arrays, strict=True):
            rows = np.asarray(x).reshape(count, view.shape[2])
            view[...] = np.pad(rows, ((0, -count % self.lanes), (0, 0)), "edge").reshape(view.shape)
        return blocks

    def unpacked(self, blocks: np.ndarray, count: int) -> list[np.ndarray]:
        return [
            view.reshape(len(blocks) * self.lanes, *shape)[:count]
            for view, (shape, _) in zip(self._views(blocks), self.types, strict=True)
        ]

    def _views(self, blocks: np.ndarray) -> list[np.ndarray]:
        """Returns each array as [blocks, lanes, cells]."""
        views = []
        for start, (shape, dtype) in zip(self.starts, self.types, strict=True):
            cells = math.prod(shape)
            own = blocks[:, start : start + cells * self.lanes * dtype.itemsize].view(dtype)
            views.append(own.reshape(len(blocks), cells, self.lanes).swapaxes(1, 2))
        return views


def aligned(rows: int, size: int) -> np.ndarray:
    """Returns zeros, uint8[rows, size], that start on a cache line and may be read a word past."""
    room = np.zeros(rows * size + 2 * ALIGNMENT, np.uint8)
    return room[-room.ctypes.data % ALIGNMENT :][: rows * size].reshape(rows, size)


class Stage(NamedTuple):
    """A function of arrays that all lanes share and of one lane's own, without its dead code."""

    jaxpr: ClosedJaxpr
    used: list[bool]  # for each of the shared arrays, and then of the lane's own
    shared: list[Type]
    source: list[Type]
    target: list[Type]
    result: Any  # the tree that it returns, of shapes

    @classmethod
    def of(cls, function: Callable[[Any, Any], Any], shared: Any, own: Any) -> "Stage":
        closed, result = jax.make_jaxpr(function, return_shape=True)(shared, own)
        jaxpr, used = dce_jaxpr(closed.jaxpr, [True] * len(closed.out_avals))
        types, count = _types(closed.in_avals), len(jax.tree.leaves(shared))
        pruned = ClosedJaxpr(jaxpr, closed.consts)
        return cls(pruned, used, types[:count], types[count:], _types(closed.out_avals), result)

    @classmethod
    def chained(cls, draw: "Stage", begin: "Stage", advance: "Stage", finish: "Stage") -> "Stage":
        """Returns the one stage that plays an episode from its start to its end."""

        def episode(shared: Any, own: Any) -> Any:
            first = begin._call(shared, draw._call(shared, own))
            last = jax.lax.while_loop(lambda x: ~x[0], lambda x: advance._call(shared, x), first)
            return finish._call(shared, last)

        shapes = ([jax.ShapeDtypeStruct(*x) for x in types] for types in (draw.shared, draw.source))
        return cls.of(episode, *shapes)

    def _call(self, shared: Any, own: Any) -> Any:
        return jaxpr_as_fun(self.jaxpr)(*itertools.compress([*shared, *own], self.used))

    def write(self, b: Arrays) -> None:
        """Write its instructions, for a function with the arguments of `SIGNATURE`."""
        active = b.constant(True, BOOL)
        if b.width > 1:
            bits = b.emit(f"trunc i64 %active to i{b.width}", BOOL, 1, [])
            active = b.emit(
                f"bitcast i{b.width} {bits.name} to <{b.width} x i1>", BOOL, b.width, []
            )
        shared, source, target = (
            [layout.buffer(b, b.argument(name), i) for i in range(len(layout.types))]
            for name, layout in self.layouts(b.width).items()
        )
        self.write_between(b, shared + source, target, active)

    def layouts(self, width: int) -> dict[str, Layout]:
        """Returns those of the blocks in `SIGNATURE`, by name."""
        own = {"source": Layout(self.source, width), "target": Layout(self.target, width)}
        return {"shared": Layout(self.shared, 1, False)} | own

    def write_between(
        self, b: Arrays, arguments: Sequence[Buffer], results: Sequence[Buffer], active: Value
    ) -> None:
        """Write its instructions, given buffers for the shared and own arrays and the results."""
        typed = zip([*self.shared, *self.source], arguments, strict=True)
        arrays = [b.stored(tuple(x[0]), at) for x, at in itertools.compress(typed, self.used)]
        try:
            for x, buffer in zip(lower(b, self.jaxpr, arrays, active), results, strict=True):
                x.fill(buffer)
        except RecursionError:
            raise Unsupported("operations that are nested so deeply") from None


def _types(avals: Sequence[Any]) -> list[Type]:
    for aval in avals:
        require_supported(aval)
    return [(x.shape, x.dtype.name) for x in avals]
