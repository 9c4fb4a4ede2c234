"""Our variant of HEIST/32: the radio loses tokens, and each thief knows what the other needs."""

from heistjax.games.heist32.static.game import Heist32Static
from heistjax.games.heist32.static.rules import Rules


def build(game_id: str) -> Heist32Static:
    return Heist32Static(game_id, Rules())
