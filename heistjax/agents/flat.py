"""A game as other people's learners take it: a vector of floats and one action for each seat."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax._fused import sparse
from heistjax.agents import encoding
from heistjax.core import Actions, Feature, Game, Role, State, View
from heistjax.core.seating import seats


class Vocabulary:
    """A role's numbered words, as tables."""

    def __init__(self, game: Game, role: Role) -> None:
        words = game.vocabulary(role)
        self.size = len(words)
        self.choices = {  # by head: int32[size]
            head.name: np.array([word.get(head.name, head.idle) for word in words], np.int32)
            for head in role.heads
        }

    def legal(self, by_head: Mapping[str, Any]) -> Any:
        """Returns bool[..., size] from NumPy or JAX masks. A word needs all its choices legal."""
        first, *others = (by_head[head][..., choices] for head, choices in self.choices.items())
        for other in others:
            first = first & other
        return first


class FlatSpaces:
    """One vector of floats and one range of actions for all agents.

    Roles that see different things get different columns, so an input has one meaning. A short
    vocabulary repeats to fill the range. If the rest idled instead, a runner whose learner ignores
    masks would move on one tick in fifty, and never find a reward.
    """

    def __init__(self, game: Game) -> None:
        self._game, self.world = game, world_features(game)
        self.vocabularies = {role.name: Vocabulary(game, role) for role in game.roles}
        self.actions = max(vocabulary.size for vocabulary in self.vocabularies.values())
        widths = {role.features: encoding.view_size(role) for role in game.roles}
        self.seats = [seat for role in game.roles for seat in role.seats]
        self.size, self._layouts = sum(widths.values()) + len(self.seats), {}
        for role in game.roles:
            start = sum(list(widths.values())[: list(widths).index(role.features)])
            end = self.size - len(self.seats) - start - widths[role.features]
            # Another role's columns are those of a code that is out of range.
            before, after, number = (
                [Feature(name, (), 0, count - 1, categorical=True)] * (count > 0)
                for name, count in ((".before", start), (".after", end), (".seat", len(self.seats)))
            )
            own = [*role.features, Feature(".active", (), 0, 1)]
            self._layouts[role.name] = *before, *own, *after, *number

    def require_scalable(self) -> None:
        encoding.require_scalable([*self.world, *(x for r in self._game.roles for x in r.features)])

    # These are for one episode.

    def observation(self, role: Role, seat: str, view: View, xp: Any = jnp) -> Array:
        """Returns float32[size]."""
        more = {
            ".before": -1,
            ".after": -1,
            ".seat": self.seats.index(seat),
            ".active": view.active,
        }
        return _encoded(self._layouts[role.name], view.obs | more, xp)

    def observations(self, views: Mapping[str, View]) -> dict[str, Array]:
        return {s: self.observation(role, s, view) for role, s, view in seats(self._game, views)}

    def masks(self, views: Mapping[str, View]) -> dict[str, Array]:
        """Returns bool[actions] by seat, which offers each legal action once."""
        legal = {
            s: self.vocabularies[r.name].legal(x.legal) for r, s, x in seats(self._game, views)
        }
        return {seat: jnp.pad(x, (0, self.actions - len(x))) for seat, x in legal.items()}

    def world_state(self, game: Game, state: State) -> Array:
        """Returns the encoded `world`, as float32[any]."""
        if game.state_features:
            fields = game.describe_board(state) | game.snapshot(state, game.rules)
        else:
            fields = named_by_role({k: x.obs for k, x in game.observe(state, game.rules).items()})
        return _encoded(self.world, fields)

    def decode(self, actions: Mapping[str, Array]) -> Actions:
        """Returns the choices, by role and head, for each seat's number. One out of range idles."""
        chosen = {}
        for role in self._game.roles:
            vocabulary = self.vocabularies[role.name]
            numbers = jnp.stack([actions[seat] for seat in role.seats])
            valid, words = (numbers >= 0) & (numbers < self.actions), numbers % vocabulary.size
            chosen[role.name] = {
                h.name: jnp.where(valid, jnp.asarray(vocabulary.choices[h.name])[words], h.idle)
                for h in role.heads
            }
        return chosen


def _encoded(features: Sequence[Feature], values: Mapping[str, Any], xp: Any = jnp) -> Array:
    if xp is jnp and features and encoding.is_sparse(features, values):
        return sparse.expand(*encoding.encode_sparsely(features, values), encoding.size(features))
    return encoding.encode(features, values, xp)


def world_features(game: Game) -> tuple[Feature, ...]:
    """Returns a central critic's features: `state_features`, or else every seat's view."""
    return game.state_features or tuple(
        dataclasses.replace(x, name=f"{role.name}.{x.name}", shape=(len(role.seats), *x.shape))
        for role in game.roles
        for x in role.features
    )


def named_by_role(obs: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """Returns the views, keyed by their names in `world_features`."""
    return {f"{role}.{name}": x for role, own in obs.items() for name, x in own.items()}
