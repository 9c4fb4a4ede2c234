"""Whether this machine's devices give the known answers, and how fast."""

import functools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
from jax.errors import JaxRuntimeError

from heistjax import registry
from heistjax.errors import InputError, quote
from heistjax.learn import recipes
from heistjax.learn.api import train
from heistjax.learn.trainer import Trainer
from heistjax.replay.parity import check_parity
from heistjax.runtime import benchmark, devices
from heistjax.runtime.jobs import EPISODES_PER_LANE
from heistjax.runtime.runner import MOST_LANES
from heistjax.sweeps.api import sweep

# By game: the ticks that its first team plays on seeds 1 to `SEEDS`, as a CPU counts them.
TICKS = {"lighthouse-v0": 341_516, "heist32-v0": 733_586, "heist-small-v0": 761_965}
TICKS |= {"heist-alarm-medium-v0": 504_667, "rendezvous-v0": 30_000}
SEEDS = 10_000
PARITY_SEEDS = 100
RECIPE, STEPS = "heist-tiny-mappo", 2_000_000

# The lanes to try on each device, by whether it is a CPU.
PLAYING_LANES = {True: (512, 2048), False: (2**14, 2**16, 2**18)}
TRAINING_LANES = {True: (128, 512), False: (2**8, 2**12, 2**14)}
TIMED_TICKS = {True: 10**7, False: 10**9}  # of a fused sweep, likewise

_CHILD_SECONDS = 600


class Finding(NamedTuple):
    check: str
    subject: str
    result: str
    passed: bool | None  # None for a figure that cannot fail


Probe = Callable[[str], Finding]


def checks(games: list[str]) -> list[tuple[Probe, str]]:
    probes = _parity, _sweep, _fused_sweep, _speed, _sweep_speed
    pairs = [(check, game) for game in games for check in probes]
    return [*pairs, (_training, RECIPE), (_training_speed, RECIPE)]


def attempt(check: Probe, subject: str) -> Finding:
    """Returns a check's finding, which is a failure if the device cannot compile or hold it."""
    try:
        return check(subject)
    except (JaxRuntimeError, InputError) as error:
        return Finding(
            check.__name__.replace("_", " ").strip(), subject, quote(str(error), 200), False
        )


def _parity(game: str) -> Finding:
    result = check_parity(game, seeds=PARITY_SEEDS)
    agreed = f"{sum(tally.ticks for tally in result.plays.values()):,} ticks equal"
    return Finding("parity", game, str(result.difference or agreed), result.difference is None)


def _sweep(game: str) -> Finding:
    # With few lanes, so that they are refilled on an accelerator too.
    chunk = PLAYING_LANES[True][0] * devices.device_count()
    result = sweep(game, seeds=SEEDS, chunk=chunk, engine="xla")
    return _counted(f"XLA sweep of {result.team}", game, result.rows[0].metrics["ticks"].mean)


def _counted(check: str, game: str, mean_ticks: float) -> Finding:
    ticks = round(mean_ticks * SEEDS)
    text = f"{ticks:,} ticks in {SEEDS:,} episodes; a CPU plays {TICKS[game]:,}"
    return Finding(check, game, text, ticks == TICKS[game])


def _fused_sweep(game: str) -> Finding:
    """Check and time the fused engine in a child process, since a bad kernel can ruin a GPU's."""
    if jax.default_backend() not in ("cpu", "gpu"):
        return Finding("fused sweep", game, "this device has no fused engine", None)

    def played(seeds: int) -> Any:
        command = [sys.executable, "-m", "heistjax", "sweep", game, "--seeds", str(seeds)]
        command += ["--engine", "fused", "--json"]
        beside = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
        try:
            child = subprocess.run(command, capture_output=True, env=beside, timeout=_CHILD_SECONDS)
        except subprocess.TimeoutExpired:
            raise InputError(f"it took over {_CHILD_SECONDS} s") from None
        if child.returncode:
            said = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise InputError(f"it ended with code {child.returncode}: {said}")
        return json.loads(child.stdout)

    known = played(SEEDS)
    found = _counted(
        f"fused sweep of {known['team']}", game, known["rows"][0]["metrics"]["ticks"]["mean"]
    )
    long = played(TIMED_TICKS[devices.on_cpu()] * devices.device_count() * SEEDS // TICKS[game])
    rate = long["episodes_played"] / long["run_seconds"]
    return found._replace(result=f"{rate:,.0f} episodes/s; {found.result}")


def _best(rate: Callable[[int], float], unit: str, lanes: dict[bool, tuple[int, ...]]) -> str:
    """Returns as text the rate at each total of lanes, best first, until one does not fit."""
    rates: dict[int, float] = {}
    for each in lanes[devices.on_cpu()]:
        count = min(each * devices.device_count(), MOST_LANES)
        try:
            rates[count] = rate(count)
        except (JaxRuntimeError, InputError):
            if not rates:
                raise
            break
    best, *others = sorted(rates, key=rates.__getitem__, reverse=True)
    text = f"{rates[best]:,.0f} {unit} with {best:,} lanes"
    return "; ".join([text, *(f"{rates[count]:,.0f} with {count:,}" for count in others)])


def _speed(game: str) -> Finding:
    def rate(lanes: int) -> float:
        build = functools.partial(benchmark.random_play, registry.make(game))
        return benchmark.measure(build, [lanes])[0].steps_per_s

    return Finding("random play", game, _best(rate, "steps/s", PLAYING_LANES), None)


def _sweep_speed(game: str) -> Finding:
    def rate(lanes: int) -> float:
        result = sweep(game, seeds=2 * EPISODES_PER_LANE * lanes, chunk=lanes, engine="xla")
        return result.episodes_played / result.run_seconds

    return Finding("XLA sweep speed", game, _best(rate, "episodes/s", PLAYING_LANES), None)


def _training_speed(recipe: str) -> Finding:
    def rate(lanes: int) -> float:
        trainer = Trainer(recipes.load(recipe, {"lanes": lanes}))
        interval = trainer.intervals[0]._replace(stop=8)
        state, _ = trainer.train(trainer.start(interval), interval)
        began = time.perf_counter()
        steps = trainer.train(state, interval)[1]["totals"]["live_steps"].sum()
        return steps / (time.perf_counter() - began)

    return Finding("training speed", recipe, _best(rate, "steps/s", TRAINING_LANES), None)


def _training(recipe: str) -> Finding:
    """Check that a short run begins to learn: random play seldom disables the terminal."""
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
