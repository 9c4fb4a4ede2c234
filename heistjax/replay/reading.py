"""JSON objects from a file that anyone may have written, in bounded memory."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, TextIO

from heistjax.errors import InputError, quote

# Sizes count characters after decompression, blank space included.
OBJECT_LIMIT = 8 * 2**20
FILE_LIMIT = 2**30
DEPTH_LIMIT = 32

_CHUNK = 2**16
_BLANK = re.compile("[ \t\r\n\ufeff]*")  # joining files leaves byte-order marks between objects
_TOO_DEEP = f"its JSON is nested more than {DEPTH_LIMIT} deep, which no recording is"


class CutOffError(InputError):
    """The file ends in the middle of something. All before that has been read."""


class _Unzipped(io.RawIOBase):
    """Gzip data that ends where it was cut off, so that no whole line is lost with the error."""

    def __init__(self, file: Any) -> None:
        self._data, self.cut = gzip.GzipFile(fileobj=file), False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return self._data.readinto1(buffer)
        except EOFError:
            self.cut = True
            return 0


class JsonObject(NamedTuple):
    line: int  # where it starts
    size: int
    fields: dict[str, Any]


def read_objects(path: Path) -> Iterator[JsonObject]:
    """Yields each JSON object in the file, in any layout. Errors leave the file unnamed."""
    try:
        with path.open("rb") as file:
            zipped = _Unzipped(file) if file.peek(2)[:2] == b"\x1f\x8b" else None
            data = io.BufferedReader(zipped, _CHUNK) if zipped else file
            with io.TextIOWrapper(data, json.detect_encoding(data.peek(4)[:4])) as text:
                for line, size, value in _values(text):
                    items = value if isinstance(value, list) and value else [value]
                    for item in items:
                        if not isinstance(item, dict):
                            raise InputError(
                                f"line {line} holds {quote(item)} in place of a JSON object: "
                                "give a trace or a replay"
                            )
                        yield JsonObject(line, size // len(items), item)
            if zipped and zipped.cut:
                raise CutOffError("its gzip data is cut off: copy or record it again")
    except (gzip.BadGzipFile, zlib.error) as error:
        raise InputError("its gzip data is damaged: copy or record it again") from error
    except UnicodeError as error:
        raise InputError(
            "it is not UTF-8 or UTF-16 text: give a trace or a replay, saved as UTF-8"
        ) from error
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror or error}. Check the path") from error


class Objects:
    """A file's objects, of which the last one taken can be put back."""

    def __init__(self, path: Path) -> None:
        self._objects = read_objects(path)
        self.put_back: JsonObject | None = None

    def __iter__(self) -> "Objects":
        return self

    def __next__(self) -> JsonObject:
        entry, self.put_back = self.put_back, None
        return entry or next(self._objects)


def _values(stream: TextIO) -> Iterator[tuple[int, int, Any]]:
    """Yields the line, size and value of each JSON value in `stream`.

    The buffer ends with a whole line, so it never splits a token.
    """
    decoder = json.JSONDecoder(
        object_pairs_hook=_unique, parse_float=_number, parse_constant=_refuse_constant
    )
    text, at, line, total, ended = "", 0, 1, 0, False
    while True:
        start = _BLANK.match(text, at).end()  # type: ignore[union-attr]
        first_line = line + text.count("\n", at, start)
        if ended and start == len(text):
            return
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            if ended or error.pos < len(text):
                raise _not_json(error, line + text.count("\n", at, error.pos)) from error
        except RecursionError as error:
            raise InputError(_TOO_DEEP) from error
        except InputError as error:
            raise InputError(f"line {first_line}: {error}") from error
        except ValueError as error:
            raise InputError(f"line {first_line} holds a number too long to read") from error
        else:
            _limit_object(end - at, line)
            _limit_depth(value)
            yield first_line, end - at, value
            line, at = line + text.count("\n", at, end), end
            continue
        _limit_object(len(text) - at, line)
        more = stream.read(max(_CHUNK, len(text) - at))  # doubling keeps the retries linear
        rest_of_line = stream.readline(OBJECT_LIMIT + 1)
        _limit_object(len(rest_of_line), line)
        text, at, ended = text[at:] + more + rest_of_line, 0, not more
        total += len(more) + len(rest_of_line)
        if total > FILE_LIMIT:
            raise InputError(f"it holds more than {FILE_LIMIT >> 20} MiB of text: split it")


def _not_json(error: json.JSONDecodeError, line: int) -> InputError:
    opened = error.doc.lstrip("\ufeff \t\n").startswith(("{", "["))
    if opened and (error.pos == len(error.doc) or "\n" not in error.doc[error.pos :]):
        return CutOffError(f"it is cut off or damaged on line {line}: copy or record it again")
    return InputError(
        f"line {line} is not JSON ({error.msg.removesuffix(' at').lower()} at column "
        f"{error.colno}): give a trace or a replay"
    )


def _limit_object(size: int, line: int) -> None:
    if size > OBJECT_LIMIT:
        raise InputError(
            f"more than {OBJECT_LIMIT >> 20} MiB of text from line {line} on completes no JSON "
            "value: write one frame or replay to a line"
        )


def _limit_depth(value: Any) -> None:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(DEPTH_LIMIT):
        inner = (item.values() if type(item) is dict else item for item in level)
        level = [x for items in inner for x in items if type(x) is list or type(x) is dict]
        if not level:
            return
    raise InputError(_TOO_DEEP)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise InputError(f"the field {quote(key)} is given twice: keep one")
        fields[key] = value
    return fields


def _number(text: str) -> int | float:
    """Returns a number, as an int if it is whole: some writers spell 45 as 45.0."""
    number = float(text)
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def _refuse_constant(name: str) -> NoReturn:
    raise InputError(f"{name} is not JSON: write a finite number")


_KINDS = {
    dict: "an object",
    list: "a list",
    str: "text",
    bool: "true or false",
    int: "a whole number",
}


def require(fields: dict[str, Any], name: str, kind: type) -> Any:
    """Returns a field that must be there, of the given type."""
    if name not in fields:
        raise InputError(f"the field {name} is missing: add it")
    if not isinstance(fields[name], kind):
        raise InputError(f"{name} must be {_KINDS[kind]}, not {quote(fields[name])}")
    return fields[name]


def require_list(fields: dict[str, Any], name: str, kind: type, length: int) -> list[Any]:
    """Returns a field that must be a list of `length` values of the given type."""
    items: list[Any] = require(fields, name, list)
    if len(items) != length or not all(isinstance(item, kind) for item in items):
        raise InputError(
            f"{name} must be a list of {length}, each {_KINDS[kind]}, not {quote(items)}"
        )
    return items
