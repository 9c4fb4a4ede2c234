"""Collecting a rollout with the networks in their seats, and its returns. All learners share this.

A finished episode keeps its lane for one more tick, on which the seats see its last view and
nothing that they do counts. So the value that a truncated episode bootstraps from is simply the
next tick's, and costs no second pass through the networks. A board that is held out for
evaluation is passed over in the same way.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from heistjax._xla.loops import fixed_trip, linear_recurrence
from heistjax._xla.rows import Rows
from heistjax._xla.trees import tree_index, tree_where
from heistjax.agents.population import populations
from heistjax.core import Action, Game, Team
from heistjax.learn.lanes import Lanes, as_inputs
from heistjax.learn.role_networks import ActorInput, ActorOutput, Hidden, RoleNetworks
from heistjax.runtime.reset_pool import ResetPool, fill_pool, init_envs, refill, take
from heistjax.runtime.seeds import SeedSet

# From a key and one tick: actions by role, and anything else that the algorithm wants kept.
# All have a time axis of length 1.
SelectAction = Callable[[Array, ActorOutput, ActorInput], tuple[dict[str, Action], Any]]


class StageConfig(NamedTuple):
    """What a recipe's schedules may change from one log interval to the next."""

    game: Game
    scripted: Team  #: the fixed policies, and in the other seats the teacher, or idlers
    imitation: dict[str, float]  #: by role that learns: the weight of the imitation loss
    takeover: float  #: DAgger's beta: the chance, on each tick, that the teacher's action is played
    entropy_weight: float
    varied: dict[str, float]  #: the options that a grid traces. `Algorithm` has them in place.
    seeds: Any = None  # the `SeedSet` that may be trained on


class EnvState(NamedTuple):
    """The episodes under way. Arrays are [lanes, ...]."""

    episodes: Rows  # of an `Episode`, packed
    pool: Any  # a `ResetPool`, or None in a replay
    hidden: Hidden
    previous_action: Rows  # by role and head
    chosen: Any = ()  # uint32: the seeds of the next episodes, if the learner chooses them


class Trajectory(NamedTuple):
    """A stretch of play. The tick after an episode's end shows its last view, and is not live."""

    inputs: ActorInput  #: [time + 1, lanes, ...]
    actions: dict[str, Action]  #: as played by the roles that learn: [time, lanes, seats]
    reward: Array  #: [time, lanes, learning seats]
    live: Array  #: bool[time, lanes]: false after an episode's end, and on a held-out board
    terminated: Array  #: bool[time, lanes]: at the tick limit too, if `limit` is "end"


class Rollout(NamedTuple):
    """What one device has just played."""

    trajectory: Trajectory
    teacher_actions: dict[str, Action]  #: [time, lanes, seats]; idle if there is no teacher
    taken_over: Array  #: bool[time, lanes]: whether those were played
    extras: Any  #: from `select_action`: [time, lanes, ...]
    initial_hidden: Hidden  #: the networks' states before the first tick
    final_hidden: Hidden  #: and before the last of `trajectory.inputs`
    joint_actions: dict[str, Action]  #: as `trajectory.actions`, with the fixed seats' too
    saved: Any  #: [time, lanes, ...]: all that `Algorithm.replay` needs to go on from each tick
    seeds: Any = None  #: uint32[time, lanes]: of the episode in each lane
    ended: Any = None  #: bool[time, lanes]: true on an episode's last tick
    metrics: Any = None  #: float32[time, lanes] by name: the episode's so far
    partners: Any = None  #: int32[time, lanes] by population: who was drawn


def lanes_of(config: StageConfig, networks: RoleNetworks) -> Lanes:
    return Lanes(config.game, config.scripted, networks._seating)


def _resetting(lanes: Lanes, seeds: SeedSet) -> Callable[[Array], Rows]:
    return lambda number: lanes.reset_one(seeds.at(number), number)


def reset_envs(config: StageConfig, networks: RoleNetworks, count: int, key: Array) -> EnvState:
    lanes, first = lanes_of(config, networks), jax.random.bits(key, dtype=jnp.uint32)
    episodes, pool = init_envs(_resetting(lanes, config.seeds), first, count)
    return EnvState(episodes, pool, networks.initial_hidden(count), lanes.no_actions(count))


def fresh_seeds(config: StageConfig, env_state: EnvState) -> Array:
    """Returns uint32[lanes]: the seeds that the next episodes would play, if nobody chose."""
    count = len(env_state.episodes.rows[0])
    return config.seeds.at(env_state.pool.next_seed + jnp.arange(count, dtype=jnp.uint32))


def with_chosen(env_state: EnvState, seeds: Array) -> EnvState:
    """Returns `env_state`, with `seeds` for its next episodes in place of those in its pool."""
    spent = env_state.pool._replace(taken=jnp.int32(len(seeds)))
    return env_state._replace(pool=spent, chosen=seeds)


def observe(config: StageConfig, networks: RoleNetworks, env_state: EnvState) -> ActorInput:
    """Returns the networks' input for the coming tick, with a time axis of length 1."""
    seen = lanes_of(config, networks).observe(env_state.episodes, env_state.previous_action)
    return as_inputs(tree_index(seen, None))


