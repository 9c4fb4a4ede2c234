"""The report's figures, each as wide as a paper's column."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from heistjax._util.tables import CENTRALISED, counted, marked, printable
from heistjax.learn.summary import band
from heistjax.suites import statistics
from heistjax.suites.entries import Entry
from heistjax.suites.results import Statistic, Suite
from heistjax.suites.strangers import Strangers

_WIDTH = 3.3  # inches
STYLE: Any = {"font.size": 7, "axes.titlesize": 7, "figure.titlesize": 7, "lines.linewidth": 1.1}
STYLE |= {"axes.spines.top": False, "axes.spines.right": False, "axes.axisbelow": True}
STYLE |= {"axes.grid": True, "grid.color": "0.9", "legend.frameon": False, "text.usetex": False}
STYLE |= {"text.parse_math": False, "pdf.fonttype": 42}

# Okabe and Ito's colours. Dashes differ too, so that grey print loses nothing.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
_DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 2)))
_LONGEST = 24  # characters of a name


def drawn(suite: Suite, entries: Sequence[Entry], subject: str) -> Iterator[tuple[str, Figure]]:
    """Yields the figures by name. Save them within `style`. `subject` is set against the rest."""
    looks = {
        entry.name: {"color": _COLOURS[i % len(_COLOURS)], "linestyle": _DASHES[i % len(_DASHES)]}
        for i, entry in enumerate(entries)
    }
    yield "aggregates", _aggregates(suite, looks)
    if suite.learners[subject].improvement:
        yield "improvement", _improvement(suite, subject, looks)
    yield "profiles", _profiles(suite, entries, looks)
    yield "curves", _curves(suite, entries, looks)


def heat_map(track: Strangers) -> Figure:
    """Returns each learner's mean score with its own team and with each stranger, by task."""
    count = len(track.learners)
    figure = _figure(track, 0.3 + (0.65 + 0.2 * count) * len(track.tasks))
    for axes, task in zip(
        figure.subplots(len(track.tasks), squeeze=False)[:, 0], track.tasks, strict=True
    ):
        cells = [
            {"own": x.tasks[task].own.value} | x.tasks[task].partners
            for x in track.learners.values()
        ]
        scores = np.array([list(row.values()) for row in cells])
        axes.imshow(scores, cmap="cividis", vmin=0, vmax=1, aspect="auto")
        for (row, column), score in np.ndenumerate(scores):
            colour = "black" if score > 0.55 else "white"
            axes.text(column, row, f"{score:z.2f}", ha="center", va="center", color=colour)
        axes.axvline(0.5, color="white", linewidth=2)
        axes.set_xticks(
            range(len(cells[0])), cells[0], rotation=25, ha="right", rotation_mode="anchor"
        )
        axes.set_yticks(range(count), [_label(track, name) for name in track.learners])
        axes.set_title(f"{task}: score by partner")
        axes.grid(False)
    return figure


def style() -> Any:
    return mpl.rc_context(STYLE)


def _label(suite: Suite | Strangers, name: str) -> str:
    learner, text = suite.learners[name], printable(name.removesuffix(CENTRALISED))
    text = text if len(text) <= _LONGEST else f"{text[: _LONGEST - 1]}…"
    return f"{marked(text, learner.centralised)} ({counted(learner.runs, 'run')})"


def _figure(suite: Suite | Strangers, height: float) -> Figure:
    figure = Figure((_WIDTH, height), dpi=300, layout="constrained")
    figure.suptitle(suite.title)
    return figure


def _legend(figure: Figure, suite: Suite, looks: dict[str, Any]) -> None:
    lines = [mpl.lines.Line2D([], [], **looks[name]) for name in suite.learners]
    labels = [_label(suite, name) for name in suite.learners]
    columns = 2 if max(map(len, labels)) < 28 else 1
    figure.legend(lines, labels, loc="outside lower center", ncols=columns, handlelength=2.6)


