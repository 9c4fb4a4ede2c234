"""A picture of a `Credit`: a panel for each measure, and a row for each role."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from heistjax._util.tables import printable
from heistjax.analysis.credit_measures import Measure, RoleCredit

_BLUE = "#0072B2"  # the only colour: labels tell the rows apart


def plot(by_role: dict[str, RoleCredit], noise: float, title: str) -> Figure:
    roles = by_role.items()
    importance = {name: x.importance for name, x in roles}
    importance |= {
        f"{name},\nno {x.ability}": x.ability_importance for name, x in roles if x.ability
    }
    figure = Figure(figsize=(10, 6), dpi=110, layout="constrained")
    finished, diluted, drop, index = figure.subplots(
        2, 2, gridspec_kw={"wspace": 0.08, "hspace": 0.08}
    ).flat
    _bars(finished, {name: x.finished for name, x in roles}, 100, 1)
    finished.set(title="Task finished", xlabel="% of episodes", xlim=(0, 100))
    _bars(diluted, {name: x.diluted for name, x in roles}, 100, 1)
    diluted.set(title="Diluted share", xlabel="% of those with a negative return", xlim=(0, 100))
    _bars(drop, importance, 100, 1)
    drop.set(
        title="Counterfactual importance",
        xlabel=f"points of wins lost when {noise:.0%} of its actions are random",
    )
    _bars(index, {name: x.attribution for name, x in roles}, 1, 2)
    index.set(
        title="Credit attribution index", xlabel="correlation of its bonus and the final reward"
    )
    index.set_xlim(-1 if any((x.attribution.low or 0) < 0 for _, x in roles) else 0, 1)
    figure.suptitle(f"{printable(title)}\nWhiskers are 95% intervals", parse_math=False, wrap=True)
    return figure


def _bars(panel: Axes, measures: dict[str, Measure], scale: int, places: int) -> None:
    beside = panel.get_yaxis_transform()
    for row, x in enumerate(measures.values()):
        if x.value is None or x.low is None or x.high is None:
            note = f"undefined: {x.undefined}"
            panel.text(0.02, row, note, transform=beside, va="center", color="0.35", style="italic")
            continue
        panel.barh(row, scale * x.value, height=0.55, color=_BLUE, alpha=0.6)
        panel.plot([scale * x.low, scale * x.high], [row, row], "k|-", clip_on=False)
        panel.text(1.02, row, f"{scale * x.value:z.{places}f}", transform=beside, va="center")
    panel.set_yticks(range(len(measures)), list(measures))
    panel.set(ylim=(len(measures) - 0.5, -0.5), axisbelow=True)
    panel.axvline(0, color="0.3", linewidth=0.8)
    panel.grid(axis="x", color="0.9")
    panel.spines[["top", "right", "left"]].set_visible(False)
