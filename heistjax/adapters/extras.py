"""Telling users which extra an adapter needs."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def extra(name: str) -> Iterator[None]:
    """Turn a missing module inside the block into advice to install the extra `name`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this adapter needs {error.name}, which is not installed: "
            f'in heistjax\'s source folder, run pip install ".[{name}]"',
            name=error.name,
        ) from None
