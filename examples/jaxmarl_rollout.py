"""Random legal play through JaxMARL's own wrappers, set up as its QMIX baseline sets them up.

Run `python examples/jaxmarl_rollout.py [GAME_ID]`. It needs the `jaxmarl` extra.
"""

import sys
from typing import Any

import jax
import jax.numpy as jnp
import jaxmarl
from jaxmarl.wrappers.baselines import CTRolloutManager, LogWrapper

from heistjax.adapters.jaxmarl import register


def play(game_id: str, lanes: int = 64, ticks: int = 500) -> dict[str, float]:
    """The number of episodes that ended, and the mean of each entry of `info` over them."""
    register()
    logged: Any = LogWrapper(jaxmarl.make(game_id))
    env = CTRolloutManager(logged, batch_size=lanes)

    def tick(state: Any, key: jax.Array) -> tuple[Any, dict[str, jax.Array]]:
        legal = env.get_valid_actions(state.env_state)
        step_key, *keys = jax.random.split(key, 1 + env.num_agents)
        actions = {
            agent: jax.random.categorical(own, jnp.where(legal[agent], 0.0, -jnp.inf))
            for agent, own in zip(env.agents, keys, strict=True)
        }
        _, state, _, _, info = env.batch_step(step_key, state, actions)
        return state, info

    @jax.jit
    def run(key: jax.Array) -> dict[str, jax.Array]:
        keys = jax.random.split(key, 1 + ticks)
        _, infos = jax.lax.scan(tick, env.batch_reset(keys[0])[1], keys[1:])
        ended = infos.pop("returned_episode")
        means = {name: values.mean(where=ended) for name, values in infos.items()}
        return {"episodes": ended[..., 0].sum(), **means}

    return {name: float(value) for name, value in run(jax.random.key(0)).items()}


if __name__ == "__main__":
    for name, value in play(sys.argv[1] if len(sys.argv) > 1 else "heist-tiny-v0").items():
        print(f"{name:>26}  {value:.3f}")
