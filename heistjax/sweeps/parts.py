"""A folder of Parquet parts that is filled a run of seeds at a time, and can be resumed.

Every part says which work it belongs to, so the folder needs no index and is valid at any moment.
"""

import functools
import itertools
import json
import os
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from heistjax._util.files import describe, listed, remove_drafts, require_writable, write_file
from heistjax._util.headers import StoredFormat
from heistjax.errors import InputError, quote
from heistjax.hosted.host import Host
from heistjax.provenance import resuming
from heistjax.provenance.resuming import Episodes, Provenance
from heistjax.provenance.tracing import TraceHashes
from heistjax.runtime import devices
from heistjax.runtime.runner import EpisodeRunner
from heistjax.sweeps.spec import Part, Player, SweepSpec, as_array
from heistjax.teams import Setup, without_run

_KEY = b"heistjax"
_MOST_PART_SEEDS = 2**24
_WRITERS = min(os.cpu_count() or 1, 8)


class PartFolder(ABC):
    """A folder of parts, whose contents a subclass defines. Opening only checks every file."""

    format: ClassVar[StoredFormat]  # its name is the work's, in messages and in each header

    def __init__(
        self, folder: str | os.PathLike[str], spec: SweepSpec, identity: Any, part_seeds: int
    ) -> None:
        self.folder, self.spec, self.identity = Path(folder), spec, identity
        self._trace_hash = TraceHashes()
        self._provenances: dict[tuple[int, Player], Provenance] = {}
        self._writers = ThreadPoolExecutor(_WRITERS)
        self._writes: deque[Future] = deque()
        paths = self._listing()
        # A folder keeps the size of part that it began with.
        self.part_seeds = self._part_seeds(paths[0]) if paths else part_seeds
        # With each, the provenance that it was saved under, if any.
        self.finished: dict[Part, Any] = {}
        self.begun: dict[Part, Any] = {}  # likewise: parts that hold only some of their seeds
        for part, played_by, whole in map(self._check, paths):
            (self.finished if whole else self.begun)[part] = played_by
        if sum(len(part.seeds) for part in self.finished) < spec.episodes:
            require_writable(self.folder)

    @abstractmethod
    def path(self, part: Part) -> Path: ...

    @abstractmethod
    def _is_whole(self, part: Part, file: pq.ParquetFile) -> bool:
        """Returns whether `file` holds all of `part`, having read every page's checksum."""

    @abstractmethod
    def _encodings(self, table: pa.Table) -> dict[str, Any]:
        """Returns options for the Parquet writer."""

    @abstractmethod
    def _adapt(self, stored: Any) -> None:
        """Make `identity` fit the one `stored` by an older release, where it means the same."""

    @abstractmethod
    def _stored(self, part: Part) -> tuple[Any, Episodes]:
        """Returns the seeds that `part` holds, and numbers that tell how each was played."""

    @abstractmethod
    def _replayed(self, setup: Setup, seeds: Any, runner: EpisodeRunner) -> Episodes:
        """Returns the numbers that `_stored` gives, for `seeds` as they are played now."""

    def provenance(self, part: Part) -> Provenance:
        """Returns the provenance of the code that plays `part`, as it was when first asked."""
        if (key := (part.row, part.player)) not in self._provenances:
            setup = self.spec.setup(part)
            self._provenances[key] = resuming.identify(self._trace_hash(*setup), *setup)
        return self._provenances[key]

    def require_same_code(self, lanes: int) -> None:
        """Refuse to go on with what other code has played. A replay has at most `lanes`."""
        saved = self.finished | self.begun
        for row, setups in enumerate(self.spec.rows):  # before a replay can change an attribute
            for player in (player for player, setup in setups.items() if setup.team._hosted):
                self.provenance(Part(row, player, range(0)))
        lanes = min(lanes, resuming.REPLAYED_SEEDS)
        runner = EpisodeRunner(lanes, host=Host.replaying(self.folder))
        ordered = sorted(saved, key=lambda part: (part.row, part.player, part.seeds.start))
        for _, group in itertools.groupby(ordered, lambda part: (part.row, part.player)):
            first, *_ = parts = list(group)
            setup = self.spec.setup(first)
            batches = (
                x for part in parts for x in resuming.in_batches(*self._stored(part), setup.team)
            )
            play = functools.partial(self._replayed, setup, runner=runner)
            stored, rounds = [saved[part] for part in parts], resuming.has_network(setup.team)
            if why := resuming.why_different(stored, self.provenance(first), batches, play, rounds):
                raise self._different(f"of its team or game, {why}")

    def save(self, part: Part, table: Callable[[], pa.Table]) -> None:
        """Start to write `part`, within `writing`. It waits while too many are unwritten."""
        while self._writes and (self._writes[0].done() or len(self._writes) > _WRITERS):
            self._writes.popleft().result()
        before = self._writes[-1] if self._writes else None
        writing = self._writers.submit(self._write, part, table, self.provenance(part), before)
        self._writes.append(writing)

    @classmethod
    def stored_identity(cls, folder: Path) -> Any:
        """Returns the identity in the first part of `folder`, or None if it is unreadable."""
        with suppress(Exception), listed(folder, "part-*.parquet")[0].open("rb") as file:
            return json.loads(pq.read_metadata(file).metadata[_KEY])[cls.format.name]
        return None

    def seeds_of(self, part: Part) -> np.ndarray:
        return as_array(self.spec.seeds_of(part.seeds))

    def unplayed(self, part: Part) -> np.ndarray:
        seeds = self.seeds_of(part)
        if part not in self.begun:
            return seeds
        with self.opened(self.path(part)) as file:
            return np.setdiff1d(seeds, file.read(columns=["seed"])["seed"])

    def grow(
        self, part: Part, play: Callable[[np.ndarray], Iterable[tuple[int, pa.Table]]]
    ) -> None:
        """Play what `part` lacks, and save its episodes as they finish, since each is dear.

        `play` takes the seeds, and yields counts of episodes with their rows.
        """
        left = len(seeds := self.unplayed(part))
        for episodes, rows in play(seeds):
            left -= episodes
            if part in self.begun:
                with self.opened(self.path(part)) as file:
                    earlier = file.read()
                rows = pa.concat_tables(
                    [earlier, rows.select(earlier.column_names).cast(earlier.schema)]
                )
            encoded = self._encoded(part, rows.sort_by("seed"), self.provenance(part), not left)
            write_file(self.path(part), encoded, overwrite=part in self.begun, remedy=self._remedy)
            self.begun[part] = self.provenance(part)

    @property
    def has_runs(self) -> bool:
        return max(self.spec.runs.values()) > 1

    @property
    def version(self) -> int:
        """The oldest format version that holds this work, so that earlier releases read it."""
        return 3 if self.spec.listed is not None else 2 if self.has_runs else 1

    @property
    def _remedy(self) -> str:
        return f"The finished parts are whole: make room, and run the same {self.format.name} again"

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Encode parts in parallel and write them in order. All are whole when this ends."""
        with self._writers:
            yield
            while self._writes:
                self._writes.popleft().result()

    def tidy(self) -> None:
        """Once every part is in, remove the drafts of killed runs, which Polars would refuse."""
        remove_drafts(self.folder)

    @contextmanager
    def opened(self, path: Path) -> Iterator[pq.ParquetFile]:
        """Yields an open part. Any failure in its bytes or header is reported as damage."""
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
        self, part: Part, table: Callable[[], pa.Table], played_by: Any, before: Future | None
    ) -> None:
        # First, so that a draft exists only briefly.
        encoded = self._encoded(part, table(), played_by)
        if before:
            before.result()
        write_file(self.path(part), encoded, remedy=self._remedy)

    def _encoded(self, part: Part, table: pa.Table, played_by: Any, whole: bool = True) -> bytes:
        header = self.format.header() | {
            "device": devices.describe(),
            self.format.name: self.identity,
            "played_by": played_by,
            "part_seeds": self.part_seeds,
            "part": {"row": part.row, "side": part.player.side, "first_seed": part.seeds.start}
            | ({"run": part.player.run} if self.has_runs else {}),
            "version": self.version,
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
        """Returns the folder's files, less hidden ones such as the draft of a cut-off part."""
        try:
            if not os.path.lexists(self.folder):
                return []
            paths = sorted(path for path in self.folder.iterdir() if not path.name.startswith("."))
            paths = [path for path in paths if not path.match("_*.jsonl")]  # models' journals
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
        """Read all of `path`. Returns its part, its provenance, and whether it is whole."""
        with self.opened(path) as file:
            header = self._header(path, file)
            row, side, first = (header["part"][key] for key in ("row", "side", "first_seed"))
            start = self.spec.seeds.index(first)
            player = Player(side, header["part"].get("run", 0))
            part = Part(row, player, self.spec.seeds[start : start + self.part_seeds])
            placed = row >= 0 and player in self.spec.rows[row] and start % self.part_seeds == 0
            whole = not header.get("unfinished")
            sound = self._is_whole if whole else self._is_begun
            if not placed or path != self.path(part) or not sound(part, file):
                raise _damaged(path)
            return part, header.get("played_by"), whole

    def _is_begun(self, part: Part, file: pq.ParquetFile) -> bool:
        seeds, own = file.read()["seed"].unique().to_numpy(), self.spec.seeds_of(part.seeds)
        return len(seeds) < len(own) and bool(np.isin(seeds, as_array(own)).all())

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


def adapt_side(side: dict[str, Any], stored: Any, known: Iterable[str], setup: Setup) -> None:
    """Make one side of an identity fit the `stored` one, where it means the same.

    A setting that the folder has not `known` goes if it is at its default. Version 0.1 stored one
    value of a setting for all seats, the last, and did not say which run of a folder had played.
    """
    settings, known = side["settings"], set(known)
    for name in [name for name in settings if name not in known]:
        if (plain := name.rpartition(".")[2]) in known:
            settings[plain] = settings.pop(name)
        elif settings[name] == setup.declared[name].default:
            del settings[name]
    if without_run(side["team"]) == stored["team"]:
        side["team"] = stored["team"]


def _difference(name: str, there: Any, here: Any) -> str | None:
    """Returns the first place where a stored identity differs from this one, in words."""
    if there == here:
        return None
    if name == "fingerprint":
        return "a team's code or parameters differ"
    if name == "listed":
        return "it has other seeds"
    if name == "sides" and len(there) != len(here):
        return "it has another number of runs; to go on with run 0 alone, give its policy-0.npz"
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
