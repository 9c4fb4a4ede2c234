"""A user's code by name: `module:attribute`.

Only what the user names is imported. A stored file may ask for code by name, and gets it only if
the user has named it too.
"""

import functools
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module, invalidate_caches
from pathlib import Path
from typing import Any

from heistjax.errors import InputError, quote

_NAME = r"[\w.]+:[\w.<>]+"

named: dict[str, Any] = {}  # what the user has named in this process, in that order
_given: dict[str, type] = {}  # classes that were passed as they are, and may have no name to import
_disabled = ContextVar("imports_disabled", default=False)


def load(name: str, kind: str) -> Any:
    """Import `name`, looking in the working directory too, as `python -m` would."""
    if _disabled.get() and name not in named:
        raise ask_again(f"the {kind} {quote(name)}", name)
    module, _, attribute = name.partition(":")
    here = str(Path.cwd())
    sys.path.append(here)
    try:
        if name in _given and not hasattr(sys.modules.get(module), attribute):
            return _given[name]
        if module not in sys.modules:
            invalidate_caches()  # the file may be newer than Python's listing of its folder
        home = import_module(module.removesuffix(".py"))
        found = functools.reduce(getattr, attribute.split("."), home)
    except Exception as error:  # the user's module may raise anything
        raise InputError(
            f"cannot load {kind} {quote(name)}: {quote(error, 200)}. "
            "Write module:attribute, for a module that Python can import from here"
        ) from error
    finally:
        sys.path.reverse()
        sys.path.remove(here)
        sys.path.reverse()
    named.pop(name, None)
    named[name] = found
    return found


@contextmanager
def imports_disabled() -> Iterator[None]:
    """Within the block, refuse any name for `load` that the user has not given already."""
    usual = _disabled.set(True)
    try:
        yield
    finally:
        _disabled.reset(usual)


def load_class(given: Any, kind: str, base: type, wanted: str) -> tuple[str, Any]:
    """Returns a class's name and the class, given either."""
    name = name_class(given) if isinstance(given, type) else given
    found = given if isinstance(given, type) else load(given, kind)
    if not isinstance(found, type) or not issubclass(found, base):
        raise InputError(f"the {kind} {quote(name)} must be a subclass of {wanted}")
    return name, found


def name_class(cls: type) -> str:
    """Register `cls`, and return the name by which `load` finds it from now on."""
    name = f"{cls.__module__}:{cls.__qualname__}"
    named[name] = _given[name] = cls
    return name


def is_name(text: Any) -> bool:
    return isinstance(text, str) and bool(re.fullmatch(_NAME, text))


def split(place: str | os.PathLike[str]) -> tuple[str, list[str]]:
    """Split `FILE@module:attribute@...` into the file and the names."""
    path = os.fspath(place)
    names: list[str] = []
    while not os.path.lexists(path) and (match := re.fullmatch(f"(.+)@({_NAME})", path)):
        path, names = match[1], [match[2], *names]
    return path, names


def with_code(place: str | os.PathLike[str]) -> tuple[str, list[str]]:
    """Returns what `split` does, after importing each of the names."""
    path, names = split(place)
    for name in names:
        load(name, "the code")
    return path, names


def ask_again(kind: str, name: Any) -> InputError:
    """Returns the error for a file that needs code which the user has not named."""
    shown = name if is_name(name) else "module:attribute"
    return InputError(
        f"it needs {kind}, and a file never imports code. If you trust that code, name it after "
        f"the path: PATH@{shown[:200]}"
    )
