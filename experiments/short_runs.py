"""Many short runs, trained with no folder so that they share one compiled program."""

import argparse
import json
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax

from heistjax._util.files import read_text, write_file
from heistjax.learn.recipes import Recipe
from heistjax.learn.trainer import Trainer

_programs: dict[Any, Any] = {}


class Trained(NamedTuple):
    policies: dict[str, Any]
    means: dict[str, float]  # of the metrics in the last report
    seconds: float  # of the processor, at the pace of all reports but the first, which may compile


def trained(recipe: Recipe, varied: Sequence[str]) -> Trained:
    """Recipes that differ only in the `varied` options compile once."""
    trainer, ends = Trainer(recipe, varied=varied, programs=_programs), []
    state, stage = trainer.start(trainer.intervals[0]), 0
    for interval in trainer.intervals:
        if interval.stage != stage:
            state, stage = trainer.reset_envs(state, interval), interval.stage
        state, sums = jax.block_until_ready(trainer.train(state, interval))
        ends.append((interval.stop, time.process_time()))
    means = {k: float(x[0] / sums["totals"]["episodes"][0]) for k, x in sums["totals"].items()}
    (first, began), (last, ended) = ends[0], ends[-1]
    return Trained(trainer.policies(state, 0), means, (ended - began) * last / (last - first))


def add_keep(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--keep", type=Path, help="a file for finished runs, to go on from")


def kept_runs(
    jobs: dict[str, tuple[Callable[[int], Any], int]], keep: Path | None
) -> dict[str, list[Any]]:
    """Returns each job's results, by run. Those that the file `keep` holds are not made again."""
    done: dict[str, list[Any]] = json.loads(read_text(keep)) if keep and keep.exists() else {}
    for name, (make, count) in jobs.items():
        while len(runs := done.setdefault(name, [])) < count:
            print(f"{name}: run {len(runs) + 1} of {count}", flush=True)
            runs.append(make(len(runs)))
            if keep:
                write_file(keep, json.dumps(done).encode(), overwrite=True)
    return done
