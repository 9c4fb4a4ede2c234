"""Traced programs kept on disk, so that a repeated command starts quickly.

JAX's persistent cache saves compiling but not tracing, which takes seconds for a whole game. Only
programs made wholly of this package's code are kept, under a hash of that code.
"""

import functools
import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import jax

from heistjax import devices, headroom
from heistjax.errors import InputError
from heistjax.files import atomic_write

folder: Path | None = None  # the command line sets this; the library alone keeps nothing

_DIGEST = 32  # bytes of checksum before each stored program


class Program(NamedTuple):
    run: Callable[[Any], Any]  # a function of the lanes alone
    memory: int  # the bytes that one call needs on one device


def compile_spread(function: Callable[[Any, Any], Any], shared: Any, lanes: Any) -> Program:
    """`devices.spread(function)`, compiled and given `shared`."""
    headroom.make_room()
    # A policy's arrays may be tied to one device.
    leaves, structure = jax.tree.flatten(jax.device_get(shared))
    program = _traced(function, structure)
    if folder and _is_ours(structure):
        kinds = tuple(str(jax.typeof(x)) for x in jax.tree.leaves((leaves, lanes)))
        key = (function.__module__, function.__qualname__, str(structure), kinds)
        path = folder / f"{_fingerprint(key)}.program"
        if path not in _loaded:
            stored = _stored(path, program, leaves, lanes)
            _loaded[path] = devices.jit(stored.call, devices.device_count())
        program = _loaded[path]
    leaves = jax.device_put(leaves, devices.whole(devices.local_mesh()))
    compiled = program.lower(leaves, lanes).compile()
    needs = compiled.memory_analysis()
    memory = sum(getattr(needs, f"{x}_size_in_bytes", 0) for x in ("argument", "output", "temp"))
    return Program(functools.partial(compiled, leaves), memory)


_loaded: dict[Path, Any] = {}


@functools.cache
def _traced(function: Callable[[Any, Any], Any], structure: Any) -> Any:
    return devices.spread(lambda leaves, lanes: function(structure.unflatten(leaves), lanes))


def _is_ours(structure: Any) -> bool:
    node = structure.node_data()
    ours = node is None or node[0].__module__.partition(".")[0] in ("heistjax", "builtins")
    return ours and all(map(_is_ours, structure.children()))


def _fingerprint(key: Any) -> str:
    digest = hashlib.sha256(repr((key, devices.describe(), jax.numpy.result_type(int))).encode())
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()


def _stored(path: Path, program: Any, *arguments: Any) -> jax.export.Exported:
    with suppress(OSError):
        data = path.read_bytes()
        if hashlib.sha256(data[_DIGEST:]).digest() == data[:_DIGEST]:
            return jax.export.deserialize(bytearray(data[_DIGEST:]))
    body = jax.export.export(program)(*arguments).serialize()
    with suppress(InputError), atomic_write(path, overwrite=True) as file:
        file.write(hashlib.sha256(body).digest() + body)
    return jax.export.deserialize(body)
