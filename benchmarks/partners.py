"""Training beside one learned partner, and beside thirty that share a network."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import jax
import publishing

from heistjax._util.tables import markdown
from heistjax.agents import policy_file
from heistjax.learn import recipes
from heistjax.learn.trainer import Trainer
from heistjax.report.manual import Findings

PLACES = {"rendezvous": "spy_2", "heist-tiny": "hacker"}
PARTNERS, TURNS = 30, 5
TABLE = {"steps": 2**15 * (TURNS + 1), "reports": TURNS + 1, "evaluations": 0}


def _rates(game: str, folder: Path) -> list[float]:
    """Returns steps a second with one partner and with all. Their weights are untrained."""
    maker = Trainer(recipes.parse(TABLE | {"game": game, "runs": PARTNERS, "lanes": 4}))
    state = maker.start(maker.intervals[0], len(maker.intervals))
    for run in range(PARTNERS):
        team = maker.policies(state, run)
        policy_file.save(folder / f"policy-{run}.npz", maker.recipe.game, team, {})
    trainers = [
        Trainer(recipes.parse(TABLE | {"game": game, "fixed": {PLACES[game]: partners}}))
        for partners in (str(folder / policy_file.FIRST_RUN), [str(folder)])
    ]
    states, rates = [x.start(x.intervals[0]) for x in trainers], [list[float](), list[float]()]
    for turn in range(TURNS + 1):
        for trainer, state, own in zip(trainers, states, rates, strict=True):
            began = time.perf_counter()
            jax.block_until_ready(trainer.train(state, trainer.intervals[turn]))
            own.append(TABLE["steps"] / (TURNS + 1) / (time.perf_counter() - began))
    return [statistics.median(own[1:]) for own in rates]


def measure(args: argparse.Namespace) -> Findings:
    rows = []
    for game, place in PLACES.items():
        with tempfile.TemporaryDirectory() as folder:
            one, many = _rates(game, Path(folder))
        rates = (f"{round(x, -3):,.0f}" for x in (one, many))
        rows.append([f"`{game}`, `{place}`", *rates, f"{one / many:.2f}"])
    heads = ["game and seat", "steps/s with one partner", f"with {PARTNERS}", "cost"]
    return Findings({"table": markdown(heads, rows)})


if __name__ == "__main__":
    publishing.run("partners", argparse.ArgumentParser(description=__doc__), measure, cache=True)
