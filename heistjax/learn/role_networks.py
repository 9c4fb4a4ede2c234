"""The networks of the roles that learn, applied to every lane and seat at once."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from heistjax._xla.trees import tree_index, tree_where
from heistjax.agents.encoding import encode_view
from heistjax.agents.learned import Learned
from heistjax.agents.networks import Actor, Output, Shape, actor_inputs, masked_logits
from heistjax.agents.own_networks import OwnLearned, OwnNetwork
from heistjax.core import Action, Role, View
from heistjax.learn.seating import Seating

Hidden = dict[str, Any]  # each network's state: [lanes, seats, ...]
Extras = dict[str, dict[str, Any]]


class ActorInput(NamedTuple):
    """What the networks read. A role's fixed seats, if others of it learn, are `ROLE.fixed`."""

    views: dict[str, View]  # by role: [time, lanes, seats, ...]
    previous_action: dict[str, Action]  # likewise; -1 before an episode's first tick
    episode_start: Array  # bool[time, lanes]


class ActorOutput(NamedTuple):
    """What the networks give. The learning seats are in the order of `RoleNetworks.roles`."""

    logits: dict[str, dict[str, Array]]  # by role and head, masked: [time, lanes, seats, choices]
    embeddings: Array  # [time, lanes, units of every learning seat]
    values: Array  # [time, lanes, learning seats]
    extras: Extras  # by role, from a network of your own: [time, lanes, seats, ...]


class _Standard(NamedTuple):
    name: str
    roles: tuple[Role, ...]
    shape: Shape

    policy = Learned  # type: ignore[misc]

    def initial_hidden(self, lanes: int) -> Array:
        seats = sum(len(role.seats) for role in self.roles)
        return jnp.zeros((lanes, seats, self.shape.units), "f4")

    def init(self, key: Array, hidden: Array, inputs: ActorInput) -> Any:
        return self._actor.init(key, hidden, *self._arguments(inputs))["params"]

    def apply(self, params: Any, hidden: Array, inputs: ActorInput) -> tuple[Any, Output, Extras]:
        hidden, output = self._actor.run(params, hidden, *self._arguments(inputs))
        return hidden, output, {}

    @property
    def _actor(self) -> Actor:
        return Actor(self.roles[0].heads, self.shape)

    def _arguments(self, inputs: ActorInput) -> tuple[Array, Array]:
        views, previous, episode_start = inputs
        parts = [
            actor_inputs(role, views[role.name], previous[role.name], place, len(self.roles))
            for place, role in enumerate(self.roles)
        ]
        return jnp.concatenate(parts, 2), episode_start[..., None]


class _Own(NamedTuple):
    """A user's module, which is written for one seat on one tick."""

    name: str
    roles: tuple[Role, ...]
    shape: OwnNetwork

    policy = OwnLearned  # type: ignore[misc]

    def initial_hidden(self, lanes: int) -> dict[str, Any]:
        def spread(role: Role, x: Array) -> Array:
            return jnp.broadcast_to(x, (lanes, len(role.seats), *x.shape))

        return {
            role.name: jax.tree.map(functools.partial(spread, role), self.shape.initial_state(role))
            for role in self.roles
        }

    def init(self, key: Array, hidden: Any, inputs: ActorInput) -> Any:
        role = self.roles[0]
        one = tree_index((inputs.views[role.name], inputs.previous_action[role.name]), (0, 0, 0))
        return self.shape.init(key, role, *one)

    def apply(self, params: Any, hidden: Any, inputs: ActorInput) -> tuple[Any, Output, Extras]:
        after, extras, outputs = {}, {}, []
        for role in self.roles:
            view, name = inputs.views[role.name], role.name
            starts = jnp.broadcast_to(inputs.episode_start[..., None], view.active.shape)
            ticks = view, inputs.previous_action[name], starts
            after[name], (logits, value, own) = self._unroll(params, role, hidden[name], ticks)
            embedding = own["embedding"] if "embedding" in own else encode_view(role, view)
            outputs.append(Output(embedding.reshape(*value.shape, -1), logits, value))
            extras[name] = own
        return after, jax.tree.map(lambda *x: jnp.concatenate(x, 2), *outputs), extras

    def _unroll(self, params: Any, role: Role, hidden: Any, ticks: Any) -> tuple[Any, Any]:
        def step(state: Any, tick: Any) -> tuple[Any, Any]:
            view, previous, start = tick
            state = tree_where(start, self.shape.initial_state(role), state)
            state, *outputs = self.shape.step(params, role, state, view, previous)
            return state, outputs

        if jax.tree.leaves(hidden):
            return jax.lax.scan(_as_one_batch(step, 2), hidden, ticks)
        return _as_one_batch(step, 3)(hidden, ticks)  # with no memory, all ticks go at once


