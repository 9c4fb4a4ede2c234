"""The assisted learners on `heist-alarm`, with only the steps that the original's paper gave."""

import argparse
import functools
from typing import Any

import numpy as np

import heistjax
from benchmarks import publishing
from experiments import short_runs
from heistjax._util.tables import markdown
from heistjax.learn import recipes
from heistjax.report.manual import Findings

STEPS = {"heist-alarm-medium": 500_000, "heist-alarm-large": 900_000, "heist-alarm": 1_600_000}
RUNS = 3
FIRST_SEED = 100  # the recipes were tuned on lower ones
EVALUATED = 1024

_VARIED = ("learning_rate", "steps", "discount", "trace_decay")


def one_run(game: str, run: int) -> list[float]:
    """Percent of unseen episodes that are won, and the seconds of training."""
    changes = {"seed": FIRST_SEED + run, "steps": STEPS[game], "reports": 20}
    policies, _, seconds = short_runs.trained(recipes.load(f"{game}-scratch", changes), _VARIED)
    found = heistjax.sweep(game, policies, seeds=EVALUATED, chunk=128)
    return [100 * found.rows[0].metrics["success"].mean, seconds]


def measure(args: argparse.Namespace) -> Findings:
    jobs: Any = {game: (functools.partial(one_run, game), RUNS) for game in STEPS}
    done, means, rows = short_runs.kept_runs(jobs, args.keep), [], []
    for game, steps in STEPS.items():
        wins, seconds = np.array(done[game]).T
        means.append(f"{wins.mean():.1f}")
        by_run = ", ".join(f"{x:.1f}" for x in sorted(wins, reverse=True))
        rows.append([f"`{game}`", f"{steps / 1e6:g} M", f"{seconds.mean() / 60:.1f}", by_run])
    runs = markdown(["game", "steps", "minutes", "wins, by run"], rows)
    return Findings({"seeds": f"{EVALUATED:,}", "sensed": " | ".join(means), "runs": runs})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    short_runs.add_keep(parser)
    publishing.run("brief", parser, measure)
