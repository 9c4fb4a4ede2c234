"""Asking a server that speaks OpenAI's chat API, in the dialect that it takes."""

import json
import logging
import os
import re
from contextlib import suppress
from typing import Any, NamedTuple

from heistjax.core.wording import clipped
from heistjax.errors import InputError, TransientError, missing_extra, quote

_MOST_ROUNDS = 10  # of the client's own retries, while the server answers other requests
_LONGEST_REPLY = 1_000_000  # characters
_SHORTEST_SECRET = 8  # a shorter key is a placeholder, and may be a word of a reply
_BAD_GATEWAY = 502  # for a failure that gives no status of its own
_CUT_OFF = ("length", "model_length", "max_tokens")  # values of `finish_reason`
_FAILED = ("error", "abort")

# By the field of `_Dialect` that avoids it: what a server's refusal says.
_REFUSED = {
    "completion_tokens": re.compile(r"max_(completion_)?tokens"),
    "no_system": re.compile(r"\broles?\b|(system|developer)\W+(message|prompt|instruction)", re.I),
}
# What a refusal says, and the setting that mends it.
_REMEDIES = {
    r"temperature": "set temperature to a value that it takes, or to -1 for its own",
    r"tokens|context|too long": "lower max_tokens, or shorten the strategy",
}


class Reply(NamedTuple):
    text: str
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cut_off: bool = False  # by the token limit


class _Dialect(NamedTuple):
    # The limit goes as `max_tokens` unless that is refused: some servers ignore the newer name.
    completion_tokens: bool = False
    no_system: bool = False  # the system text goes before the user's


class Request(NamedTuple):
    """What is asked of a model, in any dialect."""

    model: str
    system: str
    user: str
    max_tokens: int
    temperature: float  # below 0 for the server's own

    def body(self, dialect: _Dialect = _Dialect()) -> dict[str, Any]:  # noqa: B008
        texts = {"system": self.system, "user": self.user}
        texts = {"user": f"{self.system}\n\n{self.user}"} if dialect.no_system else texts
        limit = "max_completion_tokens" if dialect.completion_tokens else "max_tokens"
        body: dict[str, Any] = {"model": self.model, limit: self.max_tokens}
        body["messages"] = [{"role": role, "content": text} for role, text in texts.items()]
        return body | ({"temperature": self.temperature} if self.temperature >= 0 else {})


