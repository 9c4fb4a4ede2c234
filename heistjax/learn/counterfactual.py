"""Counterfactual credit: a seat is paid what its action made, by playing the stretch without it."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from heistjax._util.settings import setting
from heistjax.learn import PPO, Batch, Rollout, StageConfig


class Counterfactual(PPO):
    """PPO, whose advantage is the return of a tick's actions less that with one seat's drawn again.

    Both stretches have the same luck, so whatever the seat did not cause cancels. The other action
    does not depend on the one that was played, so this is a baseline and adds no bias of its own.
    """

    stretch: int = setting(
        4, "ticks to replay, before the critic takes over", low=1, high=512, static=True
    )

    def batch(self, params: Any, key: Array, rollout: Rollout, config: StageConfig) -> Batch:
        batch, networks = super().batch(params, key, rollout, config), self.networks
        other_key, replay_key = jax.random.split(jax.random.fold_in(key, 1))
        _, output = networks.apply(params["actors"], rollout.initial_hidden, batch.inputs)
        others, _ = self.select_action(params, jnp.float32(1), other_key, output, batch.inputs)
        # Row 0 replaces nobody, and row 1 + i the learning seat i.
        replaced = jnp.arange(-1, networks.seats)[:, None] == jnp.arange(networks.seats)

        def credit(tick: Any) -> Array:
            saved, actions, others, key = tick

            def returns(replaced: Array) -> Array:
                first, start = {}, 0
                for role in networks.roles:
                    own, start = replaced[start : start + len(role.seats)], start + len(role.seats)
                    pairs = {k: (others[role.name][k], x) for k, x in actions[role.name].items()}
                    first[role.name] = {head: jnp.where(own, *pair) for head, pair in pairs.items()}
                again = self.replay(
                    params, config, saved, first, jax.random.split(key, self.stretch)
                )
                return self.returns(again.trajectory, self.rollout_values(params, again))[0]

            found = jax.lax.map(returns, replaced)
            return found[0] - jnp.diagonal(found[1:], axis1=0, axis2=2)

        ticks = rollout.saved, batch.actions, others, jax.random.split(replay_key, len(batch.live))
        return batch._replace(advantages=jax.lax.map(credit, ticks))
