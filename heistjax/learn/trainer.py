"""The compiled loop: collect a rollout, update on it, and repeat, for several runs at once.

Each device, on any host, plays its own share of the lanes. They meet only to average gradients.
"""

import functools
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.sharding import Mesh

from heistjax._xla.trees import tree_index, tree_zeros
from heistjax.agents.learned import Learned
from heistjax.errors import InputError
from heistjax.learn.algorithm import Algorithm, TrainState
from heistjax.learn.ppo import PPO
from heistjax.learn.qmix import QMIX
from heistjax.learn.recipes import Recipe
from heistjax.learn.role_networks import RoleNetworks
from heistjax.learn.trajectories import EnvState, StageConfig, collect_rollout, observe, reset_envs
from heistjax.runtime import devices, distributed, editions
from heistjax.runtime.compilation import Program

ALGORITHMS: dict[str, type[Algorithm]] = {"ppo": PPO, "qmix": QMIX}
_FEWEST_LANES = 8  # of a minibatch on one device. With fewer, the devices mostly wait.


class RunnerState(NamedTuple):
    """All that training carries forward. Every array is [devices, runs, ...]."""

    train_state: TrainState
    buffer: Any
    env_state: EnvState
    key: Array  # raw key data


class LogInterval(NamedTuple):
    """The updates between two reports."""

    stage: int
    progress: float  # of its stage's schedules, from 0 to 1
    start: int  # updates before it, over all stages
    stop: int


