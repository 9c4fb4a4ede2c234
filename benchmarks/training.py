"""Time the default recurrent recipe beside JaxMARL's recurrent IPPO, taking turns in one run.

JaxMARL's baselines are not in its package. Give the path of `baselines/IPPO/ippo_rnn_mpe.py` in a
checkout of it, with what that script imports installed. It runs with its own configuration file.
"""

import argparse
import importlib
import resource
import runpy
import sys
import time
from collections.abc import Callable
from pathlib import Path

import jax

from heistjax import devices
from heistjax.cli.common import start_jax
from heistjax.learn import recipes
from heistjax.learn.trainer import Trainer

RECIPE = "heist-tiny-mappo"
ROUNDS, UPDATES, REPEATS = 20, 5, 4

Work = Callable[[], float]  # trains for a while, and gives the steps


def ours() -> Work:
    trainer = Trainer(recipes.load(RECIPE))
    block = trainer.blocks[0]._replace(stop=ROUNDS)
    carry = trainer.start(block)
    return lambda: trainer.run(carry, block)[1]["totals"]["live_steps"].sum()


def theirs(script: Path) -> Work:
    text = (script.parent / "config" / f"{script.stem}.yaml").read_text()
    config = dict(importlib.import_module("omegaconf").OmegaConf.create(text))
    config["TOTAL_TIMESTEPS"] = steps = UPDATES * config["NUM_ENVS"] * config["NUM_STEPS"]
    importlib.import_module("wandb").init(mode="disabled")
    train = jax.jit(runpy.run_path(str(script))["make_train"](config))

    def work() -> float:
        jax.block_until_ready(train(jax.random.PRNGKey(0)))
        return steps

    return work


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("script", type=Path, nargs="?", help="left out, only ours is timed")
    script = parser.parse_args().script
    start_jax()
    try:
        works = {"JaxMARL IPPO, MPE spread": theirs(script)} if script else {}
    except (OSError, ImportError) as error:
        print(f"cannot run JaxMARL's script: {error}. See --help", file=sys.stderr)
        sys.exit(2)
    works[RECIPE] = ours()
    best = {name: 0.0 * work() for name, work in works.items()}  # the first call compiles
    for _ in range(REPEATS):
        for name, work in works.items():
            began = time.perf_counter()
            best[name] = max(best[name], work() / (time.perf_counter() - began))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{devices.describe()}, peak memory {peak:.1f} GB")
    for name, rate in best.items():
        print(
            f"{name}: {rate:,.0f} steps/s, {rate / next(iter(best.values())):.1f} times the first"
        )


if __name__ == "__main__":
    main()
