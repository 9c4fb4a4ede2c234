"""A language model in a seat."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, Self

from flax import struct

from heistjax._util import importing
from heistjax._util.settings import choice, setting, unrecorded
from heistjax.core import Game, PythonPolicy, Team, Wording
from heistjax.errors import InputError, quote, unknown

ATTEMPTS = 2
# A float is a share of the decisions.
METRICS: dict[str, type] = {"decisions": int, "fallbacks": float, "retries": int}
METRICS |= {"blocked_moves": int, "prompt_tokens": int, "completion_tokens": int}
METRICS |= {"cut_off": int, "cut_off_fallbacks": float}

_SCRIPTED = " (script fallback)"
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
    requests: int = unrecorded(8, "most at once", low=1, high=1024)
    request_timeout: float = unrecorded(600.0, "in seconds", low=0.001, high=10**5)
    max_retries: int = unrecorded(2, "of the client, after a server's failure", high=100)
    journal: str = unrecorded("", "the file of requests and replies; --out gives it one")

    _words: Any = struct.field(pytree_node=False, default=None, repr=False)  # the `Wording`
    _metrics: ClassVar = METRICS
    _default_seeds: ClassVar = 5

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
        """Returns a copy that holds its `Wording` for `game`, named with its version."""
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


def models(team: Team) -> list[LanguageModel]:
    return [policy for policy in team._hosted if isinstance(policy, LanguageModel)]


def named(spec: str) -> LanguageModel | None:
    """Returns the model for `llm:MODEL`, unless that is a policy in the user's own `llm.py`."""
    prefix, colon, name = spec.partition(":")
    if prefix != "llm" or not colon:
        return None
    if not name.strip():
        raise InputError("llm: needs a model's name after it, as its server knows it")
    with suppress(OSError):
        defined = rf"^(class +)?{re.escape(name)}\b".encode()
        if re.search(defined, Path("llm.py").read_bytes(), re.M):
            return None
    return LanguageModel(name.strip())


def seated(game: Game, team: Team) -> Team:
    """Returns `team` with each model's wording, and a name that says if a script stands behind."""
    own = {k: x._for_game(game) for k, x in team.policies.items() if isinstance(x, LanguageModel)}
    if not own:
        return team
    scripted = any(model.fallback == "script" for model in own.values())
    if scripted and not game.teams:
        raise InputError(f"{game.id} has no script to fall back on: give it the hook teams")
    if taken := METRICS.keys() & game.metric_names:
        raise InputError(f"{game.id} has the metric {min(taken)}, as a model does: rename it")
    name = team.name.removesuffix(_SCRIPTED) + _SCRIPTED * scripted
    return team.replace(name=name, policies=team.policies | own)
