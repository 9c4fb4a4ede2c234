"""What both adapters share: agents by name, and one discrete action for a role's several heads."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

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
