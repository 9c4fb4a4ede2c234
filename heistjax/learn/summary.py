"""Summing up trained teams over their runs, and drawing how they got there."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from heistjax._util.files import atomic_write
from heistjax._util.tables import counted, marked
from heistjax.analysis.evaluation import Trial
from heistjax.core import Game, Team
from heistjax.learn.checkpoints import MAKE_ROOM
from heistjax.learn.recipes import Recipe
from heistjax.sweeps.statistics import Estimate, student_margin

_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_TITLES = {"ppo": "PPO", "qmix": "QMIX", "pqn": "PQN-VDN", "coma": "PPO + COMA baseline"}
_TITLES |= {"exploring": "PPO with aids to exploring"}
_LOOKS = list(itertools.product(("-", "--", "-."), _COLOURS))


def evaluate_runs(recipe: Recipe, teams: Sequence[Team]) -> dict[str, Any]:
    """Evaluate each run under the standard rules, and in cross-play with all the others."""
    game, seeds = recipe.game, recipe.options.eval_seeds
    teams = [team.replace(name=f"run {number}") for number, team in enumerate(teams)]
    trial = Trial(game, teams, seeds, {}, among_runs=True, trained=recipe.trained_seeds)

    def plain(estimates: dict[str, Estimate]) -> dict[str, Any]:
        no_ends = {} if teams[1:] else {"low": None, "high": None}
        return {name: x | no_ends for name, x in _plain(estimates).items()}

    metrics, losses = trial.interquartile_means()
    more: dict[str, Any] = {"centralised": True} if any(x._centralised for x in teams) else {}
    if len(boards := recipe.trained_seeds[:seeds]):
        own = Trial(game, teams, np.sort(boards), {}).interquartile_means()[0]
        more["boards"] = {"seeds": len(boards), "metrics": _plain(own)}
    for place, by_name in trial.by_partner(trimmed=True).items():
        more.setdefault("partners", {})[place] = {k: _plain(x) for k, x in by_name.items()}
    return more | {
        "game": game.id,
        "seeds": seeds,
        "metrics": plain(metrics),
        "losses": {check: plain(x) for check, x in losses.items()},
        "runs": [trial.result(run).to_dict() for run in range(len(teams))],
    }


def _plain(estimates: dict[str, Estimate]) -> dict[str, Any]:
    return {k: {"iqm": x.mean, "low": x.low, "high": x.high} for k, x in estimates.items()}


def figures(evaluation: dict[str, Any]) -> dict[str, Any]:
    """Returns an evaluation's figures for a table.

    One run has intervals over its episodes, and several have them over the runs.
    """
    runs = evaluation["runs"]

    def summed(over_runs: Any, by_run: list[Any]) -> dict[str, Any]:
        return {
            name: {"mean": float(np.mean([run[name]["mean"] for run in by_run]))}
            | figure
            | {end: by_run[0][name][end] for end in ("low", "high") if len(runs) == 1}
            for name, figure in over_runs.items()
        }

    losses = evaluation["losses"].items()
    return {k: evaluation[k] for k in ("boards", "partners", "centralised") if k in evaluation} | {
        "metrics": summed(evaluation["metrics"], [run["metrics"] for run in runs]),
        "losses": {k: summed(x, [run["checks"][k]["loss"] for run in runs]) for k, x in losses},
        "runs": len(runs),
        "seeds": evaluation["seeds"],
        "train_seconds": evaluation["train_seconds"],
    }


def curve(rows: list[dict[str, Any]], key: str, metric: str) -> tuple[np.ndarray, np.ndarray]:
    """Returns the steps at which every run has `metric` under `key`, and it as [runs, steps]."""
    found = {(x["steps"], x["run"]): x[key][metric] for x in rows if key in x}
    steps, runs = (sorted(set(x)) for x in zip(*found, strict=True)) if found else ([], [])
    values = np.array([[found.get((step, run)) for step in steps] for run in runs], float)
    whole = np.isfinite(values).all(0)
    return np.array(steps)[whole], values.reshape(len(runs), len(steps))[:, whole]


def band(values: np.ndarray) -> np.ndarray:
    """Returns the ends of Student's 95% interval for the mean of [runs, steps] at each step.

    If every value is from 0 to 1, as a rate's are, so are the ends.
    """
    margin = student_margin(values.std(0, ddof=1) / len(values) ** 0.5, len(values))
    ends = values.mean(0) + np.array([-margin, margin])
    return ends.clip(0, 1) if ((values >= 0) & (values <= 1)).all() else ends


def plot_curves(path: Path, recipe: Recipe, reports: dict[str, list[dict[str, Any]]]) -> None:
    """Plot the game's first metric on held-out seeds, or with none of those in training.

    Each label has the mean of its runs, and a band around it.
    """
    from matplotlib.figure import Figure

    metric, labelled = recipe.game.metric_names[0], any(reports)
    held_out = all(any("evaluation" in row for row in rows) for rows in reports.values())
    legend = labelled and len(reports) <= len(_LOOKS)  # beyond that, looks repeat
    figure = Figure((10 if legend else 7, 4), layout="constrained")
    axes, counts = figure.subplots(), set()
    for (label, rows), (style, colour) in zip(reports.items(), itertools.cycle(_LOOKS)):
        steps, values = curve(rows, "evaluation" if held_out else "metrics", metric)
        counts.add(len(values))
        if len(values) > 1:
            axes.fill_between(steps / 1e6, *band(values), color=colour, alpha=0.2, linewidth=0)
        look: dict[str, Any] = {
            "color": colour,
            "linestyle": style,
            "marker": "." if held_out else "",
        }
        axes.plot(steps / 1e6, values.mean(0), label=label.replace("$", r"\$"), **look)
    if legend:
        figure.legend(loc="outside right upper", fontsize="small", frameon=False)
    for start in np.cumsum([stage.steps for stage in recipe.stages])[:-1]:
        axes.axvline(start / 1e6, color="grey", linestyle=":")
    learner = _TITLES.get(recipe.learner.name, recipe.learner.name)
    title = (
        recipe.game.id if labelled else f"{recipe.game.id}, {marked(learner, recipe.centralised)}"
    )
    runs = f"mean of {' or '.join(map(str, sorted(counts)))} runs, with a 95% interval"
    axes.set_title(f"{title}: {runs if counts - {1} else 'one run'}", parse_math=False)
    label = "million environment steps" + " (dotted lines part the stages)" * bool(
        recipe.stages[1:]
    )
    where = f"on {recipe.options.curve_seeds:,} held-out seeds" if held_out else "in training"
    axes.set(xlabel=label, ylabel=f"{metric}, {where}", xlim=(0, None))
    axes.grid(alpha=0.3)
    save(path, figure)


def generalisation(game: Game, rows: list[dict[str, Any]]) -> Any:
    """Returns a figure of a grid over `boards`: the first metric on its own, and on unseen ones."""
    from matplotlib.figure import Figure

    figure, metric = Figure((6, 3.6), layout="constrained"), game.metric_names[0]
    axes, limited = figure.subplots(), [row for row in rows if "boards" in row]
    limited.sort(key=lambda row: row["settings"]["boards"])
    counts = [row["settings"]["boards"] for row in limited]
    lines = {"on its own boards": [row["boards"] for row in limited], "on unseen boards": limited}
    for (label, parts), colour, style in zip(lines.items(), _COLOURS, ("o--", "s-"), strict=False):
        found = [[x["metrics"][metric][k] for k in ("iqm", "low", "high")] for x in parts]
        middle, low, high = np.array(found, float).T
        axes.plot(counts, middle, style, color=colour, label=label)
        axes.fill_between(counts, low, high, color=colour, alpha=0.15, linewidth=0)
    for row in rows:
        if row["metrics"] and "boards" not in row:
            level = row["metrics"][metric]["iqm"]
            axes.axhline(level, color="black", linestyle=":", label="trained on any board")
    axes.set(xscale="log", xlabel="boards trained on", ylabel=metric)
    axes.set_xticks(counts, [f"{x:,}" for x in counts])
    axes.minorticks_off()
    axes.set_title(f"{game.id}: {counted(limited[0]['runs'], 'run')} a point", parse_math=False)
    axes.legend(frameon=False)
    axes.grid(alpha=0.3)
    return figure


def save(path: Path, figure: Any) -> None:
    with atomic_write(path, overwrite=True, remedy=MAKE_ROOM) as file:
        figure.savefig(file, format="png", dpi=120)
