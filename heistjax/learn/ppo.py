"""Recurrent PPO. With `critic = "own"` it is IPPO, and with `"central"` MAPPO.

Like a user's learner, its methods are written on public names alone.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import linen as nn
from jax import Array

from heistjax.learn import (
    ActorInput,
    ActorOutput,
    Algorithm,
    Rollout,
    StageConfig,
    TrainState,
    Trajectory,
    dense,
    masked_mean,
)
from heistjax.learn.options import PPOOptions

Actions = dict[str, dict[str, Array]]  # by role and head
Losses = dict[str, Array]


class Critic(nn.Module):
    """A value for each learning seat, from what all the seats know."""

    seats: int
    units: int

    @nn.compact
    def __call__(self, critic_input: Array) -> Array:
        inner = nn.relu(dense("layer", critic_input, self.units))
        return dense("out_value", inner, self.seats, 0.1)


class Batch(NamedTuple):
    """Some lanes of a rollout, for one gradient step of PPO."""

    inputs: ActorInput
    actions: Actions
    teacher_actions: Actions
    taken_over: Array  #: bool[time, lanes]
    live: Array  #: bool[time, lanes]
    log_prob: Array  #: [time, lanes, seats], as are the rest
    advantages: Array
    returns: Array
    joint_actions: Actions  #: with the fixed seats' too


def policy_loss(log_ratio: Array, advantages: Array, on_policy: Array, clip: float) -> Array:
    """Returns each sample's negated clipped surrogate objective. Advantages are normalised."""
    advantages -= masked_mean(advantages, on_policy)
    advantages /= jnp.sqrt(masked_mean(advantages**2, on_policy)) + 1e-8
    ratio = jnp.exp(jnp.where(on_policy, log_ratio, 0))
    clipped_ratio = ratio.clip(1 - clip, 1 + clip)
    surrogate = jnp.minimum(ratio * advantages, clipped_ratio * advantages)
    return -jnp.where(on_policy, surrogate, 0)


def value_loss(values: Array, returns: Array, live: Array) -> Array:
    return masked_mean((values - returns) ** 2, live)


def imitation_loss(teacher_log_prob: Array) -> Array:
    """Returns each sample's cross-entropy, capped since a masked action cannot be learnt."""
    return -teacher_log_prob.clip(min=-1e3)


def entropy(logits: Array) -> Any:
    log_probs = nn.log_softmax(logits)
    return -(jnp.exp(log_probs) * log_probs).sum(-1)