def _as_one_batch(function: Any, axes: int) -> Any:
    """`vmap` over the leading axes as one, which XLA differentiates without transposing."""

    def batched(*arguments: Any) -> Any:
        leading = jax.tree.leaves(arguments)[0].shape[:axes]
        flat = jax.tree.map(lambda x: jax.lax.collapse(x, 0, axes), arguments)
        return jax.tree.map(lambda x: x.reshape(*leading, *x.shape[1:]), jax.vmap(function)(*flat))

    return batched


@dataclasses.dataclass(frozen=True)
class RoleNetworks:
    """The networks that a recipe asks for. An `Algorithm` has them as `networks`."""

    _networks: tuple[_Standard | _Own, ...]
    _seating: Seating

    @classmethod
    def _of(cls, seating: Seating, shapes: Mapping[str, Any], shared: bool) -> "RoleNetworks":
        networks = []
        for roles in [seating.learning] if shared else [(role,) for role in seating.learning]:
            shape = shapes[roles[0].name]
            kind: Any = _Standard if isinstance(shape, Shape) else _Own
            networks.append(kind(roles[0].name, roles, shape))
        return cls(tuple(networks), seating)

    @property
    def roles(self) -> tuple[Role, ...]:
        """Those that learn, each with only its seats that do."""
        return self._seating.learning

    @property
    def seats(self) -> int:
        """How many learn."""
        return sum(len(role.seats) for role in self.roles)

    def init(self, key: Array, hidden: Hidden, inputs: ActorInput) -> dict[str, Any]:
        """Returns new parameters, from what `Algorithm.init` is given."""
        keys = jax.random.split(key, len(self._networks))
        pairs = zip(self._networks, keys, strict=True)
        return {x.name: x.init(own, hidden[x.name], inputs) for x, own in pairs}

    def apply(self, params: Any, hidden: Hidden, inputs: ActorInput) -> tuple[Hidden, ActorOutput]:
        """Run every network through a stretch of ticks. A state begins again with each episode.

        Args:
            params: From `init`. A train state keeps them as `params["actors"]`.
            hidden, inputs: The networks' states before the first tick, and the ticks.
        Returns:
            The states after the last tick, and an `ActorOutput` for all of them.
        """
        after, logits, extras, outputs = {}, {}, {}, []
        for network in self._networks:
            name, start = network.name, 0
            after[name], output, own_extras = network.apply(params[name], hidden[name], inputs)
            outputs.append(output)
            extras.update(own_extras)
            for role in network.roles:
                own = output.logits[:, :, start : start + len(role.seats)]
                logits[role.name] = masked_logits(role.heads, own, inputs.views[role.name])
                start += len(role.seats)
        embeddings = jnp.concatenate([_join_seats(output.embedding) for output in outputs], 2)
        values = jnp.concatenate([output.value for output in outputs], 2)
        return after, ActorOutput(logits, embeddings, values, extras)

    def by_seat(self, by_role: dict[str, Any]) -> Array:
        """Returns [..., learning seats], from [..., seats] for each role."""
        return jnp.concatenate([by_role[role.name] for role in self.roles], -1)

    def sum_heads(self, by_role: dict[str, dict[str, Any]]) -> Array:
        """Returns [..., learning seats], from [..., seats] for each role and head, added up."""
        return self.by_seat({role: sum(heads.values()) for role, heads in by_role.items()})

    def active(self, inputs: ActorInput) -> Array:
        """Returns bool[time, lanes, learning seats]: which are still on the board."""
        return self.by_seat({role: view.active for role, view in inputs.views.items()})

    def encoded_views(self, inputs: ActorInput, learning: bool = True) -> list[Array]:
        """Returns float32[time, lanes, size] for each role: the fixed ones, and `learning` ones."""
        roles = (*(self.roles if learning else ()), *self._seating.fixed)
        return [_join_seats(encode_view(role, inputs.views[role.name])) for role in roles]

    def initial_hidden(self, lanes: int) -> Hidden:
        """Returns the networks' states at the start of an episode, for that many `lanes`."""
        return {network.name: network.initial_hidden(lanes) for network in self._networks}

    def _policies(self, params: dict[str, Any], greedy: bool) -> dict[str, Learned]:
        whole = {role.name: role for role in self._seating.roles}
        return {
            role.name: x.policy(params[x.name], whole[role.name], x.shape, i, len(x.roles), greedy)
            for x in self._networks
            for i, role in enumerate(x.roles)
        }


def _join_seats(by_seat: Array) -> Array:
    return by_seat.reshape(*by_seat.shape[:2], -1)
