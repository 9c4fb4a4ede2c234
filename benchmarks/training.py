"""Time the default recurrent recipe beside JaxMARL's recurrent IPPO, taking turns in one run.

JaxMARL's baselines are not in its package. Give the path of `baselines/IPPO/ippo_rnn_mpe.py` in a
checkout of it, with what that script imports installed. It runs with its own configuration file.
"""

import argparse
import importlib
import runpy
import time
from collections.abc import Callable
from pathlib import Path

import jax
import publishing

from heistjax import InputError
from heistjax.learn import recipes
from heistjax.learn.trainer import Trainer
from heistjax.report.manual import Findings
from heistjax.runtime import devices

RECIPE = "heist-tiny-mappo"
OUR_UPDATES, THEIR_UPDATES, REPEATS = 20, 5, 4

Work = Callable[[], float]  # trains for a while, and gives the steps


def ours() -> Work:
    trainer = Trainer(recipes.load(RECIPE))
    interval = trainer.intervals[0]._replace(stop=OUR_UPDATES)
    state = trainer.start(interval)
    return lambda: trainer.train(state, interval)[1]["totals"]["live_steps"].sum()


def theirs(script: Path) -> Work:
    text = (script.parent / "config" / f"{script.stem}.yaml").read_text()
    config = dict(importlib.import_module("omegaconf").OmegaConf.create(text))
    config["TOTAL_TIMESTEPS"] = steps = THEIR_UPDATES * config["NUM_ENVS"] * config["NUM_STEPS"]
    importlib.import_module("wandb").init(mode="disabled")
    made = runpy.run_path(str(script))["make_train"](config)
    train = jax.jit(made, compiler_options=devices.compiler_options())

    def work() -> float:
        jax.block_until_ready(train(jax.random.PRNGKey(0)))
        return steps

    return work


def measure(args: argparse.Namespace) -> Findings:
    if args.publish and not args.script:
        raise InputError("only a run beside JaxMARL's is published: give its script")
    try:
        works = {"theirs": theirs(args.script)} if args.script else {}
    except (OSError, ImportError) as error:
        raise InputError(f"cannot run JaxMARL's script: {error}. See --help") from error
    works["ours"] = ours()
    best = {name: 0.0 * work() for name, work in works.items()}  # the first call compiles
    for _ in range(REPEATS):
        for name, work in works.items():
            began = time.perf_counter()
            best[name] = max(best[name], work() / (time.perf_counter() - began))
    texts = {name: f"{round(rate, -2):,.0f}" for name, rate in best.items()}
    if args.script:
        texts["ratio"] = f"{best['ours'] / best['theirs']:.1f}"
    return Findings(texts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("script", type=Path, nargs="?", help="left out, only ours is timed")
    publishing.run("trainer", parser, measure)
