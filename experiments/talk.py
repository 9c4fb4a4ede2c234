"""Talk learned from nothing: which aids it needs, and how near it comes to a known optimum."""

import argparse
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import heistjax
from benchmarks import publishing
from experiments import short_runs
from heistjax._util.tables import markdown
from heistjax.learn import recipes
from heistjax.report import plots
from heistjax.report.manual import Findings
from heistjax.report.rendezvous import BUDGETS, GAME

FIRST_SEED = 100  # the recipes were tuned on lower ones
ARM_RUNS, BUDGET_RUNS = 2, 5
EVALUATED = 200_000  # episodes of Rendezvous
NEAR = 2  # points

_VARIED = ("learning_rate", "message_entropy", "steps", "discount", "trace_decay", "signalling")


def arms() -> dict[str, dict[str, Any]]:
    """A short form of `heist32-static-scratch`, with no GRU and no static, and changes to it."""
    base = dict(recipes.read("heist32-static-scratch"))
    near = base["stages"][0]["settings"] | {"static": 0}
    free = {"steps": 250_000, "entropy": 0.02, "settings": near, "bonus": {"progress": 0.05}}
    rising: dict[str, Any] = {"progress": 0.05, "caution": [0.015, 0.03], "thrift": [0, 0.002]}
    priced = free | {"steps": 750_000, "entropy": 0.04, "bonus": rising}
    base |= {"stages": [free, priced], "recurrent": False, "dial": 100, "reports": 10}
    dearest = {name: np.max(x).item() for name, x in rising.items()}
    far = {"head_start": 0, "max_ticks": 128}
    no_dial = base | {"dial": 0}
    return {
        "The base: DIAL and both curricula": base,
        "No DIAL": no_dial,
        "Signalling in place of DIAL": no_dial | {"signalling": 0.05},
        "Listening in place of DIAL": no_dial | {"listening": 0.05},
        "Both in place of DIAL": no_dial | {"signalling": 0.05, "listening": 0.05},
        "No curriculum on price": base
        | {"stages": [x | {"bonus": dearest} for x in (free, priced)]},
        "No curriculum on distance": base
        | {"stages": [x | {"settings": near | far} for x in (free, priced)]},
    }


def _trained(recipe: recipes.Recipe) -> tuple[dict[str, Any], dict[str, float]]:
    """The policies, and the means of the metrics in the last report."""
    aid = "listening" if recipe.value("listening") else "dial"
    return short_runs.trained(recipe, (*_VARIED, aid))[:2]


def arm_run(table: dict[str, Any], run: int) -> list[float]:
    """Percent of episodes in which the vault opens, and wrong presses in an episode."""
    recipe = recipes.load(table, {"seed": FIRST_SEED + run})
    means = _trained(recipe)[1]
    return [100 * means["breached"], means["press_alarm"] / recipe.game.rules.press_points]


def budget_run(budget: int, run: int) -> float:
    """Percent of unseen episodes that are won."""
    changes = {"seed": FIRST_SEED + run, "budget": budget}
    senses = {} if budget else {"senses": "turned"}
    policies = _trained(recipes.load("rendezvous-scratch", changes | senses))[0]
    found = heistjax.sweep(heistjax.make(GAME, budget=budget), policies, seeds=EVALUATED)
    return 100 * found.rows[0].metrics["success"].mean


def _listed(values: Any, places: int = 1) -> str:
    return ", ".join(f"{x:.{places}f}" for x in values)


def _figure(wins: list[list[float]], optima: list[float]) -> Figure:
    xlabel = "budget in characters for each spy: talk is dearer to the left"
    figure, axes = plots.panel(f"Rendezvous ({EVALUATED:,} seeds)", xlabel, "success")
    axes.axhline(optima[0], color="black", linestyle=":", label="no talk: silent")
    axes.plot(BUDGETS, optima, label="the exact optimum, and best script", **plots.STYLES[0])
    label = f"learned: median of {BUDGET_RUNS} runs, and each run"
    axes.plot(BUDGETS, np.median(wins, 1), label=label, **plots.STYLES[1])
    places = np.add.outer(BUDGETS, np.linspace(-0.08, 0.08, BUDGET_RUNS))
    axes.scatter(places, wins, 10, plots.STYLES[1]["color"], alpha=0.6)
    axes.set(xticks=BUDGETS, ylim=(0, 100))
    axes.yaxis.set_major_formatter("{x:.0f}%")
    axes.legend(frameon=False, loc="lower right")
    return figure


def jobs() -> dict[str, tuple[Callable[[int], Any], int]]:
    """By name: what makes one run, and how many there are."""
    found: dict[str, Any] = {
        k: (functools.partial(arm_run, x), ARM_RUNS) for k, x in arms().items()
    }
    return found | {f"budget {x}": (functools.partial(budget_run, x), BUDGET_RUNS) for x in BUDGETS}


def measure(args: argparse.Namespace) -> Findings:
    done = short_runs.kept_runs(jobs(), args.keep)
    rows = []
    for name in arms():
        opened, wrong = zip(*sorted(done[name], reverse=True), strict=True)
        rows.append([name, _listed(opened, 0), _listed(wrong)])
    texts = {"ablation": markdown(["", "vault opened, by run", "wrong presses, by run"], rows)}

    wins = [sorted(done[f"budget {x}"], reverse=True) for x in BUDGETS]
    optima = [100 * float(heistjax.make(GAME, budget=x).optimum() or 0) for x in BUDGETS]
    near = (
        [budget, f"{best:.1f}", _listed(own), sum(x >= best - NEAR for x in own)]
        for budget, best, own in zip(BUDGETS, optima, wins, strict=True)
    )
    heads = ["budget", "optimum", "learned, by run", f"runs within {NEAR} points"]
    texts |= {"rendezvous": markdown(heads, near), "seeds": f"{EVALUATED:,}"}
    return Findings(texts, {"price-rendezvous": _figure(wins, optima)})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    short_runs.add_keep(parser)
    publishing.run("aids", parser, measure)
