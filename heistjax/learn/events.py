"""Reports as TensorBoard events."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from heistjax.errors import missing_extra

Rows = list[dict[str, Any]]

_LABELS = ("report", "run", "steps", "metrics")


def writer_class() -> Any:
    try:
        from tensorboardX import SummaryWriter
    except ImportError as error:
        raise missing_extra("TensorBoard", "tensorboard") from error
    return SummaryWriter


@contextmanager
def events(folder: Path, runs: int, earlier: Rows) -> Iterator[Callable[[Rows], None]]:
    """Yields a function that adds reports. A resumed run's events replace those before it."""
    writers = [writer_class()(str(folder / f"run-{run}"), purge_step=0) for run in range(runs)]

    def add(rows: Rows) -> None:
        for row in rows:
            values = {f"train/{k}": v for k, v in row.items() if k not in _LABELS}
            for name, value in (
                values | {f"game/{k}": v for k, v in row["metrics"].items()}
            ).items():
                if value is not None:
                    writers[row["run"]].add_scalar(name, value, row["steps"])
        for writer in writers:
            writer.flush()

    try:
        add(earlier)
        yield add
    finally:
        for writer in writers:
            writer.close()
