"""The look that the report's plots share."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from heistjax.sweeps.statistics import Estimate

# Okabe and Ito's colours. Markers and dashes differ too, so that grey print loses nothing.
STYLES: list[dict[str, Any]] = [
    {"color": "#0072B2", "marker": "o"},
    {"color": "#D55E00", "marker": "s", "linestyle": "--"},
    {"color": "#009E73", "marker": "^"},
    {"color": "#CC79A7", "marker": "D", "linestyle": "-."},
]


def panel(title: str, xlabel: str, ylabel: str = "score") -> tuple[Figure, Axes]:
    figure = Figure(figsize=(8, 4), dpi=110, layout="constrained")
    axes = figure.subplots()
    axes.set(title=title, xlabel=xlabel, ylabel=ylabel, axisbelow=True)
    axes.grid(color="0.9")
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def curve(axes: Axes, places: Any, points: Sequence[Estimate], label: str, style: int) -> None:
    """Draw a curve, with whiskers for the 95% intervals."""
    reach = [[x.mean - (x.low or 0) for x in points], [(x.high or 0) - x.mean for x in points]]
    axes.errorbar(places, [x.mean for x in points], reach, label=label, capsize=3, **STYLES[style])
    axes.legend(frameon=False)
