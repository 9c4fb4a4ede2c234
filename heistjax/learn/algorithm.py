"""What PPO and QMIX have in common: their interface, their train state and a gradient step."""

import dataclasses
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax.flatten_util import ravel_pytree

from heistjax.core import Action
from heistjax.learn.recipes import Options
from heistjax.learn.role_networks import ActorInput, ActorOutput, Hidden, RoleNetworks
from heistjax.learn.trajectories import Rollout, StageConfig, Trajectory, lambda_returns
from heistjax.runtime import devices

Losses = dict[str, Array]


class TrainState(NamedTuple):
    """The same on every device."""

    params: dict[str, Any]  # "actors" by network, and the critic or the mixer
    opt_state: Any
    target_params: Any = ()  # QMIX's


@dataclasses.dataclass(frozen=True)
class Algorithm:
    networks: RoleNetworks
    options: Options
    total_updates: int  # an update is one rollout, and the gradient steps that follow it

    greedy: ClassVar[bool]  # how its policies play once trained

    def init(self, key: Array, hidden: Hidden, inputs: ActorInput) -> tuple[TrainState, Any]:
        """The train state, and one device's empty replay buffer."""
        raise NotImplementedError

    def select_action(
        self, params: Any, progress: Array, key: Array, output: ActorOutput, inputs: ActorInput
    ) -> tuple[dict[str, Action], Any]:
        """A `SelectAction`, when `progress` of the run, from 0 to 1, is done."""
        raise NotImplementedError

    def update(
        self, state: TrainState, buffer: Any, key: Array, rollout: Rollout, config: StageConfig
    ) -> tuple[TrainState, Any, Losses]:
        raise NotImplementedError

    @property
    def gradient_steps(self) -> int:
        """In one update."""
        return self.options.epochs * self.options.minibatches

    @property
    def optimiser(self) -> optax.GradientTransformation:
        options, steps = self.options, self.total_updates * self.gradient_steps
        rate = optax.linear_schedule(options.learning_rate, 0, steps)
        rule = optax.adam(rate, eps=1e-5)
        if options.optimiser == "muon":
            rule = optax.contrib.muon(
                rate, beta=0.9, consistent_rms=0.2, muon_weight_dimension_numbers=_inner_matrices
            )
        return optax.chain(optax.clip_by_global_norm(options.max_grad_norm), rule)

    def apply_gradients(self, state: TrainState, grads: Any) -> TrainState:
        """One step along the mean of every device's gradients."""
        flat, unravel = ravel_pytree(grads)  # so that the devices meet once, not once a leaf
        grads = unravel(jax.lax.pmean(flat, devices.AXIS))
        changes, opt_state = self.optimiser.update(grads, state.opt_state, state.params)
        params = optax.apply_updates(state.params, changes)
        return state._replace(params=params, opt_state=opt_state)

    def returns(self, trajectory: Trajectory, values: Array) -> Array:
        options, ends = self.options, (trajectory.live, trajectory.terminated)
        reward = trajectory.reward * options.reward_scale
        return lambda_returns(reward, values, *ends, options.discount, options.trace_decay)


def masked_mean(values: Array, mask: Array) -> Array:
    mask = jnp.broadcast_to(mask, values.shape)
    return jnp.where(mask, values, 0).sum() / jnp.maximum(mask.sum(), 1)


def _inner_matrices(params: Any) -> Any:
    """Muon's share of the parameters. Biases and output layers are left to Adam."""

    def label(path: Any, leaf: Array) -> Any:
        inner = leaf.ndim == 2 and "out_" not in jax.tree_util.keystr(path)
        return optax.contrib.MuonDimensionNumbers() if inner else None

    return jax.tree.map_with_path(label, params)
