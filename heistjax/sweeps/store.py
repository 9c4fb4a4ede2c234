"""A sweep's episodes as a folder of Parquet parts. docs/sweeps.md describes the format.

Every part says which sweep it belongs to, so the folder needs no index and is valid at any moment.
"""

import json
import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from heistjax._util.files import describe, remove_drafts, require_writable, write_file
from heistjax._util.headers import StoredFormat
from heistjax.errors import InputError, quote
from heistjax.runtime import devices
from heistjax.runtime.jobs import Metrics
from heistjax.sweeps.spec import Part, SweepSpec

FORMAT = StoredFormat("sweep", 1)

_KEY = b"heistjax"
_MOST_PART_SEEDS = 2**24
_WRITERS = min(os.cpu_count() or 1, 8)
_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}


class Store:
    """A folder for one sweep. Opening checks every file in it, and changes nothing."""

    def __init__(self, folder: str | os.PathLike[str], spec: SweepSpec, part_seeds: int) -> None:
        self.folder, self.spec = Path(folder), spec
        self.sweep = spec.identity()
        self.setting_types = _setting_types(spec)
        self._writers = ThreadPoolExecutor(_WRITERS)
        self._writes: deque[Future] = deque()
        paths = _listing(self.folder)
        if paths:
            self._leave_out_newer_columns(paths[0])
        # A folder keeps the size of part that it began with.
        self.part_seeds = self._part_seeds(paths[0]) if paths else part_seeds
        # With each, the `provenance.stamp` that it was saved under, if any.
        self.finished = dict(map(self._check, paths))
        if sum(len(part.seeds) for part in self.finished) < spec.episodes:
            require_writable(self.folder)

    def path(self, part: Part) -> Path:
        side = f"-{part.side}" if part.side else ""
        return self.folder / f"part-{part.row:04d}{side}-{part.seeds.start:010d}.parquet"

    def read(self, part: Part) -> dict[str, np.ndarray]:
        with _opened(self.path(part)) as file:
            table = file.read(columns=self.sweep["metrics"])
        return {name: table[name].to_numpy() for name in self.sweep["metrics"]}

    def write(self, part: Part, metrics: Metrics, stamp: Any) -> dict[str, np.ndarray]:
        """Begin to, within `writing`. Returns the metrics that this folder keeps."""
        metrics = {name: metrics[name] for name in self.sweep["metrics"]}
        while self._writes and (self._writes[0].done() or len(self._writes) > _WRITERS):
            self._writes.popleft().result()
        before = self._writes[-1] if self._writes else None
        self._writes.append(self._writers.submit(self._write, part, metrics, stamp, before))
        return metrics

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Parts are encoded side by side, and appear in order. All are whole when this ends."""
        with self._writers:
            yield
            while self._writes:
                self._writes.popleft().result()

    def _write(self, part: Part, metrics: Metrics, stamp: Any, before: Future | None) -> None:
        encoded = self._encoded(part, metrics, stamp)  # first, so that a draft exists only briefly
        if before:
            before.result()
        remedy = "The finished parts are whole: make room, and run the same sweep again"
        write_file(self.path(part), encoded, remedy=remedy)

    def _encoded(self, part: Part, metrics: Metrics, stamp: Any) -> bytes:
        setup, count = self.spec.setup(part), len(part.seeds)
        labels = {"game": setup.game.id, "team": setup.team.label, "side": part.side}
        columns: dict[str, Any] = {"seed": _seed_column(part)}
        columns |= {name: _repeated(pa.scalar(x), count) for name, x in labels.items() if x}
        settings = setup.settings
        for name, kind in self.setting_types.items():
            taken = name in metrics or name in labels or name == "seed"
            value = pa.scalar(settings.get(name)).cast(kind)
            columns[f"setting_{name}" if taken else name] = _repeated(value, count)
        header = FORMAT.header() | {
            "device": devices.describe(),
            "sweep": self.sweep,
            "played_by": stamp,
            "part_seeds": self.part_seeds,
            "part": {"row": part.row, "side": part.side, "first_seed": part.seeds.start},
        }
        table, encoded = pa.table(columns | metrics), pa.BufferOutputStream()
        with pq.ParquetWriter(
            encoded,
            table.schema,
            compression="zstd",
            use_dictionary=table.column_names[1:],
            column_encoding={"seed": "DELTA_BINARY_PACKED"},
            write_page_checksum=True,
            store_schema=False,  # so that repeated text is read back as plain text
        ) as writer:
            writer.write_table(table)
            writer.add_key_value_metadata({_KEY: json.dumps(header)})
        return encoded.getvalue()

    def tidy(self) -> None:
        """Once every part is in, remove the drafts of killed runs, which Polars would refuse."""
        remove_drafts(self.folder)

    def _leave_out_newer_columns(self, path: Path) -> None:
        """A folder from before a metric existed still fits, or a setting that is at its default."""
        with _opened(path) as file:
            stored = _any_header(path, file)["sweep"]
            known = {name for side in stored["sides"] for name in side["settings"]}
            if set(stored["metrics"]) < set(self.sweep["metrics"]):
                self.sweep["metrics"] = stored["metrics"]
        for side, setup in zip(self.sweep["sides"], self.spec.rows[0].values(), strict=True):
            for name in side["settings"].keys() - known:
                if side["settings"][name] == setup.declared[name].default:
                    del side["settings"][name]
                    self.setting_types.pop(name, None)

    def _part_seeds(self, path: Path) -> int:
        with _opened(path) as file:
            size = self._header(path, file)["part_seeds"]
            if type(size) is not int or not 1 <= size <= _MOST_PART_SEEDS:
                raise _damaged(path)
            return size

    def _check(self, path: Path) -> tuple[Part, Any]:
        """The part that `path` holds, after reading all of it."""
        with _opened(path) as file:
            header = self._header(path, file)
            row, side, first = (header["part"][key] for key in ("row", "side", "first_seed"))
            start = self.spec.seeds.index(first)
            part = Part(row, side, self.spec.seeds[start : start + self.part_seeds])
            placed = row >= 0 and side in self.spec.rows[row] and start % self.part_seeds == 0
            if not placed or path != self.path(part) or file.metadata.num_rows != len(part.seeds):
                raise _damaged(path)
            table = file.read()
            whole = all(np.isfinite(table[name].to_numpy()).all() for name in self.sweep["metrics"])
            if not whole or not np.array_equal(table["seed"].to_numpy(), _seed_column(part)):
                raise _damaged(path)
            return part, header.get("played_by")

    def _header(self, path: Path, file: pq.ParquetFile) -> dict[str, Any]:
        header = _any_header(path, file)
        if difference := _difference("sweep", header["sweep"], self.sweep):
            raise self.different(difference)
        return header

    def different(self, difference: str) -> InputError:
        return InputError(
            f"{describe(self.folder)} holds a different sweep ({difference}): "
            "choose another folder, or repeat that sweep as it was"
        )


def _any_header(path: Path, file: pq.ParquetFile) -> dict[str, Any]:
    header: dict[str, Any] = json.loads((file.metadata.metadata or {}).get(_KEY, "{}"))
    if header.get("format") != FORMAT.mark:
        raise _foreign(path)
    FORMAT.require_readable(header["version"], describe(path))
    return header


def _difference(name: str, there: Any, here: Any) -> str | None:
    """The first place where a stored identity differs from this one, in words."""
    if there == here:
        return None
    if name == "fingerprint":
        return "a team's code or parameters differ"
    if name == "sides":
        pairs = [("side", old, new) for old, new in zip(there, here, strict=True)]
    elif isinstance(there, dict) and isinstance(here, dict):
        pairs = [(key, there.get(key), here.get(key)) for key in here | there]
    else:
        return f"{name} is {quote(there)} there and {quote(here)} here"
    return next(filter(None, (_difference(*pair) for pair in pairs)), None)


def _setting_types(spec: SweepSpec) -> dict[str, pa.DataType]:
    """One type for each setting of any side, so that all parts have the same columns."""
    types: dict[str, pa.DataType] = {}
    for setup in spec.rows[0].values():
        for name, setting in setup.declared.items():
            kind = _TYPES[setting.kind]
            types[name] = kind if types.get(name, kind) == kind else pa.string()
    return types


def _repeated(value: pa.Scalar, count: int) -> pa.Array:
    """Text goes in as a dictionary, which spares the writer from hashing every copy."""
    if value.type != pa.string() or not value.is_valid:
        return pa.repeat(value, count)
    return pa.DictionaryArray.from_arrays(np.zeros(count, np.int8), pa.repeat(value, 1), safe=False)


def _seed_column(part: Part) -> np.ndarray:
    return np.arange(part.seeds.start, part.seeds.stop, dtype=np.int64)


def _listing(folder: Path) -> list[Path]:
    """The folder's files, less hidden ones such as the draft of a part that was cut short."""
    try:
        if not os.path.lexists(folder):
            return []
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
        for path in paths:
            if not (path.match("part-*.parquet") and path.is_file()):
                raise _foreign(path)
    except OSError as error:
        raise InputError(
            f"cannot use {describe(folder)} as a folder: {error.strerror}. Choose another name"
        ) from error
    return paths


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    """Whatever goes wrong while a part is open, in its bytes or in its header, is damage."""
    try:
        with path.open("rb") as raw:
            yield pq.ParquetFile(raw, page_checksum_verification=True)
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(f"cannot read {describe(path)}: check its permissions") from error
    except Exception as error:
        raise _damaged(path) from error


def _damaged(path: Path) -> InputError:
    return InputError(
        f"{describe(path)} is damaged or renamed: remove it, and its seeds will be played again"
    )


def _foreign(path: Path) -> InputError:
    return InputError(
        f"{describe(path)} is not part of a heistjax sweep: move it, or choose another folder"
    )
