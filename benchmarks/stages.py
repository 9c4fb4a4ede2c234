"""Where the time goes: in a step of each game, in a sweep's lanes, and in an update of training."""

import argparse
import functools
import time
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import publishing

import heistjax
from heistjax._util.tables import markdown
from heistjax.core import Game
from heistjax.report.manual import Findings
from heistjax.runtime import benchmark, devices
from heistjax.runtime.benchmark import Workload
from heistjax.runtime.jobs import EPISODES_PER_LANE, Job, draw_boards, play_out
from heistjax.runtime.runner import EpisodeRunner
from heistjax.teams import configure_both

BATCHES = {"lighthouse": 4096, "heist32": 4096, "heist-tiny": 1024, "heist": 1024}
TEAMS = {"lighthouse": "lantern", "heist32": "planner", "heist-small": "crew"}


def _without_views(game: Game, lanes: int) -> Workload:
    start, tick, prepare = benchmark.random_play(game, lanes)

    def rewards_alone(batch: Any) -> Any:
        batch, (_, rewards) = tick(batch)
        return batch, rewards

    return Workload(start, rewards_alone, prepare)


def _best_seconds(*works: Callable[[], object], repeats: int = 3) -> list[float]:
    """They take turns. The first call compiles."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(1 + repeats):
        for own, work in zip(times, works, strict=True):
            began = time.perf_counter()
            jax.block_until_ready(work())
            own.append(time.perf_counter() - began)
    return [min(own[1:]) for own in times]


def _step(name: str, batch: int) -> list[str]:
    """The views' share is what leaving them out saves."""
    game = heistjax.make(name)
    builds = [functools.partial(x, game) for x in (benchmark.random_play, _without_views)]
    speeds = benchmark.measure_together([(build, batch) for build in builds], 5, 0.5)
    whole, blind = (1e9 / speed.steps_per_s for speed in speeds)
    return [f"`{name}`", f"{whole:.0f}", f"{whole - blind:.0f}", f"{blind:.0f}"]


def _lanes(name: str, team: str) -> list[str]:
    """The same seeds in the same lanes: a lane's worth at a time, and then refilled."""
    setup, lanes, shares = configure_both(name, team), EpisodeRunner().lanes, []
    seeds = np.arange(1, 1 + EPISODES_PER_LANE * lanes * devices.device_count(), dtype=np.uint32)

    def share(setup: Any, seeds: Any) -> Any:
        boards = draw_boards(setup.game, seeds.reshape(-1, lanes), len(seeds))
        metrics, stepped = play_out(Job(*setup), boards, (), len(seeds))
        return metrics, stepped[None]

    def work(calls: int) -> Callable[[], Any]:
        program = devices.sharded_jit(share)
        return lambda: [program(setup, some) for some in np.split(seeds, calls)]

    works = work(EPISODES_PER_LANE), work(1)
    plain, refilled = _best_seconds(*works, repeats=3)
    for played in (jax.device_get(work()) for work in works):
        ticks, stepped = np.sum(
            [(x["ticks"].sum(), stepped.sum()) for x, stepped in played], axis=0
        )
        shares.append(f"{ticks / (stepped * lanes):.0%}")
    return [f"`{name}`, `{team}`", *shares, f"{plain / refilled:.2f}"]


def measure(args: argparse.Namespace) -> Findings:
    steps = [_step(name, batch) for name, batch in BATCHES.items()]
    lanes = [_lanes(name, team) for name, team in TEAMS.items()]
    heads = ["game", "ns a step", "views and their checksum", "actions, rules and new boards"]
    return Findings(
        {
            "step": markdown(heads, steps),
            "lanes": markdown(["sweep", "live, not refilled", "live, refilled", "speed-up"], lanes),
        }
    )


if __name__ == "__main__":
    publishing.run("stages", argparse.ArgumentParser(description=__doc__), measure)
