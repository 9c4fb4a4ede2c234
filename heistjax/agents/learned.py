"""A trained network as a policy. Fingerprints hold its class's name and its fields'."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from heistjax import rng
from heistjax._util.settings import setting
from heistjax.agents.encoding import any_bounds
from heistjax.agents.networks import gumbel, masked_logits
from heistjax.core import Action, Policy, Role, Senses, View

Memory = tuple[Any, Action]  # the network's state, and the last action


class Learned(Policy):
    """One role's network. `place` and `sharers` say which of the roles that share it this is."""

    params: Any
    role: Role = struct.field(pytree_node=False)
    shape: Any = struct.field(pytree_node=False)  # a `Network`
    place: int = struct.field(pytree_node=False)
    sharers: int = struct.field(pytree_node=False)
    greedy: bool = setting(False, "take the best choice instead of sampling")

    def start(self, view: View) -> Memory:
        none = {head.name: jnp.int32(-1) for head in self.role.heads}
        return self.shape.initial_state(self.role), none

    def act(self, memory: Memory, view: View, random: Array) -> tuple[Memory, Action]:
        # Accelerators would otherwise multiply in fewer bits than a CPU does.
        with jax.default_matmul_precision("highest"), any_bounds():
            hidden, joined = self.shape.logits(self, memory[0], view, memory[1])
        action = choose(
            self.role, masked_logits(self.role.heads, joined, view), random, self.greedy
        )
        return (hidden, action), action

    def overruled(self, memory: Memory, action: Action) -> Memory:
        return memory[0], {head: choice.astype(jnp.int32) for head, choice in action.items()}


def choose(role: Role, logits: dict[str, Array], random: Array, greedy: Any) -> Action:
    """Returns a choice for each head, from its logits [..., choices] and a seat's uint32[...]."""
    action, word = {}, jnp.asarray(random)[..., None]
    for index, head in enumerate(role.heads):
        noise = gumbel(rng.draw(word, index, np.arange(len(head.choices))))
        scores = logits[head.name] + jnp.where(greedy, 0, noise)
        action[head.name] = scores.argmax(-1).astype(jnp.int32)
    return action


class Sensing(Policy):
    """A trained network behind the senses that it was trained with."""

    policy: Learned  # whose role has the senses' features
    senses: Senses
    senses_name: str = struct.field(pytree_node=False)
    greedy: bool = setting(False, "take the best choice instead of sampling")

    @property
    def name(self) -> str:
        return self.policy.name

    def start(self, view: View) -> Any:
        return self.senses.start(self.policy.role), self.policy.start(view)

    def act(self, memory: Any, view: View, random: Array) -> tuple[Any, Action]:
        policy = self.policy.replace(greedy=self.greedy)
        sensed, obs, _ = self.senses.sense(policy.role, memory[0], view, memory[1][1])
        own, action = policy.act(memory[1], view._replace(obs=obs), random)
        return (sensed, own), action

    def overruled(self, memory: Any, action: Action) -> Any:
        return memory[0], self.policy.overruled(memory[1], action)


def unsensed(policy: Any) -> Any:
    """Returns the network behind a policy's senses, or any other policy as it is."""
    return policy.policy if isinstance(policy, Sensing) else policy
