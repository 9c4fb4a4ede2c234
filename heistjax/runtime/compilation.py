"""Compiling a program for many devices, and keeping its trace on disk for the next command.

JAX's persistent cache saves compiling but not tracing, which takes seconds for a whole game. Only
programs made wholly of this package's code are kept, under a hash of that code.
"""

import functools
import hashlib
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from heistjax._util.files import write_file
from heistjax._xla.loops import fixed_trip
from heistjax.core import View
from heistjax.errors import InputError
from heistjax.provenance.tracing import all_ours, source_digest
from heistjax.runtime import devices, jit_cache

cache_folder: Path | None = None  # the command line sets this; the library alone keeps nothing

_DIGEST = 32  # bytes of checksum before each stored program
_UNREADABLE = r"Error reading persistent compilation cache entry for '(\w+)'"

# A kept program may give no other record of ours.
jax.export.register_namedtuple_serialization(View, serialized_name="heistjax.View")


class Compiled(NamedTuple):
    run: Callable[[Any], Any]  # a function of the sharded argument alone
    memory: int  # the bytes that one call needs on one device


class Lowered(NamedTuple):
    lowered: Any
    shared: Any

    @property
    def outputs(self) -> Any:
        """The outputs' shapes, as another program's sharded argument."""
        return devices.as_sharded(self.lowered.out_info)

    def compile(self) -> Compiled:
        compiled = self.lowered.compile()
        return Compiled(functools.partial(compiled, self.shared), memory_of(compiled))


def memory_of(compiled: Any) -> int:
    """Returns the bytes that one call needs on one device."""
    needs, kinds = compiled.memory_analysis(), ("argument", "output", "temp")
    return sum(getattr(needs, f"{kind}_size_in_bytes", 0) for kind in kinds)


class Program:
    """`function(shared, sharded)`, as `devices.sharded_jit` runs it.

    With a `name` it may be kept on disk, so it must then depend on its arguments alone.
    """

    def __init__(self, function: Any, name: str = "") -> None:
        self._function, self._name = function, name
        self._flat = functools.cache(self._flattened)
        self._loaded: dict[Path, Any] = {}

    def lower(self, shared: Any, sharded: Any) -> Lowered:
        """Lower the program for this host's devices, from the disk cache where it can."""
        jit_cache.evict_if_full()
        # A policy's arrays may be tied to one device.
        leaves, structure = jax.tree.flatten(jax.device_get(shared))
        jitted = self._flat(structure)
        if self._name and cache_folder and all_ours(shared):
            types = jax.tree.map(lambda x: str(jax.typeof(x)), (leaves, sharded))
            modes = devices.describe(), jnp.result_type(int), fixed_trip()
            key = f"{self._name} {structure} {types} {modes}"
            path = (
                cache_folder
                / f"{hashlib.sha256(key.encode() + source_digest()).hexdigest()}.program"
            )
            if path not in self._loaded:
                stored = _read_or_export(path.name, jitted, leaves, sharded)
                self._loaded[path] = devices.jit(stored.call, devices.local_mesh())
            jitted = self._loaded[path]
        leaves = jax.device_put(leaves, devices.replicated(devices.local_mesh()))
        return Lowered(jitted.lower(leaves, sharded), leaves)

    def _flattened(self, structure: Any) -> Any:
        """Returns the jitted function, with its shared argument taken as leaves.

        An export cannot hold our classes, and lowering fills a user's with stubs.
        """
        return devices.sharded_jit(lambda leaves, x: self._function(structure.unflatten(leaves), x))


def _read_or_export(name: str, jitted: Any, *arguments: Any) -> jax.export.Exported:
    if (body := read_cached(name)) is None:
        write_cached(name, body := bytes(jax.export.export(jitted)(*arguments).serialize()))
    return jax.export.deserialize(bytearray(body))


def read_cached(name: str) -> bytes | None:
    """Returns what `write_cached` has kept under `name`, if it is there and undamaged."""
    with suppress(OSError):
        data = (cache_folder / name).read_bytes() if cache_folder else b""
        if hashlib.sha256(data[_DIGEST:]).digest() == data[:_DIGEST]:
            return data[_DIGEST:]
    return None


def write_cached(name: str, body: bytes) -> None:
    if cache_folder:
        with suppress(InputError):
            write_file(cache_folder / name, hashlib.sha256(body).digest() + body, overwrite=True)


def mend_cache_when_damaged() -> None:
    """Delete damaged entries of JAX's cache, which JAX warns of but never replaces.

    The warning names the program and not the file, so all of that name go before JAX saves the new.
    """
    usual = warnings.showwarning

    def show(message: Any, *details: Any, **more: Any) -> None:
        if not (damaged := re.match(_UNREADABLE, str(message))):
            return usual(message, *details, **more)
        for entry in Path(jax.config.values["jax_compilation_cache_dir"]).glob(f"{damaged[1]}-*"):
            with suppress(OSError):
                entry.unlink()
        return None

    warnings.filterwarnings("always", _UNREADABLE)
    warnings.showwarning = show