def collect_rollout(
    config: StageConfig,
    networks: RoleNetworks,
    params: Any,
    select_action: SelectAction,
    start: EnvState,
    keys: Array,
    limit_ends: bool = False,
    first: dict[str, Action] | None = None,
) -> tuple[EnvState, Rollout, Any]:
    """Play a tick for each of `keys`. Also gives the sums of `total_names`, and by partner.

    With no pool in `start`, an episode that ends keeps its lane. The seats in `first` play that on
    the first tick.
    """
    lanes, own_pool, count = lanes_of(config, networks), start.pool, len(start.episodes.rows[0])
    seeds = config.seeds
    if own_pool is not None and len(start.chosen):
        seeds = SeedSet(own_pool.next_seed, count, start.chosen)
    reset = _resetting(lanes, seeds)
    renew: Any = functools.partial(refill, reset)
    prefilled = fixed_trip() and own_pool is not None
    if own_pool is None:
        renew = lambda episodes, ended, pool: (episodes, pool)  # noqa: E731
    elif prefilled:  # enough for every lane to finish on every tick
        renew = take
        start = start._replace(pool=fill_pool(reset, own_pool.next_seed, count * len(keys)))

    def env_step(env_state: EnvState, tick: tuple[Array, Any, Array]) -> tuple[EnvState, Any]:
        key, taken_over, is_first = tick
        seen = lanes.observe(env_state.episodes, env_state.previous_action)
        inputs = as_inputs(tree_index(seen, None))
        hidden, output = networks.apply(params, env_state.hidden, inputs)
        own, extras = select_action(key, output, inputs)
        own = tree_where(is_first, first, own) if first else own
        after, actions, played = lanes.step(env_state.episodes, seen, own, taken_over)
        episodes, pool = renew(after, ~played.unpack().live, env_state.pool)
        kept = seen, played, tree_index(extras, 0), env_state._replace(pool=None, chosen=())
        return EnvState(episodes, pool, hidden, actions, env_state.chosen), kept

    action_keys, takeover_keys = jax.vmap(jax.random.split, out_axes=1)(keys)
    taken_over = None
    if config.imitation:  # there is a teacher
        draw = functools.partial(jax.random.bernoulli, p=config.takeover, shape=(count,))
        taken_over = jax.vmap(draw)(takeover_keys)
    # XLA drops whatever of these the algorithm does not read.
    ticks = action_keys, taken_over, jnp.arange(len(keys)) == 0
    end, (seen, packed, extras, saved) = jax.lax.scan(env_step, start, ticks)
    if prefilled:  # so that a checkpoint is the same on any device
        next_seed = own_pool.next_seed + end.pool.taken.astype(jnp.uint32)
        end = end._replace(pool=ResetPool(own_pool.episodes, jnp.int32(count), next_seed))

    played, last = packed.unpack(), lanes.observe(end.episodes, end.previous_action)
    trajectory = Trajectory(
        as_inputs(jax.tree.map(lambda x, y: jnp.concatenate([x, y[None]]), seen, last)),
        {x: played.joint_actions[x] for x in sorted(role.name for role in networks.roles)},
        played.reward,
        played.live,
        played.terminated | played.truncated if limit_ends else played.terminated,
    )
    taught = (
        played.teacher_actions,
        jnp.zeros_like(played.live) if taken_over is None else taken_over,
    )
    ended = played.live & played.done
    metrics = dict(zip(config.game.metric_names, jnp.unstack(played.metrics, axis=-1), strict=True))
    kept = extras, start.hidden, end.hidden, played.joint_actions, saved
    rollout = Rollout(trajectory, *taught, *kept, played.seed, ended, metrics, played.partners)
    parts = [
        jnp.where(ended[..., None], played.metrics, 0),
        ended[..., None],
        played.live[..., None],
    ]
    counted = jnp.concatenate(parts, -1, jnp.float32)
    by_partner = {
        place: jnp.zeros((len(x.members), counted.shape[-1]))
        .at[played.partners[place]]
        .add(counted)
        for place, x in populations(config.scripted.policies).items()
        if place in played.partners
    }
    return end, rollout, (counted.sum((0, 1)), by_partner)


def total_names(game: Game) -> tuple[str, ...]:
    """Returns the names of a rollout's sums, in which only episodes that end add their metrics."""
    return *game.metric_names, "episodes", "live_steps"


def lambda_returns(
    reward: Array, values: Array, live: Array, terminated: Array, gamma: float, lambda_: float
) -> Array:
    """Returns TD(lambda) returns, [time, lanes, seats]. Less the values, they are GAE.

    `values` has one tick more than the rest. A tick that is not live returns its own value, which
    is what cuts the trace between episodes.
    """
    live, going = live[..., None], (live & ~terminated)[..., None]
    ahead = jnp.where(going, gamma * (1 - lambda_) * values[1:], 0)
    terms = jnp.where(live, reward + ahead, values[:-1])
    factors = jnp.broadcast_to(jnp.where(going, gamma * lambda_, 0), terms.shape)
    last = jnp.broadcast_to(values[-1], terms.shape[1:])
    return linear_recurrence(factors[::-1].astype(terms.dtype), terms[::-1], last)[::-1]
