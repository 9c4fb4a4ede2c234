"""The rendezvous game as text, for a language model, and tokens as a person types them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from heistjax import InputError, Wording
from heistjax.core import Player, Turn
from heistjax.games.rendezvous import drawing
from heistjax.games.rendezvous import rules as r

HINT = " or ".join(r.TOKENS[1:])


def parse(text: str, tick: int) -> dict[str, int]:
    if (typed := text.strip().lower()) not in r.TOKENS[1:]:
        raise InputError(f"that is no token: type {HINT}")
    return {"token": r.TOKENS.index(typed)}


class RendezvousWording(Wording):
    version = "rendezvous-1"

    def rules(self, player: Player) -> str:
        rules = player.game.rules
        points = [
            "Two of the places A, B and C are watched, and each pair is as likely. You know one of "
            "the two, and your partner knows the other.",
            "On each of ticks 0 and 1 you may radio one token, x or yy. They have no set meaning. "
            f"A token costs its length, and each of you has {drawing.chars(rules.budget)} for the "
            "whole game. One that you cannot afford is not sent.",
            f"A token reaches your partner on the next tick, but with a chance of {rules.static:g} "
            "it is paid for and lost. Your partner then hears silence, and neither of you is told.",
            "On tick 2 each of you goes to a place, and until then you wait. You win if both go "
            "to the one that is not watched.",
        ]
        if rules.max_ticks <= r.LAST_TICK:
            points += [f"This game is cut off before tick {rules.max_ticks}."]
        who = f"You are {player.names[player.seat]}, one of two spies. You both choose at once."
        return "\n".join([who, "", *(f"{n}. {point}" for n, point in enumerate(points, 1))])

    def situation(self, player: Player, turns: Sequence[Turn]) -> str:
        view = turns[-1].view
        lines = [
            f"Tick {len(turns) - 1}. You know that {r.PLACES[view['obs']['watched']]} is watched."
        ]
        for tick, (turn, after) in enumerate(pairwise(turns)):
            token, heard = turn.action["token"], after.view["obs"]["heard"]
            sent = token if turn.view["legal"]["token"][token] else r.SILENCE
            lines += [
                f"On tick {tick} you sent {r.TOKENS[sent]}, and then heard {r.TOKENS[heard]}."
            ]
        lines += [f"You have {drawing.chars(view['obs']['budget'])} left."]
        for head in player.role.heads:
            legal = zip(head.choices, view["legal"][head.name], strict=True)
            lines += [f"Allowed for {head.name}: {', '.join(x for x, free in legal if free)}."]
        return "\n".join(lines)
