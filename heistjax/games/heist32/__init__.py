"""HEIST/32, reconstructed from the original's description."""

from heistjax.games.heist32.game import Heist32
from heistjax.games.heist32.rules import Rules
from heistjax.games.heist32.teams import Planner

__all__ = ["Planner"]


def build(game_id: str) -> Heist32:
    return Heist32(game_id, Rules())
