"""The shipped trained teams, evaluated again from their saved policies."""

from matplotlib.figure import Figure

import heistjax
from heistjax._util.tables import markdown
from heistjax.analysis.evaluation import Evaluation
from heistjax.report import plots
from heistjax.report.manual import Findings
from heistjax.report.measuring import plain, shown
from heistjax.sweeps.statistics import Estimate

# The game, its trained team, and the scripted one that it is set beside.
TEAMS = [
    ("heist-tiny", "heist-tiny-mappo", "crew"),
    ("heist-small", "heist-small-mappo", "crew"),
    ("lighthouse", "lighthouse-mappo", "lantern"),
    ("heist32", "heist32-mappo", "planner"),
]
BUDGETS = (0, 1, 2, 3, 4, 8, 32)


def _leading(result: Evaluation) -> str:
    return next(iter(result.metrics))


def _talk(result: Evaluation) -> list[str]:
    name = _leading(result)
    losses = (shown(check.loss[name]).replace("%", "") for check in result.checks.values())
    return [f"`{result.team}`", shown(result.metrics[name]), *losses, ""][:6]


def _budgets(seeds: int) -> tuple[str, dict[str, Figure]]:
    curves: dict[str, list[Estimate]] = {"learned": [], "learned, muted": [], "planner": []}
    for budget in BUDGETS:
        learned, planner = (
            heistjax.evaluate("heist32", team, seeds, settings={"budget": budget})
            for team in TEAMS[-1][1:]
        )
        results = (learned.metrics, learned.checks["muted"].metrics, planner.metrics)
        for curve, metrics in zip(curves.values(), results, strict=True):
            curve.append(metrics["success"])
    figure, axes = plots.panel(
        "HEIST/32: success against budget", "budget (not to scale)", "success"
    )
    for style, (label, curve) in enumerate(curves.items()):
        plots.curve(axes, list(map(str, BUDGETS)), curve, label, style)
    rows = zip(BUDGETS, *(map(shown, curve) for curve in curves.values()), strict=True)
    return markdown(["budget", *curves], rows, labels=0), {"training-budget": figure}


def measure(seeds: int) -> Findings:
    """Measure the section. The budget curve uses a tenth of the seeds."""
    rows: list[list[str]] = []
    talk: list[list[str]] = []
    texts = {}
    for game, *teams in TEAMS:
        talks = bool(heistjax.make(game).silence)
        results = [heistjax.evaluate(game, teams[0], seeds, partners=teams[1:] if talks else [])]
        results.append(heistjax.evaluate(game, teams[1], seeds))
        name = _leading(results[0])
        learned, scripted = (shown(result.metrics[name]) for result in results)
        rows.append([f"`{teams[0]}`", name, learned, f"`{teams[1]}`: {scripted}"])
        texts[game] = plain(results[0].metrics[name])
        if "messages" in results[0].metrics:
            texts["messages"] = f"{results[0].metrics['messages'].mean:.0f}"
        talk += map(_talk, results) if talks else []
    budgets, figures = _budgets(seeds // 10)
    heads = ["team", "as it is", "muted", "delayed", "shuffled", "cross-play"]
    teams_table = markdown(["recipe and team", "metric", "trained", "scripted"], rows, labels=2)
    texts |= {"teams": teams_table, "talk": markdown(heads, talk), "budgets": budgets}
    return Findings(texts, figures)
