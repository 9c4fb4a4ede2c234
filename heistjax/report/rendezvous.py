"""The rendezvous game's exact optima, beside what its teams win in play."""

from fractions import Fraction

import heistjax
from heistjax._util.tables import markdown
from heistjax.games.rendezvous import rules, search
from heistjax.report.manual import Findings
from heistjax.report.measuring import PairedSeeds, mean, span

GAME = "rendezvous-v0"
TEAMS = ("optimal", "silent")
BUDGETS = range(rules.FULL_BUDGET + 1)
STATICS = (0, 0.25, 0.5, 0.75, 1)


def measure(seeds: int) -> Findings:
    played, static = PairedSeeds(GAME, seeds), heistjax.make(GAME).rules.static
    rows = []
    for budget in BUDGETS:
        best = _optimum(budget, static)
        once = frozenset(pair for pair in search.affordable(budget) if rules.SILENCE in pair)
        exact = [str(best), _percent(best), _percent(search.solve(once, static).success)]
        rows.append([budget, *exact, *(mean(played.wins(x, budget=budget)) for x in TEAMS)])
    heads = ["budget", "optimum", "in percent", "with one token each", *(f"`{x}`" for x in TEAMS)]
    by_static = ([x, *(_percent(_optimum(budget, x)) for budget in BUDGETS)] for x in STATICS)
    return Findings(
        {
            "optima": markdown(heads, rows),
            "statics": markdown(["static", *(f"budget {x}" for x in BUDGETS)], by_static),
            "range": span((100 * float(_optimum(x, static)) for x in BUDGETS), 1) + "%",
        }
    )


def _optimum(budget: int, static: float) -> Fraction:
    best = heistjax.make(GAME, budget=budget, static=static).optimum()
    assert best is not None
    return best


def _percent(chance: Fraction) -> str:
    return f"{100 * float(chance):.2f}"
