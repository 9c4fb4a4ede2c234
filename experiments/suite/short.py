"""Runs with a baseline's options and no folder, which are kept in `runs/` and not made again."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from experiments import short_runs
from heistjax.learn.trainer import Trainer
from heistjax.suites import training
from heistjax.suites.tasks import SEEDS, Task

_programs: dict[Any, Any] = {}


def final(learner: str, task: Task, changes: dict[str, Any], seeds: int = SEEDS) -> float:
    """Returns the task's metric after one run."""
    recipe = training.recipe_for(task, *training.options_of(learner, None, None, changes), 1)
    trainer = Trainer(recipe, varied=[*changes, "steps"], programs=_programs)
    state = trainer.start(trainer.intervals[0])
    for interval in trainer.intervals:
        state, _ = trainer.train(state, interval)
    return trainer.evaluate(state, seeds)[0][task.metric]


def kept(name: str, run: Callable[[str, int], float], counts: dict[str, int]) -> dict[str, Any]:
    """Returns `run(key, number)` for as many numbers as `counts` gives each key."""
    jobs: Any = {key: (functools.partial(run, key), count) for key, count in counts.items()}
    return short_runs.kept_runs(jobs, Path(__file__).with_name("runs") / f"{name}.json")
