"""Baselines, with their options unchanged, on games next to the suite's tasks."""

import dataclasses
from typing import Any

from experiments.suite import short
from heistjax.report.rendezvous import BUDGETS
from heistjax.suites.tasks import TASKS

LEARNER = "mappo-memory"
FIRST_SEED = 2000  # no tuning run had these
RENDEZVOUS_SEEDS = 65_536

_LARGEST = dataclasses.replace(TASKS["alarm-large"], game="heist-alarm-v0", steps=1_600_000)


def largest_alarm() -> dict[str, Any]:
    """Returns each run's share of wins on `heist-alarm` at its paper's steps, by learner."""

    def wins(learner: str, run: int) -> float:
        return short.final(learner, _LARGEST, {"seed": FIRST_SEED + run})

    return short.kept("heist-alarm", wins, {LEARNER: 5, "mappo": 5})


def rendezvous() -> dict[str, Any]:
    """Returns each run's share of wins, by the spies' budget."""

    def wins(budget: str, run: int) -> float:
        task = dataclasses.replace(TASKS["rendezvous"], settings={"budget": int(budget)})
        return short.final(LEARNER, task, {"seed": FIRST_SEED + run}, RENDEZVOUS_SEEDS)

    return short.kept("rendezvous", wins, dict.fromkeys(map(str, BUDGETS), 10))
