"""HEIST/32's teams on paired seeds."""

from typing import Any

import numpy as np

from heistjax._util.tables import markdown, printable
from heistjax.reference.heist32 import Engine
from heistjax.reference.heist32.plans import winning_plan
from heistjax.registry import make
from heistjax.report import heist32_plots as plots
from heistjax.report import heist32_published as published
from heistjax.report.manual import Findings
from heistjax.report.measuring import PairedSeeds, gap, mean
from heistjax.teams import configure_both

TEAMS = ("planner", "convention", "solo", "random")
BUDGETS = (0, 3, 4, 5, 6, 8, 12, 16, 24, 32, 64, 400)
BUDGETS_WITHOUT_RESERVE = (4, 8, 12, 16, 24, 32, 64, 400)
RESERVES = (0, 5, 12, 24, 40)


def _code(team: str) -> str:
    return "`" + printable(team).replace("`", "'").replace("|", "\\|") + "`"


def _teams(runs: PairedSeeds, with_original: bool) -> str:
    rows = []
    for team in TEAMS:
        played = runs.play(team)
        ours = [mean(played[name]) for name in ("success", "breached")]
        rows.append([f"`{team}`", *ours, f"{played['press_alarm'].mean():.2f}"])
        if with_original and team in published.TEAMS:
            success, breached, alarm = published.TEAMS[team]
            rows.append([f"*original {team}*", f"*{success}*", f"*{breached}*", f"*{alarm:.2f}*"])
    return markdown(["team", "success %", "breached %", "alarm from lone presses"], rows)


def _team_gaps(*variants: PairedSeeds) -> str:
    rows = [
        [f"`{runs.game}`", f"`planner` - `{team}`", gap(runs.wins("planner"), runs.wins(team))]
        for runs in variants
        for team in ("convention", "solo")
    ]
    return markdown(["game", "teams", "points of success, with 95% interval"], rows, labels=2)


def _budgets(runs: PairedSeeds, with_original: bool, team: str = "planner") -> str:
    heads = ["budget", _code(team), "`convention`", "fact characters", "control characters"]
    rows = []
    for budget in BUDGETS:
        played = runs.play(team, budget=budget)
        rates = [mean(played["success"]), mean(runs.wins("convention"))]
        spent = [f"{played[name].mean():.1f}" for name in ("fact_chars", "control_chars")]
        rows.append([str(budget), *rates, *spent])
        if team != "planner":
            usual = runs.wins("planner", budget=budget)
            rows[-1][2:2] = [mean(usual), gap(played["success"], usual)]
    heads[2:2] = ["`planner`", "difference, with 95% interval"] * (team != "planner")
    if with_original:
        heads[2:2] = ["original planner", "`planner`, reserve 0"]
        for budget, row in zip(BUDGETS, rows, strict=True):
            bare = budget in BUDGETS_WITHOUT_RESERVE
            row[2:2] = [
                f"*{published.BY_BUDGET[budget]}*" if budget in published.BY_BUDGET else "",
                mean(runs.wins("planner", budget=budget, reserve=0)) if bare else "",
            ]
    return markdown(heads, rows, labels=0)


def _reserves(runs: PairedSeeds, team: str = "planner") -> str:
    rows = []
    for budget, theirs in published.BY_RESERVE.items():
        for name in dict.fromkeys((team, "planner")):
            rates = (runs.wins(name, budget=budget, reserve=reserve) for reserve in RESERVES)
            rows.append([f"{_code(name)}, budget {budget}", *map(mean, rates)])
        cells = (f"*{theirs[reserve]}*" if reserve in theirs else "" for reserve in RESERVES)
        rows.append([f"*original planner, budget {budget}*", *cells])
    rows.append(["`convention`", *[mean(runs.wins("convention"))] * len(RESERVES)])
    return markdown(["reserve", *map(str, RESERVES)], rows)


def _contrasts(runs: PairedSeeds, *pairs: tuple[tuple[int, int], tuple[int, int]]) -> str:
    """Returns a table of the planner against itself, for pairs of (budget, reserve)."""
    rows = [
        [
            *(f"budget {budget}, reserve {reserve}" for budget, reserve in pair),
            gap(
                *(runs.wins("planner", budget=budget, reserve=reserve) for budget, reserve in pair)
            ),
        ]
        for pair in pairs
    ]
    return markdown(["a", "b", "a - b in points, with 95% interval"], rows, labels=2)


