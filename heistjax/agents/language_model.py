"""A language model in a seat."""

import threading
from collections import Counter
from pathlib import Path
from typing import Any, Self

from flax import struct

from heistjax._util import importing
from heistjax._util.settings import choice, incidental, setting
from heistjax.agents.chat import Reply, Server
from heistjax.agents.conversation import Conversation
from heistjax.agents.journal import Journal
from heistjax.core import Decision, Game, Plain, PythonPolicy, Role, View, Wording
from heistjax.errors import InputError, quote, unknown

ATTEMPTS = 2
METRICS = ("decisions", "fallbacks", "retries", "blocked_moves", *Reply._fields[1:])
AGAIN = "\n\nYour last reply could not be read. Send one JSON object, in the form that was given."
_LONGEST_STRATEGY = 20_000


def _tidy_strategy(text: str) -> str:
    if len(text) > _LONGEST_STRATEGY:
        raise InputError(f"strategy has over {_LONGEST_STRATEGY:,} characters: shorten it")
    return "\n".join(line.rstrip() for line in text.strip().splitlines())


class LanguageModel(PythonPolicy):
    """A model behind OpenAI's chat API: `llm:MODEL`. For any other, override `reply`."""

    model: str = struct.field(pytree_node=False)
    strategy: str = setting("", "advice that is added to the rules", tidy=_tidy_strategy)
    wording: str = setting("", "the game's own, or a Wording as module:attribute")
    fallback: str = choice("who plays when no reply can be read", "idle", "script")
    temperature: float = setting(-1.0, "or -1 for the server's own", low=-1, high=10, static=True)
    max_tokens: int = setting(900, "in a reply", low=1, high=10**6, static=True)
    requests: int = incidental(8, "most at once", low=1, high=1024)
    request_timeout: float = incidental(600.0, "in seconds", low=0.001, high=10**5)
    max_retries: int = incidental(2, "of the client, after a server's failure", high=100)
    journal: str = incidental("", "the file of requests and replies; --out gives it one")

    _words: Any = struct.field(pytree_node=False, default=None, repr=False)  # the `Wording`

    @property
    def name(self) -> str:
        return f"llm:{self.model}"

    def reply(self, system: str, user: str) -> str:
        """Override it to ask a model of your own in place of a server.

        Args:
            system, user: The two texts. It is called from up to `requests` threads at once.
        Returns:
            The model's reply.
        """
        raise NotImplementedError

    def _for_game(self, game: Game) -> Self:
        """With its wording found, and named with its version."""
        given: Any = self.wording
        name = importing.name_class(given) if isinstance(given, type) else given.partition(" ")[0]
        words: Any = game.wording
        if ":" in name:
            words = given if isinstance(given, type) else importing.load(name, "wording")
            words = words() if isinstance(words, type) and issubclass(words, Wording) else words
            if not isinstance(words, Wording):
                raise InputError(f"the wording {quote(name)} must be a heistjax.Wording")
        elif name and name != words.version and not self._words:
            raise unknown("wording", name, [words.version, "module:attribute"])
        label = f"{name} {words.version}" if ":" in name else words.version
        return self._copy_with({"wording": label, "_words": words})


class Desk:
    """What all the models' seats of one call share: their servers and journals."""

    def __init__(self, journal: Path | None = None) -> None:
        self._journal, self._lock = journal, threading.Lock()
        self._open: dict[Any, Any] = {}

    def journal(self, policy: LanguageModel) -> Journal | None:
        path = Path(policy.journal).expanduser() if policy.journal else self._journal
        return None if path is None else self._opened(Journal, path)

    def ask(self, policy: LanguageModel, place: Plain, system: str, user: str) -> Reply:
        messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        request = {"model": policy.model, "messages": messages}
        request |= {"max_completion_tokens": policy.max_tokens}  # type: ignore[dict-item]
        request |= {"temperature": policy.temperature} if policy.temperature >= 0 else {}  # type: ignore[dict-item]
        asked, journal = place | {"request": request}, self.journal(policy)
        if journal is not None and (saved := journal.find(asked)):
            return saved
        if type(policy).reply is LanguageModel.reply:
            reply = self._opened(Server, policy.request_timeout, policy.max_retries).ask(request)
        else:
            reply = Reply(str(policy.reply(system, user) or ""))
        if journal is not None:
            journal.add(asked, reply)
        return reply

    def _opened(self, *key: Any) -> Any:
        """Only when first needed, so that a replay needs no server, no key and no extra."""
        with self._lock:
            if key not in self._open:
                self._open[key] = key[0](*key[1:])
            return self._open[key]


class ModelSeat:
    """A model through one episode."""

    def __init__(
        self, policy: LanguageModel, desk: Desk, game: Game, role: Role, seat: str, seed: int
    ) -> None:
        self._policy, self._desk = policy, desk
        self._place = {"game": game.id, "seed": seed, "seat": seat}
        self._talk = Conversation(game, role, seat, seed, policy._words, policy.strategy)
        self.counts: Counter[str] = Counter()
        self.remarks: Plain = {}  # on the latest tick, for a trace

    def choose(self, view: View, random: Any, script: Plain, heard: str) -> dict[str, int]:
        talk, self.remarks = self._talk, {}
        talk.see(view, heard)
        if not view.active:
            return talk.settle(Decision({})).action
        (system, user), answer = talk.prompt(), None
        for attempt in range(ATTEMPTS):
            place = self._place | {"tick": len(talk.turns) - 1, "attempt": attempt}
            reply = self._desk.ask(self._policy, place, system, user + AGAIN * attempt)
            self.counts.update(
                dict(zip(Reply._fields[1:], reply[1:], strict=True)), retries=attempt
            )
            if answer := talk.read(reply.text):
                break
        decision, note = answer or (Decision(script), "")
        turn = talk.settle(decision, note)
        blocked = talk.wording.blocked(talk.player, turn)
        self.counts.update(decisions=1, fallbacks=answer is None, blocked_moves=blocked)
        self._remark(self._policy.name, turn.said, note, fallback=answer is None)
        return turn.action

    def make_way(self, view: View, heard: str) -> dict[str, int]:
        """For a tick on which a person plays this seat. Nothing is asked."""
        self._talk.see(view, heard)
        self.overruled({})
        return self._talk.turns[-1].action

    def overruled(self, action: dict[str, int]) -> None:
        self._remark("human", self._talk.settle(Decision(action)).said, "", fallback=False)

    def _remark(self, player: str, said: str, note: str, fallback: bool) -> None:
        name = self._talk.player.names[self._talk.player.seat]
        self.remarks = {"player": player, "name": name, "said": said, "note": note}
        self.remarks["fallback"] = fallback
