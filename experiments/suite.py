"""Tune the suite's baselines: six settings each, on a seed that no published run has.

A setting is judged by its mean score over `TUNED_ON`, from one run at the full budget. The other
two tasks are left out, since no baseline scores on them.
"""

import argparse
import functools
import json
from pathlib import Path
from typing import Any

import numpy as np

from experiments import short_runs
from heistjax.cli.common import start_jax
from heistjax.learn.trainer import Trainer
from heistjax.suites import training
from heistjax.suites.tasks import SEEDS, TASKS

SEED = 1000
TUNED_ON = [name for name in TASKS if name not in ("heist-guard", "heist-small")]
RESULTS = Path(__file__).with_name("suite-tuning")

_PPO = ("learning_rate", "discount", "trace_decay", "entropy")
_Q = ("learning_rate", "discount", "trace_decay", "exploration_share")
_OF_PPO = [(0.006, 0.99, 0.85, 0.01), (0.006, 0.98, 0.85, 0.003), (0.003, 0.99, 0.95, 0.01)]
_OF_PPO += [(0.012, 0.98, 0.85, 0.01), (0.006, 0.99, 0.7, 0.03), (0.003, 0.98, 0.85, 0.003)]
_OF_Q = [(0.003, 0.99, 0.85, 0.1), (0.003, 0.98, 0.65, 0.3), (0.001, 0.99, 0.85, 0.3)]
_OF_Q += [(0.006, 0.98, 0.85, 0.1), (0.001, 0.98, 0.65, 0.1), (0.006, 0.99, 0.65, 0.3)]
SETTINGS = {
    learner: [dict(zip(names, x, strict=True)) for x in values]
    for learners, names, values in (
        (("ippo", "mappo"), _PPO, _OF_PPO),
        (("qmix", "pqn-vdn"), _Q, _OF_Q),
    )
    for learner in learners
}

_programs: dict[Any, Any] = {}


def score(learner: str, task: str, number: int) -> float:
    """Returns the normalised score of one run with that setting."""
    changes = SETTINGS[learner][number] | {"seed": SEED}
    recipe = training.recipe_for(TASKS[task], *training.options_of(learner, None, None, changes), 1)
    trainer = Trainer(recipe, varied=[*changes, "steps"], programs=_programs)
    state = trainer.start(trainer.intervals[0])
    for interval in trainer.intervals:
        state, _ = trainer.train(state, interval)
    return round(TASKS[task].normalised(trainer.evaluate(state, SEEDS)[0][TASKS[task].metric]), 4)


def tune(learner: str) -> dict[str, float]:
    """Returns the best setting. Runs that `RESULTS` holds are not made again."""
    count = len(SETTINGS[learner])
    jobs = {task: (functools.partial(score, learner, task), count) for task in TUNED_ON}
    done = short_runs.kept_runs(dict(jobs), RESULTS / f"{learner}.json")
    return SETTINGS[learner][int(np.mean([done[task] for task in TUNED_ON], 0).argmax())]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("learners", nargs="+", choices=SETTINGS)
    arguments = parser.parse_args()
    start_jax()
    for name in arguments.learners:
        print(name, json.dumps(tune(name)))
