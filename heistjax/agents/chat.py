"""Asking a server that speaks OpenAI's chat API."""

import json
import os
from typing import Any, NamedTuple

from heistjax.core.wording import clipped
from heistjax.errors import InputError, missing_extra, quote

_MOST_ROUNDS = 10  # of the client's own retries, while the server answers other requests
_LONGEST_REPLY = 100_000  # characters
_SHORTEST_SECRET = 8  # a shorter key is a placeholder, and may be a word of a reply


class Reply(NamedTuple):
    text: str
    prompt_tokens: int = 0
    completion_tokens: int = 0


class Server:
    """The one at `OPENAI_BASE_URL`. Any number of threads may ask it."""

    def __init__(self, timeout: float, max_retries: int) -> None:
        try:
            import openai
        except ImportError as error:
            raise missing_extra("a language model", "llm") from error
        self._openai, self._answered = openai, 0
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
                **limits,
            )
        except Exception as error:  # its HTTP library's own
            raise InputError(
                "OPENAI_BASE_URL is no address: write it like http://HOST:PORT/v1"
            ) from error
        url = self._client.base_url
        self._name = f"the server at {url.host}" + (f":{url.port}" if url.port else "")

    def ask(self, request: dict[str, Any]) -> Reply:
        """A failure of the server's is never taken for the model's answer."""
        openai, failure, answer = self._openai, "", ""
        for round_ in range(_MOST_ROUNDS):
            before = self._answered
            try:
                answer = self._client.chat.completions.with_raw_response.create(**request).text
                reply = self._reply(json.loads(answer))
            except openai.APIStatusError as error:
                failure = f"answers {error.status_code}, {self._said(error)}"
                if error.status_code < 500 and error.status_code not in (408, 409, 429):
                    raise self._refusal(error.status_code, failure, request["model"]) from None
            except openai.APIConnectionError as error:
                late = isinstance(error, openai.APITimeoutError)
                failure = "takes longer than request_timeout" if late else "cannot be reached"
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                failure = f"does not answer as the chat API does, but {self._quoted(answer)}"
            else:
                self._answered += 1
                return reply
            if round_ and self._answered == before:
                break
        remedy = "check it, or lower requests" if self._answered else "check it and OPENAI_BASE_URL"
        raise InputError(f"{self._name} {failure}: {remedy}, and run the same command again")

    def _reply(self, answer: Any) -> Reply:
        message = (answer["choices"] or [{}])[0].get("message") or {}
        text, usage = message.get("content"), answer.get("usage") or {}
        if isinstance(text, list):  # in parts
            text = "".join(part.get("text", "") for part in text if part.get("type") == "text")
        counts = (usage.get(name) for name in Reply._fields[1:])
        text = self._hidden(clipped(text, _LONGEST_REPLY))
        return Reply(text, *(x if type(x) is int and 0 <= x < 2**31 else 0 for x in counts))

    def _refusal(self, status: int, failure: str, model: str) -> InputError:
        remedies = {
            **dict.fromkeys((401, 403), "check OPENAI_API_KEY"),
            404: f"check the model's name, {quote(model)}, and OPENAI_BASE_URL",
        }
        remedy = remedies.get(status, f"check the model's name, {quote(model)}, and its settings")
        return InputError(f"{self._name} {failure}: {remedy}")

    def _said(self, error: Any) -> str:
        """Not for a refused key, parts of which servers repeat."""
        if error.status_code in (401, 403):
            return "that the key is refused"
        body = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        return self._quoted(body)

    def _quoted(self, body: Any) -> str:
        return quote(self._hidden(str(body)), 200)

    def _hidden(self, text: str) -> str:
        return text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_SECRET else text
