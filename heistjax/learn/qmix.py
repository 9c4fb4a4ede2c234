"""QMIX, with double Q-learning, TD(lambda) targets and a replay buffer on the device.

Like a user's learner, its methods are written on public names alone.
"""

from typing import Any

import jax
import jax.numpy as jnp
import optax
from flax import linen as nn
from jax import Array

from heistjax.learn import (
    ActorInput,
    ActorOutput,
    Algorithm,
    ReplayBuffer,
    Rollout,
    StageConfig,
    TrainState,
    Trajectory,
    dense,
    masked_mean,
    take_action,
)
from heistjax.learn.options import QMIXOptions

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


class QMIX(Algorithm):
    """QMIX, which reads the logits as Q-values. To mix them otherwise, override `mix`."""

    greedy = True
    _reads = QMIXOptions

    def init(self, key: Array, hidden: Any, inputs: ActorInput) -> tuple[TrainState, Any]:
        (actor_key, mixer_key), options = jax.random.split(key), self.options
        actors = self.networks.init(actor_key, hidden, inputs)
        values = self.networks.apply(actors, hidden, inputs)[1].values
        mixer = Mixer().init(mixer_key, values, self._mixer_input(inputs))
        params = {"actors": actors, "mixer": mixer}
        buffer = ReplayBuffer.empty(self.networks, inputs, options.buffer, options.horizon)
        return TrainState(params, self.optimiser.init(params), params), buffer

    def select_action(
        self, params: Any, progress: Array, key: Array, output: ActorOutput, inputs: ActorInput
    ) -> tuple[Any, Any]:
        return self.epsilon_greedy(progress, key, output, inputs), ()

    def update(
        self, state: TrainState, buffer: Any, key: Array, rollout: Rollout, config: StageConfig
    ) -> tuple[TrainState, Any, dict[str, Array]]:
        options, buffer = self.options, buffer.add(rollout)
        grad_fn = jax.value_and_grad(self._td_loss)

        def update_minibatch(state: TrainState, key: Array) -> tuple[TrainState, dict[str, Array]]:
            sample, target = buffer.sample(key, rollout, options.minibatches), state.target_params
            loss, grads = grad_fn(state.params, target, *sample)
            state = self.apply_gradients(state, grads)
            target = optax.incremental_update(state.params, target, options.target_rate)
            return state._replace(target_params=target), {"loss": loss}

        keys = jax.random.split(key, self.gradient_steps)
        state, losses = jax.lax.scan(update_minibatch, state, keys)
        return state, buffer, losses

    def mix(self, params: Any, q_values: Array, views: Array) -> Any:
        """Returns the team's Q-value.

        Args:
            params: The train state's, or its target's.
            q_values, views: [time, lanes, learning seats], and all views as [time, lanes, size].
        Returns:
            [time, lanes, 1].
        """
        return Mixer().apply(params["mixer"], q_values, views)

    def _td_loss(self, params: Any, target_params: Any, hidden: Any, batch: Trajectory) -> Array:
        active, mixer_input = self.networks.active(batch.inputs), self._mixer_input(batch.inputs)

        def q_total(params: Any, output: ActorOutput, actions: Any, ticks: slice) -> Any:
            """Mix the seats' Q-values: each a sum over heads, and 0 once the seat has left."""
            by_head = jax.tree.map(lambda x, a: take_action(x[ticks], a), output.logits, actions)
            q_values = jnp.where(active[ticks], self.networks.sum_heads(by_head), 0)
            return self.mix(params, q_values, mixer_input[ticks])

        _, online_out = self.networks.apply(params["actors"], hidden, batch.inputs)
        _, target_out = self.networks.apply(target_params["actors"], hidden, batch.inputs)
        greedy_actions = jax.tree.map(lambda q_values: q_values.argmax(-1), online_out.logits)
        next_q = q_total(target_params, target_out, greedy_actions, slice(None))
        td_target = self.returns(batch._replace(reward=batch.reward.mean(-1)[..., None]), next_q)
        td_error = q_total(params, online_out, batch.actions, slice(-1)) - td_target
        return masked_mean(td_error**2, batch.live[..., None])

    def _mixer_input(self, inputs: ActorInput) -> Array:
        return jnp.concatenate(self.networks.encoded_views(inputs), -1)
