"""HEIST/32's team `protocol`, beside the original's planner."""

from heistjax._util.tables import markdown
from heistjax.report import heist32_plots as plots
from heistjax.report import heist32_published as published
from heistjax.report.manual import Findings
from heistjax.report.measuring import PairedSeeds, gap, mean

TEAM = "protocol"


def _budgets(runs: PairedSeeds) -> str:
    rows = []
    for budget, theirs in published.BY_BUDGET.items():
        played = runs.play(TEAM, budget=budget)
        spent = [f"{played[name].mean():.1f}" for name in ("fact_chars", "control_chars")]
        rows.append([str(budget), mean(played["success"]), f"*{theirs}*", *spent])
    heads = ["budget", f"`{TEAM}`", "original planner", "fact characters", "control characters"]
    return markdown(heads, rows, labels=0)


def _reserves(runs: PairedSeeds) -> str:
    rows, reserves = [], next(iter(published.BY_RESERVE.values()))
    for budget, theirs in published.BY_RESERVE.items():
        rates = (mean(runs.wins(TEAM, budget=budget, reserve=reserve)) for reserve in reserves)
        rows.append([f"`{TEAM}`, budget {budget}", *rates])
        rows.append([f"*original planner, budget {budget}*", *(f"*{theirs[x]}*" for x in reserves)])
    return markdown(["reserve", *map(str, reserves)], rows)


def measure(seeds: int) -> Findings:
    standard, locked = (PairedSeeds(game, seeds) for game in ("heist32-v0", "heist32-timelock-v0"))
    texts = {
        "budgets": _budgets(standard),
        "reserves": _reserves(standard),
        "standard": f"{standard.wins(TEAM).mean():.1%}",
        "timelock": f"{locked.wins(TEAM).mean():.1%}",
        "facts_gain": gap(*(standard.wins(TEAM, reserve=reserve) for reserve in (0, 40))),
    }
    return Findings(texts, {"heist32-protocol": plots.beside_original(standard, TEAM)})
