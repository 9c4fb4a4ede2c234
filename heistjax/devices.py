"""Running a batch on every local device."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, PartitionSpec


def device_count() -> int:
    return jax.local_device_count()


def describe() -> str:
    """The hardware and JAX version behind a result."""
    return f"{device_count()} x {jax.local_devices()[0].device_kind}, JAX {jax.__version__}"


def spread(function: Callable[[Any, Any], Any]) -> Any:
    """Jit `function(shared, lanes)` so that each device runs it on its own share of `lanes`.

    `lanes` and the result are split along their first axis. The devices never wait for each other.
    """
    mesh, split = Mesh(np.array(jax.local_devices()), ("lanes",)), PartitionSpec("lanes")
    in_specs = (PartitionSpec(), split)
    shared = jax.shard_map(function, mesh=mesh, in_specs=in_specs, out_specs=split, check_vma=False)
    # With a device on each core, splitting single kernels among threads only adds hand-overs.
    options = {"xla_disable_hlo_passes": "cpu-parallel-task-assigner"} if mesh.size > 1 else {}
    return jax.jit(shared, compiler_options=options)
