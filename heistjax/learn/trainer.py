"""The compiled loop: collect a rollout, update on it, and repeat, for several runs at once.

Each device, on any host, plays its own share of the lanes. They meet only to average gradients.
"""

import functools
import itertools
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.extend.core import jaxpr_as_fun
from jax.sharding import Mesh

from heistjax._fused import calls, native
from heistjax._util import settings
from heistjax._util.tables import listed
from heistjax._xla.trees import tree_index, tree_zeros
from heistjax.agents.learned import Sensing
from heistjax.agents.population import populations
from heistjax.agents.reckoning import senses_of
from heistjax.core.tracer_errors import tracer_errors_explained
from heistjax.errors import InputError, quote
from heistjax.learn import held_out, usage
from heistjax.learn.algorithm import Algorithm, TrainState
from heistjax.learn.lanes import Lanes
from heistjax.learn.options import OF_LEARNERS
from heistjax.learn.recipes import Recipe
from heistjax.learn.role_networks import RoleNetworks
from heistjax.learn.trajectories import (
    EnvState,
    StageConfig,
    collect_rollout,
    fresh_seeds,
    observe,
    reset_envs,
    total_names,
    with_chosen,
)
from heistjax.provenance import tracing
from heistjax.provenance.contents import contents_digest
from heistjax.provenance.fingerprints import digest
from heistjax.runtime import devices, distributed, jit_cache, lane_kernels
from heistjax.runtime.compilation import memory_of
from heistjax.runtime.seeds import SeedSet, unseen_seeds

_FEWEST_LANES = 8  # of a minibatch on one device. With fewer, the devices mostly wait.
# The options that are no constants of a program.
_ON_HOST = {"seed", "reports", "evaluations", "curve_seeds", "eval_seeds", "entropy"}
_ON_HOST |= {"boards", "population", "snapshots"}
_REPORTED = {"report", "run", "stage", "steps", "seconds", "steps_per_s", "episodes", "metrics"}
_REPORTED |= {"evaluation", "partners"}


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
    evaluated: bool = False  # whether held-out seeds are played after it


