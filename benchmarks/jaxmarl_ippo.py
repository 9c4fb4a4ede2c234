"""Our recurrent IPPO beside JaxMARL's: the same game, network, batch, epochs and optimiser.

JaxMARL's baselines are not in its wheel, so give its script, which runs unedited:

    pip install distrax && git clone https://github.com/FLAIROx/JaxMARL
    python benchmarks/jaxmarl_ippo.py JaxMARL/baselines/IPPO/ippo_rnn_smax.py
"""

import argparse
import statistics
import sys
import time
import types
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import jax
import jax.numpy as jnp
import publishing
from flax import linen as nn

from heistjax import InputError
from heistjax._util.files import read_text
from heistjax._util.tables import markdown
from heistjax.agents.networks import Actor, _seen, masked_logits
from heistjax.core import Feature, Role, View
from heistjax.learn import recipes
from heistjax.learn.recipes import Recipe
from heistjax.learn.trainer import Trainer
from heistjax.report.manual import Findings
from heistjax.runtime import devices

# Their script has a GRU and Adam. Both sides get these options.
RECIPE = {"game": "heist-tiny", "steps": 10_000_000, "shared": True, "reward_scale": 0.2}
RECIPE |= {"cell": "gru", "optimiser": "adam", "lanes": 128, "horizon": 64, "minibatches": 8}
RECIPE |= {"learning_rate": 0.003, "trace_decay": 0.95}
GOAL, UPDATES = 0.9, 12  # the share of wins, over so many updates


class Report(NamedTuple):
    time: float
    steps: float  # so far
    success: float


def ours(recipe: Recipe, goal: float = GOAL) -> list[Report]:
    trainer, steps, reports = Trainer(recipe), 0.0, []
    first, last = trainer.intervals[0], trainer.intervals[-1]
    state = trainer.start(first)
    for start in range(0, last.stop - UPDATES, UPDATES):
        state, sums = trainer.train(state, first._replace(start=start, stop=start + UPDATES))
        totals = {name: float(x[0]) for name, x in sums["totals"].items()}
        steps += totals["live_steps"]
        reports.append(Report(time.perf_counter(), steps, totals["success"] / totals["episodes"]))
        if reports[-1].success >= goal:
            break
    return reports


def _load(script: Path) -> Any:
    """Without the libraries that only configure it and log."""
    text, module = read_text(script), types.ModuleType("ippo")
    sys.modules.update({name: mock.MagicMock() for name in ("hydra", "omegaconf", "wandb")})
    sys.modules[module.__name__] = module
    try:
        exec(compile(text, script, "exec"), vars(module))
    except ImportError as error:
        raise InputError(f"cannot run JaxMARL's script: {error}. See --help") from error
    if not hasattr(module, "HeuristicEnemySMAX"):
        raise InputError("that is not JaxMARL's ippo_rnn_smax.py: see --help")
    return module


def _seat_our_game_and_network(module: Any, recipe: Recipe) -> None:
    from heistjax.adapters import jaxmarl

    env: Any = jaxmarl.make(recipe.game)
    size, heads = env.observation_space(env.agents[0]).shape, recipe.game.roles[0].heads
    role = Role("any", ("any",), heads, (Feature("obs", size, 0, 1, "float32"),))
    shape: Any = recipe.shapes[recipe.game.roles[0].name]
    scale = recipe.options.reward_scale

    class Network(nn.Module):
        actions: int
        config: Any

        @nn.compact
        def __call__(self, hidden: Any, inputs: Any) -> Any:
            obs, starts, legal = inputs
            view = View({"obs": obs}, {"action": legal != 0}, jnp.ones(starts.shape, bool))
            seen = _seen(role, view, {"action": jnp.full(starts.shape, -1)}, 0)
            hidden, output = Actor(role, shape, 1)(hidden, seen, starts != 0)
            logits = masked_logits(role.heads, output.logits, view)["action"]
            return hidden, module.distrax.Categorical(logits), output.value

    def scaled(*arguments: Any) -> Any:
        obs, state, rewards, *rest = step(*arguments)
        return obs, state, jax.tree.map(lambda x: x * scale, rewards), *rest

    step, env.step = env.step, scaled
    module.map_name_to_scenario, module.HeuristicEnemySMAX = str, lambda scenario: env
    module.ScannedRNN.initialize_carry = lambda lanes, _: jnp.zeros((lanes, shape.units))
    module.ActorCriticRNN = Network