class PPO(Algorithm):
    """Recurrent PPO. To change it, override `loss`, `advantages`, `values` or `batch`."""

    _reads, _imitates = PPOOptions, True

    def init(self, key: Array, hidden: Any, inputs: ActorInput) -> tuple[TrainState, Any]:
        (actor_key, critic_key), critic = jax.random.split(key), self._critic
        params: dict[str, Any] = {"actors": self.networks.init(actor_key, hidden, inputs)}
        if self.options.critic == "central":
            _, output = self.networks.apply(params["actors"], hidden, inputs)
            critic_input = self._critic_input(output, inputs)
            params["critic"] = critic.init(critic_key, critic_input)
        return TrainState(params, self.optimiser.init(params)), ()

    def select_action(
        self, params: Any, progress: Array, key: Array, output: ActorOutput, inputs: ActorInput
    ) -> tuple[Actions, Any]:
        actions, _ = super().select_action(params, progress, key, output, inputs)
        return actions, (self.log_prob(output, actions), self.values(params, output, inputs))

    def update(
        self, state: TrainState, buffer: Any, key: Array, rollout: Rollout, config: StageConfig
    ) -> tuple[TrainState, Any, Losses]:
        batch = self.batch(state.params, key, rollout, config)

        def loss(params: Any, hidden: Any, batch: Batch) -> tuple[Array, Losses]:
            _, output = self.networks.apply(params["actors"], hidden, batch.inputs)
            found: Any = self.loss(params, output, batch, config)
            total, parts = found if isinstance(found, tuple) else (found, {})
            return total, parts | {"loss": total}

        def update_minibatch(state: TrainState, lanes: Array) -> tuple[TrainState, Losses]:
            # Whole lanes, so that time stays in order and a lane's seats stay together.
            minibatch = jax.tree.map(lambda x: x[:, lanes], batch)
            hidden = jax.tree.map(lambda x: x[lanes], rollout.initial_hidden)
            grads, losses = jax.grad(loss, has_aux=True)(state.params, hidden, minibatch)
            return self.apply_gradients(state, grads), losses

        state, losses = jax.lax.scan(update_minibatch, state, self.minibatch_lanes(key, rollout))
        return state, buffer, losses

    def batch(self, params: Any, key: Array, rollout: Rollout, config: StageConfig) -> Batch:
        """Returns a whole `rollout` as a `Batch`. `update` uses `key` too, so fold into it."""
        trajectory, (log_prob, _) = rollout.trajectory, rollout.extras
        advantages, returns = self.advantages(trajectory, self.rollout_values(params, rollout))
        inputs = jax.tree.map(lambda x: x[:-1], trajectory.inputs)
        played = trajectory.actions, rollout.teacher_actions, rollout.taken_over, trajectory.live
        return Batch(inputs, *played, log_prob, advantages, returns, rollout.joint_actions)

    def rollout_values(self, params: Any, rollout: Rollout) -> Array:
        """Returns the critic's [time + 1, lanes, learning seats], for a whole `rollout`."""
        last_inputs = jax.tree.map(lambda x: x[-1:], rollout.trajectory.inputs)
        _, output = self.networks.apply(params["actors"], rollout.final_hidden, last_inputs)
        return jnp.concatenate([rollout.extras[1], self.values(params, output, last_inputs)])

    def advantages(self, trajectory: Trajectory, values: Array) -> tuple[Array, Array]:
        """Compute advantages by generalised advantage estimation (GAE).

        Args:
            trajectory, values: A rollout's, and [time + 1, lanes, learning seats].
        Returns:
            The advantages and the critic's targets, each [time, lanes, learning seats].
        """
        returns = self.returns(trajectory, values)
        return returns - values[:-1], returns

    def loss(
        self, params: Any, output: ActorOutput, batch: Batch, config: StageConfig
    ) -> tuple[Array, Losses]:
        """Returns the loss that a gradient step lowers.

        Args:
            params, output: The train state's, and what its actors make of `batch.inputs`.
            batch, config: A minibatch, and the schedules' values.
        Returns:
            float32[], and named numbers for the reports, which an override may leave out.
        """
        networks, live = self.networks, batch.live[..., None]
        acting = live & networks.active(batch.inputs)
        on_policy = acting & ~batch.taken_over[..., None]

        log_ratio = self.log_prob(output, batch.actions) - batch.log_prob
        actor_loss = policy_loss(log_ratio, batch.advantages, on_policy, self.options.clip)
        entropies = networks.sum_heads(networks.map_heads(entropy, output.logits))
        actor_loss -= config.entropy_weight * entropies
        losses = {"entropy": masked_mean(entropies, acting)}

        if config.imitation:
            weight = networks.by_seat(
                {r.name: jnp.full(len(r.seats), config.imitation[r.name]) for r in networks.roles}
            )
            imitation = imitation_loss(self.log_prob(output, batch.teacher_actions))
            actor_loss = (1 - weight) * actor_loss + weight * imitation
            losses["imitation_loss"] = masked_mean(imitation, acting & (weight > 0))

        # A seat that has left still shares the reward, so its value is still learnt.
        critic_loss = value_loss(self.values(params, output, batch.inputs), batch.returns, live)
        loss = masked_mean(actor_loss, acting) + self.options.value_weight * critic_loss
        return loss, losses | {"value_loss": critic_loss}

    def values(self, params: Any, output: ActorOutput, inputs: ActorInput) -> Any:
        """Returns the critic's [time, lanes, learning seats], given the actors' `output`."""
        if self.options.critic == "own":
            return output.values
        return self._critic.apply(params["critic"], self._critic_input(output, inputs))

    @property
    def _critic(self) -> Critic:
        return Critic(self.networks.seats, self.options.critic_units)

    def _critic_input(self, output: ActorOutput, inputs: ActorInput) -> Array:
        fixed_views = self.networks.encoded_views(inputs, learning=False)
        return jnp.concatenate([output.embeddings, *fixed_views], -1)
