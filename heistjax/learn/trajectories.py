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

from heistjax._xla.hints import materialize
from heistjax._xla.loops import fixed_trip
from heistjax._xla.trees import tree_index, tree_where
from heistjax.core import Action, Game, Team
from heistjax.learn.role_networks import ActorInput, ActorOutput, Hidden, RoleNetworks
from heistjax.runtime import rollouts
from heistjax.runtime.reset_pool import ResetPool, fill_pool, init_envs, refill, take
from heistjax.runtime.rollouts import Episode
from heistjax.runtime.seeds import FIRST_TRAINING_SEED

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

    def reset(self, number: Array) -> Episode:
        seed = number | jnp.uint32(FIRST_TRAINING_SEED)
        return rollouts.begin(self.game, self.scripted, seed).packed(self.game)


class EnvState(NamedTuple):
    """The episodes under way. Arrays are [lanes, ...]."""

    episodes: Episode  # packed
    pool: Any  # a `ResetPool`, or None in a replay
    hidden: Hidden
    previous_action: dict[str, Action]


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


def reset_envs(config: StageConfig, networks: RoleNetworks, lanes: int, key: Array) -> EnvState:
    episodes, pool = init_envs(config.reset, jax.random.bits(key, dtype=jnp.uint32), lanes)
    previous = {
        role.name: {head.name: jnp.zeros((lanes, len(role.seats)), "i4") for head in role.heads}
        for role in networks.roles
    }
    return EnvState(episodes, pool, networks.initial_hidden(lanes), previous)


def observe(game: Game, networks: RoleNetworks, env_state: EnvState) -> ActorInput:
    """Returns the networks' input for the coming tick, with a time axis of length 1."""
    states = env_state.episodes.state.unpack()
    views, start = jax.vmap(game.observe, (0, None))(states, game.rules), states.tick == 0
    views = jax.vmap(networks._seating.split)(views)
    previous = jax.tree.map(lambda x: jnp.where(start[:, None], -1, x), env_state.previous_action)
    return materialize(tree_index(ActorInput(views, previous, start), None))


def collect_rollout(
    config: StageConfig,
    networks: RoleNetworks,
    params: Any,
    select_action: SelectAction,
    start: EnvState,
    keys: Array,
    limit_ends: bool = False,
    first: dict[str, Action] | None = None,
) -> tuple[EnvState, Rollout, dict[str, Array]]:
    """Play a tick for each of `keys`. Also gives the totals of the episodes that ended.

    With no pool in `start`, an episode that ends keeps its lane. The seats in `first` play that on
    the first tick.
    """
    game, seating, own_pool = config.game, networks._seating, start.pool
    lanes = len(jax.tree.leaves(start.previous_action)[0])
    renew: Any = functools.partial(refill, config.reset)
    prefilled = fixed_trip() and own_pool is not None
    if own_pool is None:
        renew = lambda episodes, ended, pool: (episodes, pool)  # noqa: E731
    elif prefilled:  # enough for every lane to finish on every tick
        renew = take
        start = start._replace(pool=fill_pool(config.reset, own_pool.next_seed, lanes * len(keys)))

    def step_lane(episode: Episode, views: Any, own: dict[str, Action], taken_over: Array) -> Any:
        teacher_actions: dict[str, Action] = {}

        def overrule(scripted: dict[str, Action]) -> dict[str, Action]:
            parts = seating.split(scripted)
            teacher_actions.update({role: parts[role] for role in own})
            whole = seating.join(parts | tree_where(taken_over, teacher_actions, own))
            return {role: whole[role] for role in own}

        views = seating.join(views)
        after, tick = rollouts.advance(game, config.scripted, episode, views, overrule)
        live, played = tick.live & ~game.held_out(episode.state), seating.split(tick.actions)
        outcome = tick.outcome._replace(reward=seating.split(tick.outcome.reward))
        return after, outcome, live, played, teacher_actions

    def env_step(env_state: EnvState, tick: tuple[Array, Array]) -> tuple[EnvState, Any]:
        key, is_first = tick
        inputs = observe(game, networks, env_state)
        action_key, takeover_key = jax.random.split(key)
        hidden, output = networks.apply(params, env_state.hidden, inputs)
        inputs, (own, extras) = tree_index((inputs, select_action(action_key, output, inputs)), 0)
        own = tree_where(is_first, first, own) if first else own
        taken_over = jax.random.bernoulli(takeover_key, config.takeover, inputs.episode_start.shape)
        after, outcome, live, joint, teacher_actions = jax.vmap(step_lane)(
            env_state.episodes.unpacked(), inputs.views, own, taken_over
        )
        actions = {role: joint[role] for role in own}
        episodes, pool = renew(after.packed(game), ~live, env_state.pool)

        ended = live & after.state.done
        totals = {**outcome.metrics, "episodes": ended}
        totals = {name: jnp.where(ended, value, 0) for name, value in totals.items()}
        totals = {k: v.sum(dtype=jnp.float32) for k, v in (totals | {"live_steps": live}).items()}
        reward = networks.by_seat(outcome.reward)
        terminated = outcome.terminated | outcome.truncated if limit_ends else outcome.terminated
        transition = Trajectory(inputs, actions, reward, live, terminated)
        saved = env_state._replace(pool=None)
        kept = (transition, teacher_actions, taken_over, extras, joint, saved), totals
        return EnvState(episodes, pool, hidden, actions), kept

    # XLA drops whatever of these the algorithm does not read.
    end, (kept, totals) = jax.lax.scan(env_step, start, (keys, jnp.arange(len(keys)) == 0))
    played, teacher_actions, taken_over, extras, joint, saved = kept
    if prefilled:  # so that a checkpoint is the same on any device
        end = end._replace(pool=ResetPool(own_pool.episodes, jnp.int32(lanes), end.pool.next_seed))
    inputs = jax.tree.map(
        lambda *x: jnp.concatenate(x), played.inputs, observe(game, networks, end)
    )
    played = played._replace(inputs=inputs)
    rollout = Rollout(
        played, teacher_actions, taken_over, extras, start.hidden, end.hidden, joint, saved
    )
    return end, rollout, jax.tree.map(jnp.sum, totals)


def lambda_returns(
    reward: Array, values: Array, live: Array, terminated: Array, gamma: float, lambda_: float
) -> Array:
    """Returns TD(lambda) returns, [time, lanes, seats]. Less the values, they are GAE.

    `values` has one tick more than the rest. A tick that is not live returns its own value, which
    is what cuts the trace between episodes.
    """

    def backward(next_return: Array, tick: tuple[Array, ...]) -> tuple[Array, Array]:
        reward, value, next_value, live, terminated = tick
        bootstrap = (1 - lambda_) * next_value + lambda_ * next_return
        bootstrap = jnp.where(terminated[..., None], 0, bootstrap)
        return_ = jnp.where(live[..., None], reward + gamma * bootstrap, value)
        return return_, return_

    ticks = (reward, values[:-1], values[1:], live, terminated)
    return jax.lax.scan(backward, values[-1], ticks, reverse=True)[1]
