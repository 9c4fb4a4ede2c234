"""Whether this machine's devices give the known answers, and how fast."""

import functools
import tempfile
from collections.abc import Callable
from typing import NamedTuple

from jax.errors import JaxRuntimeError

from heistjax import registry
from heistjax.errors import InputError, quote
from heistjax.learn.training import train
from heistjax.replay.parity import check_parity
from heistjax.runtime import benchmark
from heistjax.sweeps.api import sweep

# By game: the ticks that its first team plays on seeds 1 to `SEEDS`, as a CPU counts them.
TICKS = {"lighthouse-v0": 341_516, "heist32-v0": 733_586, "heist-small-v0": 761_965}
SEEDS = 10_000
PARITY_SEEDS = 100
RECIPE, STEPS = "heist-tiny-mappo", 2_000_000


class Finding(NamedTuple):
    check: str
    subject: str
    result: str
    passed: bool | None  # None for a figure that cannot fail


Probe = Callable[[str], Finding]


def checks(games: list[str]) -> list[tuple[Probe, str]]:
    pairs = [(check, game) for game in games for check in (_parity, _sweep, _speed)]
    return [*pairs, (_training, RECIPE)]


def attempt(check: Probe, subject: str) -> Finding:
    """A device that cannot compile or hold one check still gets its table."""
    try:
        return check(subject)
    except (JaxRuntimeError, InputError) as error:
        return Finding(check.__name__.strip("_"), subject, quote(str(error), 200), False)


def _parity(game: str) -> Finding:
    result = check_parity(game, seeds=PARITY_SEEDS)
    agreed = f"{sum(tally.ticks for tally in result.plays.values()):,} ticks equal"
    return Finding("parity", game, str(result.difference or agreed), result.difference is None)


def _sweep(game: str) -> Finding:
    result = sweep(game, seeds=SEEDS)
    ticks = round(result.rows[0].metrics["ticks"].mean * SEEDS)
    text = f"{ticks:,} ticks in {SEEDS:,} episodes; a CPU plays {TICKS[game]:,}"
    return Finding(f"sweep of {result.team}", game, text, ticks == TICKS[game])


def _speed(game: str) -> Finding:
    build = functools.partial(benchmark.random_play, registry.make(game))
    best = max(benchmark.measure(build, benchmark.usual_batches()))
    text = f"{best.steps_per_s:,.0f} steps/s at batch {best.batch:,}"
    return Finding("random play", game, text, None)


def _training(recipe: str) -> Finding:
    """It passes if the team has begun to learn: random play seldom disables the terminal."""
    reports = []
    with tempfile.TemporaryDirectory() as folder:
        settings = {"steps": STEPS, "reports": 10, "eval_seeds": 512}
        result = train(
            recipe, folder, settings=settings, on_report=lambda rows, _: reports.append(rows[0])
        )
    before, after = reports[0]["metrics"]["disabled"], result["metrics"]["disabled"]["iqm"]
    text = f"{max(row['steps_per_s'] for row in reports):,.0f} steps/s; terminals disabled went "
    text += f"from {before:.0%} to {after:.0%} in {STEPS:,} steps"
    return Finding("training", recipe, text, after > before + 0.2)
