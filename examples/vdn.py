"""VDN: the team's Q-value is the sum of its seats'. In a recipe: learner = "examples.vdn:VDN"."""

from typing import Any

import jax
import jax.numpy as jnp
import optax

import heistjax
from heistjax.learn import Algorithm, ReplayBuffer, masked_mean, take_action


class VDN(Algorithm):
    huber: float = heistjax.setting(1.0, "errors beyond this count linearly", low=1e-6)

    greedy = True

    def init(self, key: Any, hidden: Any, inputs: Any) -> Any:
        state, _ = super().init(key, hidden, inputs)
        options = self.options
        buffer = ReplayBuffer.empty(self.networks, inputs, options.buffer, options.horizon)
        return state._replace(target_params=state.params), buffer

    def select_action(self, params: Any, progress: Any, key: Any, output: Any, inputs: Any) -> Any:
        return self.epsilon_greedy(progress, key, output, inputs), ()

    def update(self, state: Any, buffer: Any, key: Any, rollout: Any, config: Any) -> Any:
        buffer, options = buffer.add(rollout), self.options

        def learn(state: Any, key: Any) -> Any:
            hidden, batch = buffer.sample(key, rollout, options.minibatches)
            target = state.target_params
            loss, grads = jax.value_and_grad(self.td_loss)(state.params, target, hidden, batch)
            state = self.apply_gradients(state, grads)
            target = optax.incremental_update(state.params, target, options.target_rate)
            return state._replace(target_params=target), loss

        state, losses = jax.lax.scan(learn, state, jax.random.split(key, self.gradient_steps))
        return state, buffer, {"loss": losses}

    def td_loss(self, params: Any, target_params: Any, hidden: Any, batch: Any) -> Any:
        networks = self.networks

        def q_total(q_values: Any, actions: Any, ticks: slice) -> Any:
            chosen = jax.tree.map(lambda q, a: take_action(q[ticks], a), q_values, actions)
            active = networks.active(batch.inputs)[ticks]
            return jnp.where(active, networks.sum_heads(chosen), 0).sum(-1, keepdims=True)

        online = networks.apply(params["actors"], hidden, batch.inputs)[1].logits
        target = networks.apply(target_params["actors"], hidden, batch.inputs)[1].logits
        next_q = q_total(target, jax.tree.map(lambda q: q.argmax(-1), online), slice(None))
        shared = batch._replace(reward=batch.reward.mean(-1, keepdims=True))
        td_error = q_total(online, batch.actions, slice(-1)) - self.returns(shared, next_q)
        return masked_mean(optax.huber_loss(td_error, delta=self.huber), batch.live[..., None])
