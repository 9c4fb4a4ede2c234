"""Running the toy command line as real processes, alone or joined on loopback."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq

from tests.support.dice import expected


def start(*arguments, devices=1, **environment):
    jax = {"JAX_NUM_CPU_DEVICES": devices, "JAX_PLATFORMS": "cpu"}
    jax["JAX_DISABLE_MOST_OPTIMIZATIONS"] = 1
    return subprocess.Popen(
        [sys.executable, "-m", "tests.support.toys", *map(str, arguments)],
        cwd=Path(__file__).parents[2],
        env=os.environ | {name: str(value) for name, value in (jax | environment).items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(*processes):
    """The exit code, output and errors of each."""
    try:
        outputs = [process.communicate(timeout=120) for process in processes]
        return [(p.returncode, *output) for p, output in zip(processes, outputs, strict=True)]
    finally:
        for process in processes:
            process.kill()


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"127.0.0.1:{server.getsockname()[1]}"


def start_pair(*arguments, first=None, second=None, **environment):
    """`first` and `second` add to one host's environment."""
    flags = ("--coordinator", free_address(), "--hosts", 2)
    return [
        start(*arguments, *flags, "--rank", rank, **environment | (own or {}))
        for rank, own in enumerate((first, second))
    ]


def assert_every_seed_once(folder, seeds):
    rows = pq.read_table(folder, columns=["seed", *expected(1)]).to_pylist()
    assert rows == [{"seed": seed} | expected(seed) for seed in range(1, seeds + 1)]