def log_intervals(recipe: Recipe) -> list[LogInterval]:
    options, intervals, before = recipe.options, [], 0
    updates = [-(-stage.steps // (options.lanes * options.horizon)) for stage in recipe.stages]
    for stage, count in enumerate(updates):
        reports = min(count, max(2, options.reports * count // sum(updates)))
        edges = [before + count * i // reports for i in range(reports + 1)]
        for index, (start, stop) in enumerate(itertools.pairwise(edges)):
            intervals.append(LogInterval(stage, index / max(1, reports - 1), start, stop))
        before += count
    stops = np.array([x.stop for x in intervals])
    wanted = np.linspace(0, before, options.evaluations + 1)[1:]
    nearest = set(np.searchsorted((stops[:-1] + stops[1:]) / 2, wanted).tolist())
    return [x._replace(evaluated=i in nearest) for i, x in enumerate(intervals)]


class Trainer:
    """A recipe's compiled programs.

    The options in `varied` are traced, where they set no shape. All others are constants.
    Trainers that are given the same `programs` compile once for all that differ only in those.
    """

    def __init__(
        self,
        recipe: Recipe,
        deterministic: bool = False,
        varied: Collection[str] = (),
        programs: dict[Any, Any] | None = None,
        engine: str | None = None,
    ) -> None:
        self.recipe, options, learner = recipe, recipe.options, recipe.learner
        self.networks = RoleNetworks._of(recipe.seating, recipe.shapes, options.shared)
        self.intervals = log_intervals(recipe)
        updates, own = self.intervals[-1].stop, dict(learner.options)
        self.algorithm = learner.kind(self.networks, options, updates, **own)
        # Built now, so that a frozen policy stays as it is if its file changes.
        self._scripted = [recipe.scripted(stage.game) for stage in recipe.stages]
        partners = recipe.scripted(recipe.game, taught=False)
        self._judged = Lanes(recipe.evaluated, partners, recipe.seating)
        self._seeds = SeedSet.to_train_on(recipe.trained_seeds)
        self._chooses = learner.kind.choose_seeds is not Algorithm.choose_seeds
        games = [recipe.game, *(stage.game for stage in recipe.stages)]
        self.all_ours = not recipe.own_code and tracing.all_ours((games, self._scripted))
        self._scope = "" if self.all_ours else tracing.unknown_hash()
        self._read, self._unseen = set[str](), np.zeros(0, np.uint32)
        self._options: dict[str, Any] = {"xla_gpu_deterministic_ops": True} if deterministic else {}
        self.mesh = _mesh(options.lanes, options.minibatches)
        self._target = lane_kernels.target(engine)

        specs = settings.declared(options) | learner.declared
        varied = sorted({*varied, *(name for x in recipe.stages for name in x.options_at(0))})
        floats = [
            k for k in varied if k in specs and specs[k].kind is float and not specs[k].static
        ]
        self._varied = {name: recipe.value(name) for name in floats}
        self._varied |= {"total_updates": updates} if "steps" in varied else {}
        general = {k: x for k, x in vars(options).items() if k not in _ON_HOST}
        values = [*general.items(), *own.items(), ("total_updates", updates)]
        constants = tuple(x for x in values if x[0] not in self._varied)
        programs = {} if programs is None else programs
        if (key := (learner.kind, self.networks, constants)) not in programs:
            init = self._program(self._init_one, once=True)
            rest: list[Any] = [self._reset_one, self._train_one, self._evaluate_one]
            programs[key] = init, *map(self._program, rest), self._read
        self._init, self._reset, self._train, self._evaluate, self._read = programs[key]

    def state_shapes(self) -> RunnerState:
        """Returns the shapes of a `RunnerState`, by tracing and without compiling."""
        config = self.config(self.intervals[0])
        keys = np.zeros((self.mesh.size, self.recipe.options.runs, 2), np.uint32)
        env_state, keys = jax.eval_shape(self._reset, config, keys)
        train_state, buffer = jax.eval_shape(self._init, config, (env_state, keys))
        return RunnerState(train_state, buffer, env_state, keys)

    def unread(self) -> set[str]:
        """Returns the options that make no difference to this learner."""
        if self.all_ours:
            return set(OF_LEARNERS) - settings.declared(self.algorithm._reads).keys()
        self._traced()
        return set(OF_LEARNERS) - self._read

    def _traced(self) -> Any:
        return self._train.trace((self.config(self.intervals[0]), 0, 1), self.state_shapes()).jaxpr

    def provenance(self) -> dict[str, str]:
        """Returns digests of the traced update, with its constants, and of the toolchain."""
        update, values = self._traced(), jax.tree.leaves(self.config(self.intervals[0]))
        types = [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in update.in_avals]
        hashes = [tracing.hash_of(jaxpr_as_fun(update), *types), contents_digest(values)]
        games = [self.recipe.game, *(stage.game for stage in self.recipe.stages[1:])]
        hashes += map(tracing.TraceHashes(), games, map(self.recipe.scripted, games))
        if not all(map(tracing.is_known, hashes)):
            return {}
        kernels = self._target and (self._target.platform, native.key("", 0))  # as they are named
        tools = tracing.toolchain_hash(self.mesh.size, sorted(self._varied), kernels)
        return {"tools": tools, "program": digest(hashes)}

    def start(self, interval: LogInterval, reports_done: int = 0) -> RunnerState:
        """Returns a state with new networks.

        Its episodes depend on `reports_done`, so a restart repeats none.
        """
        root, runs = jax.random.key(self.recipe.options.seed), range(self.recipe.options.runs)

        def keys(*path: int) -> list[Array]:
            leaves = (functools.reduce(jax.random.fold_in, (run, *path), root) for run in runs)
            return list(map(jax.random.key_data, leaves))

        own = np.array([keys(1 + device, reports_done) for device in range(self.mesh.size)])
        self._compile(
            interval, own := devices.shard(own, self.mesh), reports_done < len(self.intervals)
        )
        env_state, own = self._reset(self.config(interval), own)
        same = devices.shard(np.array([keys(0)] * self.mesh.size), self.mesh)
        train_state, buffer = self._init(self.config(interval), (env_state, same))
        if first := self.recipe.first_weights:
            train_state = self._begun_from(train_state, first)
        return RunnerState(train_state, buffer, env_state, own)

    def _compile(self, interval: LogInterval, keys: Array, trains: bool) -> None:
        """Compile each program on a thread, while the next is traced."""
        config, options = self.config(interval), self.recipe.options
        with calls.deferred() as submit:
            reset = self._reset.lower(config, keys)
            env_state, _ = begun = devices.as_sharded(reset.out_info, self.mesh)
            init = self._init.lower(config, begun)
            compiling = [submit(x.compile) for x in (reset, init)]
            train_state, buffer = devices.as_sharded(init.out_info, self.mesh)
            if trains:
                state = RunnerState(train_state, buffer, env_state, keys)
                train = self._train.lower((config, interval.start, interval.stop), state)
                compiling.append(submit(train.compile))
            if options.evaluations:
                seeds = self._shared_out(np.zeros(options.curve_seeds, np.uint32))
                evaluate = self._evaluate.lower(self._judged, (train_state.params["actors"], seeds))
                self._evaluator = submit(evaluate.compile)  # training need not wait for it
        # A system may kill a process that takes too much, and raise nothing.
        if max(memory_of(job.result()) for job in compiling) > (devices.memory() or math.inf):
            raise MemoryError

    def _begun_from(self, state: TrainState, weights: dict[str, Any]) -> TrainState:
        def with_them(params: Any) -> Any:
            if not isinstance(params, dict) or "actors" not in params:
                return params
            new = {name: weights[name] for name in params["actors"]}
            whole = jax.tree.map(lambda x, y: np.broadcast_to(x, y.shape), new, params["actors"])
            return params | {"actors": devices.shard(whole, self.mesh)}

        return state._replace(
            params=with_them(state.params), target_params=with_them(state.target_params)
        )

    def reset_envs(self, state: RunnerState, interval: LogInterval) -> RunnerState:
        """Returns the same networks, with new episodes of the interval's game."""
        env_state, key = self._reset(self.config(interval), state.key)
        return state._replace(env_state=env_state, key=key)

    def train(self, state: RunnerState, interval: LogInterval) -> tuple[RunnerState, Any]:
        """Train through `interval`. Returns the state, and each run's totals and mean losses."""
        shared = self.config(interval), interval.start, interval.stop
        state, sums = self._train(shared, state)
        sums = jax.tree.map(lambda x: x.sum(0, np.float64), self.all_gather(sums))

        def named(totals: np.ndarray) -> dict[str, np.ndarray]:
            return dict(zip(total_names(shared[0].game), totals.T, strict=True))

        partners = {
            place: dict(
                zip(x.names, map(named, sums["partners"][place].swapaxes(0, 1)), strict=True)
            )
            for place, x in populations(shared[0].scripted.policies).items()
            if place in sums["partners"]
        }
        return state, sums | {"totals": named(sums["totals"]), "partners": partners}

    def evaluate(self, state: RunnerState, seeds: int = 0) -> list[dict[str, float]]:
        """Returns each run's mean metrics on the first held-out `seeds`, or `curve_seeds`."""
        game, size = self.recipe.game, self.recipe.options.curve_seeds
        if (seeds := seeds or size) > len(self._unseen):
            self._unseen = unseen_seeds(game, -(-seeds // size) * size, self.recipe.trained_seeds)
        parts, actors = [], state.train_state.params["actors"]
        for start in range(0, seeds, size):
            given = actors, self._shared_out(self._unseen[start : start + size])
            found = self.all_gather(self._evaluator.result()(self._judged, given)).swapaxes(0, 1)
            parts.append(found.reshape(len(found), -1, found.shape[-1])[:, :size])
        means = np.concatenate(parts, 1)[:, :seeds].mean(1, np.float64)
        return [dict(zip(game.metric_names, x.tolist(), strict=True)) for x in means]

    def _shared_out(self, seeds: np.ndarray) -> Array:
        """Returns [devices, runs, a share of `seeds`]. The first ones fill any spare room."""
        shares = np.resize(seeds, (self.mesh.size, 1, -(-len(seeds) // self.mesh.size)))
        return devices.shard(shares.repeat(self.recipe.options.runs, 1), self.mesh)

    def all_gather(self, tree: Any) -> Any:
        """Returns part of a runner state as NumPy arrays. Every host must call it."""
        return devices.all_gather(tree, self.mesh)

    def policies(self, state: RunnerState, run: int) -> dict[str, Any]:
        actors = tree_index(self.all_gather(state.train_state.params["actors"]), (0, run))
        policies = self.networks._policies(actors, self.algorithm.greedy)
        if not (name := self.recipe.options.senses):
            return policies
        senses = senses_of(self.recipe.game)[name]
        return {role: Sensing(x, senses, name, x.greedy) for role, x in policies.items()}

    def config(self, interval: LogInterval) -> StageConfig:
        stage, progress = self.recipe.stages[interval.stage], interval.progress
        taught = self.networks.roles if self.recipe.teacher else []
        return StageConfig(
            self.recipe.played(stage, progress),
            self._scripted[interval.stage],
            {role.name: stage.value_at(f"imitation.{role.name}", progress) for role in taught},
            stage.value_at("takeover", progress),
            stage.value_at("entropy", progress, self.recipe.options.entropy),
            self._varied | stage.options_at(progress),
            self._seeds,
        )

    def _algorithm(self, values: Mapping[str, Any]) -> Algorithm:
        usual = self.algorithm
        general = {k: values[k] for k in values.keys() & vars(usual.options).keys()}
        own = {k: values[k] for k in values.keys() & vars(usual).keys()}
        return usual.replace(options=usage.WatchedOptions(**vars(usual.options) | general), **own)

    @property
    def _label(self) -> str:
        return f"learner {self.recipe.learner.name}"

    def _program(self, function: Callable[[Any, Any], Any], once: bool = False) -> Any:
        """Jit `function(shared data, one device's and run's data)` over devices and runs.

        A CPU does not optimise one that runs only `once`.
        """

        def only_one(inner: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
            return lambda shared, own: tree_index(inner(shared, tree_index(own, 0)), None)

        def as_it_is(shared: Any, own: Any) -> Any:
            remedy = ". An option that sets a shape or a branch needs static=True"
            with (
                tracing.cache_scope(self._scope),
                tracer_errors_explained(self._label, remedy),
                usage.noted_in(self._read),
                calls.calling(self._target),
            ):
                return runs(shared, own)

        def one_by_one(shared: Any, own: Any) -> Any:
            return jax.lax.map(functools.partial(function, shared), own)

        # On a CPU, batched matrix products are slower, even for a batch of one. And a batch of the
        # QR factorisations that make orthogonal weights waits for threads that the devices hold.
        many: Any = one_by_one if devices.on_cpu() else jax.vmap(function, (None, 0))
        runs = many if self.recipe.options.runs > 1 else only_one(function)
        options = dict(self._options)
        if devices.on_cpu() and not jax.config.values["jax_disable_most_optimizations"]:
            options["xla_backend_optimization_level"] = 0 if once else 2  # 3 gains nothing here
        jit_cache.evict_if_full()
        return devices.sharded_jit(only_one(as_it_is), self.mesh, **options)

    def _reset_one(self, config: StageConfig, key: Array) -> tuple[EnvState, Array]:
        (key, subkey), lanes = _next_key(key), self.recipe.options.lanes // self.mesh.size
        env_state = reset_envs(config, self.networks, lanes, subkey)
        if self._chooses:
            env_state = with_chosen(env_state, fresh_seeds(config, env_state))
        return env_state, key

    def _init_one(self, config: StageConfig, own: tuple[EnvState, Array]) -> tuple[TrainState, Any]:
        env_state, key = own[0], jax.random.wrap_key_data(own[1])
        inputs = observe(config, self.networks, env_state)
        made = self._algorithm(config.varied).init(key, env_state.hidden, inputs)
        state = made[0] if isinstance(made, tuple) and len(made) == 2 else None
        if not isinstance(state, TrainState) or "actors" not in state.params:
            raise InputError(
                f'{self._label} must return from init a TrainState with params["actors"], '
                "and then its buffer or ()"
            )
        return made

    def _evaluate_one(self, lanes: Lanes, own: tuple[Any, Array]) -> Array:
        return held_out.play(lanes, self.networks, *own, self.algorithm.greedy)

    def _train_one(self, shared: Any, state: RunnerState) -> tuple[RunnerState, Any]:
        config, start, stop = shared
        algorithm = self._algorithm(config.varied)

        @jax.jit  # traced once, though it is asked for its shapes first
        def update_step(number: Array, state: RunnerState) -> tuple[RunnerState, Any]:
            key, subkey = _next_key(state.key)
            keys = jax.random.split(subkey, self.recipe.options.horizon + 1)
            params, progress = state.train_state.params, number / algorithm.total_updates
            select_action = functools.partial(algorithm.select_action, params, progress)
            acting = config, self.networks, params["actors"], select_action
            limit_ends = algorithm.options.limit == "end"
            env_state, rollout, (totals, partners) = collect_rollout(
                *acting, state.env_state, keys[1:], limit_ends
            )
            watched = usage.WatchedConfig(*config)
            result = algorithm.update(state.train_state, state.buffer, keys[0], rollout, watched)
            train_state, buffer, losses = self._checked(result)
            if self._chooses:
                fresh, own = fresh_seeds(config, env_state), jax.random.fold_in(keys[0], 2**31)
                chosen = algorithm.choose_seeds(train_state, buffer, own, rollout, fresh)
                buffer, seeds = self._checked_seeds(chosen, fresh)
                env_state = with_chosen(env_state, jnp.where(config.seeds.has(seeds), seeds, fresh))
            count = (stop - start) * self.mesh.size
            losses = {name: jnp.mean(values) / count for name, values in losses.items()}
            logged = {"totals": totals, "partners": partners, "losses": losses}
            return RunnerState(train_state, buffer, env_state, key), logged

        def accumulate(number: Array, carry: tuple[RunnerState, Any]) -> tuple[RunnerState, Any]:
            state, sums = carry
            state, logged = update_step(number, state)
            return state, jax.tree.map(jnp.add, sums, logged)

        zeros = tree_zeros(jax.eval_shape(update_step, start, state)[1])
        return jax.lax.fori_loop(start, stop, accumulate, (state, zeros))

    def _checked(self, result: Any) -> tuple[TrainState, Any, Mapping[str, Array]]:
        kinds = (TrainState, object, Mapping)
        if not isinstance(result, tuple) or [*map(isinstance, result, kinds)] != [True] * 3:
            raise InputError(
                f"{self._label} must return from update its TrainState, its buffer, "
                "and a dictionary of numbers to report"
            )
        if taken := result[2].keys() & _REPORTED:
            raise InputError(f"{self._label} reports {quote(min(taken))}, as we do: rename it")
        return result

    def _checked_seeds(self, result: Any, fresh: Array) -> tuple[Any, Array]:
        seeds = result[1] if isinstance(result, tuple) and len(result) == 2 else None
        if not isinstance(seeds, Array) or (seeds.shape, seeds.dtype) != (fresh.shape, fresh.dtype):
            raise InputError(
                f"{self._label} must return from choose_seeds its buffer, and then "
                f"uint32[{len(fresh)}], as fresh is"
            )
        return result


def _mesh(lanes: int, minibatches: int) -> Mesh:
    """Returns a mesh of as many devices of each host as share a minibatch evenly and well."""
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
    """Split key data into key data to keep, and a key to use."""
    kept, used = jax.random.split(jax.random.wrap_key_data(data))
    return jax.random.key_data(kept), used


def refuse_unread(trainers: Sequence[Trainer]) -> None:
    """Refuse an option that a user has set, and that none of these trainers' learners reads.

    A user's own code is traced in any case, so that its mistakes show before anything is written.
    """
    learners = dict.fromkeys(x.recipe.learner.name for x in trainers)
    chosen = {name for x in trainers for name in x.recipe.chosen}
    for trainer in trainers:
        chosen &= trainer.unread()
    if chosen:
        raise InputError(
            f"the learner {' or '.join(learners)} has no use for {listed(sorted(chosen))}: "
            "leave that out"
        )
