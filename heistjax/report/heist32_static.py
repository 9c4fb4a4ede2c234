"""The static variant's teams on paired seeds."""

import itertools
from typing import Any

import numpy as np

from heistjax._util.tables import markdown
from heistjax.reference.heist32.plans import winning_plan
from heistjax.reference.heist32.static import Engine
from heistjax.report.manual import Findings
from heistjax.report.measuring import PairedSeeds, gap, mean

GAME = "heist32-static-v0"
TALKERS = ("cipher", "clicker", "literal")
TEAMS = (*TALKERS, "convention")
BUDGETS = (4, 8, 16, 32, 400)
RESERVES = (0, 5, 8, 12, 40)
RESERVE_BUDGETS = (16, 32)

# The best that was found for a team that has all the control tokens it wants, and no facts.
_NO_FACTS: dict[str, Any] = {"budget": 400, "reserve": 400, "scout_until": 70, "patience": 128}


def _budgets(runs: PairedSeeds) -> str:
    rows = []
    for budget in BUDGETS:
        played = runs.play("cipher", budget=budget)
        rates = [mean(runs.wins(team, budget=budget)) for team in TALKERS]
        spent = [f"{played[name].mean():.1f}" for name in ("fact_chars", "control_chars")]
        rows.append([str(budget), *rates, mean(runs.wins("convention")), *spent])
    heads = ["budget", *(f"`{team}`" for team in TEAMS), "fact characters", "control characters"]
    return markdown(heads, rows, labels=0)


def _with_reserve(runs: PairedSeeds, budget: int, reserve: int) -> np.ndarray:
    return runs.wins("cipher", budget=budget, reserve=reserve, share=1)


def _tried(runs: PairedSeeds, budget: int) -> list[np.ndarray]:
    """Returns the wins of every talker that this section plays at `budget`."""
    reserves = RESERVES if budget in RESERVE_BUDGETS else ()
    teams = [runs.wins(team, budget=budget) for team in TALKERS]
    return teams + [_with_reserve(runs, budget, reserve) for reserve in reserves]


def _rises(runs: PairedSeeds) -> str:
    rows = []
    for pair in itertools.pairwise(BUDGETS):
        default = [runs.wins("cipher", budget=budget) for budget in pair]
        best = [max(_tried(runs, budget), key=np.count_nonzero) for budget in pair]
        rows.append(["{} to {}".format(*pair), gap(*default[::-1]), gap(*best[::-1])])
    return markdown(["budget", "`cipher`", "the best on this page at each budget"], rows)


def _reserves(runs: PairedSeeds) -> str:
    rows = []
    for budget in RESERVE_BUDGETS:
        wins = [_with_reserve(runs, budget, reserve) for reserve in RESERVES]
        best = max(wins, key=np.count_nonzero)
        rows.append([f"budget {budget}", *map(mean, wins), gap(best, wins[0]), gap(best, wins[-1])])
    gains = (f"best - reserve {x}" for x in (RESERVES[0], RESERVES[-1]))
    return markdown(["reserve", *map(str, RESERVES), *gains], rows)


def _failures(runs: PairedSeeds) -> str:
    setups = {f"`cipher`, budget {x}": runs.play("cipher", budget=x) for x in BUDGETS}
    setups |= {"`cipher`, no facts": runs.play("cipher", **_NO_FACTS)}
    setups |= {"`convention`": runs.play("convention")}
    rows = []
    for label, x in setups.items():
        kinds = [x["busted"], x["timeout"] & ~x["breached"], x["timeout"] & x["breached"]]
        rows.append([label, *(f"{100 * kind.mean():.1f}" for kind in kinds)])
    return markdown(["team", "busted", "timeout, vault shut", "timeout, vault open"], rows)


def _boards(runs: PairedSeeds) -> str:
    """Returns a table of winnable boards, for a tenth of the seeds: a failed search is slow."""
    played = [wins for budget in BUDGETS for wins in _tried(runs, budget)]
    won = np.any(played, 0)[: runs.seeds // 10]
    lost = (np.flatnonzero(~won) + 1).tolist()
    planned = sum(winning_plan(Engine(seed)) is not None for seed in lost)
    counts = (len(won), won.sum(), planned, len(lost) - planned)
    heads = ["seeds", "won by a team on this page", "won by a searched plan", "not won"]
    return markdown(heads, [[f"{count:,}" for count in counts]], labels=0)


def measure(seeds: int) -> Findings:
    runs = PairedSeeds(GAME, seeds)
    rich, no_facts = runs.wins("cipher", budget=400), runs.wins("cipher", **_NO_FACTS)
    return Findings(
        {
            "budgets": _budgets(runs),
            "rises": _rises(runs),
            "reserves": _reserves(runs),
            "failures": _failures(runs),
            "boards": _boards(runs),
            "convention": f"{runs.wins('convention').mean():.1%}",
            "poor": f"{runs.wins('cipher', budget=BUDGETS[0]).mean():.1%}",
            "rich": f"{rich.mean():.1%}",
            "no_facts": f"{no_facts.mean():.1%}",
            "facts_gain": gap(rich, no_facts),
        }
    )