def log_intervals(recipe: Recipe) -> list[LogInterval]:
    options, intervals, before = recipe.options, [], 0
    updates = [-(-stage.steps // (options.lanes * options.horizon)) for stage in recipe.stages]
    for stage, count in enumerate(updates):
        reports = min(count, max(2, options.reports * count // sum(updates)))
        edges = [before + count * i // reports for i in range(reports + 1)]
        for index, (start, stop) in enumerate(itertools.pairwise(edges)):
            intervals.append(LogInterval(stage, index / max(1, reports - 1), start, stop))
        before += count
    return intervals


class Trainer:
    def __init__(self, recipe: Recipe, deterministic: bool = False) -> None:
        self.recipe, self.networks, options = recipe, RoleNetworks.of(recipe), recipe.options
        self.intervals, algorithm = log_intervals(recipe), ALGORITHMS[options.learner]
        self.algorithm = algorithm(self.networks, options, self.intervals[-1].stop)
        # Built now, so that a frozen policy stays as it is if its file changes.
        self._scripted = [recipe.scripted(stage.game) for stage in recipe.stages]
        self.edition = editions.edition(recipe.stages[0].game, self._scripted[0])
        self._deterministic = deterministic
        self.mesh = _mesh(options.lanes, options.minibatches)
        self._reset, self._init = self._program(self._reset_one), self._program(self._init_one)
        self._train = self._program(self._train_one)

    def start(self, interval: LogInterval, reports_done: int = 0) -> RunnerState:
        """New networks. Their episodes depend on `reports_done`, so a restart repeats none."""
        root, runs = jax.random.key(self.recipe.options.seed), range(self.recipe.options.runs)

        def keys(*path: int) -> list[Array]:
            leaves = (functools.reduce(jax.random.fold_in, (run, *path), root) for run in runs)
            return list(map(jax.random.key_data, leaves))

        own = np.array([keys(1 + device, reports_done) for device in range(self.mesh.size)])
        env_state, own = self._reset(self.config(interval), devices.shard(own, self.mesh))
        same = devices.shard(np.array([keys(0)] * self.mesh.size), self.mesh)
        train_state, buffer = self._init(self.config(interval), (env_state, same))
        return RunnerState(train_state, buffer, env_state, own)

    def reset_envs(self, state: RunnerState, interval: LogInterval) -> RunnerState:
        """The same networks, with new episodes of the interval's game."""
        env_state, key = self._reset(self.config(interval), state.key)
        return state._replace(env_state=env_state, key=key)

    def train(self, state: RunnerState, interval: LogInterval) -> tuple[RunnerState, Any]:
        """Through `interval`. The totals and the mean losses have one entry for each run."""
        state, sums = self._train((self.config(interval), interval.start, interval.stop), state)
        return state, jax.tree.map(lambda x: x.sum(0, np.float64), self.all_gather(sums))

    def all_gather(self, tree: Any) -> Any:
        """Part of a runner state as NumPy arrays. Every host must ask."""
        return devices.all_gather(tree, self.mesh)

    def policies(self, state: RunnerState, run: int) -> dict[str, Learned]:
        actors = tree_index(self.all_gather(state.train_state.params["actors"]), (0, run))
        return self.networks.policies(actors, self.algorithm.greedy)

    def config(self, interval: LogInterval) -> StageConfig:
        stage, progress = self.recipe.stages[interval.stage], interval.progress
        taught = self.networks.roles if self.recipe.teacher else []
        return StageConfig(
            stage.game_at(progress),
            self._scripted[interval.stage],
            {role.name: stage.value_at(f"imitation.{role.name}", progress) for role in taught},
            stage.value_at("takeover", progress),
            stage.value_at("entropy", progress, self.recipe.options.entropy),
        )

    def _program(self, function: Callable[[Any, Any], Any]) -> Any:
        """`function(shared data, the data of one device and run)`, over all devices and runs."""

        def only_one(inner: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
            return lambda shared, own: tree_index(inner(shared, tree_index(own, 0)), None)

        def as_it_is(shared: Any, own: Any) -> Any:
            with editions.playing(self.edition):
                return runs(shared, own)

        # Batched matrix products are slower on a CPU, even for a batch of one.
        runs = jax.vmap(function, (None, 0)) if self.recipe.options.runs > 1 else only_one(function)
        return Program(only_one(as_it_is), self.mesh, deterministic=self._deterministic).jitted

    def _reset_one(self, config: StageConfig, key: Array) -> tuple[EnvState, Array]:
        (key, subkey), lanes = _next_key(key), self.recipe.options.lanes // self.mesh.size
        return reset_envs(config, self.networks, lanes, subkey), key

    def _init_one(self, config: StageConfig, own: tuple[EnvState, Array]) -> tuple[TrainState, Any]:
        env_state, key = own[0], jax.random.wrap_key_data(own[1])
        return self.algorithm.init(key, env_state.hidden, observe(config.game, env_state))

    def _train_one(self, shared: Any, state: RunnerState) -> tuple[RunnerState, Any]:
        (config, start, stop), algorithm = shared, self.algorithm

        @jax.jit  # traced once, though it is asked for its shapes first
        def update_step(number: Array, state: RunnerState) -> tuple[RunnerState, Any]:
            key, subkey = _next_key(state.key)
            keys = jax.random.split(subkey, self.recipe.options.horizon + 1)
            params, progress = state.train_state.params, number / algorithm.total_updates
            select_action = functools.partial(algorithm.select_action, params, progress)
            env_state, rollout, totals = collect_rollout(
                config, self.networks, params["actors"], select_action, state.env_state, keys[1:]
            )
            train_state, buffer, losses = algorithm.update(
                state.train_state, state.buffer, keys[0], rollout, config
            )
            losses = {k: v.mean() / ((stop - start) * self.mesh.size) for k, v in losses.items()}
            logged = {"totals": totals, "losses": losses}
            return RunnerState(train_state, buffer, env_state, key), logged

        def accumulate(number: Array, carry: tuple[RunnerState, Any]) -> tuple[RunnerState, Any]:
            state, sums = carry
            state, logged = update_step(number, state)
            return state, jax.tree.map(jnp.add, sums, logged)

        zeros = tree_zeros(jax.eval_shape(update_step, start, state)[1])
        return jax.lax.fori_loop(start, stop, accumulate, (state, zeros))


def _mesh(lanes: int, minibatches: int) -> Mesh:
    """As many devices of every host as can share a minibatch evenly, and to advantage."""
    hosts = distributed.count()
    size, uneven = divmod(lanes // minibatches, hosts)
    if uneven:
        raise InputError(
            f"{hosts} hosts cannot share a minibatch of {lanes // minibatches} lanes: "
            f"try lanes = {-(-lanes // (minibatches * hosts)) * minibatches * hosts}"
        )
    most = max(1, min(*distributed.gather(devices.device_count()), size // _FEWEST_LANES))
    mesh = devices.global_mesh(max(count for count in range(1, most + 1) if size % count == 0))
    # Devices connect when they first meet, and would not wait for a host that is slow to compile.
    devices.all_gather(devices.shard(np.zeros(mesh.size, np.int8), mesh), mesh)
    return mesh


def _next_key(data: Array) -> tuple[Array, Array]:
    """Key data to keep, and a key to use."""
    kept, used = jax.random.split(jax.random.wrap_key_data(data))
    return jax.random.key_data(kept), used
