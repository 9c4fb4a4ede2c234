"""Steps a CPU second through the adapters.

Every agent plays at random, ignoring masks. Resets are included, and compiling is not.
"""

import argparse
import functools
import time
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import publishing
from jaxmarl.environments.multi_agent_env import MultiAgentEnv

import heistjax
from heistjax._util.tables import markdown
from heistjax.adapters import jaxmarl, pettingzoo
from heistjax.report.manual import Findings

LANES, TICKS = 256, 400


def through_pettingzoo(game_id: str, steps: int = 5000) -> float:
    env = pettingzoo.parallel_env(game_id)
    random, agents = np.random.default_rng(1), env.possible_agents
    rows = random.integers([env.action_space(a).n for a in agents], size=(steps, len(agents)))
    env.reset(seed=1)
    start = time.process_time()
    for row in rows.tolist():
        env.step(dict(zip(agents, row, strict=True)))
        if not env.agents:
            env.reset()
    return steps / (time.process_time() - start)


def on_device(start: Any, tick: Callable[[Any, Any], Any], numbers: np.ndarray) -> float:
    """`tick` gives the next state and what a learner reads, which the loop carries to keep it."""

    def run(state: Any, numbers: np.ndarray) -> Any:
        shapes = jax.eval_shape(tick, state, numbers[0])[1]
        blank = jax.tree.map(lambda x: jax.numpy.zeros(x.shape, x.dtype), shapes)

        def turn(carry: Any, row: Any) -> Any:
            state, output = carry
            # Reading the last tick's output stops XLA from computing only the final one.
            read = sum(x.ravel()[row[0, 0] % x.size].astype(float) for x in jax.tree.leaves(output))
            return tick(state, row), read

        return jax.lax.scan(turn, (state, blank), numbers)

    compiled = jax.jit(run).lower(start, numbers).compile()
    warm = jax.block_until_ready(compiled(start, numbers))[0][0]  # its episodes are out of step
    began = time.process_time()
    jax.block_until_ready(compiled(warm, numbers))
    return LANES * TICKS / (time.process_time() - began)


def rates(game_id: str) -> list[float]:
    env: Any = jaxmarl.make(game_id)
    keys = jax.random.split(jax.random.key(1), LANES)
    count = env.action_space(env.agents[0]).n
    numbers = np.random.default_rng(1).integers(count, size=(TICKS, LANES, env.num_agents))

    def stepping(step: Callable[..., Any]) -> Callable[[Any, Any], Any]:
        def tick(carry: Any, row: Any) -> Any:
            keys, state = carry
            keys = jax.vmap(jax.random.fold_in, (0, None))(keys, 1)
            actions = dict(zip(env.agents, row.T, strict=True))
            obs, state, rewards, dones, _ = jax.vmap(step)(keys, state, actions)
            return (keys, state), ([obs[agent] for agent in env.agents], rewards, dones)

        return tick

    native = heistjax.AutoReset(env.game, LANES)

    def natively(batch: Any, row: Any) -> Any:
        actions = jax.vmap(env._flat.decode)(dict(zip(env.agents, row.T, strict=True)))
        batch, moved = native.step(batch, actions)
        return batch, (moved.views, moved.outcome.reward, moved.outcome.terminated)

    start = keys, jax.jit(lambda keys: jax.vmap(env.reset)(keys)[1])(keys)
    return [
        through_pettingzoo(game_id),
        on_device(start, stepping(env.step), numbers),
        on_device(start, stepping(functools.partial(MultiAgentEnv.step, env)), numbers),
        on_device(jax.jit(native.reset)(1)[0], natively, numbers),
    ]


def measure(args: argparse.Namespace) -> Findings:
    heads = ["game", "PettingZoo", "JaxMARL", "JaxMARL, reset on every step", "`AutoReset`"]
    rows = ([f"`{x}`", *(f"{float(f'{rate:.2g}'):,.0f}" for rate in rates(x))] for x in args.games)
    return Findings({"table": markdown(heads, rows)})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=["lighthouse-v0"], metavar="GAME")
    publishing.run("adapters", parser, measure)
