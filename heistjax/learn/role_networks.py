"""The networks of the roles that learn, applied to every lane and seat at once."""

import dataclasses
from collections.abc import Iterable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from heistjax.agents.encoding import encode_view
from heistjax.agents.learned import Learned
from heistjax.agents.networks import Actor, Shape, actor_inputs, masked_logits
from heistjax.core import Action, Role, View
from heistjax.learn.recipes import Recipe

Hidden = dict[str, Array]  # the GRU's state, by network: [lanes, seats, units]


class ActorInput(NamedTuple):
    views: dict[str, View]  # by role: [time, lanes, seats, ...]
    previous_action: dict[str, Action]  # likewise; -1 before an episode's first tick
    episode_start: Array  # bool[time, lanes]


class ActorOutput(NamedTuple):
    logits: dict[str, dict[str, Array]]  # by role and head, masked: [time, lanes, seats, choices]
    embeddings: Array  # [time, lanes, units of every learning seat]
    values: Array  # [time, lanes, learning seats]


class _Network(NamedTuple):
    name: str
    roles: tuple[Role, ...]
    shape: Shape

    @property
    def actor(self) -> Actor:
        return Actor(self.roles[0].heads, self.shape)

    def arguments(self, hidden: Hidden, inputs: ActorInput) -> tuple[Array, Array, Array]:
        views, previous, episode_start = inputs
        parts = [
            actor_inputs(role, views[role.name], previous[role.name], place, len(self.roles))
            for place, role in enumerate(self.roles)
        ]
        return hidden[self.name], jnp.concatenate(parts, 2), episode_start[..., None]


@dataclasses.dataclass(frozen=True)
class RoleNetworks:
    networks: tuple[_Network, ...]
    fixed_roles: tuple[Role, ...]

    @classmethod
    def of(cls, recipe: Recipe) -> "RoleNetworks":
        every = recipe.game.roles
        roles = tuple(role for role in every if role.name not in recipe.fixed)
        groups = [roles] if recipe.options.shared else [(role,) for role in roles]
        networks = tuple(_Network(x[0].name, x, recipe.shapes[x[0].name]) for x in groups)
        return cls(networks, tuple(role for role in every if role.name in recipe.fixed))

    @property
    def roles(self) -> list[Role]:
        return [role for network in self.networks for role in network.roles]

    @property
    def seats(self) -> int:
        return sum(len(role.seats) for role in self.roles)

    def by_seat(self, by_role: dict[str, Any]) -> Array:
        """[..., seats] for each role, joined along the seats."""
        return jnp.concatenate([by_role[role.name] for role in self.roles], -1)

    def sum_heads(self, by_role: dict[str, dict[str, Any]]) -> Array:
        """The same, with each role's heads added up."""
        return self.by_seat({role: sum(heads.values()) for role, heads in by_role.items()})

    def active(self, inputs: ActorInput) -> Array:
        return self.by_seat({role: view.active for role, view in inputs.views.items()})

    def initial_hidden(self, lanes: int) -> Hidden:
        return {
            name: jnp.zeros((lanes, sum(len(role.seats) for role in roles), shape.units), "f4")
            for name, roles, shape in self.networks
        }

    def init(self, key: Array, hidden: Hidden, inputs: ActorInput) -> dict[str, Any]:
        """Parameters by network."""
        keys = jax.random.split(key, len(self.networks))
        return {
            network.name: network.actor.init(own, *network.arguments(hidden, inputs))["params"]
            for network, own in zip(self.networks, keys, strict=True)
        }

    def apply(self, params: Any, hidden: Hidden, inputs: ActorInput) -> tuple[Hidden, ActorOutput]:
        after, logits, outputs = {}, {}, []
        for network in self.networks:
            name, start, arguments = network.name, 0, network.arguments(hidden, inputs)
            after[name], output = network.actor.run(params[name], *arguments)
            outputs.append(output)
            for role in network.roles:
                own = output.logits[:, :, start : start + len(role.seats)]
                logits[role.name] = masked_logits(role.heads, own, inputs.views[role.name].legal)
                start += len(role.seats)
        embeddings = jnp.concatenate([_join_seats(output.embedding) for output in outputs], 2)
        values = jnp.concatenate([output.value for output in outputs], 2)
        return after, ActorOutput(logits, embeddings, values)

    def policies(self, params: dict[str, Any], greedy: bool) -> dict[str, Learned]:
        return {
            role.name: Learned(params[name], role, shape, place, len(roles), greedy)
            for name, roles, shape in self.networks
            for place, role in enumerate(roles)
        }


def _join_seats(by_seat: Array) -> Array:
    return by_seat.reshape(*by_seat.shape[:2], -1)


def joint_views(roles: Iterable[Role], views: dict[str, View]) -> list[Array]:
    """For each of `roles`, its seats' encoded views as one vector: [time, lanes, features]."""
    return [_join_seats(encode_view(role, views[role.name])) for role in roles]