def _intervals(axes: Axes, suite: Suite, found: dict[str, Statistic], looks: Any) -> None:
    for row, (name, x) in enumerate(found.items()):
        if x.low is not None and x.high is not None:
            axes.barh(row, x.high - x.low, 0.6, x.low, color=looks[name]["color"], alpha=0.7)
        axes.vlines(x.value, row - 0.3, row + 0.3, "black", linewidth=1)
    axes.set_yticks(range(len(found)), [_label(suite, name) for name in found])
    axes.set_ylim(len(found) - 0.5, -0.5)
    axes.use_sticky_edges = False
    axes.yaxis.grid(False)
    axes.locator_params("x", nbins=3)


def _aggregates(suite: Suite, looks: dict[str, Any]) -> Figure:
    figure, learners = _figure(suite, 0.7 + 0.2 * len(looks)), suite.learners.items()
    left, right = figure.subplots(1, 2, sharey=True)
    _intervals(left, suite, {k: Statistic(x.iqm, x.low, x.high) for k, x in learners}, looks)
    _intervals(right, suite, {k: x.optimality_gap for k, x in learners}, looks)
    left.set_xlabel("IQM")
    right.set_xlabel("optimality gap")
    return figure


def _improvement(suite: Suite, subject: str, looks: dict[str, Any]) -> Figure:
    figure = _figure(suite, 0.6 + 0.2 * len(looks))
    _intervals(axes := figure.subplots(), suite, suite.learners[subject].improvement, looks)
    axes.axvline(0.5, color="0.4", linewidth=0.6)
    axes.set(xlim=(0, 1), xticks=[0, 0.25, 0.5, 0.75, 1])
    figure.supxlabel(f"probability that {_label(suite, subject)} is better", fontsize=7)
    return figure


def _profiles(suite: Suite, entries: Sequence[Entry], looks: dict[str, Any]) -> Figure:
    figure, scores = _figure(suite, 2.5), {x.name: x.scores(list(suite.tasks)) for x in entries}
    axes, top = figure.subplots(), max(1, *(x.max() for x in scores.values()))
    thresholds = np.linspace(0, top, 101)
    shares = functools.partial(statistics.profile, thresholds=thresholds)
    for name, own in scores.items():
        axes.plot(thresholds, shares(own), **looks[name])
        ends = statistics.bootstrap(shares, [own])
        axes.fill_between(thresholds, *ends, color=looks[name]["color"], alpha=0.15, linewidth=0)
    axes.set(xlim=(0, top), ylim=(0, 1.02), xlabel="score τ", ylabel="share of runs above τ")
    _legend(figure, suite, looks)
    return figure


def _curves(suite: Suite, entries: Sequence[Entry], looks: dict[str, Any]) -> Figure:
    rows, columns = -(-len(suite.tasks) // 2), min(2, len(suite.tasks))
    figure = _figure(suite, 0.7 + 1.15 * rows)
    grid = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    for index, (axes, task) in enumerate(zip(grid, suite.tasks.values(), strict=False)):
        for entry in entries:
            runs, look = entry.tasks[task.name], looks[entry.name]
            if len(runs.steps) < 2:
                score = suite.learners[entry.name].tasks[task.name].score
                axes.plot(task.steps / 1e6, score, "o", color=look["color"], ms=3, clip_on=False)
                continue
            steps, scores = np.array(runs.steps) / 1e6, task.normalised(np.array(runs.curves))
            axes.plot(steps, scores.mean(0), **look)
            if len(scores) > 1:
                ends = task.normalised(band(np.array(runs.curves)))
                axes.fill_between(steps, *ends, color=look["color"], alpha=0.15, linewidth=0)
        axes.set(title=f"{task.name}: {task.tests}", xlim=(0, task.steps / 1e6), yticks=[0, 0.5, 1])
        axes.set_xlabel("million steps" * (index >= len(suite.tasks) - columns))
        axes.set_ylabel("score" * (index % columns == 0))
    for axes in grid[len(suite.tasks) :]:
        axes.remove()
    _legend(figure, suite, looks)
    return figure
