"""Running a batch on every local device."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

AXIS = "lanes"  # the name of the devices inside `spread`


def device_count() -> int:
    return jax.local_device_count()


def describe() -> str:
    """The hardware and JAX version behind a result."""
    return f"{device_count()} x {jax.local_devices()[0].device_kind}, JAX {jax.__version__}"


def shares(count: int | None = None) -> NamedSharding:
    """A share of the first axis on each device, or on the first `count` of them."""
    return NamedSharding(Mesh(np.array(jax.local_devices()[:count]), (AXIS,)), PartitionSpec(AXIS))


def everywhere() -> NamedSharding:
    """A whole copy on each device."""
    return NamedSharding(shares().mesh, PartitionSpec())


def jit(function: Callable[..., Any]) -> Any:
    """`jax.jit` for a program that already keeps every device busy."""
    # With a device on each core, splitting single kernels among threads only adds hand-overs.
    whole_kernels = {"xla_disable_hlo_passes": "cpu-parallel-task-assigner"}
    return jax.jit(function, compiler_options=whole_kernels if device_count() > 1 else None)


def spread(function: Callable[[Any, Any], Any], count: int | None = None) -> Any:
    """Jit `function(shared, lanes)` so that each device runs it on its own share of `lanes`.

    `lanes` and the result are split along their first axis.
    """
    mesh, split = shares(count).mesh, PartitionSpec(AXIS)
    specs = (PartitionSpec(), split)
    return jit(jax.shard_map(function, mesh=mesh, in_specs=specs, out_specs=split, check_vma=False))
