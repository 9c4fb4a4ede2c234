"""PPO with aids to exploring. None knows a game, and none is left when the team plays."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from heistjax import rng
from heistjax._util.settings import setting
from heistjax.agents import reckoning
from heistjax.learn import (
    PPO,
    ActorInput,
    ActorOutput,
    Batch,
    Rollout,
    StageConfig,
    TrainState,
    take_action,
)
from heistjax.learn.ppo import Actions, Losses, entropy

_PULL = 5.0  # added to the logit of a choice that follows a detour
_HOTTEST = 3.0  # the most that the temperatures of an episode's ticks may add up to
_COLDEST = -7.0  # the logarithm of the least share of that


class ExploringPPO(PPO):
    """Temporally extended exploration, leniency, and positive signalling at a tuned temperature.

    `docs/training.md` says how each works.
    """

    detours: float = setting(0.0, "the share of rollouts that head for a landmark", low=0, high=1)
    leniency: float = setting(0.0, "the share of a final penalty that is forgiven", low=0, high=1)
    signalling: float = setting(0.0, "for choices that vary with the view", low=0, high=100)
    target_entropy: float = setting(0.0, "as a share of each head's most", low=-1, high=1)

    def init(self, key: Array, hidden: Any, inputs: ActorInput) -> tuple[TrainState, Any]:
        state, buffer = super().init(key, hidden, inputs)
        zeros = {x.name: {y.name: jnp.float32(0) for y in x.heads} for x in self.networks.roles}
        params = state.params | {"log_temperatures": zeros}
        return TrainState(params, self.optimiser.init(params)), buffer

    def select_action(
        self, params: Any, progress: Array, key: Array, output: ActorOutput, inputs: ActorInput
    ) -> tuple[Actions, Any]:
        # Every seat of a lane draws the same, and on every tick of a rollout.
        lanes, seed = jnp.arange(inputs.episode_start.shape[1]), progress.view(jnp.uint32)
        detour = rng.chance(rng.draw(seed, 0, lanes), self.detours)[None, :, None]
        pulled, astray = {role: dict(heads) for role, heads in output.logits.items()}, {}
        for role in self.networks.roles:
            view = inputs.views[role.name]
            astray[role.name] = jnp.zeros_like(view.active)
            for head, routes in reckoning.routes(role, view).items():
                landmark = rng.below(rng.draw(seed, 1, lanes), routes.shape[-1])
                followed = take_action(routes, landmark[None, :, None, None]) > 0
                followed |= routes[..., 0] & ~followed.any(-1, keepdims=True)  # it must search
                pulled[role.name][head] += _PULL * (followed & detour[..., None])
                astray[role.name] |= detour
        actions, _ = super().select_action(
            params, progress, key, output._replace(logits=pulled), inputs
        )
        kept = self.log_prob(output, actions), self.networks.by_seat(astray)
        return actions, (kept, self.values(params, output, inputs))

    def batch(self, params: Any, key: Array, rollout: Rollout, config: StageConfig) -> Batch:
        """A detour is off the policy, so it is imitated where it paid, and otherwise ignored."""
        batch = super().batch(params, key, rollout, config)
        (log_prob, astray), advantages = batch.log_prob, batch.advantages
        advantages = jnp.where(astray, advantages.clip(min=0), advantages)
        return batch._replace(log_prob=log_prob, advantages=advantages)

    def update(
        self, state: TrainState, buffer: Any, key: Array, rollout: Rollout, config: StageConfig
    ) -> tuple[TrainState, Any, Losses]:
        played = rollout.trajectory
        forgiven = self.leniency * played.terminated[..., None] * played.reward.clip(max=0)
        rollout = rollout._replace(trajectory=played._replace(reward=played.reward - forgiven))
        state, buffer, losses = super().update(state, buffer, key, rollout, config)

        shares = self.mean_over_devices(jax.tree.map(jnp.mean, losses.pop("shares")))
        adjusted = jax.tree.map(
            lambda x, share: (x + self.target_entropy - share).clip(_COLDEST, 0),
            state.params["log_temperatures"],
            shares,
        )
        return state._replace(params=state.params | {"log_temperatures": adjusted}), buffer, losses

    def loss(
        self, params: Any, output: ActorOutput, batch: Batch, config: StageConfig
    ) -> tuple[Array, Any]:
        total, losses = super().loss(params, output, batch, config)
        # The longer an episode is, the less an action's advantage says, and the less it can bear.
        hottest = _HOTTEST * batch.inputs.episode_start.mean()
        temperatures = jax.lax.stop_gradient(params["log_temperatures"])
        acting = (batch.live[..., None] & self.networks.active(batch.inputs)).sum().clip(min=1)
        shares: dict[str, dict[str, Array]] = {role: {} for role in output.logits}
        for role, heads in output.logits.items():
            view = batch.inputs.views[role]
            for head, logits in heads.items():
                choices = view.legal[head].sum(-1)
                free = batch.live[..., None] & view.active & (choices > 1)
                count = free.sum((0, 1))
                usual = (jax.nn.softmax(logits) * free[..., None]).sum((0, 1))
                marginal = count @ entropy(jnp.log(usual + 1e-6))
                conditional = jnp.where(free, entropy(logits), 0).sum()
                bonus = conditional + self.signalling * marginal
                total -= hottest * jnp.exp(temperatures[role][head]) * bonus / acting
                most = jnp.where(free, jnp.log(choices), 0).sum()
                shares[role][head] = conditional / (most + 1e-6)
        return total, losses | {"shares": shares}
