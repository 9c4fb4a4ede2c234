"""The processes that `jax.distributed` has joined, each of which is called a host.

Every host runs the same code, and calls these in the same order. With one host they cost nothing.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import jax
import numpy as np

from heistjax.errors import DivergedError, InputError, LostHostError, TransientError
from heistjax.runtime import devices

_SHORT = 256  # bytes that one exchange carries, which is enough for most messages
_TRANSPORTS = ("gloo", "nccl", "coordination")


class _SharedError(InputError):
    """An error that every host is raising."""


# A caller catches the same class on every host.
_SHARED = {
    kind.__name__: type(kind.__name__, (kind, _SharedError), {})
    for kind in (TransientError, DivergedError)
}


def count() -> int:
    return jax.process_count()


def rank() -> int:
    return jax.process_index()


def gather(value: Any = None) -> list[Any]:
    """Wait for every host, and return each one's `value`, through JSON, in order of rank."""
    return _exchange({"value": value})


def require_same(what: str, value: Any) -> None:
    values = gather(value)
    for host, other in enumerate(values):
        if other != values[0]:
            raise _SharedError(
                f"hosts 0 and {host} differ in {what}: make them the same, "
                "or pass --hosts 1 to run each on its own"
            )


def from_first(arrays: Any) -> Any:
    """Returns host 0's tree of NumPy arrays. The other hosts give one of the same shapes."""
    if count() == 1:
        return arrays
    first = jax.jit(lambda x: x[0], out_shardings=devices.replicated(devices.global_mesh(1)))
    return jax.tree.map(lambda x: np.asarray(first(_stacked(x))), arrays)


@contextmanager
def together() -> Iterator[None]:
    """Raise one host's error on all, at their next `gather` or at the end of the block."""
    try:
        yield
        gather()
    except (_SharedError, LostHostError):
        raise
    except InputError as error:
        if count() > 1:
            kind = next((x.__name__ for x in type(error).__mro__ if x.__name__ in _SHARED), "")
            _exchange({"error": str(error), "kind": kind})
        raise
    except (ValueError, RuntimeError) as error:  # what JAX raises for a broken collective
        if count() > 1 and any(name in str(error).lower() for name in _TRANSPORTS):
            raise LostHostError(str(error)) from error
        raise


def _exchange(message: dict[str, Any]) -> list[Any]:
    texts = [json.dumps(message).encode()]
    if count() > 1:
        texts = _all_bytes(texts[0])
    messages = list(map(json.loads, texts))
    errors = [message.get("error") for message in messages]
    for host, error in enumerate(errors):
        if error:
            kind = _SHARED.get(messages[host]["kind"], _SharedError)
            raise kind(error if len(set(errors)) == 1 else f"host {host}: {error}")
    return [message["value"] for message in messages]


def _all_bytes(own: bytes) -> list[bytes]:
    """Returns every host's bytes.

    Rows are a power of two long, so that few shapes compile. Each starts with its length.
    """
    own, width = len(own).to_bytes(8) + own, _SHORT
    while True:
        row = np.frombuffer(own[:width].ljust(width), np.uint8)
        rows = [row.tobytes() for row in devices.all_gather(_stacked(row), devices.global_mesh(1))]
        ends = [8 + int.from_bytes(row[:8]) for row in rows]
        if max(ends) <= width:
            return [row[8:end] for row, end in zip(rows, ends, strict=True)]
        width = 1 << max(ends).bit_length()


def _stacked(own: np.ndarray) -> jax.Array:
    """Stack every host's array. JAX's own helper needs as many devices on each host."""
    sharding = devices.sharded(devices.global_mesh(1))
    return jax.make_array_from_process_local_data(sharding, own[None], (count(), *own.shape))
