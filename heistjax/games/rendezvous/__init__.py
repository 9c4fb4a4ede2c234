"""A rendezvous of three ticks, whose best success is known. It is built on public names alone."""

from heistjax.games.rendezvous.game import Rendezvous
from heistjax.games.rendezvous.rules import Rules


def build(game_id: str) -> Rendezvous:
    return Rendezvous(game_id, Rules())
