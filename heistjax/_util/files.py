"""Reading files as people save them, and writing them so that nothing is lost."""

import json
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import resources
from pathlib import Path
from typing import Any, BinaryIO

from heistjax.errors import InputError, TransientError, from_os, quote

PACKAGE = Path(str(resources.files("heistjax")))

LOCK = ".lock"
_OWN_FILES = Path("/proc/self/fd")


class FileText(str):
    """A file's text, which knows where it came from."""

    path: Path


def describe(path: Path) -> str:
    """Returns `path` quoted for a message."""
    return quote(str(path), 300)


def read_text(path: Path, limit: int = 2**20) -> str:
    """Read a small text file in UTF-8 or UTF-16, with or without a byte-order mark."""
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
        raise from_os(error, f"read {describe(path)}", "Check the path") from error


def listed(folder: Path, pattern: str) -> list[Path]:
    """Returns the matching paths in order, less hidden ones such as macOS's `._NAME`."""
    return sorted(path for path in folder.glob(pattern) if not path.name.startswith("."))


def refuse_url(path: Path) -> None:
    """Refuse a URL such as gs://bucket/run, which `Path` would take for a folder `gs:`."""
    if path.parts and re.fullmatch(r"[A-Za-z][A-Za-z0-9+.-]+:", path.parts[0]):
        raise InputError(
            f"{quote(path.parts[0] + '//')} begins a URL, and heistjax writes only to local paths: "
            "mount that storage and give its path, or copy the result there afterwards"
        )


def as_folder(out: Any) -> Path:
    """Returns the path of the folder that a caller has given for results."""
    if not isinstance(out, str | os.PathLike) or not os.fspath(out):
        raise InputError(f"out must name a folder, not {quote(out)}")
    refuse_url(Path(out))
    return Path(out)


def refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise InputError(f"{describe(path)} already exists: choose another name, or remove it")


def require_writable(folder: Path) -> None:
    refuse_url(folder)
    if not _can_write(folder):
        raise InputError(
            f"cannot write to {describe(folder)}: {describe(_nearest(folder))} is not a folder "
            "that you can write to. Choose another place"
        )


def _nearest(folder: Path) -> Path:
    return next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))


def _can_write(folder: Path) -> bool:
    return _nearest(folder).is_dir() and os.access(_nearest(folder), os.W_OK | os.X_OK)


@contextmanager
def atomic_write(
    path: Path,
    *,
    overwrite: bool = False,
    remedy: str = "Choose a place that you can write to and that has room",
) -> Iterator[BinaryIO]:
    """Yields a file that appears at `path` whole, or not at all."""
    refuse_url(path)
    if not overwrite:
        refuse_existing(path)
    draft = path.parent / f".{uuid.uuid4().hex}.tmp"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            nameless = None if overwrite else _open_nameless(path.parent)
            with nameless or draft.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
                if not overwrite:
                    refuse_existing(path)
                if nameless:
                    _give_name(nameless, path)
                    return
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise from_os(error, f"write {describe(path)}", remedy) from error


def write_file(path: Path, data: bytes, **options: Any) -> None:
    """Write all of `data` through `atomic_write`, with its options."""
    with atomic_write(path, **options) as file:
        file.write(data)


def append(path: Path, text: str, remedy: str) -> None:
    """Add `text` to a file, and wait until the disk has it. A kill may leave part of it."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise from_os(error, f"write {describe(path)}", remedy) from error


@contextmanager
def locked(folder: Path, rival: str) -> Iterator[None]:
    """Lock `folder` against other processes, unless it is read-only and needs no lock."""
    import filelock  # which is slow to import

    refuse_url(folder)
    lock = filelock.FileLock(folder / LOCK, timeout=0)
    try:
        if writable := _can_write(folder):
            folder.mkdir(parents=True, exist_ok=True)
            lock.acquire()
    except filelock.Timeout:
        raise TransientError(
            f"{rival} is using {describe(folder)}: wait for it, or choose another folder"
        ) from None
    except OSError as error:
        raise from_os(error, f"lock {describe(folder)}", "Choose another folder") from error
    try:
        yield
    finally:
        if writable:
            with suppress(OSError):  # Polars would take it for a part
                (folder / LOCK).unlink()
            lock.release()


def remove_drafts(folder: Path) -> None:
    """Remove the temporary files that killed writers left behind."""
    for draft in folder.glob(f".{'[0-9a-f]' * 32}.tmp"):
        with suppress(OSError):
            draft.unlink()


def _open_nameless(folder: Path) -> BinaryIO | None:
    """Open a file that vanishes if its writer is killed. Only Linux's local disks can."""
    if hasattr(os, "O_TMPFILE") and _OWN_FILES.is_dir():
        with suppress(OSError):
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    return None


def _give_name(nameless: BinaryIO, path: Path) -> None:
    # Python follows the link to an open file only when it is given a folder's descriptor.
    folder = os.open(_OWN_FILES, os.O_RDONLY)
    try:
        os.link(str(nameless.fileno()), path, src_dir_fd=folder)
    finally:
        os.close(folder)
