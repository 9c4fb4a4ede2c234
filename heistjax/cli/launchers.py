"""What Slurm and a TPU's host say of this process, read from the environment alone."""

import os
import re
from importlib.util import find_spec
from pathlib import Path

_SLURM = ("SLURM_JOB_ID", "SLURM_STEP_NODELIST", "SLURM_NTASKS", "SLURM_PROCID", "SLURM_LOCALID")
_SPECIAL_STEPS = 0xFFFFFFF0  # from here on, a step's id is that of a shell or a batch script
_BOUND = ("SLURM_GPUS_PER_TASK", "SLURM_GPU_BIND", "SLURM_TRES_BIND", "SLURM_TRES_PER_TASK")
_CARDS = Path("/dev")


def slurm_tasks() -> int | None:
    """Returns how many tasks `srun` started, or None outside Slurm's steps.

    The shell of `salloc` has a step's variables too, with the tasks of the whole allocation.
    """
    if not all(name in os.environ for name in _SLURM):
        return None
    if _number("SLURM_STEP_ID", 0) >= _SPECIAL_STEPS:
        return 1
    return _number("SLURM_STEP_NUM_TASKS", _number("SLURM_NTASKS", 1))


def maybe_on_a_pod() -> bool:
    """Returns whether this machine may be one of several hosts of a TPU pod.

    Kaggle names its one host "local", which JAX would wait for. A cloud's machine lists no hosts,
    and must ask.
    """
    if not find_spec("libtpu"):
        return False
    hosts = os.environ.get("TPU_PROCESS_ADDRESSES", os.environ.get("TPU_WORKER_HOSTNAMES"))
    if hosts is None:
        return "TPU_SKIP_MDS_QUERY" not in os.environ
    return "," in hosts.strip(",") or _number("MEGASCALE_NUM_SLICES", 1) > 1


def slurm_cards() -> list[int] | None:
    """Returns this task's share of its node's GPUs, where JAX would give it just one."""
    counts = re.findall(r"(\d+)(?:\(x(\d+)\))?", os.environ.get("SLURM_STEP_TASKS_PER_NODE", ""))
    by_node = [int(tasks) for tasks, nodes in counts for _ in range(int(nodes or 1))]
    if not by_node:
        nodes = _number("SLURM_STEP_NUM_NODES", _number("SLURM_NNODES", 1))
        by_node = [-(-(slurm_tasks() or 1) // nodes)]
    tasks = by_node[min(_number("SLURM_NODEID", 0), len(by_node) - 1)]
    bound = any("gpu" in f"{x}{os.environ[x]}".lower() for x in _BOUND if x in os.environ)
    return own_cards(_number("SLURM_LOCALID", 0), 1 if bound else tasks)


def own_cards(place: int, processes: int) -> list[int] | None:
    """Returns `local_device_ids` for one process of this machine, or [] for all it sees."""
    if os.environ.get("JAX_LOCAL_DEVICE_IDS"):
        return None  # which leaves it to that
    names = os.environ.get("CUDA_VISIBLE_DEVICES", os.environ.get("ROCR_VISIBLE_DEVICES"))
    cards = len(list(_CARDS.glob("nvidia[0-9]*")) if names is None else re.findall(r"[^,]+", names))
    if processes == 1 or 0 < cards < processes:  # then it has been shown only its own
        return []
    each = max(cards // processes, 1)
    return list(range(place * each, (place + 1) * each))


def _number(name: str, default: int) -> int:
    text = os.environ.get(name, "")
    return int(text) if text.isdecimal() else default
