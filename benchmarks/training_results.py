"""Judge the shipped trained teams, and write docs/training-results.md and its plot."""

from pathlib import Path

import pages

import heistjax
from heistjax.evaluation import Evaluation
from heistjax.stats import Estimate

# The game, its trained team, and the scripted one that it is set beside.
TEAMS = [
    ("heist-tiny", "heist-tiny-mappo", "crew"),
    ("heist-small", "heist-small-mappo", "crew"),
    ("lighthouse", "lighthouse-mappo", "lantern"),
    ("heist32", "heist32-mappo", "planner"),
]
BUDGETS = (0, 1, 2, 3, 4, 8, 32)


def _mean(x: Estimate) -> str:
    scale, unit = (100, "%") if x.rate else (1, "")
    return f"{scale * x.mean:.2f}{unit} ± {scale * (x.se or 0):.2f}"


def _leading(result: Evaluation) -> str:
    return next(iter(result.metrics))


def _talk(result: Evaluation) -> list[str]:
    name = _leading(result)
    losses = (_mean(check.loss[name]).replace("%", "") for check in result.checks.values())
    return [f"`{result.team}`", _mean(result.metrics[name]), *losses, ""][:6]


def _budgets(seeds: int) -> tuple[str, pages.Figures]:
    curves: dict[str, list[Estimate]] = {"learned": [], "learned, muted": [], "planner": []}
    for budget in BUDGETS:
        learned, planner = (
            heistjax.evaluate("heist32", team, seeds, settings={"budget": budget})
            for team in TEAMS[-1][1:]
        )
        results = (learned.metrics, learned.checks["muted"].metrics, planner.metrics)
        for curve, metrics in zip(curves.values(), results, strict=True):
            curve.append(metrics["success"])
    figure, axes = pages.panel(
        "HEIST/32: success against budget", "budget (not to scale)", "success"
    )
    for style, (label, curve) in enumerate(curves.items()):
        pages.curve(axes, list(map(str, BUDGETS)), curve, label, style)
    rows = zip(BUDGETS, *(map(_mean, curve) for curve in curves.values()), strict=True)
    return pages.table(["budget", *curves], rows, labels=0), {"training-budget": figure}


def measure(seeds: int, folder: Path) -> tuple[pages.Blocks, pages.Figures]:
    """The budget curve takes a tenth of the seeds."""
    rows: list[list[str]] = []
    talk: list[list[str]] = []
    for game, *teams in TEAMS:
        talks = bool(heistjax.make(game).silence)
        results = [heistjax.evaluate(game, teams[0], seeds, partners=teams[1:] if talks else [])]
        results.append(heistjax.evaluate(game, teams[1], seeds))
        name = _leading(results[0])
        learned, scripted = (_mean(result.metrics[name]) for result in results)
        rows.append([f"`{teams[0]}`", name, learned, f"`{teams[1]}`: {scripted}"])
        talk += map(_talk, results) if talks else []
    budgets, figures = _budgets(seeds // 10)
    heads = ["team", "as it is", "muted", "delayed", "shuffled", "cross-play"]
    teams_table = pages.table(["recipe and team", "metric", "trained", "scripted"], rows, labels=2)
    return {"teams": teams_table, "talk": pages.table(heads, talk), "budgets": budgets}, figures


if __name__ == "__main__":
    pages.run("training-results.md", 5000, measure)