def theirs(recipe: Recipe, script: Path, goal: float = GOAL) -> list[Report]:
    module, options, rates, reports = _load(script), recipe.options, [], []
    _seat_our_game_and_network(module, recipe)

    def log(entry: dict[str, Any]) -> None:
        rates.append(float(jnp.nan_to_num(entry["win_rate"])))
        if len(rates) % UPDATES == 0:
            steps = len(rates) * options.lanes * options.horizon
            reports.append(Report(time.perf_counter(), steps, statistics.mean(rates[-UPDATES:])))
            if reports[-1].success >= goal:
                raise StopIteration("it has reached the goal")  # the only way out of its loop

    module.wandb.log = log
    config = {"MAP_NAME": "", "ENV_KWARGS": {}, "SCALE_CLIP_EPS": False, "ANNEAL_LR": True}
    config |= {"TOTAL_TIMESTEPS": recipe.stages[0].steps, "MAX_GRAD_NORM": options.max_grad_norm}
    config |= {"NUM_ENVS": options.lanes, "NUM_STEPS": options.horizon, "LR": options.learning_rate}
    config |= {"NUM_MINIBATCHES": options.minibatches, "UPDATE_EPOCHS": options.epochs}
    config |= {"GRU_HIDDEN_DIM": recipe.value("units")}
    config |= {"GAMMA": options.discount, "GAE_LAMBDA": options.trace_decay}
    # Its value loss has a factor of a half already.
    config |= {"CLIP_EPS": options.clip, "ENT_COEF": options.entropy}
    config |= {"VF_COEF": 2 * options.value_weight}
    train = jax.jit(module.make_train(config), compiler_options=devices.compiler_options())
    try:
        jax.block_until_ready(train(jax.random.PRNGKey(options.seed)))
    except jax.errors.JaxRuntimeError:
        if not reports or reports[-1].success < goal:
            raise
    with suppress(jax.errors.JaxRuntimeError):  # or the next run would inherit that error
        jax.effects_barrier()
    jax.clear_caches()
    return reports


def _row(name: str, runs: list[list[Report]]) -> list[str]:
    """The first report includes compiling, so it counts at the pace of the rest."""
    rates = [(x[-1].steps - x[0].steps) / (x[-1].time - x[0].time) for x in runs]
    steps, seconds = [], []
    for (*_, last), rate in zip(runs, rates, strict=True):
        reached = last.success >= GOAL
        steps.append(f"{last.steps / 1e6:.1f}" if reached else f"{last.success:.0%} at the end")
        seconds.append(f"{last.steps / rate:.0f}" if reached else "never")
    return [name, f"{round(statistics.median(rates), -2):,.0f}", *map(", ".join, (steps, seconds))]


def measure(args: argparse.Namespace) -> Findings:
    runs: dict[str, list[list[Report]]] = {"heistjax": [], "JaxMARL": []}
    for seed in range(args.seeds):
        recipe = recipes.load(RECIPE, {"seed": seed})
        runs["JaxMARL"].append(theirs(recipe, args.script))
        runs["heistjax"].append(ours(recipe))
    heads = ["recurrent IPPO", "steps/s", "million steps to 90% wins", "seconds to 90% wins"]
    rows = [_row(*entry) for entry in runs.items()]
    return Findings({"table": markdown(heads, rows), "ours": rows[0][1], "theirs": rows[1][1]})


if __name__ == "__main__":
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=layout)
    parser.add_argument("script", type=Path)
    parser.add_argument("--seeds", type=int, default=3, help="runs of each, which take turns")
    publishing.run("trainer", parser, measure)
