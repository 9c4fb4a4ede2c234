"""A sweep's episodes as a folder of Parquet parts. docs/sweeps.md describes the format."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from heistjax._util.headers import StoredFormat
from heistjax._util.tables import labelled
from heistjax.hosted.host import padded
from heistjax.provenance.resuming import Episodes
from heistjax.runtime.jobs import Job, Metrics
from heistjax.runtime.runner import EpisodeRunner
from heistjax.sweeps.parts import PartFolder, adapt_side
from heistjax.sweeps.spec import Part, SweepSpec, as_array
from heistjax.teams import Setup, without_run

FORMAT = StoredFormat("sweep", 3)

_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}


class Store(PartFolder):
    """A folder for one sweep, with a row for each episode."""

    format = FORMAT

    def __init__(self, folder: str | os.PathLike[str], spec: SweepSpec, part_seeds: int) -> None:
        self.setting_types = _setting_types(spec)
        self._merged = False
        super().__init__(folder, spec, spec.identity(), part_seeds)

    def path(self, part: Part) -> Path:
        side, run = part.player
        words = [f"{part.row:04d}", side, f"run{run}" * self.has_runs, f"{part.seeds.start:010d}"]
        return self.folder / f"part-{'-'.join(filter(None, words))}.parquet"

    def read(self, part: Part) -> dict[str, np.ndarray]:
        with self.opened(self.path(part)) as file:
            table = file.read(columns=self.identity["metrics"])
        return {name: table[name].to_numpy() for name in self.identity["metrics"]}

    def write(self, part: Part, metrics: Metrics) -> dict[str, np.ndarray]:
        """Start to write `part`, within `writing`. Returns the metrics that the folder keeps."""
        kept = {name: metrics[name] for name in self.identity["metrics"]}
        self.save(part, lambda: self.table(part, self.seeds_of(part), kept))
        return kept

    def table(self, part: Part, seeds: Any, metrics: Metrics) -> pa.Table:
        """Returns the rows for those `seeds` of `part`."""
        setup, count = self.spec.setup(part), len(seeds)
        metrics = {name: metrics[name] for name in self.identity["metrics"]}
        name = self.identity["sides"][list(self.spec.rows[0]).index(part.player)]["team"]
        team = (
            labelled(name, setup.team.privileged)
            if name == without_run(setup.team.name)
            else setup.team.label
        )
        labels = {"game": setup.game.id, "team": team, "side": part.player.side}
        columns: dict[str, Any] = {"seed": as_array(seeds)}
        columns |= {name: _repeated(pa.scalar(x), count) for name, x in labels.items() if x}
        if self.has_runs:
            columns["run"] = _repeated(pa.scalar(part.player.run), count)
        # Under its plain name too, for a folder that has one column for all seats.
        settings = {
            k.rpartition(".")[2]: x for k, x in setup.settings.items() if self._merged
        } | setup.settings
        for name, kind in self.setting_types.items():
            taken = name in metrics or name in labels or name in ("seed", "run" * self.has_runs)
            value = pa.scalar(settings.get(name)).cast(kind)
            columns[f"setting_{name}" if taken else name] = _repeated(value, count)
        return pa.table(columns | metrics)

    def _encodings(self, table: pa.Table) -> dict[str, Any]:
        seeds = {"seed": "DELTA_BINARY_PACKED"}
        return {"use_dictionary": table.column_names[1:], "column_encoding": seeds}

    def _adapt(self, stored: Any) -> None:
        """Accept a folder from before a metric existed, or a setting that is at its default."""
        known = {name for side in stored["sides"] for name in side["settings"]}
        if set(stored["metrics"]) < set(self.identity["metrics"]):
            self.identity["metrics"] = stored["metrics"]
        before = {name for side in self.identity["sides"] for name in side["settings"]}
        sides = zip(
            self.identity["sides"], stored["sides"], self.spec.rows[0].values(), strict=False
        )
        for side, old, setup in sides:
            adapt_side(side, old, known, setup)
        for name in before - known:
            kind = self.setting_types.pop(name)
            if (plain := name.rpartition(".")[2]) in known:
                self.setting_types[plain], self._merged = kind, True

    def _stored(self, part: Part) -> tuple[Any, Episodes]:
        with self.opened(self.path(part)) as file:
            return file.read(columns=["seed"])["seed"].to_numpy().astype(np.uint32), self.read(part)

    def _replayed(self, setup: Setup, seeds: Any, runner: EpisodeRunner) -> Episodes:
        return padded(runner.play_one(Job(*setup), seeds), self.spec.added_metrics)

    def _is_whole(self, part: Part, file: pq.ParquetFile) -> bool:
        if file.metadata.num_rows != len(part.seeds):
            return False
        table = file.read()
        finite = all(np.isfinite(table[name].to_numpy()).all() for name in self.identity["metrics"])
        return finite and np.array_equal(table["seed"].to_numpy(), self.seeds_of(part))


def _setting_types(spec: SweepSpec) -> dict[str, pa.DataType]:
    """Returns one type for each setting of any side, so all parts have the same columns."""
    types: dict[str, pa.DataType] = {}
    for setup in (setup for row in spec.rows for setup in row.values()):
        for name, setting in setup.recorded.items():
            kind = _TYPES[setting.kind]
            types[name] = kind if types.get(name, kind) == kind else pa.string()
    return types


def _repeated(value: pa.Scalar, count: int) -> pa.Array:
    """Returns a column of `value`. Text is a dictionary, so the writer hashes it just once."""
    if value.type != pa.string() or not value.is_valid:
        return pa.repeat(value, count)
    return pa.DictionaryArray.from_arrays(np.zeros(count, np.int8), pa.repeat(value, 1), safe=False)
