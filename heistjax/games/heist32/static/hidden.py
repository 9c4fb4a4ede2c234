"""What a thief may not know, for the check `leaks`. Arrays are NumPy's, by episode."""

from typing import Any

import jax
import numpy as np

from heistjax import rng
from heistjax.games.heist32 import hidden
from heistjax.games.heist32 import rules as r
from heistjax.games.heist32.static.rules import STATIC_STREAM, TIPS


def disguise(game: Any, seat: str, state: Any, other: Any) -> Any:
    """As in HEIST/32, and also a lost token and the places in the window that are too far."""
    index = game.roles[0].seats.index(seat)
    centre, sent = state.thieves[index].tile, state.thieves[1 - index].sent

    def near(tile: Any) -> Any:
        dx, dy = tile % r.WIDTH - centre % r.WIDTH, tile // r.WIDTH - centre // r.WIDTH
        return (centre >= 0) & (np.maximum(abs(dx), abs(dy)) <= game.rules.sight)

    pairs = enumerate(zip(state.board.places, other.board.places, strict=True))
    places = tuple(np.where((i in TIPS[index]) | near(a) | near(b), a, b) for i, (a, b) in pairs)
    flags = {
        name: np.where(near(places[place]), getattr(state, name), getattr(other, name))
        for name, place in [("card_taken", r.CARD), ("door_open", r.DOOR), ("loot_taken", r.LOOT)]
    }
    draw = rng.draw(state.seed, STATIC_STREAM + 1 - index, state.tick - 1)
    lost = np.asarray(rng.chance(draw, game.rules.static))
    sent = jax.tree.map(lambda a, b: np.where(lost, b, a), sent, other.thieves[1 - index].sent)

    changed = hidden.with_thief(hidden.disguise(game, seat, state, other), 1 - index, sent=sent)
    seed = np.where(sent.kind == r.SILENCE, changed.seed, state.seed)  # it decides what is lost
    return changed._replace(seed=seed, board=changed.board._replace(places=places), **flags)
