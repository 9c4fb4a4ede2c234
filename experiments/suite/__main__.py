"""Make the runs that `runs/` lacks, and print the suite's figures for the manual."""

import argparse
import json
from typing import Any

import numpy as np

import heistjax
from benchmarks import publishing
from experiments.suite import beyond, tuning
from heistjax._util.tables import markdown
from heistjax.report.manual import Findings
from heistjax.suites import entries, figures, tables
from heistjax.suites.results import Statistic
from heistjax.sweeps.statistics import student_margin

NEAR = 0.02  # to the optimum of Rendezvous


def _wins(runs: Any) -> str:
    margin = student_margin(np.std(runs, ddof=1) / len(runs) ** 0.5, len(runs))
    return f"{100 * np.mean(runs):.1f} ± {100 * margin:.1f}"


def _rendezvous() -> str:
    rows = []
    for budget, runs in beyond.rendezvous().items():
        best = float(heistjax.make("rendezvous", budget=int(budget)).optimum() or 0)
        shown = ", ".join(f"{100 * x:.1f}" for x in sorted(runs, reverse=True))
        rows.append([budget, f"{100 * best:.1f}", shown, sum(x >= best - NEAR for x in runs)])
    return markdown(["budget", "optimum", "by run", "runs within 2 points"], rows)


def _closed(track: Any) -> str:
    """Returns how much of self-play's gap co-play closes, in two senses."""
    rows = []
    for task in track.tasks:
        alone, mixed = (track.learners[x].tasks[task] for x in ("self-play", "fcp"))
        gains = alone.gap.value - mixed.gap.value, mixed.strangers.value - alone.strangers.value
        rows.append([task, *(f"{x / alone.gap.value:z.0%}" for x in gains)])
    return markdown(["task", "a smaller gap", "a higher score with strangers"], rows)


def measure(args: argparse.Namespace) -> Findings:
    result, known = heistjax.suite(), {x.name: x for x in entries.baselines()}
    texts = {name: markdown(x[0], x[1:]) for name, x in tables.shown(result).items()}
    texts["tuned"] = markdown(
        ["learner", "the best of its six settings"],
        [[name, f"`{json.dumps(tuning.best(name))}`"] for name in tuning.SETTINGS],
        labels=2,
    )
    for name, runs in beyond.largest_alarm().items():
        sizes = [known[name].tasks[x].finals for x in ("alarm-medium", "alarm-large")]
        texts[f"alarm.{name}"] = " | ".join(map(_wins, [*sizes, runs]))
    for name, x in result.learners.items():
        texts[f"iqm.{name}"] = str(Statistic(x.iqm, x.low, x.high))
    texts["beats"] = str(result.learners[beyond.LEARNER].improvement["mappo"])
    texts["small"] = _wins(known[beyond.LEARNER].tasks["heist-small"].finals)
    drawn = dict(figures.drawn(result, list(known.values()), beyond.LEARNER))
    plots = {f"suite-{name}": drawn[name] for name in ("aggregates", "curves")}
    track = heistjax.suite(strangers=True)
    heads, *rows = track.summary()
    texts |= {"strangers": markdown(heads, rows, labels=2), "closed": _closed(track)}
    plots |= {"suite-strangers": figures.heat_map(track)}
    return Findings(texts | {"rendezvous": _rendezvous()}, plots)


if __name__ == "__main__":
    with figures.style():
        publishing.run("suite", argparse.ArgumentParser(description=__doc__), measure, cache=True)
