"""HEIST, after the original by saejin-moon."""

from heistjax.games.heist.game import Heist
from heistjax.games.heist.rules import Rules


def build(game_id: str) -> Heist:
    return Heist(game_id, Rules())
