"""Summing up trained teams over their runs, and drawing how they got there."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from heistjax._util.files import atomic_write
from heistjax.analysis.evaluation import evaluate
from heistjax.core import Team
from heistjax.learn.recipes import Recipe
from heistjax.sweeps.statistics import interquartile_mean


def across_runs(
    means: Sequence[float], least: float = -math.inf, most: float = math.inf
) -> dict[str, float | None]:
    """The interquartile mean. Several runs give a 95% interval, kept to what is possible."""
    x = interquartile_mean(means)
    low, high = (end if end is None else min(max(end, least), most) for end in (x.low, x.high))
    return {"iqm": x.mean, "low": low, "high": high}


def evaluate_runs(recipe: Recipe, teams: Sequence[Team]) -> dict[str, Any]:
    """Each run under the game's standard rules, and in cross-play with the next."""
    game, seeds, runs = recipe.game, recipe.options.eval_seeds, []
    teams = [team.replace(name=f"run {number}") for number, team in enumerate(teams)]
    for number, team in enumerate(teams):
        partners = [teams[(number + 1) % len(teams)]] if len(teams) > 1 else []
        run = evaluate(game, team, seeds, partners=partners).to_dict()
        checks = {"cross-play" if k.startswith("with ") else k: v for k, v in run["checks"].items()}
        runs.append(run | {"checks": checks})

    def summed(parts: list[Any], least_rate: int) -> dict[str, Any]:
        ends = {name: (least_rate, 1) if parts[0][name]["rate"] else () for name in parts[0]}
        return {name: across_runs([p[name]["mean"] for p in parts], *ends[name]) for name in ends}

    return {
        "game": game.id,
        "seeds": seeds,
        "metrics": summed([run["metrics"] for run in runs], 0),
        "losses": {k: summed([run["checks"][k]["loss"] for run in runs], -1) for k in checks},
        "runs": runs,
    }


def plot_curves(path: Path, recipe: Recipe, rows: list[dict[str, Any]]) -> None:
    """A line for each run, of the game's leading metric during training."""
    from matplotlib.figure import Figure

    metric, figure = recipe.game.metric_names[0], Figure((7, 4), layout="constrained")
    axes = figure.subplots()
    for run in range(recipe.options.runs):
        own = [row for row in rows if row["run"] == run and row["episodes"]]
        points = [row["steps"] / 1e6 for row in own], [row["metrics"][metric] for row in own]
        axes.plot(*points, color="#0072B2", alpha=max(0.3, recipe.options.runs**-0.5))
    for start in np.cumsum([stage.steps for stage in recipe.stages])[:-1]:
        axes.axvline(start / 1e6, color="grey", linestyle=":")
    title = f"{recipe.game.id}, {recipe.options.learner.upper()}"
    label = "million steps" + (" (dotted lines part the stages)" if recipe.stages[1:] else "")
    axes.set(title=title, xlabel=label, ylabel=f"{metric}, in training episodes")
    axes.grid(alpha=0.3)
    with atomic_write(path, overwrite=True) as file:
        figure.savefig(file, format="png", dpi=120)
