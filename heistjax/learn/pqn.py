"""PQN (Gallici et al., 2025) with VDN's sum: Q(lambda) on fresh rollouts, with no target network.

Like a user's learner, its methods are written on public names alone.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from heistjax.learn import (
    ActorInput,
    ActorOutput,
    Algorithm,
    Rollout,
    StageConfig,
    TrainState,
    Trajectory,
    masked_mean,
    take_action,
)
from heistjax.learn.options import PQNOptions


class PQN(Algorithm):
    """It reads the logits as Q-values, and counts on `layer_norm` to keep them stable."""

    greedy = True
    _reads = PQNOptions

    def select_action(
        self, params: Any, progress: Array, key: Array, output: ActorOutput, inputs: ActorInput
    ) -> tuple[Any, Any]:
        return self.epsilon_greedy(progress, key, output, inputs), ()

    def update(
        self, state: TrainState, buffer: Any, key: Array, rollout: Rollout, config: StageConfig
    ) -> tuple[TrainState, Any, dict[str, Array]]:
        def update_minibatch(state: TrainState, lanes: Array) -> tuple[TrainState, Any]:
            batch = jax.tree.map(lambda x: x[:, lanes], rollout.trajectory)
            hidden = jax.tree.map(lambda x: x[lanes], rollout.initial_hidden)
            loss, grads = jax.value_and_grad(self._td_loss)(state.params, hidden, batch)
            return self.apply_gradients(state, grads), {"loss": loss}

        state, losses = jax.lax.scan(update_minibatch, state, self.minibatch_lanes(key, rollout))
        return state, buffer, losses

    def _td_loss(self, params: Any, hidden: Any, batch: Trajectory) -> Array:
        networks, active = self.networks, self.networks.active(batch.inputs)
        q_values = networks.apply(params["actors"], hidden, batch.inputs)[1].logits

        def summed(by_head: Any, active: Array) -> Array:
            return jnp.where(active, networks.sum_heads(by_head), 0).sum(-1, keepdims=True)

        best = summed(networks.map_heads(lambda q: q.max(-1), q_values), active)
        shared = batch._replace(reward=batch.reward.mean(-1, keepdims=True))
        target = self.returns(shared, jax.lax.stop_gradient(best))
        played = networks.map_heads(lambda q, x: take_action(q[:-1], x), q_values, batch.actions)
        return masked_mean((summed(played, active[:-1]) - target) ** 2, batch.live[..., None])
