"""A language model through one episode, and what is counted of it."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from heistjax.core import Decision, Game, Plain, Role, View
from heistjax.hosted.clients import Clients
from heistjax.hosted.conversation import Conversation
from heistjax.hosted.language_model import ATTEMPTS, METRICS, LanguageModel

AGAIN = "\n\nYour last reply could not be read. Send one JSON object, in the form that was given."
SHORTER = "\n\nYour last reply was too long, and was cut off. Be brief, and send one JSON object."


class ModelSeat:
    def __init__(
        self, policy: LanguageModel, clients: Clients, game: Game, role: Role, seat: str, seed: int
    ) -> None:
        self._policy, self._client = policy, clients.client(policy)
        self._place = {"game": game.id, "seed": seed, "seat": seat}
        self._talk = Conversation(game, role, seat, seed, policy._words, policy.strategy)
        self.counts: Counter[str] = Counter()
        self.remarks: Plain = {}  # on the latest tick, for a trace

    def choose(self, fallback: Plain, view: View, heard: str) -> dict[str, int]:
        talk, self.remarks = self._talk, {}
        talk.see(view, heard)
        if not view.active:
            return talk.settle(Decision({})).action
        (system, user), reminder = talk.prompt(), ""
        for attempt in range(ATTEMPTS):
            place = self._place | {"tick": len(talk.turns) - 1, "attempt": attempt}
            reply = self._client.ask(place, system, user + reminder)
            tokens = {x: getattr(reply, x) for x in ("prompt_tokens", "completion_tokens")}
            self.counts.update(tokens, retries=attempt, cut_off=reply.cut_off)
            # What comes before a cut may be a draft.
            if answer := None if reply.cut_off else talk.read(reply.text):
                break
            reminder = SHORTER if reply.cut_off else AGAIN
        else:
            self.counts["cut_off_fallbacks" if reply.cut_off else "fallbacks"] += 1
        decision, note = answer or (Decision(fallback), "")
        turn = talk.settle(decision, note)
        self.counts.update(decisions=1, blocked_moves=talk.wording.blocked(talk.player, turn))
        self._remark(self._policy.name, turn.said, note, fallback=answer is None)
        return turn.action

    def make_way(self, view: View, heard: str) -> dict[str, int]:
        """Record a tick on which a person plays this seat, without asking the model."""
        self._talk.see(view, heard)
        self.overruled({})
        return self._talk.turns[-1].action

    def overruled(self, action: dict[str, int]) -> None:
        self._remark("human", self._talk.settle(Decision(action)).said, "", fallback=False)

    def _remark(self, player: str, said: str, note: str, fallback: bool) -> None:
        name = self._talk.player.names[self._talk.player.seat]
        self.remarks = {"player": player, "name": name, "said": said, "note": note}
        self.remarks["fallback"] = fallback


def model_metrics(counts: Sequence[Mapping[str, int]]) -> dict[str, np.ndarray]:
    """Returns the metrics that models add, from each episode's counts."""
    totals = {name: np.array([x.get(name, 0) for x in counts], np.int64) for name in METRICS}
    decisions = np.maximum(totals["decisions"], 1)
    return {name: x / decisions if METRICS[name] is float else x for name, x in totals.items()}
