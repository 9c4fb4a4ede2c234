"""One stage as a kernel for an NVIDIA GPU, with a thread for each episode.

XLA launches it through a custom call that is no public interface of its own.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax._fused import native
from heistjax._fused.arrays import Arrays
from heistjax._fused.lowering import Unsupported
from heistjax._fused.stages import SIGNATURE, Layout, Stage

_THREADS = 128  # in a block
_MOST_LOCAL = 2**19  # bytes of local memory that CUDA allows a thread

_LAUNCHER = """
define ptx_kernel void @play(ptr noalias %shared, ptr noalias %sources, ptr noalias %targets) {{
%scratch = alloca [{scratch} x i8], align 8
%block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
%thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
%first = mul i32 %block, {threads}
%episode = add i32 %first, %thread
%source = getelementptr [{source} x i8], ptr %sources, i32 %episode
%target = getelementptr [{target} x i8], ptr %targets, i32 %episode
call void @{entry}(ptr %shared, ptr %source, ptr %target, ptr %scratch, i64 1) alwaysinline
ret void
}}
"""


class GpuKernel(NamedTuple):
    ptx: str
    shared: Layout
    source: Layout
    target: Layout

    @classmethod
    def of(cls, stage: Stage) -> "GpuKernel":
        stage.write(builder := Arrays(1, "cuda"))
        text, scratch = builder.text(f"internal {SIGNATURE}")
        if scratch > _MOST_LOCAL // 2:  # the rest is for spilled registers
            raise Unsupported("so large a state on a GPU")
        source, target = Layout(stage.source, 1), Layout(stage.target, 1)
        sizes = {"scratch": scratch, "source": source.size, "target": target.size}
        text += _LAUNCHER.format(**sizes, threads=_THREADS, entry=native.ENTRY)
        return cls(native.ptx(text), Layout(stage.shared, 1, False), source, target)

    def play(self, shared: Sequence[Any], inputs: Sequence[Array]) -> list[Array]:
        """Returns the results for `inputs`, each [episodes, ...]. Call it under `jit`."""
        count = len(inputs[0])
        sources = jnp.pad(_packed(self.source, inputs), ((0, -count % _THREADS), (0, 0)), "edge")
        common = _packed(self.shared, [jnp.asarray(x)[None] for x in shared])
        return _unpacked(self.target, self._launch(common, sources)[:count])

    def _launch(self, shared: Array, sources: Array) -> Any:
        grid = {f"{part}_{axis}": 1 for part in ("grid", "block") for axis in "xyz"}
        grid |= {"grid_x": len(sources) // _THREADS, "block_x": _THREADS, "shared_mem_bytes": 0}
        targets = jax.ShapeDtypeStruct((len(sources), self.target.size), np.uint8)
        options: dict[str, Any] = {name: np.int32(x) for name, x in grid.items()}
        options |= {"name": "play", "kernel_type": "ptx", "kernel_data": self.ptx}
        return jax.ffi.ffi_call("__gpu$xla.gpu.ptx", targets)(shared, sources, **options)


def _packed(layout: Layout, arrays: Sequence[Array]) -> Array:
    """Returns uint8[episodes, size], as `Layout.packed` does on the host."""
    rows = jnp.zeros((len(arrays[0]), layout.size), jnp.uint8)
    for start, (shape, dtype), x in zip(layout.starts, layout.types, arrays, strict=True):
        own = x.astype(dtype).reshape(len(x), math.prod(shape)).view(jnp.uint8)
        rows = jax.lax.dynamic_update_slice_in_dim(rows, own, start, 1)
    return rows


def _unpacked(layout: Layout, rows: Array) -> list[Array]:
    return [
        rows[:, start : start + math.prod(shape) * dtype.itemsize]
        .view(dtype)
        .reshape(len(rows), *shape)
        for start, (shape, dtype) in zip(layout.starts, layout.types, strict=True)
    ]
