"""A seat that each episode gives to one of several policies."""

import zlib
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from heistjax import rng
from heistjax._xla.routing import routed
from heistjax._xla.trees import tree_index, tree_where
from heistjax.agents.learned import Learned, unsensed
from heistjax.core import Action, Policy, PrivilegedPolicy, Role, Rules, State, View
from heistjax.core.seating import act_checked, start_seat

_PARTNERS = 2010  # a stream


class Member(NamedTuple):
    name: str
    weight: float
    group: int
    place: int  # in its group, whose arrays are stacked if it has several members


class Drawn(NamedTuple):
    member: Array  # int32[]
    memories: tuple[Any, ...]  # for each group


class Population(PrivilegedPolicy):
    """It reads the state for its seed alone, and is privileged only if a member is.

    Networks of one shape form a group, which runs once, with the drawn member's weights.
    """

    groups: tuple[Policy, ...]
    members: tuple[Member, ...] = struct.field(pytree_node=False)
    role: Role = struct.field(pytree_node=False)

    @classmethod
    def of(cls, role: Role, entries: Sequence[tuple[str, float, Policy]]) -> "Population":
        """Build it from each member's name, weight and policy."""
        alike: dict[Any, list[Policy]] = {}
        places = []
        for number, (_, _, policy) in enumerate(entries):
            leaves, structure = jax.tree.flatten(policy)
            stacks = isinstance(unsensed(policy), Learned)
            key = (structure, *map(np.shape, leaves)) if stacks else number
            places.append((key, len(alike.setdefault(key, []))))
            alike[key].append(policy)
        groups = (
            jax.tree.map(lambda *x: np.stack(x), *y) if y[1:] else y[0] for y in alike.values()
        )
        members = (
            Member(name, weight, list(alike).index(key), place)
            for (name, weight, _), (key, place) in zip(entries, places, strict=True)
        )
        return cls(tuple(groups), tuple(members), role)

    @property
    def name(self) -> str:
        return f"one of {len(self.members)} partners"

    @property
    def privileged(self) -> bool:
        return any(x.privileged for x in self.groups)

    @property
    def _centralised(self) -> bool:
        return any(x._centralised for x in self.groups)

    @property
    def names(self) -> list[str]:
        return [x.name for x in self.members]

    def drawn(self, number: Any) -> Array:
        """Returns the member of the episode of that number. Seats with one list draw alike."""
        weights = np.array([x.weight for x in self.members])
        edges = (np.cumsum(weights)[:-1] / weights.sum() * 2**24).round().astype(np.uint32)
        # By last names alone, so that a folder may move.
        counter = zlib.crc32(ascii([PurePath(x).name for x in self.names]).encode())
        word = rng.draw(number, _PARTNERS, counter) >> 8
        return (word[..., None] >= edges).sum(-1, dtype=jnp.int32)

    def start_with(self, view: View, state: State, rules: Rules) -> Drawn:
        memories = (start_seat(x, view, state, rules) for x in self._firsts)
        return Drawn(self.drawn(state.seed), tuple(memories))

    def act_with(
        self, memory: Drawn, view: View, random: Array, state: State, rules: Rules
    ) -> tuple[Drawn, Action]:
        drawn = jnp.array([(x.group, x.place) for x in self.members])[memory.member]
        total, role, results = sum(x.weight for x in self.members), self.role, []
        for number, (group, own) in enumerate(zip(self.groups, memory.memories, strict=True)):
            weights = [x.weight for x in self.members if x.group == number]
            if not weights[1:]:
                results.append(act_checked(group, role, own, view, random, state, rules))
                continue
            # The lanes of other groups are spread over this one's members.
            place = jnp.where(drawn[0] == number, drawn[1], rng.below(random, len(weights)))
            share = max(weights) / total + (1 - sum(weights) / total) / len(weights)
            act = routed(lambda policy, given: act_checked(policy, role, *given, None, None), share)
            results.append(act(group, place, (own, view, random)))
        action = results[0][1]
        for number, (_, chosen) in enumerate(results):
            action = tree_where(drawn[0] == number, chosen, action)
        return Drawn(memory.member, tuple(own for own, _ in results)), action

    def overruled(self, memory: Drawn, action: Action) -> Drawn:
        given = zip(self._firsts, memory.memories, strict=True)
        return Drawn(memory.member, tuple(x.overruled(own, action) for x, own in given))

    @property
    def _firsts(self) -> list[Policy]:
        """A member of each group. A network's weights matter only to how it acts."""
        stacked = {x.group for x in self.members if x.place}
        return [tree_index(x, 0) if i in stacked else x for i, x in enumerate(self.groups)]


def populations(policies: dict[str, Policy]) -> dict[str, Population]:
    return {place: x for place, x in policies.items() if isinstance(x, Population)}
