"""Every request to a model with its reply, a line each, so that none is paid for twice."""

import hashlib
import json
import os
import threading
from pathlib import Path
from typing import Any

from heistjax._util.files import describe, require_writable
from heistjax._util.headers import StoredFormat
from heistjax.agents.chat import Reply
from heistjax.errors import InputError

FORMAT = StoredFormat("requests", 1)
NAME = "_requests.jsonl"  # in a folder of results. PyArrow passes over such a name.

_LONGEST_LINE = 2**24


class Journal:
    """A line is added whole or, by a kill, in part. Such a part is passed over."""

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

    def find(self, asked: dict[str, Any]) -> Reply | None:
        return self._replies.get(_key(asked))

    def add(self, asked: dict[str, Any], reply: Reply) -> None:
        with self._lock:
            self._replies[_key(asked)] = reply
            line, self._next = self._next + json.dumps(asked | {"reply": reply._asdict()}), "\n"
            try:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                with self._path.open("ab") as file:
                    file.write(f"{line}\n".encode())
                    file.flush()
                    os.fsync(file.fileno())
            except OSError as error:
                raise InputError(
                    f"cannot write {describe(self._path)}: {error.strerror}. Make room, "
                    "and run the same command again"
                ) from error
            self._next = ""

    def _read(self) -> None:
        with self._path.open(encoding="utf-8-sig", errors="replace") as file:
            lines = iter(lambda: file.readline(_LONGEST_LINE), "")
            header = _parsed(line := next(lines, ""))
            if header.get("format") != FORMAT.mark:
                raise InputError(
                    f"{describe(self._path)} is no journal in UTF-8: choose another file"
                )
            FORMAT.require_readable(header.get("version"), describe(self._path))
            for line in lines:
                entry = _parsed(line)
                reply = entry.pop("reply", None)
                if isinstance(reply, dict) and [*map(type, map(reply.get, Reply._fields))] == [
                    str,
                    int,
                    int,
                ]:
                    self._replies.setdefault(
                        _key(entry), Reply(*map(reply.__getitem__, Reply._fields))
                    )
        self._next = "" if line.endswith("\n") else "\n"


def _parsed(line: str) -> dict[str, Any]:
    try:
        found = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def _key(asked: dict[str, Any]) -> bytes:
    return hashlib.sha256(json.dumps(asked, sort_keys=True).encode()).digest()
