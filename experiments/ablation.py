"""What makes PPO strong on HEIST: one change at a time, each trained from several seeds."""

import argparse
import functools
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

import heistjax
from benchmarks import publishing
from experiments import short_runs
from experiments.ablated import OpenHeist, Tweaked
from heistjax._util.tables import markdown
from heistjax.learn import recipes
from heistjax.learn.trainer import Trainer
from heistjax.report.manual import Findings

RUNS = 3
STEPS = 1_500_000
REPORTS = 20
LAST = 4  # reports, over which a run's final figures are taken
GATE = 0.8  # the share of wins at which a curriculum goes on
ENDINGS = ("success", "alarm", "timeout")

_COMMON = {"critic": "central", "shared": True, "reward_scale": 0.2, "reports": REPORTS}
_COMMON |= {"cell": "gru", "minibatches": 8, "learning_rate": 0.003, "trace_decay": 0.95}
_BONUS = {"novelty": [0.1, 0.03], "progress": [0.1, 0.03], "caution": 0.5, "guarding": 0.03}
_PAY = {"alarm_penalty": 5, "step_cost": 0, "shared_reward": False}
_VIEWED = _COMMON | {"game": "heist-small-v0", "steps": STEPS, "settings": _PAY}
_VIEWED |= {"limit": "end", "discount": 0.98, "trace_decay": 0.9}


def _mapped(game: str = "heist-small-v0", turned: float = 1.0) -> Any:
    opened = OpenHeist(**vars(heistjax.make(game)), turned=turned)
    sensing = {"senses": "map", "recurrent": False, "bonus": _BONUS, "learner": Tweaked}
    return _VIEWED | sensing | {"game": opened}


class Arm(NamedTuple):
    recipe: dict[str, Any]
    first: dict[str, Any] | None = None  # played until it wins `GATE`, out of the same steps


def arms() -> dict[str, dict[str, Arm]]:
    """By table. The first of each is what the others are compared with."""
    base = _mapped()
    guarded = _COMMON | {"game": "heist-tiny-v0", "settings": {"guards": 1}, "steps": STEPS}
    guarded |= {"start": "heist-tiny-mappo"}
    return {
        "changes": {
            "The base": Arm(base),
            "Add value normalisation": Arm(base | {"normalised": 1.0}),
            "Add the true state to the critic": Arm(base | {"state_critic": 1.0}),
            "Four epochs, with a KL limit of 0.02": Arm(base | {"epochs": 4, "kl_limit": 0.02}),
            "Begin on `heist-tiny`, until it wins 80%": Arm(base, _mapped("heist-tiny-v0")),
            "No egocentric frame": Arm(_mapped(turned=0.0)),
            "No bonus for novelty": Arm(base | {"bonus": _BONUS | {"novelty": 0}}),
            "No map or bonus: a GRU on the view": Arm(_VIEWED),
            "The same, convolutional": Arm(_VIEWED | {"network": "examples.conv:Conv"}),
        },
        "limit": {f'`limit = "{x}"`': Arm(guarded | {"limit": x}) for x in ("bootstrap", "end")},
    }


def train(arm: Arm, programs: dict[Any, Any], run: int) -> list[list[float]]:
    """For each report, the episodes of the arm's own game that ended in each of `ENDINGS`."""
    varied = ["normalised", "state_critic", "kl_limit"]
    trainers = [
        Trainer(recipes.load(recipe, {"seed": 100 + run}), varied=varied, programs=programs)
        for recipe in (arm.first, arm.recipe)
        if recipe
    ]
    state, counts = trainers[0].start(trainers[0].intervals[0]), []
    for interval in trainers[0].intervals:
        state, sums = trainers[0].train(state, interval)
        ended = [float(sums["totals"][name][0]) for name in ENDINGS]
        counts.append([0.0] * len(ENDINGS) if trainers[1:] else ended)
        if trainers[1:] and ended[0] > GATE * sum(ended):
            del trainers[0]
            state = trainers[0].reset_envs(state, interval)
    return counts


def _table(runs: dict[str, list[Any]]) -> str:
    def shares(counts: Any) -> Any:
        return 100 * counts.sum(1) / np.maximum(counts.sum((1, 2))[:, None], 1)

    final = {name: shares(np.array(x)[:, -LAST:]) for name, x in runs.items()}
    early = {name: shares(np.array(x)[:, LAST : 2 * LAST])[:, 0] for name, x in runs.items()}
    base, rows = next(iter(final.values())), []
    for name, own in final.items():
        low, high = stats.ttest_ind(own[:, 0], base[:, 0], equal_var=False).confidence_interval()
        change = "" if own is base else f"{(low + high) / 2:+.1f} ({low:+.1f} to {high:+.1f})"
        each = ", ".join(f"{x:.1f}" for x in sorted(own[:, 0]))
        rows.append([name, f"{early[name].mean():.1f}", each, change, f"{own[:, 2].mean():.1f}"])
    return markdown(["", "early wins", "final wins, by run", "change", "final timeouts"], rows)


def measure(args: argparse.Namespace) -> Findings:
    programs: dict[Any, Any] = {}
    texts = {"runs": str(RUNS), "steps": f"{STEPS / 1e6:g} million"}
    for table, group in arms().items():
        jobs: Any = {k: (functools.partial(train, x, programs), RUNS) for k, x in group.items()}
        done = short_runs.kept_runs(jobs, args.keep)
        texts[table] = _table({name: done[name] for name in group})
    return Findings(texts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    short_runs.add_keep(parser)
    publishing.run("ablation", parser, measure)
