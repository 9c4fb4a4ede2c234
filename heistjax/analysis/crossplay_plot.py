"""A picture of a `CrossPlay`: a heat map, in which private codes make a bright diagonal."""

import numpy as np
from matplotlib.figure import Figure

from heistjax._util.tables import printable
from heistjax.sweeps.statistics import Estimate

_LONGEST_LABEL = 32


def plot(
    matrix: list[list[Estimate]],
    self_and_cross: tuple[Estimate, Estimate],
    teams: list[str],
    metric: str,
    first_seat: str,
    title: str,
) -> Figure:
    count, rate = len(teams), self_and_cross[0].rate
    scale, unit, form = (100, ", %", "z.1f") if rate else (1, "", "z.4g")
    means = scale * np.array([[cell.mean for cell in row] for row in matrix])
    # The scale takes in 0, so that a small difference looks small.
    low, high = (0, 100) if rate else (min(means.min(), 0), max(means.max(), 0))

    side = max(4, 0.6 * count)
    figure = Figure(figsize=(side + 3.6, side + 2.2), dpi=110, layout="compressed")
    axes = figure.subplots()
    image = axes.imshow(means, cmap="viridis", vmin=low, vmax=high if high > low else 1)
    figure.colorbar(image).set_label(printable(metric) + unit, parse_math=False)
    for (row, column), mean in np.ndenumerate(means):
        colour = "black" if mean > (low + high) / 2 else "white"
        axes.text(column, row, format(mean, form), ha="center", va="center", color=colour)
    edges = np.arange(1, count) - 0.5
    for lines in (axes.hlines, axes.vlines):
        lines(edges, -0.5, count - 0.5, colors="white", linewidths=1)

    labels = [f"{i}: {_shortened(printable(x))}" for i, x in enumerate(teams, 1)]
    axes.set_yticks(range(count), labels, parse_math=False)
    axes.set_xticks(
        range(count), labels, parse_math=False, rotation=35, ha="right", rotation_mode="anchor"
    )
    axes.set_ylabel(f"the team that plays {printable(first_seat)}", parse_math=False)
    axes.set_xlabel("the team that plays the rest")
    own, mixed = (format(scale * x.mean, form) for x in self_and_cross)
    summary = f"self-play {own}{'%' * rate}, cross-play {mixed}{'%' * rate}"
    axes.set_title(f"{printable(title)}\n{summary}", parse_math=False)
    return figure


def _shortened(label: str) -> str:
    """Shorten a long label in its middle, since paths differ at their ends."""
    half = _LONGEST_LABEL // 2
    return label if len(label) <= _LONGEST_LABEL else f"{label[: half - 1]}…{label[-half:]}"
