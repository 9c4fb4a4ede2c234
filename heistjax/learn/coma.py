"""PPO with the counterfactual baseline of COMA (Foerster et al., 2018), and a critic of our own."""

from typing import Any

import jax
import jax.numpy as jnp
from flax import linen as nn
from jax import Array

from heistjax.learn import (
    PPO,
    ActorInput,
    ActorOutput,
    Batch,
    Rollout,
    StageConfig,
    TrainState,
    dense,
    masked_mean,
    take_action,
)

_WIDTH = 64

ByHead = dict[str, dict[str, Array]]  # by role and head


class QCritic(nn.Module):
    """By learning seat and head, each choice's Q-value with all other choices as played."""

    @nn.compact
    def __call__(self, known: Array, choices: ByHead, learning: list[str]) -> ByHead:
        """Returns the Q-values of every choice, by learning role and head.

        `known` is [time, lanes, any], and `choices` are one-hot [time, lanes, seats, choices].
        """

        def embedded(role: str, head: str) -> Array:
            own = choices[role][head]
            shape = (*own.shape[2:], _WIDTH)
            table = self.param(f"{role}.{head}", nn.initializers.normal(0.3), shape)
            return jnp.einsum("tlsc,scw->tlsw", own, table)

        parts = {role: {head: embedded(role, head) for head in choices[role]} for role in choices}
        whole = dense("layer", known, _WIDTH) + sum(x.sum(2) for x in jax.tree.leaves(parts))

        def q_values(role: str, head: str) -> Array:
            own = parts[role][head]
            seat = self.param(f"{role}.{head}.seat", nn.initializers.zeros, own.shape[2:])
            inner = nn.relu(whole[:, :, None] - own + seat)
            return dense(f"out_{role}.{head}", inner, choices[role][head].shape[-1], 0.1)

        return {role: {head: q_values(role, head) for head in choices[role]} for role in learning}


class COMA(PPO):
    """A seat's advantage is its choice's Q-value less the mean under its policy, over its heads."""

    def init(self, key: Array, hidden: Any, inputs: ActorInput) -> tuple[TrainState, Any]:
        params = super().init(key, hidden, inputs)[0].params
        _, output = self.networks.apply(params["actors"], hidden, inputs)
        legal = {role: view.legal for role, view in inputs.views.items()}
        arguments = self._arguments(output, inputs, jax.tree.map(lambda x: x.argmax(-1), legal))
        params |= {"q": QCritic().init(jax.random.fold_in(key, 1), *arguments)}
        return TrainState(params, self.optimiser.init(params)), ()

    def batch(self, params: Any, key: Array, rollout: Rollout, config: StageConfig) -> Batch:
        batch = super().batch(params, key, rollout, config)
        _, output = self.networks.apply(params["actors"], rollout.initial_hidden, batch.inputs)
        q_values, taken = self._q_values(params, output, batch)

        def advantage(q_values: Array, taken: Array, logits: Array) -> Array:
            return taken - (nn.softmax(logits) * q_values).sum(-1)

        # Nothing has been chosen on the last view, so that is given the state's value.
        last = self.rollout_values(params, rollout)[-1:]
        returns = self.returns(rollout.trajectory, jnp.concatenate([self._mean(taken), last]))
        advantages = self.networks.sum_heads(
            jax.tree.map(advantage, q_values, taken, output.logits)
        )
        return batch._replace(advantages=advantages, returns=returns)

    def loss(
        self, params: Any, output: ActorOutput, batch: Batch, config: StageConfig
    ) -> tuple[Array, dict[str, Array]]:
        total, parts = super().loss(params, output, batch, config)
        _, taken = self._q_values(params, output, batch)
        # The mean over a seat's heads of each one's squared error.
        squares = self._mean(jax.tree.map(jnp.square, taken))
        errors = squares - 2 * self._mean(taken) * batch.returns + batch.returns**2
        q_loss = masked_mean(errors, batch.live[..., None])
        return total + self.options.value_weight * q_loss, parts | {"q_loss": q_loss}

    def _q_values(self, params: Any, output: ActorOutput, batch: Batch) -> tuple[Any, ByHead]:
        """Returns the Q-values of every choice, and of those that were played."""
        arguments = self._arguments(output, batch.inputs, batch.joint_actions)
        q_values = QCritic().apply(params["q"], *arguments)
        return q_values, jax.tree.map(take_action, q_values, batch.actions)

    def _arguments(self, output: ActorOutput, inputs: ActorInput, actions: ByHead) -> Any:
        legal = {role: view.legal for role, view in inputs.views.items()}
        choices = jax.tree.map(lambda x, y: nn.one_hot(x, y.shape[-1]), actions, legal)
        known = [output.embeddings, *self.networks.encoded_views(inputs, learning=False)]
        return jnp.concatenate(known, -1), choices, list(output.logits)

    def _mean(self, by_head: ByHead) -> Array:
        means = {role: sum(heads.values()) / len(heads) for role, heads in by_head.items()}
        return self.networks.by_seat(means)
