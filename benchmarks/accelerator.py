"""What an NVIDIA H100 would be asked to do, from compiling for one on any machine. Nothing runs.

It needs JAX's CUDA plug-in and NVIDIA's assembler, but no card: pip install ".[cuda]".
"""

import argparse
import functools
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import publishing
from jax.experimental import topologies
from jax.sharding import Mesh

import heistjax
from heistjax._fused.calls import Target
from heistjax._fused.ptx import GpuKernel
from heistjax._util.tables import markdown
from heistjax._xla.loops import TICKS_PER_SYNC, fixed_trip_loops
from heistjax.learn import recipes
from heistjax.learn.trainer import Trainer
from heistjax.report.manual import Findings
from heistjax.runtime import benchmark, devices, fusing
from heistjax.runtime.jobs import EPISODES_PER_LANE, Job, draw_boards
from heistjax.runtime.runner import ACCELERATOR_LANES
from heistjax.teams import configure_both

TEAMS = {"lighthouse": "lantern", "heist32": "planner", "heist": "crew"}
RECIPES = ("heist-tiny-mappo", "dilution-qmix")
TRAINING_LANES = 4096

# NVIDIA's figures for the card, as fields of XLA's `GpuDeviceInfoProto`.
H100 = {
    "core_count": 132,
    "fpus_per_core": 128,
    "clock_rate_ghz": 1.98,
    "device_memory_size": 84_978_434_048,
    "memory_bandwidth": 3_352_320_000_000,
    "l2_cache_size": 50 * 2**20,
    "threads_per_warp": 32,
    "threads_per_block_limit": 2**10,
    "threads_per_core_limit": 2**11,
    "registers_per_block_limit": 2**16,
    "registers_per_core_limit": 2**16,
    "shared_memory_per_block": 48 * 2**10,
    "shared_memory_per_block_optin": 227 * 2**10,
    "shared_memory_per_core": 228 * 2**10,
    "block_dim_limit_x": 2**31 - 1,
    "block_dim_limit_y": 2**16 - 1,
    "block_dim_limit_z": 2**16 - 1,
}

_LAUNCH = re.compile(r" (?:fusion|copy|custom-call|sort|all-reduce-start)\(")


class Block(NamedTuple):
    """What runs between two host syncs, with fixed-trip loops multiplied out."""

    launches: int  # of kernels and copies
    synced: list["Block"]  # the body of each loop or branch in it that the host decides


class Counts(NamedTuple):
    block: Block
    gigabytes: float


@functools.cache
def _mesh() -> Mesh:
    fields = " ".join(f"{name}: {value}" for name, value in H100.items())
    target = (
        f"gpu_device_info {{ {fields} cuda_compute_capability {{ major: 9 }} }} "
        'platform_name: "CUDA" device_description_str: "NVIDIA H100 80GB HBM3" '
        "dnn_version_info { major: 9 minor: 7 }"
    )
    try:
        card = topologies.get_topology_desc("h100", "cuda", target_config=target, topology="1x1x1")
    except (RuntimeError, NotImplementedError) as error:
        raise heistjax.InputError(f'{error}: pip install ".[cuda]"') from error
    return Mesh(np.array(card.devices), (devices.AXIS,))


def read(hlo: str) -> Block:
    """The entry computation of a compiled module's text."""
    bodies: dict[str, list[str]] = {}
    for line in hlo.splitlines():
        if line.endswith("{") and not line.startswith(" "):
            bodies[line.split()[0]] = lines = []
        elif bodies:
            lines.append(line)

    def block(name: str) -> Block:
        launches = 0
        synced: list[Block] = []
        for line in bodies[name]:
            launches += bool(_LAUNCH.search(line))
            # A command buffer is a call. A fixed-trip loop never runs its condition.
            inner = re.search(r" (?:while\(.*body|call\(.*to_apply)=(%[\w.-]+)", line)
            times = re.search(r'"known_trip_count":\{"n":"(\d+)', line)
            if inner and (times or " call(" in line):
                body, count = block(inner[1]), int(times[1]) if times else 1
                launches, synced = launches + count * body.launches, synced + count * body.synced
            elif inner or " conditional(" in line:
                synced.append(block(inner[1]) if inner else Block(0, []))
        return Block(launches, synced)

    return block("ENTRY")


def _compiled(function: Callable[..., Any], *arguments: Any) -> Counts:
    there = devices.replicated(_mesh())
    shapes = jax.tree.map(
        lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=there),
        jax.eval_shape(lambda *given: given, *arguments),
    )
    compiled: Any = jax.jit(function).lower(*shapes).compile()
    needs = compiled.memory_analysis()
    size = needs.argument_size_in_bytes + needs.output_size_in_bytes + needs.temp_size_in_bytes
    return Counts(read(compiled.as_text()), size / 1e9)


