"""A folder of Parquet parts that is filled a run of seeds at a time, and can be resumed.

Every part says which work it belongs to, so the folder needs no index and is valid at any moment.
"""

import json
import os
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from heistjax._util.files import describe, remove_drafts, require_writable, write_file
from heistjax._util.headers import StoredFormat
from heistjax.agents import journal
from heistjax.errors import InputError, quote
from heistjax.runtime import devices
from heistjax.runtime.teams import Setup
from heistjax.sweeps import provenance
from heistjax.sweeps.spec import Part, SweepSpec

_KEY = b"heistjax"
_MOST_PART_SEEDS = 2**24
_WRITERS = min(os.cpu_count() or 1, 8)


class PartFolder(ABC):
    """Opening checks every file in it, and changes nothing. A subclass says what parts hold."""

    format: ClassVar[StoredFormat]  # its name is the work's, in messages and in each header

    def __init__(
        self, folder: str | os.PathLike[str], spec: SweepSpec, identity: Any, part_seeds: int
    ) -> None:
        self.folder, self.spec, self.identity = Path(folder), spec, identity
        self._writers = ThreadPoolExecutor(_WRITERS)
        self._writes: deque[Future] = deque()
        paths = self._listing()
        # A folder keeps the size of part that it began with.
        self.part_seeds = self._part_seeds(paths[0]) if paths else part_seeds
        # With each, the `provenance.stamp` that it was saved under, if any.
        self.finished: dict[Part, Any] = {}
        self.begun: dict[Part, Any] = {}  # likewise: parts that hold only some of their seeds
        for part, stamp, whole in map(self._check, paths):
            (self.finished if whole else self.begun)[part] = stamp
        if sum(len(part.seeds) for part in self.finished) < spec.episodes:
            require_writable(self.folder)

    @abstractmethod
    def path(self, part: Part) -> Path: ...

    @abstractmethod
    def _is_whole(self, part: Part, file: pq.ParquetFile) -> bool:
        """It reads all of `file`, so that every page's checksum is tested."""

    @abstractmethod
    def _encodings(self, table: pa.Table) -> dict[str, Any]:
        """Options for the Parquet writer."""

    @abstractmethod
    def _adapt(self, stored: Any) -> None:
        """Make `identity` fit the one `stored` by an older release, where it means the same."""

    def require_same_code(
        self, parts: list[Part], stamp: dict[str, str], replays_alike: Callable[[Part], bool]
    ) -> None:
        """Of the saved `parts` of one setup, whose code now has `stamp`.

        Seats on the host are never asked twice, so their fingerprint alone speaks for them.
        """
        saved = self.finished | self.begun
        verdicts = {provenance.same_program(saved[part], stamp) for part in parts}
        if False in verdicts:
            raise self._different("the code or the constants of its team or game differ")
        hosted = self.spec.setup(parts[0]).team._hosted
        if True not in verdicts and not hosted and not replays_alike(parts[0]):
            raise self._different("its team or game now plays saved seeds differently")

    def save(self, part: Part, table: Callable[[], pa.Table], stamp: Any) -> None:
        """Begin to, within `writing`. It waits while too many are unwritten."""
        while self._writes and (self._writes[0].done() or len(self._writes) > _WRITERS):
            self._writes.popleft().result()
        before = self._writes[-1] if self._writes else None
        self._writes.append(self._writers.submit(self._write, part, table, stamp, before))

    def unplayed(self, part: Part) -> np.ndarray:
        seeds = np.arange(part.seeds.start, part.seeds.stop)
        if part not in self.begun:
            return seeds
        with self.opened(self.path(part)) as file:
            return np.setdiff1d(seeds, file.read(columns=["seed"])["seed"])

    def grow(self, part: Part, rows: pa.Table, whole: bool, stamp: Any) -> None:
        """Add some episodes to a part at once, for a team whose every episode is dear."""
        if part in self.begun:
            with self.opened(self.path(part)) as file:
                earlier = file.read()
            rows = pa.concat_tables(
                [earlier, rows.select(earlier.column_names).cast(earlier.schema)]
            )
        encoded = self._encoded(part, rows.sort_by("seed"), stamp, whole)
        write_file(self.path(part), encoded, overwrite=part in self.begun, remedy=self._remedy)
        self.begun[part] = stamp

    @property
    def _remedy(self) -> str:
        return f"The finished parts are whole: make room, and run the same {self.format.name} again"

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Parts are encoded side by side, and appear in order. All are whole when this ends."""
        with self._writers:
            yield
            while self._writes:
                self._writes.popleft().result()

    def tidy(self) -> None:
        """Once every part is in, remove the drafts of killed runs, which Polars would refuse."""
        remove_drafts(self.folder)

    @contextmanager
    def opened(self, path: Path) -> Iterator[pq.ParquetFile]:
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

    def _write(
        self, part: Part, table: Callable[[], pa.Table], stamp: Any, before: Future | None
    ) -> None:
        encoded = self._encoded(part, table(), stamp)  # first, so that a draft exists only briefly
        if before:
            before.result()
        write_file(self.path(part), encoded, remedy=self._remedy)

    def _encoded(self, part: Part, table: pa.Table, stamp: Any, whole: bool = True) -> bytes:
        header = self.format.header() | {
            "device": devices.describe(),
            self.format.name: self.identity,
            "played_by": stamp,
            "part_seeds": self.part_seeds,
            "part": {"row": part.row, "side": part.side, "first_seed": part.seeds.start},
        }
        header |= {} if whole else {"unfinished": True}
        with pq.ParquetWriter(
            encoded := pa.BufferOutputStream(),
            table.schema,
            compression="zstd",
            write_page_checksum=True,
            store_schema=False,  # so that repeated text is read back as plain text
            **self._encodings(table),
        ) as writer:
            writer.write_table(table)
            writer.add_key_value_metadata({_KEY: json.dumps(header)})
        return encoded.getvalue()

    def _listing(self) -> list[Path]:
        """The folder's files, less hidden ones such as the draft of a part that was cut short."""
        try:
            if not os.path.lexists(self.folder):
                return []
            paths = sorted(path for path in self.folder.iterdir() if not path.name.startswith("."))
            paths = [path for path in paths if not path.match(f"*{journal.NAME}")]
            for path in paths:
                if not (path.match("part-*.parquet") and path.is_file()):
                    raise self._foreign(path)
        except OSError as error:
            raise InputError(
                f"cannot use {describe(self.folder)} as a folder: {error.strerror}. "
                "Choose another name"
            ) from error
        return paths

    def _part_seeds(self, path: Path) -> int:
        with self.opened(path) as file:
            self._adapt(self._any_header(path, file)[self.format.name])
            size = self._header(path, file)["part_seeds"]
            if type(size) is not int or not 1 <= size <= _MOST_PART_SEEDS:
                raise _damaged(path)
            return size

    def _check(self, path: Path) -> tuple[Part, Any, bool]:
        """The part that `path` holds, after reading all of it."""
        with self.opened(path) as file:
            header = self._header(path, file)
            row, side, first = (header["part"][key] for key in ("row", "side", "first_seed"))
            start = self.spec.seeds.index(first)
            part = Part(row, side, self.spec.seeds[start : start + self.part_seeds])
            placed = row >= 0 and side in self.spec.rows[row] and start % self.part_seeds == 0
            whole = not header.get("unfinished")
            sound = self._is_whole if whole else self._is_begun
            if not placed or path != self.path(part) or not sound(part, file):
                raise _damaged(path)
            return part, header.get("played_by"), whole

    def _is_begun(self, part: Part, file: pq.ParquetFile) -> bool:
        seeds = file.read()["seed"].unique().to_pylist()
        return len(seeds) < len(part.seeds) and all(seed in part.seeds for seed in seeds)

    def _header(self, path: Path, file: pq.ParquetFile) -> dict[str, Any]:
        header, name = self._any_header(path, file), self.format.name
        if difference := _difference(name, header[name], self.identity):
            raise self._different(difference)
        return header

    def _any_header(self, path: Path, file: pq.ParquetFile) -> dict[str, Any]:
        header: dict[str, Any] = json.loads((file.metadata.metadata or {}).get(_KEY, "{}"))
        if header.get("format") != self.format.mark:
            raise self._foreign(path)
        self.format.require_readable(header["version"], describe(path))
        return header

    def _different(self, difference: str) -> InputError:
        return InputError(
            f"{describe(self.folder)} holds a different {self.format.name} ({difference}): "
            f"choose another folder, or repeat that {self.format.name} as it was"
        )

    def _foreign(self, path: Path) -> InputError:
        return InputError(
            f"{describe(path)} is not part of a heistjax {self.format.name}: move it, or choose "
            "another folder"
        )


def drop_newer_settings(settings: dict[str, Any], known: Iterable[str], setup: Setup) -> set[str]:
    """Remove those that a folder has not `known`, if at their defaults. Returns their names."""
    newer = {x for x in settings.keys() - known if settings[x] == setup.declared[x].default}
    for name in newer:
        del settings[name]
    return newer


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


def _damaged(path: Path) -> InputError:
    return InputError(
        f"{describe(path)} is damaged or renamed: remove it, and its seeds will be played again"
    )
