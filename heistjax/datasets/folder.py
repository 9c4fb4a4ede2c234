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
from heistjax.sweeps.parts import PartFolder, drop_newer_settings
from heistjax.sweeps.spec import Part, SweepSpec

FORMAT = StoredFormat("export", 1)


class ExportFolder(PartFolder):
    format = FORMAT

    def __init__(self, folder: Path, spec: SweepSpec, part_seeds: int) -> None:
        self.setup, swept = spec.rows[0][""], spec.identity()
        identity = {key: swept[key] for key in ("game", "first_seed", "seeds")} | swept["sides"][0]
        identity["privileged"] = self.setup.team.privileged
        identity["roles"] = {role.name: _described(role) for role in spec.game.roles}
        plain = json.loads(json.dumps(identity, default=_plain))  # as it will be read back
        self.rows_found = 0
        super().__init__(folder, spec, plain, part_seeds)

    def path(self, part: Part) -> Path:
        return self.folder / f"part-{part.seeds.start:010d}.parquet"

    def missing(self) -> Iterator[Part]:
        seeds, size = self.spec.seeds, self.part_seeds
        parts = (Part(0, "", seeds[start : start + size]) for start in range(0, len(seeds), size))
        return (part for part in parts if part not in self.finished)

    def read(self, part: Part) -> pa.Table:
        with self.opened(self.path(part)) as file:
            return file.read()

    def _encodings(self, table: pa.Table) -> dict[str, Any]:
        return {"write_statistics": ["seed", "tick", "seat", "role"]}

    def _adapt(self, stored: Any) -> None:
        drop_newer_settings(self.identity["settings"], stored["settings"], self.setup)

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
    """A game may declare a bound as a NumPy number, or a dtype as a class."""
    return value.item() if isinstance(value, np.generic) else np.dtype(value).name
