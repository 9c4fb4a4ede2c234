"""A function of one lane that `vmap` turns into one fused kernel, within an XLA program."""

import functools
from collections.abc import Callable
from typing import Any

import jax

from heistjax._fused import analysis, calls
from heistjax._fused.lowering import Unsupported
from heistjax._fused.ptx import GpuKernel
from heistjax.provenance.tracing import all_ours, cache_scope
from heistjax.runtime import devices, fusing

Function = Callable[[Any, Any], Any]  # of what all lanes share, and of one lane's own


def target(engine: str | None) -> calls.Target | None:
    """Returns what `calls.calling` takes for a user's choice. By default only a CPU fuses."""
    if (engine := fusing.checked_engine(engine)) == "xla" or not (engine or devices.on_cpu()):
        return None
    if not devices.on_cpu() and not devices.on_nvidia():
        raise fusing.refusal(Unsupported("on any accelerator but NVIDIA's"))
    return calls.Target("cpu" if devices.on_cpu() else "gpu", engine == "fused")


def by_default(function: Callable[..., Any]) -> Any:
    """Returns `function`, which now uses kernels wherever they are the default."""

    @functools.wraps(function)
    def calling(*arguments: Any, **options: Any) -> Any:
        with calls.calling(target(None)):
            return function(*arguments, **options)

    return calling


def fused(function: Function, shared: Any, own: Any) -> Any:
    """Returns `function(shared, own)`, for one lane. The function may close over no array.

    It is left to XLA outside `calls.calling`, and wherever the fused engine declines it.
    """
    if not (target := calls.calling.value):
        return function(shared, own)
    key = function, target.platform, fusing.signature((shared, own), cache_scope.value)
    try:
        kernel, structure = fusing.kept(key, lambda: _compiled(function, shared, own, target))
    except Unsupported as error:
        if target.required:
            raise fusing.refusal(error) from None
        with calls.calling(None):  # the sparse layer is for a batch, and slow for one seat
            return function(shared, own)
    return structure.unflatten(
        calls.for_one_lane(kernel.play)(jax.tree.leaves(shared), jax.tree.leaves(own))
    )


def _compiled(function: Function, shared: Any, own: Any, target: calls.Target) -> Any:
    with calls.calling(None):
        stage = fusing.stage_of(function, shared, own)
    analysis.require_covered([stage])
    if not all_ours(shared):
        analysis.require_exact_alone(stage)
    if target.platform == "cpu":
        return calls.CpuKernel.of(stage, fusing.machine_code), jax.tree.structure(stage.result)
    return GpuKernel.of(stage), jax.tree.structure(stage.result)
