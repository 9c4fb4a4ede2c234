"""Policies that can take any seat of any game."""

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from heistjax import rng
from heistjax._xla.trees import tree_where
from heistjax.core import Action, Head, Memory, Policy, PrivilegedPolicy, Rules, State, View
from heistjax.core.seating import act_seat, start_seat

_STRAY, _CHANCE = 2**31, 2**31 + 1  # splits of a seat's random word that no policy would take


def random_legal(legal: Array, random: Array) -> Array:
    """The index of one true entry of `legal`, each equally likely."""
    # Running counts as separate scalars: under `vmap` they stay contiguous, unlike a `cumsum`.
    counts = [legal[0].astype(jnp.int32)]
    for index in range(1, len(legal)):
        counts.append(counts[-1] + legal[index])
    rank = rng.below(random, counts[-1])
    return sum(((count <= rank).astype(jnp.int32) for count in counts[:-1]), jnp.int32(0))


class Random(Policy):
    """Picks each head uniformly among its legal choices."""

    def act(self, memory: Memory, view: View, random: Array) -> tuple[Memory, Action]:
        return memory, {
            head: random_legal(view.legal[head], rng.split(random, index))
            for index, head in enumerate(sorted(view.legal))
        }


class Idle(Policy):
    """Does nothing: waits, and never speaks."""

    heads: tuple[Head, ...] = struct.field(pytree_node=False)

    def act(self, memory: Memory, view: View, random: Array) -> tuple[Memory, Action]:
        return memory, {head.name: jnp.int32(head.idle) for head in self.heads}


class Noisy(PrivilegedPolicy):
    """Another policy, already configured, with some of its actions replaced by random legal ones.

    It only passes the state on, so it is as privileged as that policy. With no noise and nothing
    barred, it plays exactly as that policy does.
    """

    policy: Policy
    noise: float  # the chance of a random action on each tick
    # By head: a choice that is made illegal, or -1, and the idle choice that stands in for it.
    barred: dict[str, tuple[int, int]] = struct.field(default_factory=dict)

    @property
    def privileged(self) -> bool:
        return self.policy.privileged

    def start_with(self, view: View, state: State, rules: Rules) -> Memory:
        return start_seat(self.policy, self._narrowed(view), state, rules)

    def act_with(
        self, memory: Memory, view: View, random: Array, state: State, rules: Rules
    ) -> tuple[Memory, Action]:
        view = self._narrowed(view)
        memory, meant = act_seat(self.policy, memory, view, random, state, rules)
        stray = Random().act((), view, rng.split(random, _STRAY))[1]
        if len({jax.tree.structure(meant), jax.tree.structure(stray)}) > 1:
            return memory, meant  # the rollout says what is wrong with it
        played = tree_where(rng.chance(rng.split(random, _CHANCE), self.noise), stray, meant)
        for head, (choice, idle) in self.barred.items():
            played[head] = jnp.where(played[head] == choice, idle, played[head])
        return self.overruled(memory, played), played

    def overruled(self, memory: Memory, action: Action) -> Memory:
        return self.policy.overruled(memory, action)

    def _narrowed(self, view: View) -> View:
        legal = dict(view.legal)
        for head, (choice, _) in self.barred.items():
            legal[head] &= jnp.arange(len(legal[head])) != choice
        return view._replace(legal=legal)
