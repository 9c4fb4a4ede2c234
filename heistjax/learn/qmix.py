"""QMIX, with double Q-learning, TD(lambda) targets and a replay buffer on the device."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from flax import linen as nn
from jax import Array

from heistjax._xla.trees import tree_index, tree_zeros
from heistjax.agents.networks import dense, take_action
from heistjax.core import Action
from heistjax.learn.algorithm import Algorithm, Losses, TrainState, masked_mean
from heistjax.learn.role_networks import ActorInput, ActorOutput, Hidden, joint_views
from heistjax.learn.trajectories import Rollout, StageConfig, Trajectory

_HYPERNETWORK_WIDTH, _MIXING_WIDTH = 32, 16


class Mixer(nn.Module):
    """The team's Q-value, monotonic in each seat's, by weights that all the views together set."""

    @nn.compact
    def __call__(self, q_values: Array, mixer_input: Array) -> Array:
        embedding = nn.relu(dense("layer", mixer_input, _HYPERNETWORK_WIDTH))

        def hypernetwork(name: str, size: int = _MIXING_WIDTH) -> Array:
            return dense(f"out_{name}", embedding, size, 0.1)

        # The weights start near an even share, so every seat's value counts from the first update.
        w1 = abs(1 + hypernetwork("weights", q_values.shape[-1] * _MIXING_WIDTH))
        w1 = w1.reshape(*q_values.shape, _MIXING_WIDTH)
        mixed = nn.elu((q_values[..., None] * w1).sum(-2) + hypernetwork("offsets"))
        w2 = abs(1 + hypernetwork("shares"))
        return (mixed * w2).mean(-1, keepdims=True) + hypernetwork("value", 1)


class ReplayBuffer(NamedTuple):
    """One device's. A slot holds one lane's trajectory, and the hidden state that it began with."""

    trajectories: Trajectory  # [slots, time, ...]
    hidden: Hidden
    rollouts_added: Array  # int32[]


class QMIX(Algorithm):
    greedy = True

    def init(self, key: Array, hidden: Hidden, inputs: ActorInput) -> tuple[TrainState, Any]:
        actor_key, mixer_key = jax.random.split(key)
        actors = self.networks.init(actor_key, hidden, inputs)
        values = self.networks.apply(actors, hidden, inputs)[1].values
        mixer = Mixer().init(mixer_key, values, self._mixer_input(inputs))
        params = {"actors": actors, "mixer": mixer}

        flags, horizon = inputs.episode_start, self.options.horizon
        slots = self.options.buffer * flags.shape[1]
        one = tree_index(Trajectory(inputs, inputs.previous_action, values, flags, flags), (0, 0))
        empty = tree_zeros(one, slots, horizon)
        empty = empty._replace(inputs=tree_zeros(one.inputs, slots, horizon + 1))
        buffer = ReplayBuffer(empty, self.networks.initial_hidden(slots), jnp.int32(0))
        return TrainState(params, self.optimiser.init(params), params), buffer

    def select_action(
        self, params: Any, progress: Array, key: Array, output: ActorOutput, inputs: ActorInput
    ) -> tuple[dict[str, Action], Any]:
        """Epsilon-greedy on each head, from wholly random down to `exploration`."""
        floor, left = self.options.exploration, 1 - progress / self.options.exploration_share
        epsilon = floor + (1 - floor) * jnp.maximum(left, 0)

        def epsilon_greedy(key: Array, q_values: Array, legal: Array) -> Array:
            whether, which = jax.random.split(key)
            random_action = jnp.where(legal, jax.random.uniform(which, legal.shape), -1).argmax(-1)
            explores = jax.random.bernoulli(whether, epsilon, random_action.shape)
            return jnp.where(explores, random_action, q_values.argmax(-1)).astype(jnp.int32)

        leaves, structure = jax.tree.flatten(output.logits)
        keys = jax.random.split(key, len(leaves))
        legal = jax.tree.leaves({role: inputs.views[role].legal for role in output.logits})
        return jax.tree.unflatten(structure, map(epsilon_greedy, keys, leaves, legal)), ()

    def update(
        self, state: TrainState, buffer: Any, key: Array, rollout: Rollout, config: StageConfig
    ) -> tuple[TrainState, Any, Losses]:
        options, lanes = self.options, rollout.trajectory.live.shape[1]

        def add(old: Array, new: Array) -> Array:
            start = buffer.rollouts_added % options.buffer * lanes
            return jax.lax.dynamic_update_slice_in_dim(old, new, start, 0)

        trajectories = jax.tree.map(add, buffer.trajectories, _swap_time(rollout.trajectory))
        hidden = jax.tree.map(add, buffer.hidden, rollout.initial_hidden)
        buffer = ReplayBuffer(trajectories, hidden, buffer.rollouts_added + 1)
        filled = jnp.minimum(buffer.rollouts_added, options.buffer) * lanes
        grad_fn = jax.value_and_grad(self._td_loss)

        def update_minibatch(state: TrainState, key: Array) -> tuple[TrainState, Losses]:
            slots = jax.random.randint(key, (lanes // options.minibatches,), 0, filled)
            batch, target = _swap_time(tree_index(trajectories, slots)), state.target_params
            loss, grads = grad_fn(state.params, target, tree_index(hidden, slots), batch)
            state = self.apply_gradients(state, grads)
            target = optax.incremental_update(state.params, target, options.target_rate)
            return state._replace(target_params=target), {"loss": loss}

        keys = jax.random.split(key, self.gradient_steps)
        state, losses = jax.lax.scan(update_minibatch, state, keys)
        return state, buffer, losses

    def _td_loss(self, params: Any, target_params: Any, hidden: Hidden, batch: Trajectory) -> Array:
        active, mixer_input = self.networks.active(batch.inputs), self._mixer_input(batch.inputs)

        def q_total(params: Any, output: ActorOutput, actions: Any, ticks: slice) -> Any:
            """A seat's Q-value is the sum over its heads, and nothing once it has left."""
            by_head = jax.tree.map(take_action, tree_index(output.logits, ticks), actions)
            q_values = jnp.where(active[ticks], self.networks.sum_heads(by_head), 0)
            return Mixer().apply(params["mixer"], q_values, mixer_input[ticks])

        _, online_out = self.networks.apply(params["actors"], hidden, batch.inputs)
        _, target_out = self.networks.apply(target_params["actors"], hidden, batch.inputs)
        greedy_actions = jax.tree.map(lambda q_values: q_values.argmax(-1), online_out.logits)
        next_q = q_total(target_params, target_out, greedy_actions, slice(None))
        td_target = self.returns(batch._replace(reward=batch.reward.mean(-1)[..., None]), next_q)
        td_error = q_total(params, online_out, batch.actions, slice(-1)) - td_target
        return masked_mean(td_error**2, batch.live[..., None])

    def _mixer_input(self, inputs: ActorInput) -> Array:
        roles = [*self.networks.roles, *self.networks.fixed_roles]
        return jnp.concatenate(joint_views(roles, inputs.views), -1)


def _swap_time(trajectory: Trajectory) -> Trajectory:
    """Between [time, lanes, ...] and [lanes, time, ...]."""
    return jax.tree.map(lambda x: x.swapaxes(0, 1), trajectory)
