"""One stage as a kernel for an NVIDIA GPU, with a thread for each lane.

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
from heistjax._fused.ir import BOOL, INT, Buffer
from heistjax._fused.lowering import Unsupported
from heistjax._fused.stages import Stage, Type

_THREADS = 128  # in a block
_MOST_LOCAL = 2**19  # bytes of local memory that CUDA allows a thread
_MOST_ARGUMENTS = 500  # CUDA allows 4 KiB of them

# Threads past the last lane repeat it, and so write what its own thread does.
_LAUNCHER = """
define ptx_kernel void @play(ptr %lanes, {pointers}) {{
%scratch = alloca [{scratch} x i8], align 8
%block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
%thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
%first = mul i32 %block, {threads}
%number = add i32 %first, %thread
%count = load i32, ptr %lanes
%last = sub i32 %count, 1
%within = icmp ult i32 %number, %count
%lane = select i1 %within, i32 %number, i32 %last
call void @{entry}({pointers}, ptr %scratch, i32 %lane) alwaysinline
ret void
}}
"""


class GpuKernel(NamedTuple):
    ptx: str
    results: tuple[Type, ...]

    @classmethod
    def of(cls, stage: Stage) -> "GpuKernel":
        types, b = [*stage.shared, *stage.source, *stage.target], Arrays(1, "cuda")
        if len(types) > _MOST_ARGUMENTS:
            raise Unsupported("so many arrays on a GPU")
        buffers = []
        for i, (shape, name) in enumerate(types):
            start, dtype = b.argument(f"array{i}"), np.dtype(name)
            if i >= len(stage.shared):
                start = b.offset(start, math.prod(shape) * dtype.itemsize, b.argument("lane", INT))
            buffers.append(Buffer(start, dtype, 1))
        split = len(stage.used)
        stage.write_between(b, buffers[:split], buffers[split:], b.constant(True, BOOL))
        pointers = ", ".join(f"ptr noalias %array{i}" for i in range(len(types)))
        signature = f"internal void @{native.ENTRY}({pointers}, ptr noalias %scratch, i32 %lane)"
        text, scratch = b.text(signature)
        if scratch > _MOST_LOCAL // 2:  # the rest is for spilled registers
            raise Unsupported("so large a state on a GPU")
        parts = {"pointers": pointers, "scratch": scratch, "threads": _THREADS}
        return cls(
            native.ptx(text + _LAUNCHER.format(**parts, entry=native.ENTRY)), (*stage.target,)
        )

    def play(self, shared: Sequence[Any], inputs: Sequence[Array]) -> Sequence[Array]:
        """Returns the results for `inputs`, each [lanes, ...]. Call it under `jit`."""
        count = len(inputs[0])
        grid = {f"{part}_{axis}": 1 for part in ("grid", "block") for axis in "xyz"}
        grid |= {"grid_x": -(-count // _THREADS), "block_x": _THREADS, "shared_mem_bytes": 0}
        options: dict[str, Any] = {name: np.int32(x) for name, x in grid.items()}
        options |= {"name": "play", "kernel_type": "ptx", "kernel_data": self.ptx}
        results = [jax.ShapeDtypeStruct((count, *shape), x) for shape, x in self.results]
        launch = jax.ffi.ffi_call("__gpu$xla.gpu.ptx", results)
        return launch(jnp.int32(count), *map(jnp.asarray, shared), *inputs, **options)
