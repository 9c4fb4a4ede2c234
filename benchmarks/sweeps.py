"""Time `heistjax sweep` as a user runs it: saving up to 100 million episodes."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
import publishing
import pyarrow.dataset

from heistjax._util.tables import markdown
from heistjax.report.manual import Findings


def timed(cache: Path, *arguments: str) -> dict[str, Any]:
    """A command's result, with its peak memory in GB."""
    command = [sys.executable, "-m", "heistjax", *arguments, "--json"]
    environment = os.environ | {"XDG_CACHE_HOME": str(cache)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        result: dict[str, Any] = json.load(process.stdout or sys.stdin)
        peak = os.wait4(process.pid, 0)[2].ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return result | {"peak": f"{peak / 1e9:.2f}"}


def sweep(seeds: int, cache: Path, *more: str) -> dict[str, Any]:
    result = timed(cache, "sweep", "lighthouse", "--seeds", str(seeds), *more)
    return result | {"rate": seeds / result["run_seconds"]}


def exact_mean(folder: Path) -> float:
    """Of the saved scores, worked out apart from the sweep's own totals."""
    total, count = Fraction(0), 0
    for batch in pyarrow.dataset.dataset(folder).to_batches(columns=["score"]):
        scores, times = np.unique(batch["score"], return_counts=True)
        total += sum(Fraction(x) * n for x, n in zip(scores.tolist(), times.tolist(), strict=True))
        count += len(batch)
    return float(total / count)


def _long_row(seeds: int, scratch: Path) -> list[str]:
    out = scratch / str(seeds)
    x = sweep(seeds, scratch, "--out", str(out))
    mean = x["rows"][0]["metrics"]["score"]["mean"]
    size = sum(part.stat().st_size for part in out.iterdir())
    speed = [f"{x['run_seconds']:.1f}", f"{x['rate']:,.0f}", f"{x['compile_seconds']:.1f}"]
    scores = [f"{mean:.6f}", f"{mean - exact_mean(out):g}"]
    return [f"{seeds:,}", *speed, x["peak"], f"{size / 1e6:,.0f}", *scores]


def measure(args: argparse.Namespace) -> Findings:
    with tempfile.TemporaryDirectory() as scratch:
        sweep(10**6, Path(scratch))  # fills the cache
        long = [_long_row(10**power, Path(scratch)) for power in (6, 7, 8)]
    heads = ["seconds", "episodes/s", "compile s", "peak GB", "MB saved", "mean score", "drift"]
    return Findings(
        {
            "long": markdown(["seeds", *heads], long, labels=0),
            "long_seconds": f"{float(long[-1][1]):.0f}",
            "long_memory": long[-1][4],
        }
    )


if __name__ == "__main__":
    publishing.run("sweeps", argparse.ArgumentParser(description=__doc__), measure)
