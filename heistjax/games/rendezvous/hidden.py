"""What a spy may not know, for the check `leaks`. Arrays are NumPy's, by episode."""

from typing import Any

import numpy as np


def disguise(game: Any, seat: str, state: Any, other: Any) -> Any:
    """The partner's `heard` goes too, since it tells whether the spy's own token arrived."""
    own = np.array(game.roles[0].seats) == seat
    fields = ("watched", "spent", "sent", "heard", "went")
    mixed = {name: np.where(own, getattr(state, name), getattr(other, name)) for name in fields}
    return state._replace(seed=other.seed, **mixed)
