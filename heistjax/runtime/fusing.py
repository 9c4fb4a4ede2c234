"""A job as a kernel of the fused engine: its stages, and its caches."""

import functools
import json
import math
from collections import OrderedDict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax._fused import analysis, native
from heistjax._fused.arrays import Arrays
from heistjax._fused.kernel import Kernel, Plan, loop_text
from heistjax._fused.lowering import Unsupported
from heistjax._fused.ptx import GpuKernel
from heistjax._fused.stages import MOST_BYTES, SIGNATURE, TOO_LARGE, Stage
from heistjax._util.modes import standard_promotion
from heistjax._xla.hints import hinting
from heistjax._xla.loops import fixed_trip_loops
from heistjax._xla.trees import tree_zeros
from heistjax.core import View
from heistjax.core.validation import unfinished
from heistjax.errors import InputError, unknown
from heistjax.provenance.tracing import all_ours, cache_scope, source_digest
from heistjax.runtime import compilation, jit_cache
from heistjax.runtime.jobs import Job
from heistjax.runtime.rollouts import Episode

ENGINES = ("xla", "fused")

_KEPT = 64  # kernels, and pieces of machine code, that stay in memory
_FEW_CELLS = 400  # in a state. With so few, two vectors side by side hide each other's waits.

# `begin`, `advance` and `finish` for work that `draw` has done.
_NO_TICKS: list[Callable[[Any, Any], Any]] = [
    lambda shared, result: (jnp.bool(True), result),
    lambda shared, now: now,
    lambda shared, now: now[1],
]

_kernels: OrderedDict[Any, Any] = OrderedDict()


class Fused(NamedTuple):
    kernel: Kernel
    structure: Any  # of an episode's result

    def outputs(self, episodes: int) -> Any:
        """Returns zeros in the shape of that many results."""
        types = self.kernel.plan.outputs
        return self.structure.unflatten(np.zeros((episodes, *shape), x) for shape, x in types)

    def play(self, shared: Any, inputs: Any, stop: np.ndarray | None = None) -> Any:
        """Returns the result for each entry of `inputs`, played on this thread."""
        stop = np.zeros(1, bool) if stop is None else stop
        played = self.kernel.play(jax.tree.leaves(shared), jax.tree.leaves(inputs), stop)
        return self.structure.unflatten(played)


def checked_engine(engine: Any) -> str | None:
    if engine is not None and engine not in ENGINES:
        raise unknown("engine", engine, ENGINES)
    return engine


def refusal(error: Unsupported) -> InputError:
    """Returns the error for a user who has asked for this engine."""
    line = analysis.users_line(error.equations)
    return InputError(
        f"the fused engine cannot play {error}{f', at {line}' if line else ''}: "
        "leave out the engine, so that XLA plays it"
    )


def fuse(job: Job, extra: Any, hashed: str, short: bool) -> Fused:
    """Returns the kernel for `job`, whose trace hash is `hashed`. A `short` one compiles quickly.

    Raises:
        Unsupported: If the engine cannot play it, or could play it otherwise than XLA does.
    """
    jit_cache.evict_if_full()
    own, ours = _of_one_lane(extra), all_ours(job)
    about, level = signature((job, own), hashed), 0 if short else 1

    def build() -> Fused:
        traced = _checked_stages(job, own, hashed)
        found = compiled(traced, _width(job, traced[1], short), level)
        if ours:
            _store(about, level, found)
        return found

    for known in dict.fromkeys((1, level)):  # code that is optimised already serves a short job too
        if (about, known) not in _kernels and ours and (stored := _stored(about, known)):
            _kernels[about, known] = stored
        if (about, known) in _kernels:
            return kept((about, known), build)
    return kept((about, level), build)


def _checked_stages(job: Job, extra: Any, hashed: str) -> list[Stage]:
    with cache_scope(hashed):
        traced = stages(job, extra)
    analysis.require_covered(traced)
    if not all_ours(job):
        analysis.require_exact(*traced)
    return traced


def _width(job: Job, begin: Stage, short: bool) -> int:
    if job.ticks:  # it is recorded alone
        return 1
    few = sum(math.prod(shape) for shape, _ in begin.target) <= _FEW_CELLS
    return native.vector_width() * (2 if few and not short else 1)


def fuse_for_gpu(job: Job, extra: Any, hashed: str) -> tuple[GpuKernel, Any]:
    """Returns a kernel that plays whole episodes from their seeds, and a result's structure."""
    own = _of_one_lane(extra)

    def build() -> tuple[GpuKernel, Any]:
        traced = _checked_stages(job, own, hashed)
        return GpuKernel.of(Stage.chained(*traced)), jax.tree.structure(traced[-1].result)

    return kept(("gpu", signature((job, own), hashed)), build)


def mapped(function: Callable[..., Any], shared: tuple[Any, ...], batch: tuple[Any, ...]) -> Any:
    """Returns `function(*shared, *lane)` for each lane of `batch`, as `vmap` would."""
    own, width = _of_one_lane(batch), native.vector_width()
    key = function, signature((shared, own), cache_scope.value)
    found = kept(key, lambda: compiled(single_stage(function, shared, own), width, 1))
    return found.play(shared, batch)


def kept(key: Any, build: Callable[[], Any]) -> Any:
    """Returns what `build` gives, or raises its `Unsupported`. Either is remembered a while."""
    if key not in _kernels:
        try:
            _kernels[key] = build()
        except Unsupported as error:
            _kernels[key] = Unsupported(str(error), error.equations)
    _kernels.move_to_end(key)
    if len(_kernels) > _KEPT:
        _kernels.popitem(last=False)
    if isinstance(found := _kernels[key], Unsupported):
        raise Unsupported(str(found), found.equations)  # a new one, or it would keep tracers
    return found


