"""Machine code that an XLA program calls on a CPU, through XLA's foreign function interface.

It is written in LLVM's text like any stage, so nothing needs a C compiler.
"""

import ctypes
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax._fused import native
from heistjax._fused.arrays import Arrays
from heistjax._fused.ir import ALIGNMENT, INT, Buffer, Value, Values
from heistjax._fused.lowering import Unsupported
from heistjax._fused.stages import MOST_BYTES, SIGNATURE, TOO_LARGE, Layout, Stage

# The offsets are those of `XLA_FFI_CallFrame` and its parts, in xla/ffi/api/c_api.h. XLA first
# calls with the extension of type 1, to ask for the interface's version, which is 0.3.
_HANDLER = """
define ptr @{entry}(ptr %frame) {{
%extension.at = getelementptr i8, ptr %frame, i64 8
%extension = load ptr, ptr %extension.at
%extended = icmp ne ptr %extension, null
br i1 %extended, label %ask, label %run
ask:
%type.at = getelementptr i8, ptr %extension, i64 8
%type = load i32, ptr %type.at
%asks = icmp eq i32 %type, 1
br i1 %asks, label %answer, label %run
answer:
%metadata.at = getelementptr i8, ptr %extension, i64 24
%metadata = load ptr, ptr %metadata.at
%version.at = getelementptr i8, ptr %metadata, i64 24
store [3 x i32] [i32 0, i32 3, i32 0], ptr %version.at
ret ptr null
run:
%arguments.at = getelementptr i8, ptr %frame, i64 72
%arguments = load ptr, ptr %arguments.at
%results.at = getelementptr i8, ptr %frame, i64 112
%results = load ptr, ptr %results.at
{buffers}
%count = load i32, ptr %arguments0
call void @body(i32 %count, {pointers})
ret ptr null
}}
"""
_BUFFER = """%{0}{1}.entry = getelementptr ptr, ptr %{0}, i64 {1}
%{0}{1}.buffer = load ptr, ptr %{0}{1}.entry
%{0}{1}.at = getelementptr i8, ptr %{0}{1}.buffer, i64 24
%{0}{1} = load ptr, ptr %{0}{1}.at"""

_STAGE = f"internal {SIGNATURE.replace(native.ENTRY, 'stage')}"

Compile = Callable[[str, int], bytes]  # as `native.machine_code`

# `with calling(Target(...)):` lets what is traced call such code. It keys JAX's caches.
calling = jax.make_user_context(None)

# XLA cannot forget a handler, so its code must stay.
_registered: dict[str, Future[native.Loaded]] = {}
_registering = threading.Lock()
_deferring: ContextVar[ThreadPoolExecutor] = ContextVar("deferring")


class Target(NamedTuple):
    platform: str  # "cpu" or "gpu"
    required: bool  # whether code that cannot be fused is an error, or is left to XLA


class Writer(Arrays):
    """Writes a function of `count` and of the addresses of its `arguments` and `results`."""

    def __init__(self, width: int, arguments: int, results: int) -> None:
        super().__init__(width)
        self.items = self.argument("count", INT)
        self.arguments = [self.argument(f"arguments{i + 1}") for i in range(arguments)]
        self.results = [self.argument(f"results{i}") for i in range(results)]

    def repeat(self, times: Any, visit: Callable[[Value], object]) -> None:
        def turn(number: Value, nothing: Values) -> Values:
            visit(number)
            return nothing

        self.count(times, [], turn)

    def module(self) -> str:
        pointers = ", ".join(f"ptr noalias {x.name}" for x in (*self.arguments, *self.results))
        counts = {"arguments": len(self.arguments) + 1, "results": len(self.results)}
        buffers = (_BUFFER.format(name, i) for name, count in counts.items() for i in range(count))
        handler = _HANDLER.format(entry=native.ENTRY, buffers="\n".join(buffers), pointers=pointers)
        return self.text(f"internal void @body(i32 %count, {pointers})")[0] + handler


@contextmanager
def deferred() -> Iterator[Callable[[Callable[[], Any]], Future[Any]]]:
    """Within the block, code is compiled and registered on a thread, while Python goes on tracing.

    XLA can compile a program only once the block has ended, or through the function that it yields.
    That runs each job on the same thread, in order.
    """
    thread, jobs = ThreadPoolExecutor(1), list[Future[Any]]()

    def submit(job: Callable[[], Any]) -> Future[Any]:
        before = list(_registered.values())
        jobs.append(thread.submit(lambda: ([x.result() for x in before], job())[1]))
        return jobs[-1]

    usual = _deferring.set(thread)
    try:
        yield submit
        for code in list(_registered.values()):
            code.result()
    except BaseException:
        for job in jobs:
            job.cancel()
        raise
    finally:
        _deferring.reset(usual)
        thread.shutdown(wait=False)


