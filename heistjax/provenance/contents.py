"""A digest of Python code with every value that it can reach, for code that is never traced."""

import dataclasses
import functools
import hashlib
import inspect
import itertools
import os
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

import jax
import numpy as np

from heistjax._util.modes import is_ours
from heistjax.provenance.fingerprints import Opened, code_digest, is_users, open_tensors

_LONGEST_PATH, _MOST_VALUES = 4096, 300_000
_PLAIN = (bool, int, float, bytes, type(None), list, tuple, set, frozenset, dict, jax.Array)
_CODE = (type, ModuleType, property, functools.partial)


def contents_digest(value: Any) -> str:
    """Returns a digest of `value`, or "" if it is huge or holds something like a socket.

    It opens what a fingerprint passes over: objects of libraries' classes, and named files.
    """
    opened = itertools.count()

    def opener(value: Any) -> Opened | None:
        if next(opened) > _MOST_VALUES:
            raise OverflowError
        return _open(value)

    try:
        return code_digest(value, opener)
    except Exception:  # an object may raise anything when it is asked for its state
        return ""


def _open(value: Any) -> Opened | None:
    """Returns None for what a fingerprint opens in full."""
    if isinstance(value, str | os.PathLike):
        return f"{os.fspath(value)!r} {_file_digest(os.fspath(value))}", []
    if isinstance(value, np.ndarray | np.generic):
        return ("objects", [value.tolist()]) if value.dtype.hasobject else None
    if tensors := open_tensors(value):
        return tensors
    if isinstance(value, type) and is_users(value):
        # With its `__init__` and the like, but not those that a dataclass writes for itself.
        written = [
            {k: x for k, x in vars(base).items() if _is_written(k, x)}
            for base in value.__mro__
            if is_users(base)
        ]
        return value.__name__, written
    code = isinstance(value, _CODE) or inspect.isroutine(value) or hasattr(value, "__wrapped__")
    if code or isinstance(value, _PLAIN) or dataclasses.is_dataclass(value):
        return None
    if is_ours(type(value)):
        return type(value).__name__, [getattr(value, "__dict__", None)]
    if isinstance(value, Mapping):
        return "mapping", [dict(value)]
    # What `copy` would rebuild it from. Nothing is serialised or loaded.
    parts = [value.__name__] if isinstance(value, np.ufunc) else value.__reduce_ex__(4)
    if isinstance(parts, str):
        return parts, []
    return "object", [type(value), *parts[:3], *(list(items or ()) for items in parts[3:5])]


def _is_written(name: str, member: Any) -> bool:
    if inspect.isfunction(member):
        generated = inspect.unwrap(member).__code__.co_filename == "<string>"
        return is_users(member) and not generated and not name.startswith("__annotate")
    return not name.startswith("__") and name not in ("_abc_impl", "_flax_dataclass")


def _file_digest(name: str | bytes) -> str:
    if len(name) > _LONGEST_PATH or not os.path.isfile(name):  # noqa: PTH113
        return ""
    with Path(os.fsdecode(name)).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