def single_stage(function: Callable[..., Any], shared: Any, own: Any) -> list[Stage]:
    """Returns the stages of episodes that end as they begin, with what `function` gives."""
    return _traced([lambda shared, own: function(*shared, *own), *_NO_TICKS], shared, own)


def _of_one_lane(batch: Any) -> Any:
    return jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape[1:], x.dtype), batch)


def signature(arguments: Any, hashed: str) -> tuple[Any, ...]:
    leaves, structure = jax.tree.flatten(arguments)
    return structure, str([jax.typeof(x) for x in leaves]), jnp.result_type(int), hashed


def stages(job: Job, extra: Any) -> list[Stage]:
    """Returns `draw`, `begin`, `advance` and `finish`, traced for one episode."""

    def draw(job: Job, given: Any) -> Any:
        return job.game.reset(given[0], job.game.rules), given[1]

    def flagged(episode: Episode) -> tuple[Array, Episode]:
        return episode.state.done, episode

    functions: list[Callable[[Job, Any], Any]] = [
        draw,
        lambda job, drawn: flagged(job.begin(*drawn)),
        lambda job, now: flagged(job.advance(now[1])[0]),
        lambda job, now: job.finish(now[1], ()),
    ]
    if job.ticks:  # its outputs are too large to carry from tick to tick
        functions[1] = lambda job, drawn: (jnp.bool(True), _with_outputs(job, job.begin(*drawn)))
        functions[2:] = _NO_TICKS[1:]
    with unfinished(True):
        return _traced(functions, job, (jax.ShapeDtypeStruct((), np.uint32), extra))


def stage_of(function: Callable[[Any, Any], Any], shared: Any, own: Any) -> Stage:
    with hinting(False), fixed_trip_loops(False):
        return Stage.of(standard_promotion(function), shared, own)


def _traced(functions: Sequence[Callable[[Any, Any], Any]], shared: Any, own: Any) -> list[Stage]:
    traced = []
    for function in functions:
        traced.append(stage_of(function, shared, own))
        own = traced[-1].result
    if traced[2].source != traced[2].target:
        raise Unsupported("a state whose types change")
    return traced


def _with_outputs(job: Job, first: Episode) -> Any:
    """Returns the result of a job that has an output for each tick."""

    @jax.jit  # traced once, though it is asked for its shapes first
    def play(before: Episode) -> tuple[Episode, Any]:
        after, tick = job.advance(before)
        return after, job.output(before, after, tick)

    def tick(episode: Episode, _: None) -> tuple[Episode, Any]:
        return jax.lax.cond(episode.state.done, lambda same: (same, blank), play, episode)

    blank = tree_zeros(jax.eval_shape(play, first)[1])
    return job.finish(*jax.lax.scan(tick, first, length=job.ticks))


def compiled(traced: Sequence[Stage], width: int, level: int) -> Fused:
    scratch, code = 0, []
    threads = ThreadPoolExecutor(1)  # LLVM compiles one stage while Python writes the next
    try:
        for stage in traced:
            stage.write(builder := Arrays(width))
            text, needed = builder.text(SIGNATURE)
            code.append(threads.submit(machine_code, text, level))
            scratch = max(scratch, needed)
        draw, begin, _, finish = traced
        plan = Plan(
            width, scratch, draw.shared, draw.source, draw.target, begin.target, finish.target
        )
        if scratch + 3 * plan.layouts()[2].size > MOST_BYTES:
            raise Unsupported(TOO_LARGE)
        code.append(threads.submit(machine_code, loop_text(plan), 1))
        return Fused(Kernel(plan, [x.result() for x in code]), jax.tree.structure(finish.result))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)  # so Ctrl-C need not see a compile out


@functools.lru_cache(_KEPT)
def machine_code(text: str, level: int) -> bytes:
    """Returns that of one stage. Every team shares a game's `draw`, and an edit spares the rest."""
    name = f"{native.key(text, level)}.code"
    if (code := compilation.read_cached(name)) is None:
        compilation.write_cached(name, code := native.machine_code(text, level))
    return code


def _file_name(about: Any, level: int) -> str:
    return f"{native.key(f'{about} {source_digest().hex()}', level)}.kernel"


def _stored(about: Any, level: int) -> Fused | None:
    """Returns a kernel without tracing. Only those made wholly of our code are kept on disk."""
    if (data := compilation.read_cached(_file_name(about, level))) is None:
        return None
    plan, code, tree = json.loads(data)
    kernel = Kernel(Plan(*plan), list(map(bytes.fromhex, code)))
    return Fused(kernel, jax.tree.structure(_decoded(tree)))


def _store(about: Any, level: int, found: Fused) -> None:
    stored = found.kernel.plan, [x.hex() for x in found.kernel.code], _encoded(found.outputs(0))
    compilation.write_cached(_file_name(about, level), json.dumps(stored).encode())


_SEQUENCES: dict[str, Any] = {"tuple": tuple, "list": list, "View": View._make}


def _encoded(tree: Any) -> Any:
    """Returns the structure of a result of ours as JSON, with 0 for each array."""
    if isinstance(tree, dict):
        return {name: _encoded(x) for name, x in tree.items()}
    return [type(tree).__name__, *map(_encoded, tree)] if isinstance(tree, tuple | list) else 0


def _decoded(tree: Any) -> Any:
    if isinstance(tree, dict):
        return {name: _decoded(x) for name, x in tree.items()}
    return _SEQUENCES[tree[0]](map(_decoded, tree[1:])) if tree else 0
