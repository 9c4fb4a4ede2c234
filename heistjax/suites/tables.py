"""The report's tables, in Markdown, CSV and LaTeX, and its data in marl-eval's format."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from heistjax._util.tables import counted, markdown, printable
from heistjax.suites.entries import Entry
from heistjax.suites.results import Standing, Statistic, Suite
from heistjax.suites.strangers import LearnerGap, Strangers
from heistjax.suites.tasks import EVALUATIONS, Task

Rows = list[list[str]]  # with the heads first

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
_LATEX |= {x: f"\\{x}" for x in "&%$#_{}"}


def shown(suite: Suite) -> dict[str, Rows]:
    """Returns each table by the name of its files."""
    learners = suite.learners
    tasks = [["task", *(f"{name} ({counted(x.runs, 'run')})" for name, x in learners.items())]]
    for task in suite.tasks:
        scores = (x.tasks[task] for x in learners.values())
        tasks.append([task, *(str(Statistic(x.score, x.low, x.high)) for x in scores)])
    beats = [
        [name, *(str(x.improvement.get(other, "")) for other in learners)]
        for name, x in learners.items()
    ]
    improvement = [["P(row > column)", *learners], *beats]
    return {"summary": suite.summary(), "tasks": tasks, "improvement": improvement}


def as_markdown(rows: Rows, title: str) -> str:
    heads, *rest = ([re.sub(r"([\\`*_[\]<>|~&$])", r"\\\1", printable(x)) for x in y] for y in rows)
    return f"{title}\n\n{markdown(heads, rest)}\n"


def as_latex(rows: Rows, title: str) -> str:
    """Returns a `tabular`, which needs the package booktabs."""
    escapes = str.maketrans(_LATEX)
    heads, *rest = (" & ".join(printable(x).translate(escapes) for x in y) + r" \\" for y in rows)
    opening = [f"% {title}", rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}", r"\toprule"]
    return "\n".join([*opening, heads, r"\midrule", *rest, r"\bottomrule", r"\end{tabular}", ""])


def as_csv(suite: Suite | Strangers) -> str:
    """Returns every statistic as a row of numbers."""
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(["suite", "learner", "runs", "statistic", "of", "value", "low", "high"])
    for name, x in suite.learners.items():
        rows = _standing(x) if isinstance(x, Standing) else _gaps(x)
        writer.writerows((suite.title, _cell(name), x.runs, *row) for row in rows)
    return text.getvalue()


def _standing(x: Standing) -> Iterator[tuple[Any, ...]]:
    yield "iqm", "", x.iqm, x.low, x.high
    yield "optimality_gap", "", *vars(x.optimality_gap).values()
    yield from (("improvement", _cell(k), *vars(y).values()) for k, y in x.improvement.items())
    yield from (("score", task, y.score, y.low, y.high) for task, y in x.tasks.items())


def _gaps(learner: LearnerGap) -> Iterator[tuple[Any, ...]]:
    for task, x in {"": learner, **learner.tasks}.items():
        yield from ((k, task, *vars(vars(x)[k]).values()) for k in ("own", "strangers", "gap"))
    for task, y in learner.tasks.items():
        yield from ((f"with {name}", task, score, None, None) for name, score in y.partners.items())


def _cell(text: str) -> str:
    """Returns `text`, so that a spreadsheet does not take it for a formula."""
    return "'" * text.lstrip().startswith(tuple("=+-@")) + printable(text)


def as_marl_eval(suite: Suite, entries: Sequence[Entry]) -> str:
    """Returns the JSON that marl-eval reads, whose metric `score` is already normalised.

    It needs as many runs and steps of every learner. So each gives as many runs as the one with the
    fewest, at equal shares of the budget. One with no curves is left out.
    """
    entries = [x for x in entries if all(len(x.tasks[task].steps) > 1 for task in suite.tasks)]
    runs = min((entry.runs for entry in entries), default=0)
    tasks = {
        name: {x.name.replace(",", ";"): _marl_eval_runs(task, x, runs) for x in entries}
        for name, task in suite.tasks.items()
    }
    return json.dumps({suite.suite + "-part" * (not suite.whole): tasks}) + "\n"


def _marl_eval_runs(task: Task, entry: Entry, count: int) -> dict[str, Any]:
    runs, found = entry.tasks[task.name], {}
    steps = [task.steps * (i + 1) // EVALUATIONS for i in range(EVALUATIONS)]
    for run in range(count):
        curve = task.normalised(np.interp(steps, runs.steps, runs.curves[run]))
        found[f"run_{run + 1}"] = {
            f"step_{i + 1}": {"step_count": step, "score": [score]}
            for i, (step, score) in enumerate(zip(steps, curve.tolist(), strict=True))
        } | {"absolute_metrics": {"score": [task.normalised(runs.finals[run])]}}
    return found
