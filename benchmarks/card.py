"""Random play beside the fastest peers, sweeps and training, on this machine's accelerator."""

import argparse
import functools
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import publishing
from peers import PEERS
from run import YARDSTICKS

import heistjax
from heistjax._util.tables import markdown
from heistjax.learn import recipes
from heistjax.learn.trainer import Trainer
from heistjax.report.manual import Findings
from heistjax.runtime import benchmark, devices

GAMES = ("lighthouse-v0", "heist32-v0", "heist-v0", "heist-alarm-v0", "rendezvous-v0")
BATCH, REPEATS = 65_536, 3
SWEEPS = {
    ("lighthouse", "lantern"): 2**25,
    ("lighthouse", "pilot"): 2**18,
    ("heist32", "planner"): 2**22,
    ("heist", "crew"): 2**17,
}
RECIPE, TRAINING_LANES, UPDATES = "heist-tiny-mappo", (256, 4096, 16_384), 16

Timer = Callable[[], list[str]]  # gives a row of a table


def _random_play() -> dict[str, str]:
    builds = {x: functools.partial(benchmark.random_play, heistjax.make(x)) for x in GAMES}
    builds |= {x.name: functools.partial(x.build, x.name) for x in PEERS if x.name in YARDSTICKS}
    timed = benchmark.measure_together([(x, BATCH) for x in builds.values()], REPEATS, 0.5)
    rates = {name: speed.steps_per_s for name, speed in zip(builds, timed, strict=True)}
    rows = [
        [name, f"{rate / 1e6:,.1f}", *(f"{rate / rates[peer]:.2f}" for peer in YARDSTICKS)]
        for name, rate in rates.items()
    ]
    table = markdown(["game", "million steps/s", *(f"vs {x}" for x in YARDSTICKS)], rows)
    lighthouse = rates[GAMES[0]]
    ratio = lighthouse / max(rates[peer] for peer in YARDSTICKS)
    return {"play": table, "millions": f"{lighthouse / 1e6:,.0f}", "ratio": f"{ratio:.1f}"}


def _sweep(game: str, team: str) -> Timer:
    seeds = SWEEPS[game, team]
    play = functools.partial(heistjax.sweep, game, team, seeds, engine="xla")
    play()

    def row() -> list[str]:
        result = play()
        rate = seeds / result.run_seconds
        steps = rate * result.rows[0].metrics["ticks"].mean
        return [f"`{game}`, `{team}`", f"{seeds:,}", f"{rate:,.0f}", f"{steps / 1e6:,.0f}"]

    return row


def _training(lanes: int) -> Timer:
    trainer = Trainer(recipes.load(RECIPE, {"lanes": lanes}))
    interval = trainer.intervals[0]._replace(stop=UPDATES)
    state = trainer.train(trainer.start(interval), interval)[0]

    def row() -> list[str]:
        began = time.perf_counter()
        steps = trainer.train(state, interval)[1]["totals"]["live_steps"].sum()
        return [f"{lanes:,}", f"{steps / (time.perf_counter() - began):,.0f}"]

    return row


def measure(args: argparse.Namespace) -> Findings:
    if devices.on_cpu():
        raise heistjax.InputError('JAX finds no accelerator: pip install ".[cuda]", or use run.py')
    with ThreadPoolExecutor(8) as threads:  # all compile at once, and are then timed one at a time
        sweeps = [threads.submit(_sweep, *names) for names in SWEEPS]
        runs = [threads.submit(_training, lanes) for lanes in TRAINING_LANES]
    texts = _random_play()
    heads = ["sweep", "seeds", "episodes/s", "million steps/s"]
    texts["sweeps"] = markdown(heads, (x.result()() for x in sweeps))
    texts["training"] = markdown(["lanes", "steps/s"], (x.result()() for x in runs))
    return Findings(texts)


if __name__ == "__main__":
    publishing.run("card", argparse.ArgumentParser(description=__doc__), measure)
