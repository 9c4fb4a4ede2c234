"""One seat's side of an episode in words: its texts so far, and its note."""

import json
from contextlib import suppress
from typing import Any

import jax
import numpy as np

from heistjax.core import Decision, Game, Plain, Player, Role, Turn, View, Wording
from heistjax.core.wording import clipped
from heistjax.hosted.replies import objects_in

Prompt = tuple[str, str]  # the system text and the user text


class Conversation:
    """One seat's texts. On each tick, call `see`, perhaps `prompt` and `read`, then `settle`."""

    def __init__(
        self, game: Game, role: Role, seat: str, seed: int, wording: Wording, strategy: str
    ) -> None:
        self.wording, self.note = wording, ""
        self.player = Player(game, role, seat, wording.names(game, seed))
        self.turns: list[Turn] = []
        self._system = wording.system(self.player, strategy)

    def see(self, view: View, heard: str) -> None:
        plain = jax.tree.map(lambda x: np.asarray(x).tolist(), view._asdict())
        self.turns.append(Turn(plain, heard, {}, ""))

    def prompt(self) -> Prompt:
        return self._system, self.wording.user(self.player, self.turns, self.note)

    def read(self, text: str) -> tuple[Decision, str] | None:
        """Returns what a reply decides, and its note. Two objects that differ decide nothing."""
        answers = []
        for reply in objects_in(text):
            with suppress(ValueError, RecursionError):
                answers.append((self.wording.read(self.player, self.turns, reply), reply))
        if not answers or any(decision != answers[-1][0] for decision, _ in answers):
            return None
        decision, reply = answers[-1]
        return decision, clipped(reply.get("notes"), self.wording.note_limit(self.player))

    def settle(self, decision: Decision, note: str = "") -> Turn:
        """Enter what is played on this tick. An empty note keeps the last."""
        action = {x.name: int(decision.action.get(x.name, x.idle)) for x in self.player.role.heads}
        said = decision.said or self.wording.spoken(self.player, action)
        self.turns[-1] = self.turns[-1]._replace(action=action, said=said)
        self.note = note or self.note
        return self.turns[-1]

    def reply(self, note: str) -> str:
        """Returns a reply that would have given the turn that was last settled."""
        fields: Plain = self.wording.write(self.player, self.turns)
        return json.dumps(fields | ({"notes": note} if note else {}), ensure_ascii=False)


def latest_from_others(said: list[dict[str, Any]], seat: str) -> str:
    """Returns the latest free text from another seat, given each tick's texts by seat."""
    return next((x for tick in reversed(said) for k, x in tick.items() if k != seat and x), "")