def registered(module: str, compile_: Compile = native.machine_code) -> str:
    """Returns the name by which XLA knows a `Writer`'s module. It is a digest of the code."""
    name = f"heistjax_{native.key(module, 1)}"

    def register() -> native.Loaded:
        code = native.Loaded(compile_(module, 1))
        jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(ctypes.c_void_p(code.address)))
        return code

    with _registering:
        if name not in _registered:
            _registered[name] = (_deferring.get(None) or ThreadPoolExecutor(1)).submit(register)
    return name


def call(name: str, results: Any, count: int, *arguments: Any) -> Any:
    """Call registered code, under `jit`. `results` are the shapes of what it writes."""
    if not _deferring.get(None):
        _registered[name].result()
    launch = jax.ffi.ffi_call(name, results)
    return launch(jnp.int32(count), *map(jnp.asarray, arguments))


def for_one_lane(kernel: Callable[[Any, Any], Any], axes: int = 0) -> Callable[[Any, Any], Any]:
    """Returns `kernel(shared arrays, arrays [lanes, ...])` as a function of one lane's arrays.

    Under any nesting of `vmap`, which has so far added that many `axes`, it is still called once.
    """

    @jax.custom_batching.custom_vmap
    def play(shared: Any, own: Any) -> Any:
        lanes = own[0].shape[:axes]
        results = kernel(shared, [x.reshape(math.prod(lanes), *x.shape[axes:]) for x in own])
        return [x.reshape((*lanes, *x.shape[1:])) for x in results]

    @play.def_vmap
    def across(size: int, batched: list[Any], *arguments: Any) -> tuple[Any, Any]:
        def spread(x: Any, has_lanes: bool) -> Any:
            return x if has_lanes else jax.lax.broadcast(x, (size,))

        shared, own = jax.tree.map(spread, list(arguments), batched)
        if any(batched[0]):
            results = jax.lax.map(lambda x: play(*x), (shared, own))
        else:
            results = for_one_lane(kernel, axes + 1)(arguments[0], own)
        return results, [True] * len(results)

    return lambda *arguments: play(*jax.tree.map(jnp.asarray, arguments))


class CpuKernel(NamedTuple):
    """One stage, applied to any number of lanes, a vector of them at a time."""

    name: str
    results: Layout
    room: int  # the bytes that it works in

    @classmethod
    def of(cls, stage: Stage, compile_: Compile) -> "CpuKernel":
        stage.write(builder := Arrays(width := native.vector_width()))
        text, scratch = builder.text(_STAGE)
        layouts = list(stage.layouts(width).values())
        if scratch + sum(x.size for x in layouts) > MOST_BYTES:
            raise Unsupported(TOO_LARGE)
        b = Writer(1, len(stage.used), len(stage.target) + 1)
        starts = np.cumsum([0, *(x.size for x in layouts)]).tolist()
        blocks = [b.offset(b.results[-1], 1, b.constant(x)) for x in starts]
        shared = len(stage.shared)

        def copy(part: int, arrays: Values, used: Any, row: Any, column: Any) -> None:
            """Copy between a row of XLA's arrays and a lane of a block."""
            layout = layouts[part]
            for i in np.flatnonzero(used).tolist():
                (shape, dtype), start = layout.types[i], b.constant(layout.starts[i])
                cells, kind = math.prod(shape), np.dtype(f"u{dtype.itemsize}")
                theirs = Buffer(b.offset(arrays[i], cells * kind.itemsize, b.index(row)), kind, 1)
                ours = Buffer(b.offset(blocks[part], 1, start), kind, 1)

                def move(cell: Value, theirs: Buffer = theirs, ours: Buffer = ours) -> None:
                    ends = [(theirs, cell), (ours, b.plus(column, cell, layout.lanes))]
                    source, target = ends[::-1] if part == 2 else ends
                    b.store(*target, b.load(*source, changing=True))

                b.repeat(cells, move)

        def block(number: Value) -> None:
            def row(lane: Value) -> Value:  # spare lanes repeat the last
                wanted = b.plus(lane, number, width)
                return b.where(b.compare("lt", wanted, b.items), wanted, b.plus(b.items, -1))

            b.repeat(width, lambda x: copy(1, b.arguments[shared:], stage.used[shared:], row(x), x))
            pointers = ", ".join(f"ptr {x.name}" for x in blocks)
            b.scope.lines.append(f"call void @stage({pointers}, i64 -1) noinline")
            b.repeat(width, lambda x: copy(2, b.results, [True] * len(stage.target), row(x), x))

        copy(0, b.arguments, stage.used[:shared], 0, 0)
        b.repeat(b.divide("div", b.plus(b.items, width - 1), b.constant(width)), block)
        name = registered(text + b.module(), compile_)
        return cls(name, layouts[2], starts[-1] + scratch + ALIGNMENT)

    def play(self, shared: Sequence[Any], inputs: Sequence[Array]) -> Sequence[Array]:
        """Returns the results for `inputs`, each [lanes, ...]. Call it under `jit`."""
        count = len(inputs[0])
        results = [jax.ShapeDtypeStruct((count, *shape), x) for shape, x in self.results.types]
        room = jax.ShapeDtypeStruct((self.room,), np.uint8)
        return call(self.name, [*results, room], count, *shared, *inputs)[:-1]
