"""A recipe trained with no folder, so that many runs share one compiled program."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax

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
