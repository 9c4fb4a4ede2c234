"""HEIST/32, reconstructed from the original's description."""

from heistjax.games.heist32.game import Heist32
from heistjax.games.heist32.rules import Rules


def build(game_id: str) -> Heist32:
    return Heist32(game_id, Rules())
