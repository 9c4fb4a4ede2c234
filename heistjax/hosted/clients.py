"""Getting a model's reply: from its journal, its server or the user's own `reply`."""

import logging
import math
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from heistjax.core import Plain
from heistjax.errors import InputError
from heistjax.hosted.journal import Journal
from heistjax.hosted.language_model import LanguageModel
from heistjax.hosted.server import Reply, Request, Server
from heistjax.provenance.contents import contents_digest
from heistjax.provenance.fingerprints import code_digest
from heistjax.provenance.resuming import CannotReplay

_FEWEST_REPLIES = 8  # before a run is stopped for their being cut off


class Clients:
    """The clients, servers and journals that all the models of one call share."""

    def __init__(self, journal: Path | None, asking: bool = True) -> None:
        self._journal, self._asking, self._lock = journal, asking, threading.RLock()
        self._open: dict[Any, Any] = {}

    def journal(self, policy: LanguageModel) -> Journal | None:
        path = Path(policy.journal).expanduser() if policy.journal else self._journal
        return None if path is None else self._once(path.resolve(), lambda: Journal(path))

    def client(self, policy: LanguageModel) -> "Client":
        def send(request: Request) -> Reply:
            if not self._asking:
                raise CannotReplay("its journal lacks a reply for what it now asks")
            if _has_own_reply(policy):
                return Reply(str(policy.reply(request.system, request.user) or ""))
            # Only when first needed, so that a replay needs no server, no key and no extra.
            limits = policy.model, policy.request_timeout, policy.max_retries
            server: Server = self._once(limits, lambda: Server(*limits[1:]))
            return server.ask(request)

        client: Client = self._once(id(policy), lambda: Client(policy, self.journal(policy), send))
        return client

    def _once(self, key: Any, make: Callable[[], Any]) -> Any:
        with self._lock:
            if key not in self._open:
                self._open[key] = make()
            return self._open[key]


class Client:
    """One model. Any number of threads may ask it."""

    def __init__(
        self, policy: LanguageModel, journal: Journal | None, send: Callable[[Request], Reply]
    ) -> None:
        self._policy, self._journal, self._send = policy, journal, send
        self._code = _code(policy) if journal is not None and _has_own_reply(policy) else ""
        self._lock, self._replies, self._cut_off = threading.Lock(), 0, 0

    def ask(self, place: Plain, system: str, user: str) -> Reply:
        policy, journal = self._policy, self._journal
        request = Request(policy.model, system, user, policy.max_tokens, policy.temperature)
        reply = None if journal is None else journal.find(place, request, self._code)
        if reply is None:
            self._stop_if_most_are_cut_off()
            reply = self._send(request)
            if journal is not None:
                journal.add(place, request, self._code, reply)
        with self._lock:
            self._replies, self._cut_off = self._replies + 1, self._cut_off + reply.cut_off
            if reply.cut_off and self._cut_off == 1:
                logging.getLogger("heistjax").warning(
                    f"a reply of {policy.name} was cut off at {policy.max_tokens:,} tokens, so "
                    "it is not played. The metric cut_off counts such replies: raise max_tokens"
                )
        return reply

    def _stop_if_most_are_cut_off(self) -> None:
        """Raise `InputError` if most replies are cut off.

        The margin is two standard errors, so that a few early ones do not stop a sound run.
        """
        count, cut_off = self._replies, self._cut_off
        if count >= _FEWEST_REPLIES and cut_off > count / 2 + math.sqrt(count):
            raise InputError(
                f"{cut_off:,} of {count:,} replies of {self._policy.name} were cut off at "
                f"{self._policy.max_tokens:,} tokens, so no more are asked for: raise max_tokens"
            )


def _has_own_reply(policy: LanguageModel) -> bool:
    return type(policy).reply is not LanguageModel.reply


def _code(policy: LanguageModel) -> str:
    """Returns a digest of a user's class, and of the attributes that it adds to ours."""
    own = {k: x for k, x in vars(policy).items() if k not in LanguageModel.__dataclass_fields__}
    # An attribute that cannot be read, such as a connection, counts by its class.
    parts = {k: contents_digest(x) or code_digest(x) for k, x in ({"": type(policy)} | own).items()}
    return code_digest(parts)
