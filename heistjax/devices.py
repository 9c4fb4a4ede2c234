"""Running a batch on every local device."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec


def device_count() -> int:
    return jax.local_device_count()


def describe() -> str:
    """The hardware and JAX version behind a result."""
    return f"{device_count()} x {jax.local_devices()[0].device_kind}, JAX {jax.__version__}"


def everywhere() -> NamedSharding:
    """A whole copy on each device."""
    return NamedSharding(Mesh(np.array(jax.local_devices()), ("lanes",)), PartitionSpec())


def jit(function: Callable[..., Any]) -> Any:
    """`jax.jit` for a program that already keeps every device busy."""
    # With a device on each core, splitting single kernels among threads only adds hand-overs.
    whole_kernels = {"xla_disable_hlo_passes": "cpu-parallel-task-assigner"}
    return jax.jit(function, compiler_options=whole_kernels if device_count() > 1 else None)


def spread(function: Callable[[Any, Any], Any]) -> Any:
    """Jit `function(shared, lanes)` so that each device runs it on its own share of `lanes`.

    `lanes` and the result are split along their first axis. The devices never wait for each other.
    """
    mesh, split = everywhere().mesh, PartitionSpec("lanes")
    specs = (PartitionSpec(), split)
    return jit(jax.shard_map(function, mesh=mesh, in_specs=specs, out_specs=split, check_vma=False))
