"""The dose experiment: gradients are measured again, and learning is read from a table."""

from collections.abc import Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np

from experiments.dose import design, plot
from experiments.dose.design import ARMS, DOSES, EXTRACTORS, KINDS, Run
from experiments.dose.gradients import Lottery, signal_to_noise
from experiments.dose.statistics import Response, Setup, drowns, geometric, slower
from heistjax._util.tables import markdown
from heistjax.games.heist.dosed import GAME
from heistjax.games.heist.rewards import TASKS
from heistjax.report.manual import Findings
from heistjax.report.measuring import span
from heistjax.runtime.rollouts import Tick
from heistjax.sweeps.statistics import Estimate

SEEDS = 100_000  # for the gradients
BASELINES, CONTROL = ("IPPO", "MAPPO", "QMIX"), "IPPO, own rewards"
SETUPS = [(extractor, kind) for extractor in EXTRACTORS for kind in KINDS]
REWARDS: dict[str, dict[str, Any]] = {
    "compensated": {},
    "plain": {"compensated": False},
    "own": {"shared_reward": False},
}

Ratios = dict[str, dict[str, list[Estimate]]]  # by reward and role, at each dose


def measure(runs: Sequence[Run], seeds: int = SEEDS) -> Findings:
    ratios, rows = gradient_ratios(seeds), []
    for role in TASKS:
        for reward, by_role in ratios.items():
            cells = [f"{1000 * x.mean:.3g} ± {1000 * (x.se or 0):.2g}" for x in by_role[role]]
            rows.append([role, reward, *cells])
    texts = {"gradients": markdown(["role", "reward", *map(_dose, DOSES)], rows, labels=2)}
    early = [ratios["compensated"][role] for role in ("scout", "hacker")]
    texts["drowns"] = " and ".join(dict.fromkeys(drowns(x[0], x[-1]) for x in early))
    texts["fall"] = span(x[0].mean / x[-1].mean for x in early)
    figure = plot.figure(ratios, {setup: _responses(runs, setup) for setup in SETUPS})
    return Findings(texts | learning(runs) | {"seeds": f"{seeds:,}"}, {"dilution": figure})


def gradient_ratios(seeds: int) -> Ratios:
    """A dose changes no action's effect, so one set of episodes serves them all."""

    def lottery(dose: float, rules: dict[str, Any]) -> Lottery:
        game = GAME.configure(dose=dose, **rules)

        def rewards(played: Tick) -> list[dict[str, Any]]:
            totals = (game.returns_if(played.outcome.metrics, alarm) for alarm in (True, False))
            return [{k: jnp.diff(x, prepend=0)[:, None] for k, x in y.items()} for y in totals]

        return Lottery([dose, 1 - dose], rewards)

    points = [(reward, dose) for reward in REWARDS for dose in DOSES]
    lotteries = [lottery(dose, REWARDS[reward]) for reward, dose in points]
    found = dict(zip(points, signal_to_noise(GAME, seeds, lotteries), strict=True))
    return {k: {role: [found[k, x][role].ratio for x in DOSES] for role in TASKS} for k in REWARDS}


def learning(runs: Sequence[Run]) -> dict[str, str]:
    """Every figure that comes from the table of runs."""
    texts = {"_".join(setup): _table(_responses(runs, setup)) for setup in SETUPS}
    rates = [f"{name} {design.best_rate(runs, recipe)}" for name, recipe in ARMS.items()]
    texts["rates"], columns = "; ".join(rates), []
    for extractor in EXTRACTORS:
        arms = _responses(runs, (extractor, "compensated"))
        columns.append(_verdicts(arms))
        usual = [arms[name] for name in BASELINES]
        for name, group in {"usual": usual, "control": [arms[CONTROL]]}.items():
            learnt = np.concatenate([np.isfinite(x.steps[:, -1]) for x in group])
            texts[f"{extractor}_{name}_learnt"] = f"{learnt.sum()} of {len(learnt)}"
            texts[f"{extractor}_{name}_wins"] = (
                span(100 * x.wins[:, -1].mean() for x in group) + "%"
            )
        texts[f"{extractor}_slowdown"] = span((geometric(x.slowing).mean for x in usual), 1)
    rows = [[part, *(column[part] for column in columns)] for part in columns[0]]
    heads = ["part of the claim", *(f"{name} extractor" for name in EXTRACTORS)]
    return texts | {"verdicts": markdown(heads, rows, labels=3)}


def _responses(runs: Sequence[Run], setup: Setup) -> dict[str, Response]:
    trained = {name: x for name, x in ARMS.items() if design.is_trained(x, setup[1])}
    return {name: Response.of(runs, recipe, setup) for name, recipe in trained.items()}


def _verdicts(arms: Mapping[str, Response]) -> dict[str, str]:
    def compared(first: str, second: str) -> str:
        factor, verdict = slower(arms[first], arms[second])
        return f"{verdict}: {_interval(factor)}"

    found = {f"It slows; it stops {k}": f"{x.slows}; {x.stops}" for k, x in arms.items()}
    return found | {
        "Sharing the reward is the cause": compared("IPPO", CONTROL),
        "PPO + COMA baseline is a cure": compared("MAPPO", "PPO + COMA baseline"),
        "Counterfactual credit is a cure": compared("MAPPO", "counterfactual"),
    }


def _table(arms: Mapping[str, Response]) -> str:
    rows = []
    for name, x in arms.items():
        steps = [
            f"{np.exp(logs.mean()) / 1000:.0f}{f' [{never}]' * bool(never)}"
            for logs, never in zip(x.logs.T, x.never.tolist(), strict=True)
        ]
        trend = f"{x.trend:.3f}" if x.trend >= 0.001 else "< 0.001"
        wins = ", ".join(f"{100 * share:.0f}" for share in x.wins.mean(0))
        rows.append([name, *steps, _interval(geometric(x.slowing)), trend, wins])
    return markdown(["learner", *map(_dose, DOSES), "slowdown", "trend, p", "wins, %"], rows)


def _dose(dose: float) -> str:
    return f"dose {dose:g}"


def _interval(x: Estimate) -> str:
    return f"{x.mean:.1f} ({x.low:.1f} to {x.high:.1f})"
