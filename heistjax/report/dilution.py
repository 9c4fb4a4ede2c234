"""The four arms of the credit-dilution experiment, judged again from their saved policies."""

import dataclasses
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

import heistjax
from heistjax._util.tables import markdown
from heistjax.agents.policy_file import SHIPPED
from heistjax.analysis.credit import RoleCredit
from heistjax.learn import recipes
from heistjax.learn.summary import across_runs, evaluate_runs
from heistjax.report import plots
from heistjax.report.manual import Findings
from heistjax.report.measuring import span

ARMS = {"IPPO": "ippo", "MAPPO": "mappo", "QMIX": "qmix", "IPPO, own rewards": "control"}
RUNS = 3
POLICIES = [f"dilution/{name}/policy-{run}.npz" for name in ARMS.values() for run in range(RUNS)]
CURVES = {"success": "wins", "secured": "loot secured", "alarm": "alarms"}
LATE_ROLES = ("hacker", "extractor")
OUTCOMES = ("success", "tagged", "disabled", "secured", "alarm", "timeout")
MEASURES: dict[str, tuple[Callable[[RoleCredit], float | None], int]] = {
    "task finished, %": (lambda x: x.finished.value, 100),
    "diluted share, %": (lambda x: x.diluted.value, 100),
    "importance, points": (lambda x: x.importance.value, 100),
    "importance of `interact`, points": (lambda x: x.ability_importance.value, 100),
    "attribution index": (lambda x: x.attribution.value, 1),
}


def _cell(values: list[Any], scale: int, signed: bool = False) -> str:
    if None in values:
        return "undefined"
    summed = across_runs([scale * value for value in values], -scale * signed, scale)
    places = 1 if scale > 1 else 2
    return "{iqm:z.{0}f} ({low:z.{0}f} to {high:z.{0}f})".format(places, **summed)


def _curves(folders: dict[str, Path]) -> Figure:
    figure = Figure(figsize=(11, 3.8), dpi=110, layout="constrained")
    for axes, (metric, title) in zip(figure.subplots(1, len(CURVES)), CURVES.items(), strict=True):
        for style, (arm, folder) in zip(plots.STYLES, folders.items(), strict=True):
            rows = list(map(json.loads, (folder / "metrics.jsonl").read_text().splitlines()))
            for run in sorted({row["run"] for row in rows}):
                own = [row for row in rows if row["run"] == run and row["episodes"]]
                points = [x["steps"] / 1e6 for x in own], [x["metrics"][metric] for x in own]
                look = style | {"markevery": 12, "markersize": 4, "linewidth": 1}
                axes.plot(*points, label=None if run else arm, **look)
        axes.set(title=title, xlabel="million steps", ylim=(-0.02, 1.02))
        axes.grid(color="0.9")
    figure.axes[0].set_ylabel("share of training episodes")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=len(ARMS))
    return figure


def measure(seeds: int) -> Findings:
    folders, outcomes, credits, wins = {}, [], {}, []
    for arm, name in ARMS.items():
        recipe, folders[arm] = recipes.load(f"dilution-{name}"), SHIPPED / "dilution" / name
        paths = [str(folders[arm] / f"policy-{run}.npz") for run in range(RUNS)]
        teams = [heistjax.make_team(recipe.game, path).replace(name="run") for path in paths]
        options = dataclasses.replace(recipe.options, eval_seeds=seeds)
        runs = evaluate_runs(dataclasses.replace(recipe, options=options), teams)["runs"]
        wins += [run["metrics"]["success"]["mean"] for run in runs]
        cells = [_cell([run["metrics"][k]["mean"] for run in runs], 100) for k in OUTCOMES]
        crossed = [run["checks"]["cross-play"]["metrics"]["success"]["mean"] for run in runs]
        outcomes.append([arm, *cells, _cell(crossed, 100)])

        game = recipe.stages[-1].game  # so that each arm's credit is under its own rewards
        credits[arm] = [heistjax.credit(game, team, seeds, chunk=512) for team in teams]

    for team in ("hide", "crew"):
        means = heistjax.sweep(recipe.game, team, seeds, chunk=512).rows[0].metrics
        outcomes.append([f"`{team}`", *(f"{100 * means[k].mean:.1f}" for k in OUTCOMES), ""])
    rows = []
    for name, (read, scale) in MEASURES.items():
        for role in game.duties:
            columns = ([read(x.roles[role]) for x in arm] for arm in credits.values())
            cells = [_cell(column, scale, signed="%" not in name) for column in columns]
            rows += [[name, role, *cells]] if set(cells) != {"undefined"} else []
    blocks = {"outcomes": markdown(["team", *OUTCOMES, "success in cross-play"], outcomes)}
    blocks["credit"] = markdown(["measure", "role", *ARMS], rows, labels=2)
    *shared, own = credits.values()
    for name, arms in {"shared": shared, "own": [own]}.items():
        late = ([x.roles[r].diluted.value or 0 for x in arm] for arm in arms for r in LATE_ROLES)
        blocks[name] = span(100 * sum(shares) / RUNS for shares in late) + "%"
    blocks |= {"stalled": str(sum(rate < 0.01 for rate in wins)), "best": f"{max(wins):.0%}"}
    return Findings(blocks, {"dilution-curves": _curves(folders)})
