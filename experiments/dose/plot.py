"""The dose experiment's figure."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from experiments.dose.design import ARMS, DOSES
from experiments.dose.statistics import Response, Setup, geometric
from heistjax.report.measuring import estimate
from heistjax.report.plots import STYLES
from heistjax.sweeps.statistics import Estimate

_REWARDS = {
    "compensated": "Compensated dose",
    "plain": "Plain dose",
    "own": "Compensated dose, own rewards",
}
_OWN: dict[str, Any] = {"color": "black", "marker": "x", "linestyle": ":"}
_ARMS = [*STYLES, {"color": "#E69F00", "marker": "v"}, _OWN]
_ROLES = [{"color": x, "marker": y} for x, y in zip(("0.1", "0.4", "0.65"), "os^", strict=True)]
_PLACES, _NEVER = np.arange(len(DOSES)), 1.4  # that many budgets up the axis


def figure(
    ratios: Mapping[str, Mapping[str, Sequence[Estimate]]],
    responses: Mapping[Setup, Mapping[str, Response]],
) -> Figure:
    whole = Figure(figsize=(12, 9.5), dpi=110, layout="constrained")
    rows = whole.add_gridspec(2, 1, height_ratios=(1, 2.3))
    top, bottom = whole.add_subfigure(rows[0]), whole.add_subfigure(rows[1])
    top.suptitle("Before training: each role's gradient", fontweight="bold")
    for axes, (reward, title) in zip(
        top.subplots(1, 3, sharey=True), _REWARDS.items(), strict=True
    ):
        for (role, points), style in zip(ratios[reward].items(), _ROLES, strict=True):
            _line(axes, _PLACES, points, style | {"label": role})
        axes.set(title=title, yscale="log", ylim=(3e-7, 0.2))
    top.axes[0].set_ylabel("signal / noise, in one episode")
    top.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)

    bottom.suptitle("Training", fontweight="bold")
    grid = bottom.subplots(2, len(responses), sharex=True, sharey="row")
    for (steps, wins), ((extractor, kind), arms) in zip(grid.T, responses.items(), strict=True):
        for name, arm in arms.items():
            index = list(ARMS).index(name)
            _arm(steps, wins, _PLACES + (index - 2.5) * 0.07, arm, _ARMS[index] | {"label": name})
        budget, marks = arm.budget.max() / 1000, [5, 10, 20, 50, 100]
        steps.set(title=f"{extractor.capitalize()} extractor, {kind} dose", yscale="log")
        steps.set_yticks([*marks, _NEVER * budget], [*marks, "never"])
        steps.set_ylim(3, 1.7 * budget)
    grid[0, 0].set_ylabel("thousand steps until\nscout and hacker have learnt")
    grid[1, 0].set(ylabel="final wins, judged at dose 0", ylim=(-0.04, 1.04))
    for axes in [*top.axes, *grid[1]]:
        axes.set_xlabel("dose: chance of a late failure")
    for axes in whole.axes:
        axes.set_xticks(_PLACES, [f"{dose:g}" for dose in DOSES])
        axes.title.set_fontsize(10)
        axes.minorticks_off()
        axes.grid(axis="y", color="0.92")
        axes.spines[["top", "right"]].set_visible(False)
    legend = grid[1, 0].get_legend_handles_labels()
    bottom.legend(*legend, loc="outside lower center", ncols=len(_ARMS), frameon=False)
    return whole


def _arm(steps: Axes, wins: Axes, places: np.ndarray, arm: Response, style: dict[str, Any]) -> None:
    _line(steps, places, [geometric(logs - np.log(1000)) for logs in arm.logs.T], style)
    _line(wins, places, [estimate(shares) for shares in arm.wins.T], style)
    for axes, runs in {
        steps: np.minimum(arm.steps, _NEVER * arm.budget) / 1000,
        wins: arm.wins,
    }.items():
        axes.plot(places, runs.T, ".", color=style["color"], alpha=0.35, markersize=4)


def _line(axes: Axes, places: Any, points: Sequence[Estimate], style: dict[str, Any]) -> None:
    means, lows, highs = np.array([(x.mean, x.low, x.high) for x in points]).T
    axes.vlines(places, lows, highs, color=style["color"], linewidth=0.8)
    axes.plot(places, means, markersize=5, linewidth=1.4, **style)
