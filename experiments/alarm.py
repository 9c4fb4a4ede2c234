"""Learners on `heist-alarm`, given only as many steps as the original's paper gave its own."""

import argparse
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

import heistjax
from benchmarks import publishing
from experiments import short_runs
from heistjax._util.tables import markdown
from heistjax.learn import recipes
from heistjax.report.manual import Findings

STEPS = {"heist-alarm-medium": 500_000, "heist-alarm-large": 900_000, "heist-alarm": 1_600_000}
RUNS = {"sensed": 3, "plain": 1}
FIRST_SEED = 100  # the recipes were tuned on lower ones
EVALUATED = 1024

_VARIED = ("learning_rate", "steps", "discount", "trace_decay")
_PLAIN = {"version": 1, "critic": "central", "shared": True, "lanes": 128, "minibatches": 4}
_PLAIN |= {"cell": "gru", "learning_rate": 0.003, "trace_decay": 0.95}


def one_run(kind: str, game: str, run: int) -> list[float]:
    """Percent of unseen episodes that are won, and the seconds of training."""
    table = f"{game}-scratch" if kind == "sensed" else _PLAIN | {"game": game, "steps": 1}
    recipe = recipes.load(table, {"seed": FIRST_SEED + run, "steps": STEPS[game], "reports": 20})
    policies, _, seconds = short_runs.trained(recipe, _VARIED)
    found = heistjax.sweep(game, policies, seeds=EVALUATED, chunk=128)
    return [100 * found.rows[0].metrics["success"].mean, seconds]


def jobs() -> dict[str, tuple[Callable[[int], Any], int]]:
    return {
        f"{kind} {game}": (functools.partial(one_run, kind, game), count)
        for kind, count in RUNS.items()
        for game in STEPS
    }


def measure(args: argparse.Namespace) -> Findings:
    done, texts, rows = short_runs.kept_runs(jobs(), args.keep), {"seeds": f"{EVALUATED:,}"}, []
    for kind in RUNS:
        runs = {game: np.array(done[f"{kind} {game}"]).T for game in STEPS}
        texts[kind] = " | ".join(f"{wins.mean():.1f}" for wins, _ in runs.values())
        for game, (wins, seconds) in runs.items():
            by_run = ", ".join(f"{x:.1f}" for x in sorted(wins, reverse=True))
            rows.append(
                [
                    kind,
                    f"`{game}`",
                    f"{STEPS[game] / 1e6:g} M",
                    f"{seconds.mean() / 60:.1f}",
                    by_run,
                ]
            )
    return Findings(
        texts | {"runs": markdown(["recipe", "game", "steps", "minutes", "wins, by run"], rows)}, {}
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    short_runs.add_keep(parser)
    publishing.run("brief", parser, measure)
