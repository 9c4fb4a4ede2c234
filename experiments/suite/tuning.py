"""Six settings for each standard baseline, on a seed that no published run has.

A setting is judged by its mean score over `TUNED_ON`, from one run at the full budget. The other
two tasks are left out, since these baselines hardly score on them.
"""

import numpy as np

from experiments.suite import short
from heistjax.suites.tasks import TASKS

SEED = 1000
TUNED_ON = [name for name in TASKS if name not in ("heist-guard", "heist-small")]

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


def best(learner: str) -> dict[str, float]:
    def score(task: str, number: int) -> float:
        changes = SETTINGS[learner][number] | {"seed": SEED}
        return round(TASKS[task].normalised(short.final(learner, TASKS[task], changes)), 4)

    done = short.kept(learner, score, dict.fromkeys(TUNED_ON, len(SETTINGS[learner])))
    return SETTINGS[learner][int(np.mean([done[task] for task in TUNED_ON], 0).argmax())]
