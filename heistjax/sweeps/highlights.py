"""Seeds that are worth watching, by the game's leading metric. Ties go to the lowest seed."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from heistjax.runtime.runner import Weighted

_BINS = 2**16  # of values that agree to about two digits


class Pick(NamedTuple):
    why: str
    row: int
    seed: int
    value: float


class Highlights:
    """Picks seeds from episodes in any order and grouping, in memory that does not grow."""

    def __init__(self, metric: str) -> None:
        self._metric = metric
        self._least: dict[str, tuple[float, int, int]] = {}  # by kind: a value, its row and seed
        # Of the first row, by bin: its episodes, and their lowest seed with its value.
        self._counts: dict[int, int] = defaultdict(int)
        self._firsts: dict[int, tuple[int, float]] = {}

    def add(self, row: int, played: Weighted) -> None:
        a, *b = (metrics[self._metric].astype(float) for metrics in played.metrics)
        for kind, values in ({"a": b[0] - a, "b": a - b[0]} if b else {"lowest": a}).items():
            least = values.min()
            self._offer(kind, (float(least), row, int(played.seeds[values == least].min())))
        if not row:
            self._bin(a - b[0] if b else a, played)

    def picks(self) -> list[Pick]:
        name, paired, picks = self._metric, "lowest" not in self._least, []
        for kind, (value, row, seed) in sorted(self._least.items()):
            if not paired:
                picks.append(Pick(f"lowest {name}", row, seed, value))
            elif value < 0:
                picks.append(Pick(f"{kind}'s widest lead in {name}", row, seed, -value))
        bins = sorted(self._firsts, key=lambda index: self._firsts[index][1])
        running = np.cumsum([self._counts[index] for index in bins])
        seed, value = self._firsts[bins[np.searchsorted(2 * running, running[-1])]]
        return [*picks, Pick(f"typical {name}{', a - b' * paired}", 0, seed, value)]

    def to_plain(self) -> Any:
        return self._least, [[k, self._counts[k], *first] for k, first in self._firsts.items()]

    def add_plain(self, plain: Any) -> None:
        for kind, least in plain[0].items():
            self._offer(kind, tuple(least))
        for index, count, seed, value in plain[1]:
            self._counts[index] += count
            self._firsts[index] = min(self._firsts.get(index, (seed, value)), (seed, value))

    def _offer(self, kind: str, found: Any) -> None:
        self._least[kind] = min(self._least.get(kind, found), found)

    def _bin(self, values: np.ndarray, played: Weighted) -> None:
        bins = ((values + 0.0).astype(np.float32).view(np.uint32) // (2**32 // _BINS)).astype(
            np.intp
        )
        counts = np.bincount(bins, played.weights)
        firsts = np.full(len(counts), np.iinfo(played.seeds.dtype).max, played.seeds.dtype)
        np.minimum.at(firsts, bins, played.seeds)
        own = np.flatnonzero(firsts[bins] == played.seeds)
        columns = bins[own], counts[bins[own]].astype(np.int64), played.seeds[own], values[own]
        self.add_plain(({}, zip(*(column.tolist() for column in columns), strict=True)))