class Server:
    """The server at `OPENAI_BASE_URL`, for one model. Any number of threads may ask it."""

    def __init__(self, timeout: float, max_retries: int) -> None:
        try:
            import openai
        except ImportError as error:
            raise missing_extra("a language model", "llm") from error
        self._openai, self._answered, self._dialect = openai, 0, _Dialect()
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        address = os.environ.get("OPENAI_BASE_URL", "").strip()
        if not self._key and not address:
            raise InputError(
                "a model needs a server: set OPENAI_BASE_URL, or OPENAI_API_KEY, or both"
            )
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError("OPENAI_API_KEY has a character that no key has: copy it again")
        if address and not address.startswith(("http://", "https://")):
            raise InputError("OPENAI_BASE_URL must begin with http:// or https://")
        limits: Any = {"timeout": timeout, "max_retries": max_retries}
        try:
            self._client = openai.OpenAI(
                api_key=self._key or "none",
                base_url=address or "https://api.openai.com/v1",
                http_client=openai.DefaultHttpxClient(event_hooks={"response": [_true_status]}),
                **limits,
            )
        except Exception as error:  # its HTTP library's own
            raise InputError(
                "OPENAI_BASE_URL is no address: write it like http://HOST:PORT/v1"
            ) from error
        url = self._client.base_url
        self._name = f"the server at {url.host}" + (f":{url.port}" if url.port else "")

    def ask(self, request: Request) -> Reply:
        """Returns the model's reply. A server's failure is never taken for one."""
        openai, failure, answer = self._openai, "", ""
        remedy = "check it and OPENAI_BASE_URL"
        for round_ in range(_MOST_ROUNDS):
            before = self._answered
            try:
                answer = self._send(request, self._dialect)
                reply = self._reply(json.loads(answer))
            except openai.APIStatusError as error:
                status = error.status_code
                failure = f"answers {status}, {self._said(error)}"
                if status < 500 and status not in (408, 409, 429):
                    remedy = _remedy(status, error.response.text, request.model)
                    raise InputError(f"{self._name} {failure}: {remedy}") from None
                remedy = "lower requests or raise max_retries" if status == 429 else "check it"
            except openai.APITimeoutError:
                failure, remedy = (
                    "takes longer than request_timeout",
                    "raise that or lower requests",
                )
            except openai.APIConnectionError:
                failure = "cannot be reached"
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                failure = f"does not answer as the chat API does, but {self._quoted(answer)}"
            else:
                self._answered += 1
                return reply
            if round_ and self._answered == before:
                break
        raise TransientError(f"{self._name} {failure}: {remedy}, and run the same command again")

    def _send(self, request: Request, dialect: _Dialect) -> str:
        """Returns the answer's body. A dialect that gets past a refusal is kept from then on."""
        try:
            create = self._client.chat.completions.with_raw_response.create
            answer: str = create(**request.body(dialect)).text
        except self._openai.APIStatusError as error:
            # llama.cpp reports what a chat template refuses as a 500.
            said = error.response.text if error.status_code in (400, 422, 500) else ""
            for name, words in _REFUSED.items():
                if not getattr(dialect, name) and words.search(_complaint(said)):
                    try:
                        return self._send(request, dialect._replace(**{name: True}))
                    except self._openai.APIStatusError as other:
                        if not words.search(_complaint(other.response.text)):
                            raise
            raise
        if dialect.no_system and not self._dialect.no_system:
            logging.getLogger("heistjax").info(
                f"{request.model} has no system role, so the rules begin the user's text"
            )
        self._dialect = max(self._dialect, dialect)
        return answer

    def _reply(self, answer: Any) -> Reply:
        """Parse the server's answer, less any reasoning in a field or a part of its own."""
        choice, usage = answer["choices"][0], answer.get("usage") or {}
        text = choice["message"].get("content")
        if isinstance(text, list):  # in parts
            text = "".join(part.get("text", "") for part in text if part.get("type") == "text")
        counts = (usage.get(name) for name in ("prompt_tokens", "completion_tokens"))
        prompt, completion = (x if type(x) is int and 0 <= x < 2**31 else 0 for x in counts)
        # A reply's end holds its answer, so one that is too long to keep counts as cut off.
        too_long = isinstance(text, str) and len(text) > _LONGEST_REPLY
        cut_off = too_long or choice.get("finish_reason") in _CUT_OFF
        return Reply(self._hidden(clipped(text, _LONGEST_REPLY)), prompt, completion, cut_off)

    def _said(self, error: Any) -> str:
        """Returns the server's message, unless it refuses the key, which it may repeat."""
        if error.status_code in (401, 403):
            return "that the key is refused"
        body = error.body
        with suppress(LookupError, TypeError):  # a failure on the choice of a 200
            body = body["choices"][0]["error"]
        body = body.get("message", body) if isinstance(body, dict) else body
        return self._quoted(body)

    def _quoted(self, body: Any) -> str:
        return quote(self._hidden(str(body)), 200)

    def _hidden(self, text: str) -> str:
        return text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_SECRET else text


def _true_status(response: Any) -> None:
    """Give a failure that came with status 200 its own, so that the client treats both alike."""
    if response.status_code == 200:
        response.read()
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            response.status_code = _status(response.json())


def _status(answer: dict[str, Any]) -> int:
    choice = (answer.get("choices") or [{}])[0]
    error = (
        answer.get("error") or choice.get("error") or (answer.get("object") == "error" and answer)
    )
    if not error:
        failed = choice.get("finish_reason") in _FAILED or choice.get("message") is None
        return _BAD_GATEWAY if failed else 200
    codes = (
        [error.get(x) for x in ("code", "status", "status_code")] if isinstance(error, dict) else []
    )
    for code in map(str, codes):
        if code.isdecimal() and 400 <= int(code) < 600:
            return int(code)
    return 429 if re.search(r"rate.?limit|too many requests", str(error), re.I) else _BAD_GATEWAY


def _complaint(body: str) -> str:
    """Returns a refusal's body less the request's own keys, which some servers repeat."""
    return re.sub(r"""["'](role|max_tokens|max_completion_tokens|temperature)\\?["']:""", "", body)


def _remedy(status: int, body: str, model: str) -> str:
    by_status = {
        **dict.fromkeys((401, 403), "check OPENAI_API_KEY"),
        402: "add credit, and run the same command again",
        404: f"check the model's name, {quote(model)}, and OPENAI_BASE_URL",
    }
    by_words = (x for words, x in _REMEDIES.items() if re.search(words, _complaint(body), re.I))
    usual = f"check the model's name, {quote(model)}, and its settings"
    return by_status.get(status) or next(by_words, usual)