def _syncs(block: Block) -> int:
    return sum(1 + _syncs(inner) for inner in block.synced)


def _row(name: str, counts: Counts, loop: Block, ticks: int, syncs: int, boards: int) -> list[str]:
    launches = [f"{loop.launches / ticks:,.0f}", f"{boards:,}" if boards else ""]
    return [
        name,
        *launches,
        f"{syncs} in {ticks} ticks",
        f"{counts.gigabytes:.1f}",
    ]


def _sweep(game: str) -> list[str]:
    """Both of its programs as one."""

    def chunk(job: Job, seeds: Any, count: Any) -> Any:
        return job.play(draw_boards(job.game, seeds, count), (), count)

    seeds = jax.ShapeDtypeStruct((EPISODES_PER_LANE, ACCELERATOR_LANES), np.uint32)
    counts = _compiled(chunk, Job(*configure_both(game, TEAMS[game])), seeds, np.uint32(0))
    whole, name = counts.block, f"`sweep {game} --team {TEAMS[game]}`"
    return _row(name, counts, whole.synced[0], TICKS_PER_SYNC, _syncs(whole), whole.launches)


def _bench(game: str) -> list[str]:
    workload = benchmark.random_play(heistjax.make(game), ACCELERATOR_LANES)
    state = jax.eval_shape(workload.start, np.uint32(0))
    carry = benchmark.Carry(state, jax.numpy.zeros(ACCELERATOR_LANES))
    counts = _compiled(lambda carry: benchmark.scan(workload, carry), carry)
    whole, boards = counts.block, counts.block.synced[0].launches
    return _row(f"`bench {game}`", counts, whole, benchmark.SCAN, _syncs(whole), boards)


def _update(recipe: str, fused: bool = False) -> list[str]:
    trainer = Trainer(recipes.load(recipe, {"lanes": TRAINING_LANES, "runs": 1}))
    config, state = trainer.config(trainer.intervals[0]), trainer.state_shapes()
    trainer.mesh, trainer._target = _mesh(), Target("gpu", True) if fused else None
    counts = _compiled(trainer._program(trainer._train_one).__wrapped__, (config, 0, 1), state)
    (update,), ticks = counts.block.synced, trainer.recipe.options.horizon
    name = f"an update of `{recipe}`{', `--engine fused`' * fused}"
    return _row(name, counts, update, ticks, _syncs(update), 0)


def _fused(game: str) -> list[str]:
    """Returns a row of what NVIDIA's assembler makes of the fused kernel, once XLA has taken it."""
    job = Job(*configure_both(game, TEAMS[game]))
    kernel = fusing.fuse_for_gpu(job, (), "")[0]
    _compiled(kernel.play, jax.tree.leaves(job), [np.zeros(ACCELERATOR_LANES, np.uint32)])
    plugin = [str(x) for path in sys.path for x in Path(path).glob("nvidia/*/bin/ptxas")]
    command = (
        [*plugin, "ptxas"][0],
        "--verbose",
        "--gpu-name=sm_90",
        f"--output-file={os.devnull}",
        "-",
    )
    said = subprocess.run(
        command, input=kernel.ptx, capture_output=True, text=True, check=True
    ).stderr
    patterns = r"Used (\d+) registers", r"(\d+) bytes spill stores", r"(\d+) bytes stack frame"
    counts = [int(re.findall(x, said)[0]) for x in patterns]
    tick = GpuKernel.of(fusing.stages(job, ())[2]).ptx
    counts.append(len(re.findall(r"^\t[a-z@].*;$", tick, re.M)))
    return [f"`sweep {game} --team {TEAMS[game]}`", *(f"{x:,}" for x in counts)]


def _rows(only: str) -> Iterator[list[str]]:
    yield from (_sweep(game) for game in TEAMS if only in (game, ""))
    yield from (_bench(game) for game in ["lighthouse"] if only in (game, ""))
    yield from (_update(x, fused) for x in RECIPES if only in (x, "") for fused in (False, True))


def measure(args: argparse.Namespace) -> Findings:
    heads = [
        "program",
        "launches a tick",
        "launches for new boards",
        "host syncs",
        "GB",
    ]
    with fixed_trip_loops(True):
        texts = {"table": markdown(heads, _rows(args.only)), "jax": jax.__version__}
    heads = ["program", "registers", "bytes spilled", "local bytes", "PTX instructions in a tick"]
    rows = (_fused(game) for game in TEAMS if args.only in (game, ""))
    return Findings(texts | {"fused": markdown(heads, rows)})


if __name__ == "__main__":
    os.environ["JAX_SKIP_CUDA_CONSTRAINTS_CHECK"] = "1"
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", 1)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", choices=[*TEAMS, *RECIPES], help="one game or recipe")
    publishing.run("accelerator", parser, measure)
