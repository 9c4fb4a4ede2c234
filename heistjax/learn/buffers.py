"""A replay buffer on the device."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from heistjax._xla.trees import tree_index, tree_zeros
from heistjax.learn.role_networks import ActorInput, Hidden, RoleNetworks
from heistjax.learn.trajectories import Rollout, Trajectory


class ReplayBuffer(NamedTuple):
    """One device's buffer. A slot holds one lane's trajectory, and its first hidden state."""

    trajectories: Trajectory  #: [slots, time, ...]
    hidden: Hidden
    rollouts_added: Array  #: int32[]

    @classmethod
    def empty(
        cls, networks: RoleNetworks, inputs: ActorInput, rollouts: int, horizon: int
    ) -> "ReplayBuffer":
        """Returns room for that many `rollouts`, from the `inputs` of `Algorithm.init`."""
        starts = inputs.episode_start
        slots, reward = rollouts * starts.shape[1], jnp.zeros((1, 1, networks.seats), jnp.float32)
        one = tree_index(Trajectory(inputs, inputs.previous_action, reward, starts, starts), (0, 0))
        blank = tree_zeros(one, slots, horizon)
        blank = blank._replace(inputs=tree_zeros(one.inputs, slots, horizon + 1))
        return cls(blank, networks.initial_hidden(slots), jnp.int32(0))

    def add(self, rollout: Rollout) -> "ReplayBuffer":
        """Returns the buffer with `rollout` in place of the oldest."""
        slots, lanes = len(self.trajectories.live), rollout.trajectory.live.shape[1]

        def entered(old: Array, new: Array) -> Array:
            start = self.rollouts_added % (slots // lanes) * lanes
            return jax.lax.dynamic_update_slice_in_dim(old, new, start, 0)

        new = _swap_time(rollout.trajectory), rollout.initial_hidden
        trajectories, hidden = jax.tree.map(entered, self[:2], new)
        return ReplayBuffer(trajectories, hidden, self.rollouts_added + 1)

    def sample(self, key: Array, rollout: Rollout, minibatches: int) -> tuple[Hidden, Trajectory]:
        """Returns random slots, as many as one of the `minibatches` of a `rollout` has lanes."""
        slots, lanes = len(self.trajectories.live), rollout.trajectory.live.shape[1]
        filled = jnp.minimum(self.rollouts_added, slots // lanes) * lanes
        chosen = jax.random.randint(key, (lanes // minibatches,), 0, filled)
        return tree_index(self.hidden, chosen), _swap_time(tree_index(self.trajectories, chosen))


def _swap_time(trajectory: Trajectory) -> Trajectory:
    """Swap [time, lanes, ...] for [lanes, time, ...], or back."""
    return jax.tree.map(lambda x: x.swapaxes(0, 1), trajectory)
