"""What devices there are, and running a batch on all of them."""

import functools
import math
import os
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from heistjax._util.modes import standard_promotion

AXIS = "lanes"  # the name of the devices inside `sharded_jit`

# By the file that its driver makes: the kind of accelerator, and what lets JAX use it.
_DRIVERS = {
    **dict.fromkeys(
        ("/dev/nvidiactl", "/usr/lib/wsl/lib/libcuda.so"),
        ("an NVIDIA GPU", "install heistjax's cuda extra, and check nvidia-smi"),
    ),
    "/dev/kfd": ("an AMD GPU", "install JAX's ROCm plugin"),
    "/dev/accel0": ("a TPU", "install heistjax's tpu extra"),
}


def device_count() -> int:
    return jax.local_device_count()


def usable_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # a container may see many cores and be allowed a few
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def on_nvidia() -> bool:
    return "cuda" in jax.local_devices()[0].client.platform_version.lower()


def describe(devices: Iterable[Any] | None = None) -> str:
    """Returns the hardware and JAX version behind a result: by default, this host's."""
    used = list(jax.local_devices() if devices is None else devices)
    kinds = Counter(device.device_kind for device in used)
    text = " and ".join(f"{count} x {kind}" for kind, count in kinds.items())
    if (hosts := len({device.process_index for device in used})) > 1:
        text += f" on {hosts} hosts"
    if unused := unused_accelerator():
        text += f" ({unused[0]} went unused)"
    return f"{text}, JAX {jax.__version__}"


def unused_accelerator() -> tuple[str, str] | None:
    """Returns the kind and the remedy for an accelerator that JAX left unused unasked."""
    told = jax.config.values["jax_platforms"] == "cpu"
    if told or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not on_cpu():
        return None
    return next((found for path, found in _DRIVERS.items() if Path(path).exists()), None)


def memory() -> int | None:
    """Returns the bytes that one device has, if known. A CPU's devices share its memory."""
    if stats := jax.local_devices()[0].memory_stats():
        return stats.get("bytes_limit")
    limits = []
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with suppress(ValueError, OSError):  # a container's own limit
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limits) // device_count() if limits else None


def local_mesh() -> Mesh:
    return Mesh(np.array(jax.local_devices()), (AXIS,))


def global_mesh(each: int) -> Mesh:
    """Returns a mesh of the first `each` devices of every host."""
    hosts = range(jax.process_count())
    return Mesh(np.array([jax.local_devices(host)[:each] for host in hosts]).ravel(), (AXIS,))


def replicated(mesh: Mesh) -> NamedSharding:
    """Returns the sharding that puts a copy on each device."""
    return NamedSharding(mesh, PartitionSpec())


def sharded(mesh: Mesh) -> NamedSharding:
    """Returns the sharding that splits the first axis among the devices."""
    return NamedSharding(mesh, PartitionSpec(AXIS))


def as_sharded(shapes: Any, mesh: Mesh | None = None) -> Any:
    """Returns `shapes`, as those of arrays that are split among `mesh`, or this host's."""
    sharding = sharded(local_mesh() if mesh is None else mesh)
    return jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=sharding), shapes)


def shard(tree: Any, mesh: Mesh) -> Any:
    """Split arrays that every host has in full among the devices, along their first axis."""
    make, sharding = jax.make_array_from_callback, sharded(mesh)
    return jax.tree.map(lambda x: make(x.shape, sharding, x.__getitem__), tree)


def all_gather(tree: Any, mesh: Mesh) -> Any:
    """Returns arrays that are split among the devices as NumPy arrays, on every host."""
    return jax.device_get(_joiner(mesh)(tree) if mesh.is_multi_process else tree)


@functools.cache
def _joiner(mesh: Mesh) -> Any:
    return jax.jit(lambda tree: tree, out_shardings=replicated(mesh))


def compiler_options() -> dict[str, Any]:
    """Returns XLA's options. With AVX-512, it would otherwise use half of each vector."""
    return {"xla_cpu_prefer_vector_width": 512} if on_cpu() else {}


def jit(function: Callable[..., Any], mesh: Mesh, **more: Any) -> Any:
    """Jit a program whose outputs are split among the devices, with `more` of XLA's options."""
    options = compiler_options() | more
    if on_cpu() and 1 < len(mesh.local_devices) == device_count():
        # With a device on each core, splitting single kernels among threads only adds hand-overs.
        options["xla_disable_hlo_passes"] = "cpu-parallel-task-assigner"
    return jax.jit(function, out_shardings=sharded(mesh), compiler_options=options)


def sharded_jit(function: Callable[[Any, Any], Any], mesh: Mesh | None = None, **more: Any) -> Any:
    """Jit `function(shared, lanes)` so that each device runs it on its own share of `lanes`.

    `lanes` and the result are split along their first axis. The devices are this host's by default.
    """
    mesh, split = local_mesh() if mesh is None else mesh, PartitionSpec(AXIS)
    specs = (PartitionSpec(), split)
    mapped = jax.shard_map(
        standard_promotion(function), mesh=mesh, in_specs=specs, out_specs=split, check_vma=False
    )
    return jit(mapped, mesh, **more)
