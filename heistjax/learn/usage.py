"""Which options a learner reads, found by watching it as it is traced."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from heistjax.learn.options import Options
from heistjax.learn.trajectories import StageConfig

_read: ContextVar[set[str]] = ContextVar("read")


@contextmanager
def noted_in(read: set[str]) -> Iterator[None]:
    usual = _read.set(read)
    try:
        yield
    finally:
        _read.reset(usual)


class WatchedOptions(Options):
    def __getattribute__(self, name: str) -> Any:
        _read.get(set()).add(name)
        return super().__getattribute__(name)


class WatchedConfig(StageConfig):
    @property
    def entropy_weight(self) -> Any:
        _read.get(set()).add("entropy")
        return self[self._fields.index("entropy_weight")]
