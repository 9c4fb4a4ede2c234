"""Every request to a model with its reply, a line each, so that none is paid for twice."""

import hashlib
import json
import logging
import threading
from pathlib import Path
from typing import Any

from heistjax._util.files import append, describe, require_writable
from heistjax._util.headers import StoredFormat
from heistjax._util.tables import counted
from heistjax.errors import InputError
from heistjax.hosted.server import Reply, Request
from heistjax.runtime import distributed

FORMAT = StoredFormat("requests", 2)
NAME = "_requests.jsonl"  # in a folder of results. PyArrow passes over such a name.

_LONGEST_LINE = 2**24


def in_folder(folder: Path) -> Path:
    """Returns this host's journal among the results in `folder`."""
    return folder / (f"_{distributed.rank()}" * bool(distributed.rank()) + NAME)


class Journal:
    """A file of requests and replies. A line that a kill cut short is passed over."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self._replies: dict[bytes, Reply] = {}
        self._next = json.dumps(FORMAT.header()) + "\n"  # what goes before the next entry
        try:
            if path.exists() and path.stat().st_size:
                self._read()
            else:
                require_writable(path.parent)
        except OSError as error:
            raise InputError(f"cannot read {describe(path)}: {error.strerror}") from error

    def __len__(self) -> int:
        return len(self._replies)

    def find(self, place: Any, request: Request, code: str) -> Reply | None:
        """Returns the reply to the same request. One of version 1 has no code, and serves any."""
        asked = place | {"request": request.body()}
        return self._replies.get(_key(asked | {"code": code})) or self._replies.get(_key(asked))

    def add(self, place: Any, request: Request, code: str, reply: Reply) -> None:
        asked = place | {"request": request.body(), "code": code}
        with self._lock:
            self._replies[_key(asked)] = reply
            line, self._next = self._next + json.dumps(asked | {"reply": reply._asdict()}), "\n"
            append(self._path, f"{line}\n", "Make room, and run the same command again")
            self._next = ""

    def _read(self) -> None:
        with self._path.open(encoding="utf-8-sig", errors="replace") as file:
            lines = iter(lambda: file.readline(_LONGEST_LINE), "")
            header = _parsed(line := next(lines, ""))
            if header.get("format") != FORMAT.mark:
                raise InputError(
                    f"{describe(self._path)} does not begin with a journal's header, in UTF-8: "
                    "give the file as it was written"
                )
            FORMAT.require_readable(header.get("version"), describe(self._path))
            damaged = []
            for number, line in enumerate(lines, 2):
                entry = _parsed(line)
                if reply := _reply(entry.pop("reply", None)):
                    self._replies.setdefault(_key(_upgraded(entry)), reply)
                elif line.strip() and "format" not in entry:  # journals may be joined
                    damaged.append(number)
        if damaged:
            logging.getLogger("heistjax").warning(
                f"{describe(self._path)} has {counted(len(damaged), 'cut-off or damaged line')}, "
                f"from line {damaged[0]}: any request there will be made again"
            )
        self._next = "" if line.endswith("\n") else "\n"


def _reply(stored: Any) -> Reply | None:
    stored = {"cut_off": False} | stored if isinstance(stored, dict) else {}
    parts = [stored.get(name) for name in Reply._fields]
    return Reply._make(parts) if list(map(type, parts)) == [str, int, int, bool] else None


def _upgraded(entry: dict[str, Any]) -> dict[str, Any]:
    """Returns `entry` with version 1's `max_completion_tokens` renamed to `max_tokens`."""
    if isinstance(request := entry.get("request"), dict) and "max_completion_tokens" in request:
        request["max_tokens"] = request.pop("max_completion_tokens")
    return entry


def _parsed(line: str) -> dict[str, Any]:
    try:
        found = json.loads(line.lstrip("\ufeff"))
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def _key(asked: dict[str, Any]) -> bytes:
    return hashlib.sha256(json.dumps(asked, sort_keys=True).encode()).digest()
