"""Reading files as people save them, and writing them so that nothing is lost."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from heistjax.errors import InputError, quote


def describe(path: Path) -> str:
    """A path for a message."""
    return quote(str(path), 300)


def read_text(path: Path, limit: int = 2**20) -> str:
    """A small text file in UTF-8 or UTF-16, with or without a byte-order mark."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
        if len(data) > limit:
            raise InputError(f"{describe(path)} is larger than {limit:,} bytes: check the path")
        return data.decode(json.detect_encoding(data))
    except UnicodeError as error:
        raise InputError(
            f"{describe(path)} is not UTF-8 or UTF-16 text: save it as UTF-8"
        ) from error
    except OSError as error:
        raise InputError(
            f"cannot read {describe(path)}: {error.strerror}. Check the path"
        ) from error


def refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise InputError(f"{describe(path)} already exists: choose another name, or remove it")


@contextmanager
def atomic_write(path: Path, *, overwrite: bool = False) -> Iterator[BinaryIO]:
    """A file that appears at `path` whole, or not at all."""
    if not overwrite:
        refuse_existing(path)
    draft = path.parent / f".{uuid.uuid4().hex}.tmp"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if not overwrite:
                refuse_existing(path)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"cannot write {describe(path)}: {error.strerror or error}. "
            "Choose a place that you can write to and that has room"
        ) from error
