"""The pictures of the HEIST/32 section: success with 95% intervals, ours beside the original."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from heistjax.report import heist32_published as published
from heistjax.report.measuring import PairedSeeds, estimate
from heistjax.report.plots import STYLES
from heistjax.sweeps.statistics import Estimate, wilson

_OURS, _THEIRS, _LOCKED, _NO_RESERVE = STYLES
_ORIGINAL = f"original, {published.SEEDS} seeds"


def _theirs(percent: float) -> Estimate:
    low, high = wilson(round(percent / 100 * published.SEEDS), published.SEEDS)
    return Estimate(percent / 100, None, low, high, rate=True)


def _spans(rates: Sequence[Estimate]) -> tuple[list[float], list[list[float]]]:
    """Returns the means, and how far their intervals reach down and up, in percent."""
    down = [100 * (x.mean - (x.low or 0)) for x in rates]
    up = [100 * ((x.high or 0) - x.mean) for x in rates]
    return [100 * x.mean for x in rates], [down, up]


def _panels(runs: PairedSeeds, titles: Sequence[str]) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(10, 4.2), dpi=110, layout="constrained")
    panels = list(figure.subplots(1, len(titles), squeeze=False)[0])
    for panel, title in zip(panels, titles, strict=True):
        panel.set(title=title, ylabel="success (%)", ylim=(-3, 106), axisbelow=True)
        panel.grid(axis="y", color="0.9")
        panel.spines[["top", "right"]].set_visible(False)
    note = f"Ours: {runs.seeds:,} seeds. Whiskers are 95% intervals; ours may be too short to see."
    figure.supxlabel(note, fontsize="small")
    return figure, panels


def _curve(
    panel: Axes, steps: Sequence[int], rates: Mapping[int, Estimate], label: str, style: Any
) -> None:
    means, reach = _spans(list(rates.values()))
    places = [steps.index(step) for step in rates]
    panel.errorbar(places, means, reach, label=label, capsize=3, markersize=5, **style)
    panel.set_xticks(range(len(steps)), [str(step) for step in steps])


def _convention(panel: Axes, runs: PairedSeeds) -> None:
    rate = estimate(runs.wins("convention"))
    panel.axhspan(100 * (rate.low or 0), 100 * (rate.high or 0), color="0.8")
    panel.axhline(100 * rate.mean, color="black", linestyle=":", label="convention, no radio")


def teams(standard: PairedSeeds, locked: PairedSeeds, names: Sequence[str]) -> Figure:
    figure, (panel,) = _panels(standard, ["Success by team, at budget 32"])
    series = [
        (_ORIGINAL, _THEIRS, "//", {k: _theirs(row[0]) for k, row in published.TEAMS.items()}),
        ("ours", _OURS, "", {name: estimate(standard.wins(name)) for name in names}),
        ("ours, timelock", _LOCKED, "..", {name: estimate(locked.wins(name)) for name in names}),
    ]
    for index, (label, style, hatch, rates) in enumerate(series):
        places = [names.index(name) + (index - 1) * 0.27 for name in rates]
        means, reach = _spans(list(rates.values()))
        look: dict[str, Any] = {"color": style["color"], "hatch": hatch, "edgecolor": "white"}
        bars = panel.bar(places, means, 0.27, yerr=reach, capsize=3, label=label, **look)
        panel.bar_label(bars, fmt="%.1f", padding=2, fontsize="small")
    panel.set_xticks(range(len(names)), names)
    panel.legend(frameon=False)
    return figure


def budgets(
    standard: PairedSeeds, locked: PairedSeeds, steps: Sequence[int], bare: Sequence[int]
) -> Figure:
    """Plot success against budget. `bare` has the budgets also played with no reserve."""
    figure, panels = _panels(standard, ["Standard game", "Timelock"])
    for panel, runs, style in zip(panels, (standard, locked), (_OURS, _LOCKED), strict=True):
        rates = {budget: estimate(runs.wins("planner", budget=budget)) for budget in steps}
        _curve(panel, steps, rates, "planner, reserve 24", style)
        _convention(panel, runs)
        panel.set_xlabel("budget, in characters for each thief (not to scale)")
    rates = {
        budget: estimate(standard.wins("planner", budget=budget, reserve=0)) for budget in bare
    }
    _curve(panels[0], steps, rates, "planner, reserve 0", _NO_RESERVE)
    rates = {budget: _theirs(percent) for budget, percent in published.BY_BUDGET.items()}
    _curve(panels[0], steps, rates, _ORIGINAL, _THEIRS)
    panels[0].legend(frameon=False, loc="lower right", fontsize="small")
    panels[1].legend(frameon=False, loc="center right", fontsize="small")
    return figure


def reserves(standard: PairedSeeds, steps: Sequence[int]) -> Figure:
    figure, panels = _panels(standard, [f"Budget {budget}" for budget in published.BY_RESERVE])
    for panel, (budget, theirs) in zip(panels, published.BY_RESERVE.items(), strict=True):
        rates = {
            reserve: estimate(standard.wins("planner", budget=budget, reserve=reserve))
            for reserve in steps
        }
        _curve(panel, steps, rates, "planner", _OURS)
        _curve(panel, steps, {k: _theirs(x) for k, x in theirs.items()}, _ORIGINAL, _THEIRS)
        _convention(panel, standard)
        panel.set_xlabel("reserve, in characters (not to scale)")
        panel.legend(frameon=False, loc="lower right", fontsize="small")
    return figure


def beside_original(runs: PairedSeeds, team: str) -> Figure:
    """Plot `team` beside the original, at each budget and reserve that it published."""
    titles = [f"Budget {budget}" for budget in published.BY_RESERVE]
    figure, panels = _panels(runs, ["Reserve 24", *titles])
    tables: list[tuple[str, dict[str, int], Any]] = [("budget", {}, published.BY_BUDGET)]
    tables += [("reserve", {"budget": budget}, x) for budget, x in published.BY_RESERVE.items()]
    for panel, (name, fixed, theirs) in zip(panels, tables, strict=True):
        rates = {x: estimate(runs.wins(team, **fixed, **{name: x})) for x in theirs}
        _curve(panel, list(theirs), rates, team, _OURS)
        _curve(panel, list(theirs), {k: _theirs(x) for k, x in theirs.items()}, _ORIGINAL, _THEIRS)
        panel.set_xlabel(f"{name}, in characters (not to scale)")
        panel.legend(frameon=False, loc="lower right", fontsize="small")
    return figure
