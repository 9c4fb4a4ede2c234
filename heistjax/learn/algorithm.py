"""The base of every learner: its interface, its train state, and the steps that learners share."""

import abc
import functools
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax.flatten_util import ravel_pytree

from heistjax import rng
from heistjax._xla.hints import materialize
from heistjax._xla.nodes import Node
from heistjax.agents.networks import gumbel, take_action
from heistjax.core import Action, Game
from heistjax.learn.muon import muon
from heistjax.learn.options import Options, UpdateOptions
from heistjax.learn.role_networks import ActorInput, ActorOutput, Hidden, RoleNetworks
from heistjax.learn.trajectories import (
    Rollout,
    StageConfig,
    Trajectory,
    collect_rollout,
    lambda_returns,
)
from heistjax.runtime import devices


class TrainState(NamedTuple):
    """The parameters and the optimiser's state, which are the same on every device."""

    params: dict[str, Any]  #: "actors", and whatever else learns, such as a critic
    opt_state: Any
    target_params: Any = ()  #: or any other arrays that no gradient changes


class Algorithm(Node, abc.ABC):
    """A learner, written for one run on one device. Only `update` must be defined.

    Subclasses are dataclasses. A field with a default is an option of the recipe.
    """

    networks: RoleNetworks
    options: Options  #: the recipe's, such as `options.discount`
    total_updates: int  #: an update is one rollout, and the gradient steps that follow it

    greedy: ClassVar[bool] = False  #: whether its trained policies take the best choice, or sample

    _reads: ClassVar[type] = UpdateOptions  # the options that one of our learners reads
    _imitates: ClassVar[bool] = False  # whether it can learn from a teacher

    @classmethod
    def _check_game(cls, game: Game) -> None:
        """Raise `InputError` if it cannot learn this game."""

    def init(self, key: Array, hidden: Hidden, inputs: ActorInput) -> tuple[TrainState, Any]:
        """Begin a run. By default there are only the actors, and no buffer.

        Args:
            key: A JAX key, the same on every device.
            hidden, inputs: One tick, for their shapes.
        Returns:
            The train state, and any arrays that each device keeps for itself, such as a buffer.
        """
        params = {"actors": self.networks.init(key, hidden, inputs)}
        return TrainState(params, self.optimiser.init(params)), ()

    def select_action(
        self, params: Any, progress: Array, key: Array, output: ActorOutput, inputs: ActorInput
    ) -> tuple[dict[str, Action], Any]:
        """Choose for one tick of a rollout. By default it samples, and keeps nothing.

        Args:
            params, progress: The train state's, and float32[]: the share of the run that is done.
            key, output, inputs: A JAX key, and the networks' tick, with a time axis of length 1.
        Returns:
            int32[1, lanes, seats] by role and head, and any [1, lanes, ...] for `Rollout.extras`.
        """
        seed = jax.random.bits(key, dtype=jnp.uint32)

        def sample(logits: Array, streams: Array, counters: Array) -> Array:
            noise = materialize(gumbel(rng.draw(seed, streams, counters)))
            return (logits + noise).argmax(-1).astype(jnp.int32)

        leaves, structure = jax.tree.flatten(output.logits)
        streams = jax.tree.unflatten(
            structure, [jnp.full(x.shape, i) for i, x in enumerate(leaves)]
        )
        counters = jax.tree.map(lambda x: jnp.arange(x.size).reshape(x.shape), output.logits)
        return self.networks.map_heads(sample, output.logits, streams, counters), ()

    @abc.abstractmethod
    def update(
        self, state: TrainState, buffer: Any, key: Array, rollout: Rollout, config: StageConfig
    ) -> tuple[TrainState, Any, dict[str, Array]]:
        """Learn from one rollout.

        Args:
            state, buffer: From `init`, or the last `update`.
            key, rollout, config: A JAX key, what this device has played, and the schedules' values.
        Returns:
            The next state and buffer, and named numbers whose means go into each report.
        """

    def choose_seeds(
        self, state: TrainState, buffer: Any, key: Array, rollout: Rollout, fresh: Array
    ) -> tuple[Any, Array]:
        """Choose the boards of the episodes that begin in the next rollout. It follows `update`.

        Args:
            state, buffer, key: From `update`, and a JAX key.
            rollout: As for `update`, with its `seeds`, where each episode `ended`, and `metrics`.
            fresh: uint32[lanes]: the seeds that they would play otherwise.
        Returns:
            The next buffer, and uint32[lanes] to play in that order, and round again if need be.
            A seed that is not for training gives way to the fresh one in its place.
        """
        return buffer, fresh

    @property
    def gradient_steps(self) -> int:
        """The gradient steps in one update, `epochs * minibatches`.

        The learning rate's schedule counts on it.
        """
        return self.options.epochs * self.options.minibatches

    @property
    def optimiser(self) -> optax.GradientTransformation:
        """The recipe's optimiser, with clipping and a rate that falls linearly to 0."""
        options, steps = self.options, self.total_updates * self.gradient_steps

        def rate(count: Any) -> Array:  # optax's schedules cannot trace their length
            return options.learning_rate * (1 - jnp.clip(count, 0, steps) / steps)

        rule = muon(rate) if options.optimiser == "muon" else optax.adam(rate, eps=1e-5)
        return optax.chain(optax.clip_by_global_norm(options.max_grad_norm), rule)

    def minibatch_lanes(self, key: Array, rollout: Rollout) -> Array:
        """Returns int32[gradient_steps, any]: the lanes of each gradient step.

        Each epoch takes every lane of the `rollout` once, in a random order.
        """
        options, lanes = self.options, rollout.trajectory.live.shape[1]
        permute = jax.vmap(lambda key: jax.random.permutation(key, lanes))
        return permute(jax.random.split(key, options.epochs)).reshape(self.gradient_steps, -1)

    def mean_over_devices(self, tree: Any) -> Any:
        """Returns the mean of each device's `tree`. All that changes a train state must pass it."""
        flat, unravel = ravel_pytree(tree)  # so that the devices meet once, not once a leaf
        return unravel(jax.lax.pmean(flat, devices.AXIS))

    def apply_gradients(self, state: TrainState, grads: Any) -> TrainState:
        """Returns `state` after one step along the mean of every device's `grads`."""
        grads = self.mean_over_devices(grads)
        changes, opt_state = self.optimiser.update(grads, state.opt_state, state.params)
        params = optax.apply_updates(state.params, changes)
        return state._replace(params=params, opt_state=opt_state)

    def returns(self, trajectory: Trajectory, values: Array) -> Array:
        """Returns TD(lambda) returns of the scaled rewards. Only truncation bootstraps.

        Args:
            trajectory, values: A stretch of play, and [time + 1, lanes, as many as its rewards].
        Returns:
            [time, lanes, ...]. Less the values, they are GAE's advantages.
        """
        options, ends = self.options, (trajectory.live, trajectory.terminated)
        reward = trajectory.reward * options.reward_scale
        return lambda_returns(reward, values, *ends, options.discount, options.trace_decay)

    def replay(
        self, params: Any, config: StageConfig, saved: Any, first: dict[str, Action], keys: Array
    ) -> Rollout:
        """Play on from one tick of a rollout. The same keys bring the same luck, in game and seats.

        Args:
            params, config: The train state's, and the update's.
            saved, first: One tick of `Rollout.saved`, and its actions as int32[lanes, seats].
            keys: A JAX key for each tick to play. After the first, `select_action` chooses.
        Returns:
            A `Rollout`, in which no new episode begins.
        """
        select_action = functools.partial(self.select_action, params, jnp.float32(1))
        acting, ends = (config, self.networks, params["actors"]), self.options.limit == "end"
        return collect_rollout(*acting, select_action, saved, keys, ends, first)[1]

    def log_prob(self, output: ActorOutput, actions: dict[str, Action]) -> Array:
        """Returns the log-probability of each seat's `actions`, summed over its heads.

        It is [time, lanes, learning seats].
        """

        def chosen(logits: Array, choice: Array) -> Array:
            return take_action(jax.nn.log_softmax(logits), choice)

        return self.networks.sum_heads(self.networks.map_heads(chosen, output.logits, actions))

    def epsilon_greedy(
        self, progress: Array, key: Array, output: ActorOutput, inputs: ActorInput
    ) -> dict[str, Action]:
        """Returns actions for `select_action`, from wholly random down to `exploration`."""
        floor, left = self.options.exploration, 1 - progress / self.options.exploration_share
        epsilon = floor + (1 - floor) * jnp.maximum(left, 0)

        def choose(key: Array, q_values: Array, legal: Array) -> Array:
            whether, which = jax.random.split(key)
            random_action = jnp.where(legal, jax.random.uniform(which, legal.shape), -1).argmax(-1)
            explores = jax.random.bernoulli(whether, epsilon, random_action.shape)
            return jnp.where(explores, random_action, q_values.argmax(-1)).astype(jnp.int32)

        leaves, structure = jax.tree.flatten(output.logits)
        keys = jax.random.split(key, len(leaves))
        legal = jax.tree.leaves({role: inputs.views[role].legal for role in output.logits})
        return jax.tree.unflatten(structure, map(choose, keys, leaves, legal))


def masked_mean(values: Array, mask: Array) -> Array:
    """Returns the mean of the values that count.

    Args:
        values, mask: Any array, and bools that broadcast to it.
    Returns:
        float32[], which is 0 if none counts.
    """
    mask = jnp.broadcast_to(mask, values.shape)
    return jnp.where(mask, values, 0).sum() / jnp.maximum(mask.sum(), 1)
