"""An export's rows as a folder of Parquet parts. docs/export.md describes the format."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from heistjax._util.headers import StoredFormat
from heistjax.core import Role
from heistjax.datasets import rows
from heistjax.datasets.seeds import Seeds
from heistjax.datasets.ticks import Recorder
from heistjax.provenance.resuming import Episodes
from heistjax.runtime.runner import EpisodeRunner
from heistjax.sweeps.parts import PartFolder, adapt_side
from heistjax.sweeps.spec import Part, Player, SweepSpec
from heistjax.teams import Setup

FORMAT = StoredFormat("export", 1)


class ExportFolder(PartFolder):
    format = FORMAT

    def __init__(self, folder: Path, spec: SweepSpec, seeds: Seeds, part_seeds: int) -> None:
        self._seeds, swept = seeds, spec.identity()
        identity = {"game": swept["game"]} | seeds.identity | swept["sides"][0]
        identity["privileged"] = spec.first.team.privileged
        identity["roles"] = {role.name: _described(role) for role in spec.game.roles}
        plain = json.loads(json.dumps(identity, default=_plain))  # as it will be read back
        self.rows_found = 0
        super().__init__(folder, spec, plain, part_seeds)

    def seeds_of(self, part: Part) -> np.ndarray:
        return self._seeds.among(part.seeds)

    def path(self, part: Part) -> Path:
        return self.folder / f"part-{part.seeds.start:010d}.parquet"

    def missing(self) -> Iterator[Part]:
        seeds, size = self.spec.seeds, self.part_seeds
        parts = (
            Part(0, Player(), seeds[start : start + size]) for start in range(0, len(seeds), size)
        )
        return (x for x in parts if x not in self.finished and len(self.seeds_of(x)))

    def _encodings(self, table: pa.Table) -> dict[str, Any]:
        return {"write_statistics": ["seed", "tick", "seat", "role"]}

    def _adapt(self, stored: Any) -> None:
        adapt_side(self.identity, stored, stored["settings"], self.spec.first)

    def _stored(self, part: Part) -> tuple[Any, Episodes]:
        with self.opened(self.path(part)) as file:
            table = file.read()
        seeds = np.unique(table["seed"]).astype(np.uint32)
        return seeds, rows.checksums(table, seeds)

    def _replayed(self, setup: Setup, seeds: Any, runner: EpisodeRunner) -> Episodes:
        (ticks,) = Recorder(setup, runner).play([seeds])
        return rows.checksums(rows.table(setup.game.roles, ticks), seeds)

    def _is_begun(self, part: Part, file: pq.ParquetFile) -> bool:
        return self._is_whole(part, file)

    def _is_whole(self, part: Part, file: pq.ParquetFile) -> bool:
        game = self.spec.game
        seats, count = sum(len(role.seats) for role in game.roles), file.metadata.num_rows
        if count > len(part.seeds) * int(game.rules.max_ticks) * seats:
            return False
        self.rows_found += count
        return all(seed in part.seeds for seed in file.read()["seed"].unique().to_pylist())


def _described(role: Role) -> dict[str, Any]:
    kept = ("shape", "low", "high", "dtype", "categorical")
    return {
        "seats": role.seats,
        "heads": {head.name: {"choices": head.choices, "idle": head.idle} for head in role.heads},
        "features": {x.name: {key: getattr(x, key) for key in kept} for x in role.features},
    }


def _plain(value: Any) -> Any:
    """Returns JSON's form of a bound that is a NumPy number, or a dtype that is a class."""
    return value.item() if isinstance(value, np.generic) else np.dtype(value).name
