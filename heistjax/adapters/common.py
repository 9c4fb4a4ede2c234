"""What both adapters share: agents by name, and one discrete action for a role's several heads."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from heistjax.errors import InputError, quote, unknown

if TYPE_CHECKING:
    from heistjax.core import Game, Role


@contextmanager
def extra(name: str) -> Iterator[None]:
    """Around the imports that the extra `name` provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this adapter needs {error.name}, which is not installed: "
            f'in heistjax\'s source folder, run pip install ".[{name}]"',
            name=error.name,
        ) from None


def require_agents(actions: Any, agents: Sequence[str]) -> None:
    """Check that `actions` has an entry for each of `agents`, and no other."""
    if not isinstance(actions, Mapping):
        raise InputError(
            f"actions must be a dictionary by agent, with {', '.join(agents)}, not {quote(actions)}"
        )
    for agent in actions:
        if agent not in agents:
            raise unknown("agent", agent, agents)
    for agent in agents:
        if agent not in actions:
            raise InputError(f"the actions lack the agent {agent}: give {', '.join(agents)}")


class Vocabulary:
    """A role's numbered words, as tables."""

    def __init__(self, game: "Game", role: "Role") -> None:
        words = game.vocabulary(role)
        self.size = len(words)
        self.choices = {  # by head: int32[size]
            head.name: np.array([word.get(head.name, head.idle) for word in words], np.int32)
            for head in role.heads
        }

    def legal(self, by_head: Mapping[str, Any]) -> Any:
        """bool[..., size] from NumPy or JAX masks. A word is legal if all its choices are."""
        first, *others = (by_head[head][..., choices] for head, choices in self.choices.items())
        for other in others:
            first = first & other
        return first
