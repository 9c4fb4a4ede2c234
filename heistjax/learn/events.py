"""Reports as TensorBoard events."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from heistjax._util.files import describe
from heistjax.errors import from_os, missing_extra
from heistjax.learn.checkpoints import MAKE_ROOM

Rows = list[dict[str, Any]]

_LABELS = ("report", "run", "steps", "metrics", "evaluation", "partners")


def writer_class() -> Any:
    try:
        from tensorboardX import SummaryWriter
    except ImportError as error:
        raise missing_extra("TensorBoard", "tensorboard") from error
    return SummaryWriter


@contextmanager
def events(folder: Path, runs: int, earlier: Rows) -> Iterator[Callable[[Rows], None]]:
    """Yields a function that adds reports. A resumed run's events replace those before it."""
    writers: list[Any] = []

    def add(rows: Rows) -> None:
        try:
            if not writers:
                writers.extend(
                    writer_class()(str(folder / f"run-{run}"), purge_step=0) for run in range(runs)
                )
            for row in rows:
                for name, value in _scalars(row).items():
                    writers[row["run"]].add_scalar(name, value, row["steps"])
            for writer in writers:
                writer.flush()
        except OSError as error:
            raise from_os(error, f"write to {describe(folder)}", MAKE_ROOM) from error

    try:
        add(earlier)
        yield add
    finally:
        for writer in writers:
            with suppress(OSError):  # all was flushed, or a failure to has been reported
                writer.close()


def _scalars(row: dict[str, Any]) -> dict[str, float]:
    values = {f"train/{name}": value for name, value in row.items() if name not in _LABELS}
    values |= {f"game/{name}": value for name, value in row["metrics"].items()}
    values |= {f"held_out/{name}": value for name, value in row.get("evaluation", {}).items()}
    return {name: value for name, value in values.items() if value is not None}
