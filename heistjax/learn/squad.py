"""The seats that learn, and the networks that they share."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from heistjax.core import Action, Role, View
from heistjax.features import encode_view
from heistjax.learn.recipes import Recipe
from heistjax.learned import Learned
from heistjax.networks import Actor, Shape, actor_inputs, by_head

Hidden = dict[str, Array]  # by network: [lanes, seats, units]


class Seen(NamedTuple):
    """What the networks are given. Arrays are [time, lanes, ...]."""

    views: dict[str, View]
    previous: dict[str, Action]  # of the roles that learn; -1 before an episode's first tick
    first: Array  # an episode starts here


class Judgement(NamedTuple):
    """What the networks make of it. Arrays are [time, lanes, ...]."""

    scores: dict[str, dict[str, Array]]  # by role and head, with illegal choices barred
    summaries: Array  # every learning seat's, end to end
    values: Array  # one for each learning seat


class _Network(NamedTuple):
    roles: tuple[Role, ...]
    shape: Shape

    @property
    def name(self) -> str:
        return self.roles[0].name

    @property
    def actor(self) -> Actor:
        return Actor(self.roles[0].heads, self.shape)

    def arguments(self, hidden: Hidden, seen: Seen) -> tuple[Array, Array, Array]:
        parts = [
            actor_inputs(role, seen.views[role.name], seen.previous[role.name], i, len(self.roles))
            for i, role in enumerate(self.roles)
        ]
        return hidden[self.name], jnp.concatenate(parts, 2), seen.first[..., None]


@dataclasses.dataclass(frozen=True)
class Squad:
    networks: tuple[_Network, ...]
    others: tuple[Role, ...]  # the roles held by fixed policies

    @classmethod
    def of(cls, recipe: Recipe) -> "Squad":
        every = recipe.game.roles
        roles = tuple(role for role in every if role.name not in recipe.fixed)
        groups = [roles] if recipe.options.shared else [(role,) for role in roles]
        networks = tuple(_Network(group, recipe.shapes[group[0].name]) for group in groups)
        return cls(networks, tuple(role for role in every if role.name in recipe.fixed))

    @property
    def roles(self) -> list[Role]:
        return [role for network in self.networks for role in network.roles]

    @property
    def seats(self) -> int:
        return sum(len(role.seats) for role in self.roles)

    def by_seat(self, by_role: dict[str, Array]) -> Array:
        """[..., seats] for each role, joined along the seats."""
        return jnp.concatenate([by_role[role.name] for role in self.roles], -1)

    def over_heads(self, by_role: dict[str, dict[str, Any]]) -> Array:
        """The same, with each role's heads added up."""
        sums: dict[str, Any] = {role: sum(heads.values()) for role, heads in by_role.items()}
        return self.by_seat(sums)

    def blank_hidden(self, lanes: int) -> Hidden:
        return {
            n.name: jnp.zeros((lanes, sum(len(r.seats) for r in n.roles), n.shape.units), "f4")
            for n in self.networks
        }

    def init(self, key: Array, hidden: Hidden, seen: Seen) -> dict[str, Any]:
        """Parameters by network."""
        keys = jax.random.split(key, len(self.networks))
        return {
            network.name: network.actor.init(own, *network.arguments(hidden, seen))["params"]
            for network, own in zip(self.networks, keys, strict=True)
        }

    def judge(self, params: dict[str, Any], hidden: Hidden, seen: Seen) -> tuple[Hidden, Judgement]:
        after, scores, outputs = {}, {}, []
        for network in self.networks:
            name, start = network.name, 0
            after[name], output = network.actor.run(params[name], *network.arguments(hidden, seen))
            outputs.append(output)
            for role in network.roles:
                own = output.scores[:, :, start : start + len(role.seats)]
                scores[role.name] = by_head(role.heads, own, seen.views[role.name].legal)
                start += len(role.seats)
        summaries = jnp.concatenate([_joined(output.summary) for output in outputs], 2)
        values = jnp.concatenate([output.value for output in outputs], 2)
        return after, Judgement(scores, summaries, values)

    def policies(self, params: dict[str, Any], greedy: bool) -> dict[str, Learned]:
        return {
            role.name: Learned(params[n.name], role, n.shape, place, len(n.roles), greedy)
            for n in self.networks
            for place, role in enumerate(n.roles)
        }


def _joined(by_seat: Array) -> Array:
    return by_seat.reshape(*by_seat.shape[:2], -1)


def side_by_side(roles: Any, views: dict[str, View]) -> list[Array]:
    """For each of `roles`, its seats' encoded views as one vector: [time, lanes, features]."""
    return [_joined(encode_view(role, views[role.name])) for role in roles]
