"""What `suite` returns: the learners' statistics side by side."""

import dataclasses
from collections.abc import Sequence

from heistjax._util.tables import table, wrapped
from heistjax._version import __version__
from heistjax.suites import statistics
from heistjax.suites.entries import Entry
from heistjax.suites.statistics import estimate
from heistjax.suites.tasks import SUITE, TASKS, Task
from heistjax.sweeps.results import Result


@dataclasses.dataclass(frozen=True)
class Statistic:
    """A statistic over runs, with its 95% interval. With one run there is none."""

    value: float
    low: float | None
    high: float | None

    def __str__(self) -> str:
        ends = "" if self.low is None else f" ({self.low:.2f}, {self.high:.2f})"
        return f"{self.value:.2f}{ends}"


@dataclasses.dataclass(frozen=True)
class TaskScore:
    """One learner on one task."""

    score: float  #: the mean over runs, normalised
    low: float | None
    high: float | None
    metric: float  #: the same mean, as the game gives it
    scores: list[float]  #: of each run


@dataclasses.dataclass(frozen=True)
class Standing:
    """One learner over all the tasks."""

    iqm: float  #: the interquartile mean of its normalised scores
    low: float | None
    high: float | None
    optimality_gap: Statistic
    improvement: dict[str, Statistic]  #: by each other learner: the probability that this beats it
    runs: int  #: of each task
    tasks: dict[str, TaskScore]
    centralised: bool  #: whether it reads the whole team's views, and so is ranked apart


@dataclasses.dataclass(frozen=True, repr=False)
class Suite(Result):
    """The learners, with the best first. Centralised ones follow the rest."""

    suite: str
    whole: bool  #: false for `quick` or for chosen tasks, whose figures are not the suite's
    tasks: dict[str, Task]
    learners: dict[str, Standing]
    heistjax: str

    @property
    def title(self) -> str:
        part = f", a part only: {len(self.tasks)} of its {len(TASKS)} tasks"
        return self.suite + part * (not self.whole)

    def summary(self) -> list[list[str]]:
        """Returns the rows of the main table, with its heads first."""
        rows = [
            [name, str(x.runs), str(Statistic(x.iqm, x.low, x.high)), str(x.optimality_gap)]
            for name, x in self.learners.items()
        ]
        return [["learner", "runs", "IQM", "optimality gap"], *rows]

    def __repr__(self) -> str:
        lines = wrapped(f"{self.title}. Random play scores 0, and each task's reference 1.")
        ranking = table(list(map(list, zip(*self.summary(), strict=True))))
        apart = 1 + sum(not x.centralised for x in self.learners.values())
        lines += ["", *ranking[:apart], *[""] * bool(ranking[apart:]), *ranking[apart:]]
        columns = [["task", *self.tasks], ["tests", *(x.tests for x in self.tasks.values())]]
        for name, standing in self.learners.items():
            columns.append([name, *(f"{x.score:.2f}" for x in standing.tasks.values())])
        method = (
            "Intervals are 95%, from a bootstrap over each task's runs. A task shows their mean."
        )
        return "\n".join([*lines, "", *table(columns, left=2), "", *wrapped(method, 0)])


def compared(entries: Sequence[Entry], tasks: Sequence[str]) -> Suite:
    scores = {entry.name: entry.scores(tasks) for entry in entries}

    def standing(entry: Entry) -> Standing:
        own, by_task = scores[entry.name], {}
        for task, runs in zip(tasks, own, strict=True):
            metric = sum(entry.tasks[task].finals) / entry.runs
            by_task[task] = TaskScore(*estimate(statistics.mean, runs[None]), metric, runs.tolist())
        others = {name: x for name, x in scores.items() if name != entry.name}
        return Standing(
            *estimate(statistics.iqm, own),
            Statistic(*estimate(statistics.optimality_gap, own)),
            {k: Statistic(*estimate(statistics.improvement, own, x)) for k, x in others.items()},
            entry.runs,
            by_task,
            entry.centralised,
        )

    ranked = sorted(entries, key=lambda x: (x.centralised, -statistics.iqm(scores[x.name])))
    chosen, learners = {x: TASKS[x] for x in tasks}, {x.name: standing(x) for x in ranked}
    return Suite(SUITE, len(tasks) == len(TASKS), chosen, learners, __version__)
