"""What both adapters share: agents by name, and one discrete action for a role's several heads."""

import dataclasses
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from heistjax.agents import encoding
from heistjax.core import Feature, Game, Role


@contextmanager
def extra(name: str) -> Iterator[None]:
    """Turn a missing module inside the block into advice to install the extra `name`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this adapter needs {error.name}, which is not installed: "
            f'in heistjax\'s source folder, run pip install ".[{name}]"',
            name=error.name,
        ) from None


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
        self.vocabularies = {role.name: Vocabulary(game, role) for role in game.roles}
        self.actions = max(vocabulary.size for vocabulary in self.vocabularies.values())
        widths = {role.features: encoding.view_size(role) for role in game.roles}
        starts = dict(zip(widths, np.cumsum([0, *widths.values()]), strict=False))
        seats = [(seat, role.features) for role in game.roles for seat in role.seats]
        self.size = sum(widths.values()) + len(seats)
        # By seat: the floats before its encoded view, and those after, which end with its number.
        self.margins: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        for number, (seat, features) in enumerate(seats):
            blank, start = np.zeros(self.size, np.float32), starts[features]
            blank[number - len(seats)] = 1
            self.margins[seat] = blank[:start], blank[start + widths[features] :]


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
