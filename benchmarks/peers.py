"""Other libraries' environments as workloads: default settings, their own auto-reset."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
from jax import Array

from heistjax.runtime.benchmark import Workload


class Peer(NamedTuple):
    library: str
    name: str
    build: Callable[[str, int], Workload]


def _workload(
    lanes: int,
    agents: int,
    choices: int,
    reset: Callable[[Array], Any],
    step: Callable[[Array, Any, Array], tuple[Any, Any]],
) -> Workload:
    def start(device: Array) -> tuple[Any, Array]:
        later, now = jax.random.split(jax.random.PRNGKey(device))
        return jax.vmap(reset)(jax.random.split(now, lanes)), later

    def tick(carry: tuple[Any, Array]) -> tuple[tuple[Any, Array], Any]:
        states, key = carry
        later, acting, stepping = jax.random.split(key, 3)
        actions = jax.random.randint(acting, (lanes, agents), 0, choices)
        states, received = jax.vmap(step)(jax.random.split(stepping, lanes), states, actions)
        return (states, later), received

    return Workload(start, tick)


def _jaxmarl(name: str, lanes: int) -> Workload:
    import jaxmarl

    env: Any = jaxmarl.make(name)

    def step(key: Array, state: Any, actions: Array) -> tuple[Any, Any]:
        obs, state, reward, *_ = env.step(key, state, dict(zip(env.agents, actions, strict=True)))
        return state, (obs, reward)

    choices = int(env.action_space(env.agents[0]).n)
    return _workload(lanes, env.num_agents, choices, lambda key: env.reset(key)[1], step)


def _jumanji(name: str, lanes: int) -> Workload:
    import jumanji
    from jumanji.wrappers import AutoResetWrapper

    env = AutoResetWrapper(jumanji.make(name))

    def step(_: Array, state: Any, actions: Array) -> tuple[Any, Any]:
        state, timestep = env.step(state, actions)
        return state, (timestep.observation, timestep.reward)

    choices = env.action_spec.num_values
    return _workload(lanes, len(choices), int(choices[0]), lambda key: env.reset(key)[0], step)


PEERS = (
    Peer("jaxmarl", "overcooked", _jaxmarl),
    Peer("jaxmarl", "MPE_simple_spread_v3", _jaxmarl),
    Peer("jumanji", "LevelBasedForaging-v0", _jumanji),
    Peer("jumanji", "RobotWarehouse-v0", _jumanji),
)
