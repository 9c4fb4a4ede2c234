"""The strangers track: a team's first seat, beside partners that it has never met."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from heistjax._util.tables import table, wrapped
from heistjax._version import __version__
from heistjax.agents.policy_file import runs_in
from heistjax.analysis.evaluation import crossed
from heistjax.core import Team
from heistjax.errors import InputError, quote
from heistjax.hosted.host import Host
from heistjax.runtime.jobs import Job
from heistjax.runtime.runner import EpisodeRunner
from heistjax.runtime.seeds import unseen_seeds
from heistjax.suites import statistics
from heistjax.suites.entries import STRANGERS, Entry
from heistjax.suites.results import Statistic
from heistjax.suites.tasks import SCRIPTED_STRANGERS, SEEDS, SUITE, TASKS, Task
from heistjax.sweeps.results import Result
from heistjax.teams import make_team


def partners(task: str) -> dict[str, Any]:
    """Returns the task's held-out teams by name, as `make_team` takes them."""
    learned = {f"learned {i + 1}": path for i, path in enumerate(runs_in(STRANGERS / task))}
    return {name: name for name in SCRIPTED_STRANGERS[task]} | learned


def played(task: Task, teams: Sequence[Team]) -> dict[str, list[float]]:
    """Returns the task's metric by stranger and team. The stranger has all seats but the first."""
    game, runner = task.make(), EpisodeRunner(SEEDS, host=Host())
    seeds, others = unseen_seeds(game, SEEDS), partners(task.name)

    def beside(team: Team, other: Team) -> float:
        return float(
            runner.play_one(Job(game, crossed(game, team, other)), seeds)[task.metric].mean()
        )

    return {k: [beside(team, make_team(game, x)) for team in teams] for k, x in others.items()}


@dataclasses.dataclass(frozen=True)
class Gap:
    """Mean scores over runs."""

    own: Statistic  #: with the partners that it trained with
    strangers: Statistic
    gap: Statistic  #: the first minus the second, paired by run


@dataclasses.dataclass(frozen=True)
class TaskGap(Gap):
    partners: dict[str, float]  #: the mean score with each stranger


@dataclasses.dataclass(frozen=True)
class LearnerGap(Gap):
    """One learner, as a mean over the tasks."""

    runs: int
    tasks: dict[str, TaskGap]
    centralised: bool


@dataclasses.dataclass(frozen=True, repr=False)
class Strangers(Result):
    """The learners, with the best beside strangers first. Centralised ones follow the rest."""

    suite: str
    whole: bool  #: whether it has all of the track's tasks
    tasks: dict[str, Task]
    learners: dict[str, LearnerGap]
    heistjax: str

    @property
    def title(self) -> str:
        return f"{self.suite}, strangers" + ", a part only" * (not self.whole)

    def summary(self) -> list[list[str]]:
        """Returns the rows of its table, with the heads first."""
        rows = [["learner", "task", "runs", "own team", "strangers", "gap"]]
        for name, learner in self.learners.items():
            for task, x in {**learner.tasks, "mean": learner}.items():
                rows.append([name, task, *map(str, (learner.runs, x.own, x.strangers, x.gap))])
        return rows

    def __repr__(self) -> str:
        lines = wrapped(f"{self.title}. Random play scores 0, and each task's reference 1.")
        columns = list(map(list, zip(*self.summary(), strict=True)))
        method = "Intervals are 95%, from a bootstrap over each task's runs."
        return "\n".join([*lines, "", *table(columns, left=2), "", method])


def compared(entries: Sequence[Entry], tasks: Sequence[str]) -> Strangers:
    def gap(own: np.ndarray, other: np.ndarray) -> dict[str, Any]:
        scores = {"own": own, "strangers": other, "gap": own - other}
        return {k: Statistic(*statistics.estimate(statistics.mean, x)) for k, x in scores.items()}

    def learner(entry: Entry) -> LearnerGap:
        own, others, by_task = entry.scores(tasks), [], {}
        for task, mine in zip(tasks, own, strict=True):
            if list(found := entry.tasks[task].strangers) != list(partners(task)):
                raise InputError(f"{quote(entry.name)} has met no strangers: run it on this track")
            scores = {name: TASKS[task].normalised(np.array(x)) for name, x in found.items()}
            others.append(np.mean(list(scores.values()), 0))
            means = {name: float(x.mean()) for name, x in scores.items()}
            by_task[task] = TaskGap(**gap(mine[None], others[-1][None]), partners=means)
        overall = gap(own, np.array(others))
        return LearnerGap(**overall, runs=entry.runs, tasks=by_task, centralised=entry.centralised)

    found = {entry.name: learner(entry) for entry in entries}
    ranked = dict(sorted(found.items(), key=lambda x: (x[1].centralised, -x[1].strangers.value)))
    whole = len(tasks) == len(SCRIPTED_STRANGERS)
    return Strangers(SUITE, whole, {x: TASKS[x] for x in tasks}, ranked, __version__)
