"""The networks of the roles that learn, applied to every lane and seat at once."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax._xla.trees import tree_index
from heistjax.agents.encoding import encode_view
from heistjax.agents.learned import Learned
from heistjax.agents.networks import Network, Roles, masked_logits
from heistjax.agents.own_networks import learned
from heistjax.core import Action, Role, View
from heistjax.core.seating import with_team
from heistjax.learn.seating import Seating

Hidden = dict[str, Any]  # each network's state: [lanes, seats, ...]
Extras = dict[str, dict[str, Any]]


class ActorInput(NamedTuple):
    """What the networks read. A role's fixed seats, if others of it learn, are `ROLE.fixed`."""

    views: dict[str, View]  #: by role: [time, lanes, seats, ...]
    previous_action: dict[str, Action]  #: likewise; -1 before an episode's first tick
    episode_start: Array  #: bool[time, lanes]


class ActorOutput(NamedTuple):
    """What the networks give. The learning seats are in the order of `RoleNetworks.roles`."""

    logits: dict[str, dict[str, Array]]  #: by role and head, masked: [time, lanes, seats, choices]
    embeddings: Array  #: [time, lanes, units of every learning seat]
    values: Array  #: [time, lanes, learning seats]
    extras: Extras  #: by role, from a network of your own: [time, lanes, seats, ...]


class _Group(NamedTuple):
    """The roles that share one set of parameters, under the first one's name."""

    name: str
    roles: Roles
    network: Network


@dataclasses.dataclass(frozen=True)
class RoleNetworks:
    """The networks that a recipe asks for. An `Algorithm` has them as `networks`."""

    _groups: tuple[_Group, ...]
    _seating: Seating

    @classmethod
    def _of(cls, seating: Seating, shapes: Mapping[str, Any], shared: bool) -> "RoleNetworks":
        sharing = [seating.learning] if shared else [(role,) for role in seating.learning]
        return cls(tuple(_Group(x[0].name, x, shapes[x[0].name]) for x in sharing), seating)

    @property
    def roles(self) -> tuple[Role, ...]:
        """The roles that learn, each with only its seats that do."""
        return self._seating.learning

    @property
    def seats(self) -> int:
        """The number of seats that learn."""
        return sum(len(role.seats) for role in self.roles)

    def init(self, key: Array, hidden: Hidden, inputs: ActorInput) -> dict[str, Any]:
        """Returns new parameters, from what `Algorithm.init` is given."""
        pairs = zip(self._groups, jax.random.split(key, len(self._groups)), strict=True)
        return {
            x.name: x.network.init(own, x.roles, hidden[x.name], self._read(x, inputs))
            for x, own in pairs
        }

    def apply(self, params: Any, hidden: Hidden, inputs: ActorInput) -> tuple[Hidden, ActorOutput]:
        """Run every network through a stretch of ticks. A state begins again with each episode.

        Args:
            params: From `init`. A train state keeps them as `params["actors"]`.
            hidden, inputs: The networks' states before the first tick, and the ticks.
        Returns:
            The states after the last tick, and an `ActorOutput` for all of them.
        """
        after, logits, extras, outputs = {}, dict[str, Any](), {}, []
        for group in self._groups:
            name, roles, network = group
            after[name], output, own_extras = network.unroll(
                params[name], roles, hidden[name], self._read(group, inputs)
            )
            outputs.append(output)
            extras.update(own_extras)
            views = [inputs.views[role.name] for role in roles]
            orders = [
                {k: x for k, x in view.obs.items() if k.startswith("order.")} for view in views
            ]
            masks = _concatenate_seats(
                [x._replace(obs=y) for x, y in zip(views, orders, strict=True)]
            )
            logits |= _split_seats(masked_logits(roles[0].heads, output.logits, masks), roles)
        embeddings = jnp.concatenate([_join_seats(output.embedding) for output in outputs], 2)
        values = jnp.concatenate([output.value for output in outputs], 2)
        return after, ActorOutput(logits, embeddings, values, extras)

    def map_heads(self, function: Callable[..., Array], *trees: Any) -> dict[str, Any]:
        """Map over roles and heads, with one call for all the roles that share a network.

        Args:
            function, trees: It must treat each seat alone. The first tree has arrays
                [..., seats, choices], as logits do, and the others the same axes up to seats.
        Returns:
            What `jax.tree.map` would, in fewer kernels.
        """
        results, axis = dict[str, Any](), jax.tree.leaves(trees[0])[0].ndim - 2
        for _, roles, _ in self._groups:
            joined = (_concatenate_seats([tree[x.name] for x in roles], axis) for tree in trees)
            results |= _split_seats(jax.tree.map(function, *joined), roles, axis)
        return dict(sorted(results.items()))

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
        return {x.name: x.network.initial_hidden(x.roles, lanes) for x in self._groups}

    def _read(self, group: _Group, inputs: ActorInput) -> ActorInput:
        """Returns what that network is given. A centralised one has all views in each seat's."""
        if not group.network.centralised:
            return inputs
        team, views = jax.vmap(jax.vmap(self._seating.join))(inputs.views), dict(inputs.views)
        whole = {role.name: role.seats for role in self._seating.roles}
        for role in group.roles:
            view, places = views[role.name], jnp.array([*map(whole[role.name].index, role.seats)])
            copies = tree_index(tree_index(team, np.s_[:, :, None]), np.s_[:, :, 0 * places])
            views[role.name] = with_team(view, copies, jnp.broadcast_to(places, view.active.shape))
        return inputs._replace(views=views)

    def _policies(self, params: dict[str, Any], greedy: bool) -> dict[str, Learned]:
        whole = {role.name: role for role in self._seating.roles}
        policy = functools.partial(learned, roles=self._seating.roles)
        return {
            role.name: policy(params[name], whole[role.name], network, i, len(roles), greedy)
            for name, roles, network in self._groups
            for i, role in enumerate(roles)
        }


def _join_seats(by_seat: Array) -> Array:
    return by_seat.reshape(*by_seat.shape[:2], -1)


def _concatenate_seats(by_role: list[Any], axis: int = 2) -> Any:
    return jax.tree.map(lambda *x: jnp.concatenate(x, axis), *by_role)


def _split_seats(by_head: dict[str, Array], roles: Roles, axis: int = 2) -> dict[str, Any]:
    edges = itertools.pairwise(itertools.accumulate((len(x.seats) for x in roles), initial=0))
    return {
        role.name: {
            head: jax.lax.slice_in_dim(x, start, stop, axis=axis) for head, x in by_head.items()
        }
        for role, (start, stop) in zip(roles, edges, strict=True)
    }