def _failures(*variants: PairedSeeds) -> str:
    rows = []
    for runs in variants:
        setups: dict[str, dict[str, np.ndarray]] = {f"`{team}`": runs.play(team) for team in TEAMS}
        setups["`planner`, budget 0"] = runs.play("planner", budget=0)
        for label, x in setups.items():
            busts = [x["busted"] & ~x["breached"], x["busted"] & x["breached"]]
            kinds = [*busts, x["empty_handed"], x["timeout_orbit"], x["timeout_other"]]
            counts = (f"{kind.sum():,}" for kind in kinds)
            rows.append([f"`{runs.game}`", label, *counts, f"{x['patrol_alarm'].mean():.2f}"])
    heads = ["busted, vault shut", "busted, vault open", "empty-handed", "orbit", "other timeout"]
    return markdown(["game", "team", *heads, "alarm from patrols"], rows, labels=2)


def _boards(*variants: PairedSeeds) -> str:
    rows = []
    for runs in variants:
        settings: dict[str, Any] = make(runs.game).settings
        lost = (np.flatnonzero(~runs.wins("planner")) + 1).tolist()
        unwon = [seed for seed in lost if winning_plan(Engine(seed, **settings)) is None]
        counts = (f"{runs.seeds - len(lost):,}", f"{len(lost) - len(unwon):,}")
        rows.append([f"`{runs.game}`", *counts, ", ".join(map(str, unwon)) or "none"])
    return markdown(["game", "won by `planner`", "won by a searched plan", "seeds not won"], rows)


def _tables(standard: PairedSeeds, locked: PairedSeeds) -> dict[str, str]:
    return {
        "boards": _boards(standard, locked),
        "teams": _teams(standard, with_original=True),
        "budgets": _budgets(standard, with_original=True),
        "reserves": _reserves(standard),
        "timelock-teams": _teams(locked, with_original=False),
        "timelock-budgets": _budgets(locked, with_original=False),
        "gaps": _team_gaps(standard, locked),
        "failures": _failures(standard, locked),
        "saturation": _contrasts(standard, ((4, 24), (3, 24)), ((400, 24), (4, 24))),
        "allocation": _contrasts(standard, *(((b, 24), (b, 0)) for b in (8, 16, 24, 32))),
        "optimum": _contrasts(
            standard, ((32, 24), (32, 0)), ((32, 24), (32, 40)), ((16, 5), (16, 40))
        ),
    }


def _verdicts(standard: PairedSeeds, locked: PairedSeeds) -> dict[str, str]:
    """Returns the figures that the README and the verdicts quote."""

    def rate(budget: int, reserve: int) -> float:
        return float(100 * standard.wins("planner", budget=budget, reserve=reserve).mean())

    return {
        "planner": f"{standard.wins('planner').mean():.1%}",
        "convention": f"{standard.wins('convention').mean():.1%}",
        "locked_convention": f"{locked.wins('convention').mean():.1%}",
        "facts_gain": f"{rate(400, 24) - rate(4, 24):.2f}",
        "too_little": f"{rate(16, 5) - rate(16, 0):.0f}",
        "too_much": f"{rate(16, 5) - rate(16, 40):.2f}",
    }


def measure(seeds: int) -> Findings:
    standard, locked = (PairedSeeds(game, seeds) for game in ("heist32-v0", "heist32-timelock-v0"))
    figures = {
        "heist32-teams": plots.teams(standard, locked, TEAMS),
        "heist32-budget": plots.budgets(standard, locked, BUDGETS, BUDGETS_WITHOUT_RESERVE),
        "heist32-reserve": plots.reserves(standard, RESERVES),
    }
    return Findings(_tables(standard, locked) | _verdicts(standard, locked), figures)


def of_team(team: str, seeds: int) -> Findings:
    """Returns the tables by budget and by reserve for any team, beside `planner`."""
    runs = PairedSeeds("heist32-v0", seeds)
    reserves = f"{_code(team)} has no setting `reserve`."
    if "reserve" in configure_both(runs.game, team).declared:
        reserves = _reserves(runs, team)
    return Findings({"budgets": _budgets(runs, False, team), "reserves": reserves})
