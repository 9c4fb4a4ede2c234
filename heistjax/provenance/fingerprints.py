"""The digests of a user's code that stored files hold. They are a format, and never change.

A digest covers fields, methods, and the functions and plain values that those name. Library code,
heistjax's included, counts by name alone, and so does an object of a library's class. So unequal
digests show an edit, but equal ones show nothing.
"""

import ast
import dataclasses
import functools
import hashlib
import inspect
import json
import sys
import textwrap
import tokenize
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

import jax
import numpy as np

from heistjax._util import settings
from heistjax._xla import nodes
from heistjax.core.policy import Policy, Team, is_hosted

_NO_SOURCE = (OSError, SyntaxError, tokenize.TokenError)  # or the file has changed since
_LIBRARIES = {"heistjax", "flax", *sys.stdlib_module_names}


Opened = tuple[str, list[Any]]  # a label that holds no memory address, and the values inside
Opener = Callable[[Any], Opened | None]


def fingerprint(team: Team) -> str:
    return code_digest(team.policies)


def weights_digest(team: Team) -> str:
    """Returns a digest of its networks alone, which tells a trained team under any settings."""
    return code_digest([x for x in jax.tree.leaves(team.policies) if np.ndim(x)])


def digest(data: Any) -> str:
    """Returns the digest of anything that suits JSON."""
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()


def code_digest(value: Any, opener: Opener = lambda value: None) -> str:
    """Returns the digest of `value`. `opener` may open what is in it in a way of its own."""
    words = _words(value, (), opener)
    return hashlib.sha256(
        b"".join(x.encode(errors="backslashreplace") + b"\0" for x in words)
    ).hexdigest()


def class_digest(cls: type) -> str:
    """Returns a digest of what a user wrote in a network, learner or game, not Flax's part."""
    written = dict.fromkeys(y for x in (cls, *getattr(cls, "_changes", ())) for y in x.__mro__)
    bases = [x for x in written if x.__module__.partition(".")[0] not in _LIBRARIES]
    members = [inspect.unwrap(x) for base in bases for x in vars(base).values() if callable(x)]
    own = [x for x in members if isinstance(x, FunctionType) and is_users(x)]
    own = [x for x in own if x.__name__ != "__annotate__"]  # which Python adds from 3.14 on
    sources = []
    for base in bases:
        with suppress(*_NO_SOURCE, TypeError):  # a notebook keeps none for a class
            sources.append(ast.unparse(ast.parse(textwrap.dedent(inspect.getsource(base)))))
    return code_digest([sources, [x for x in own if x.__code__.co_filename != "<string>"]])


def _words(value: Any, within: tuple[Any, ...], opener: Opener) -> Iterator[str]:
    if any(value is outer for outer in within):
        return
    tensors = any(map(is_hosted, within)) and open_tensors(value)
    label, contents = tensors or opener(value) or _open(value)
    yield f"{label}/{len(contents)}"
    for item in contents:
        yield from _words(item, (*within, value), opener)


def open_tensors(value: Any) -> Opened | None:
    """Open PyTorch's weights, which only a `PythonPolicy` can play with, or return None."""
    if type(value).__module__.partition(".")[0] == "torch" and hasattr(value, "detach"):
        return "tensor", [value.detach().cpu().double().numpy()]
    if callable(getattr(type(value), "state_dict", None)) and not isinstance(value, type):
        return "weights", [type(value), value.state_dict()]
    return None


def _open(value: Any) -> Opened:
    if value is None or isinstance(value, bool | int | float | str | bytes):
        return repr(value), []
    if isinstance(value, jax.Array) and jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key):
        return "key", [jax.random.key_data(value)]
    if isinstance(value, jax.Array | np.ndarray | np.generic):
        array = np.asarray(value)
        return f"{array.dtype}{array.shape}{hashlib.sha256(array.tobytes()).hexdigest()}", []
    if isinstance(value, Mapping):
        return "mapping", sorted(value.items(), key=lambda item: str(item[0]))
    if isinstance(value, set | frozenset):
        return "set", sorted(value, key=str)
    if isinstance(value, list | tuple):
        return "sequence", list(value)
    if isinstance(value, functools.partial):
        return "partial", [value.func, value.args, value.keywords]
    if isinstance(value, property):
        return "property", [value.fget]
    if inspect.ismethod(value):
        return "method", [value.__func__, value.__self__]
    if isinstance(value, type):
        return value.__name__, [_members(base) for base in value.__mro__ if is_users(base)]
    if isinstance(value, ModuleType):
        return "module", []
    if hasattr(value, "__wrapped__"):  # jitted functions, static methods and the like
        return "wrapper", [value.__wrapped__]
    if isinstance(value, FunctionType) and is_users(value):
        return _source(value), [value.__defaults__, value.__kwdefaults__, _named_by(value)]
    if dataclasses.is_dataclass(value):
        fields = {f.name: getattr(value, f.name, None) for f in dataclasses.fields(value)}
        fields |= vars(value) if is_hosted(value) else {}
        fields.pop(nodes.MARK, None)
        # A setting at its default is left out, so that a later release may add one.
        for name, spec in settings.declared(value).items():
            usual = type(fields[name]) is spec.kind and fields[name] == spec.default
            if usual or spec.unrecorded:
                del fields[name]
        return "record", [type(value), fields]
    if is_users(type(value)):
        return "object", [type(value), getattr(value, "__dict__", None)]
    leaves = jax.tree.leaves(value)
    return str(getattr(value, "__name__", type(value).__name__)), leaves


def is_users(thing: Any) -> bool:
    """Returns whether a module, class or function is the user's own.

    A policy is, even once installed.
    """
    module = thing.__name__ if isinstance(thing, ModuleType) else thing.__module__ or "__main__"
    if module == "__main__":
        return True
    if module.partition(".")[0] in {"heistjax", *sys.stdlib_module_names}:
        return False
    home = sys.modules.get(module)
    if "-packages" not in (getattr(home, "__file__", None) or ""):
        return True
    classes = (item for item in vars(home).values() if isinstance(item, type))
    return any(issubclass(item, Policy) and item.__module__ == module for item in classes)


def _members(cls: type) -> dict[str, Any]:
    """Returns what a class body defines, less what Python and dataclass decorators add."""
    added = ("replace", "_abc_impl", "_flax_dataclass")
    return {
        name: member
        for name, member in vars(cls).items()
        if name == "__call__" or not (name.startswith("__") or name in added)
    }


def _source(function: FunctionType) -> str:
    """Returns its code without comments or layout, or its bytecode if the source is gone."""
    try:
        return ast.unparse(ast.parse(textwrap.dedent(inspect.getsource(function))))
    except _NO_SOURCE:
        return " ".join(
            f"{code.co_code.hex()} {code.co_names} "
            f"{[item for item in code.co_consts if not isinstance(item, CodeType | frozenset)]}"
            for code in _codes(function.__code__)
        )


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for item in code.co_consts:
        if isinstance(item, CodeType):
            yield from _codes(item)


def _named_by(function: FunctionType) -> dict[str, Any]:
    """Returns the globals, enclosing variables and `module.name` that a function uses."""
    names = {name for code in _codes(function.__code__) for name in code.co_names}
    found = {name: function.__globals__[name] for name in names & function.__globals__.keys()}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # a variable that has no value yet
            found[name] = cell.cell_contents
    for alias, module in list(found.items()):
        if isinstance(module, ModuleType) and is_users(module):
            found |= {f"{alias}.{name}": vars(module)[name] for name in names & vars(module).keys()}
    return found
