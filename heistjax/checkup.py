"""Whether this machine's devices give the known answers, and how fast."""

import functools
import tempfile
from collections.abc import Callable, Iterator
from typing import NamedTuple

from heistjax import benchmark, registry
from heistjax.learn.training import train
from heistjax.replay.parity import check_parity
from heistjax.sweeps import sweep

# By game: the ticks that its first team plays on seeds 1 to `SEEDS`, as a CPU counts them.
TICKS = {"lighthouse-v0": 0, "heist32-v0": 0, "heist-small-v0": 0}
SEEDS = 10_000
PARITY_SEEDS = 100
RECIPE, STEPS = "heist-tiny-mappo", 2_000_000


class Finding(NamedTuple):
    check: str
    subject: str
    result: str
    passed: bool | None  # None for a figure that cannot fail


def checks(games: list[str]) -> Iterator[Callable[[], Finding]]:
    for game in games:
        yield from (functools.partial(check, game) for check in (_parity, _sweep, _speed))
    yield _training


def _parity(game: str) -> Finding:
    result = check_parity(game, PARITY_SEEDS)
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
    return Finding(
        "random play", game, f"{best.steps_per_s:,.0f} steps/s at batch {best.batch:,}", None
    )


def _training() -> Finding:
    """It passes if the team has begun to learn: random play seldom disables the terminal."""
    reports = []
    with tempfile.TemporaryDirectory() as folder:
        settings = {"steps": STEPS, "reports": 10, "eval_seeds": 512}
        result = train(
            RECIPE, folder, settings=settings, progress=lambda rows, _: reports.append(rows[0])
        )
    before, after = reports[0]["metrics"]["disabled"], result["metrics"]["disabled"]["iqm"]
    text = f"{max(row['steps_per_s'] for row in reports):,.0f} steps/s; terminals disabled went "
    text += f"from {before:.0%} to {after:.0%} in {STEPS:,} steps"
    return Finding("training", RECIPE, text, after > before + 0.2)
