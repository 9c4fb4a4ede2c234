"""A sweep's episodes as a folder of Parquet parts. docs/sweeps.md describes the format."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from heistjax._util.headers import StoredFormat
from heistjax.runtime.jobs import Metrics
from heistjax.sweeps.parts import PartFolder, drop_newer_settings
from heistjax.sweeps.spec import Part, SweepSpec

FORMAT = StoredFormat("sweep", 1)

_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}


class Store(PartFolder):
    """A folder for one sweep, with a row for each episode."""

    format = FORMAT

    def __init__(self, folder: str | os.PathLike[str], spec: SweepSpec, part_seeds: int) -> None:
        self.setting_types = _setting_types(spec)
        super().__init__(folder, spec, spec.identity(), part_seeds)

    def path(self, part: Part) -> Path:
        side = f"-{part.side}" if part.side else ""
        return self.folder / f"part-{part.row:04d}{side}-{part.seeds.start:010d}.parquet"

    def read(self, part: Part) -> dict[str, np.ndarray]:
        with self.opened(self.path(part)) as file:
            table = file.read(columns=self.identity["metrics"])
        return {name: table[name].to_numpy() for name in self.identity["metrics"]}

    def write(self, part: Part, metrics: Metrics, stamp: Any) -> dict[str, np.ndarray]:
        """Begin to, within `writing`. Returns the metrics that this folder keeps."""
        kept = {name: metrics[name] for name in self.identity["metrics"]}
        self.save(part, lambda: self.table(part, part.seeds, kept), stamp)
        return kept

    def table(self, part: Part, seeds: Any, metrics: Metrics) -> pa.Table:
        """For those `seeds` of `part`."""
        setup, count = self.spec.setup(part), len(seeds)
        metrics = {name: metrics[name] for name in self.identity["metrics"]}
        labels = {"game": setup.game.id, "team": setup.team.label, "side": part.side}
        columns: dict[str, Any] = {"seed": _seed_column(seeds)}
        columns |= {name: _repeated(pa.scalar(x), count) for name, x in labels.items() if x}
        settings = setup.settings
        for name, kind in self.setting_types.items():
            taken = name in metrics or name in labels or name == "seed"
            value = pa.scalar(settings.get(name)).cast(kind)
            columns[f"setting_{name}" if taken else name] = _repeated(value, count)
        return pa.table(columns | metrics)

    def _encodings(self, table: pa.Table) -> dict[str, Any]:
        seeds = {"seed": "DELTA_BINARY_PACKED"}
        return {"use_dictionary": table.column_names[1:], "column_encoding": seeds}

    def _adapt(self, stored: Any) -> None:
        """A folder from before a metric existed still fits, or a setting that is at its default."""
        known = {name for side in stored["sides"] for name in side["settings"]}
        if set(stored["metrics"]) < set(self.identity["metrics"]):
            self.identity["metrics"] = stored["metrics"]
        for side, setup in zip(self.identity["sides"], self.spec.rows[0].values(), strict=True):
            for name in drop_newer_settings(side["settings"], known, setup):
                self.setting_types.pop(name, None)

    def _is_whole(self, part: Part, file: pq.ParquetFile) -> bool:
        if file.metadata.num_rows != len(part.seeds):
            return False
        table = file.read()
        finite = all(np.isfinite(table[name].to_numpy()).all() for name in self.identity["metrics"])
        return finite and np.array_equal(table["seed"].to_numpy(), _seed_column(part.seeds))


def _setting_types(spec: SweepSpec) -> dict[str, pa.DataType]:
    """One type for each setting of any side, so that all parts have the same columns."""
    types: dict[str, pa.DataType] = {}
    for setup in spec.rows[0].values():
        for name, setting in setup.recorded.items():
            kind = _TYPES[setting.kind]
            types[name] = kind if types.get(name, kind) == kind else pa.string()
    return types


def _repeated(value: pa.Scalar, count: int) -> pa.Array:
    """Text goes in as a dictionary, which spares the writer from hashing every copy."""
    if value.type != pa.string() or not value.is_valid:
        return pa.repeat(value, count)
    return pa.DictionaryArray.from_arrays(np.zeros(count, np.int8), pa.repeat(value, 1), safe=False)


def _seed_column(seeds: Any) -> np.ndarray:
    whole = np.arange(seeds.start, seeds.stop) if isinstance(seeds, range) else seeds
    return whole.astype(np.int64)
