"""What `sweep` and `compare` return. Printing a result shows its table."""

import dataclasses
import math
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from heistjax._util import tables
from heistjax._util.settings import Value
from heistjax._util.tables import Column, assignments, labelled, seed_span, table, wrapped
from heistjax.sweeps.statistics import Estimate


@dataclasses.dataclass(frozen=True)
class Row:
    """One team's results under one choice of settings."""

    settings: dict[str, Value]  #: all of the game's and the team's
    episodes: int
    metrics: dict[str, Estimate]
    runs: int = 1  #: of a trained team, each of which played every seed


@dataclasses.dataclass(frozen=True)
class PairedRow:
    """Both sides of a comparison at one point of the grid."""

    a: Row
    b: Row
    difference: dict[str, Estimate]  #: a - b, paired by seed


@dataclasses.dataclass(frozen=True)
class Highlight:
    """An episode that is worth watching."""

    why: str
    seed: int
    row: int
    value: float  #: of the game's first metric, or its gap
    command: str | None  #: that shows it, unless the game or a team was given as an object


@dataclasses.dataclass(frozen=True, repr=False)
class Result:
    def to_dict(self) -> dict[str, Any]:
        """Returns plain data, as `--json` prints it."""
        return dataclasses.asdict(self)


@dataclasses.dataclass(frozen=True, repr=False)
class _Swept(Result):
    game: str
    first_seed: int
    seeds: int
    grid: dict[str, list[Value]]
    episodes_played: int
    episodes_read: int  #: from parts that `out` already held
    compile_seconds: float
    run_seconds: float
    device: str
    heistjax: str
    highlights: list[Highlight]
    engine: str | None  #: that played: "xla", "fused", "fused and xla", or None if all was read
    listed: bool  #: whether the seeds were given as a list, whose lowest is `first_seed`

    @property
    def _span(self) -> str:
        if self.listed:
            return tables.counted(self.seeds, "listed seed")
        return seed_span(self.first_seed, self.seeds)

    def _footer(self) -> list[str]:
        counts = self.episodes_read, self.episodes_played
        read, played = (tables.counted(count, "episode") for count in counts)
        lines = ["", "Worth watching:"]
        for x in self.highlights:
            lines += wrapped(f"  seed {x.seed}: {x.why} ({x.value:.4g})", 4)
            lines += [f"    {x.command}"] if x.command else []  # whole, so that it can be pasted
        lines += ["", f"Read {read} from finished parts."] if self.episodes_read else [""]
        if self.episodes_played:
            speed = self.episodes_played / max(self.run_seconds, 1e-9)
            rate = "" if self.episodes_read else f" ({speed:,.0f} a second)"
            timing = f"{self.run_seconds:.2f} s{rate}; compiled in {self.compile_seconds:.1f} s"
            lines += [*wrapped(f"Played {played} in {timing}."), f"Engine: {self.engine}"]
        return lines + tables.signed(self.device)


@dataclasses.dataclass(frozen=True, repr=False)
class Sweep(_Swept):
    """A row for each point of the grid, with its last setting changing fastest."""

    team: str
    privileged: bool
    rows: list[Row]

    def __repr__(self) -> str:
        first, seeds = self.rows[0], self._span
        team = labelled(self.team, self.privileged, first.runs)
        lines = wrapped(f"{self.game}, team {team}, {seeds}")
        lines += [*wrapped(assignments(_fixed(self.rows, self.grid))), ""]
        if self.grid:
            keys = [
                [key, *(tables.spelled(row.settings[key]) for row in self.rows)]
                for key in self.grid
            ]
            series = {name: [row.metrics[name] for row in self.rows] for name in first.metrics}
            lines += tables.panels(
                keys, [[_means(name, xs), _errors(xs)] for name, xs in series.items()]
            )
        else:
            lines += table([["metric", *first.metrics], *estimate_columns(first.metrics.values())])
        return "\n".join(lines + self._footer())


@dataclasses.dataclass(frozen=True, repr=False)
class Comparison(_Swept):
    """Teams `a` and `b` on the same seeds, with a row for each point of the grid."""

    a: str
    b: str
    privileged: dict[str, bool]  #: by side
    rows: list[PairedRow]

    def __repr__(self) -> str:
        a, b = (_fixed([getattr(row, side) for row in self.rows], self.grid) for side in "ab")
        shared = {name: value for name, value in a.items() if b.get(name) == value}
        lines = wrapped(f"{self.game}, {self._span}") + wrapped(assignments(shared))
        for side, team, own in (("a", self.a, a), ("b", self.b, b)):
            label = labelled(team, self.privileged[side], getattr(self.rows[0], side).runs)
            lines += wrapped(f"{side}: {label} {assignments(_without(own, shared))}")
        for row in self.rows:
            both = row.b.settings | row.a.settings
            lines += ["", *wrapped(assignments({key: both[key] for key in self.grid}))]
            sides = _means("a", row.a.metrics.values()), _means("b", row.b.metrics.values())
            names = ["metric", *row.difference]
            lines += table([names, *sides, *estimate_columns(row.difference.values(), "a - b")])
        return "\n".join(lines + self._footer())


def estimate_columns(estimates: Collection[Estimate], heading: str = "mean") -> list[Column]:
    return [_means(heading, estimates), _errors(estimates), _intervals(estimates)]


def _fixed(rows: list[Row], grid: Collection[str]) -> dict[str, Value]:
    """Returns the settings outside the grid, less those that vary with it, as sizes may."""
    first = _without(rows[0].settings, grid)
    return {k: v for k, v in first.items() if all(row.settings.get(k) == v for row in rows)}


def _without(settings: Mapping[str, Value], names: Collection[str]) -> dict[str, Value]:
    return {name: value for name, value in settings.items() if name not in names}


def _means(heading: str, estimates: Iterable[Estimate]) -> Column:
    return [heading, *(f"{x.mean:.3%}" if x.rate else f"{x.mean:#.6g}" for x in estimates)]


def _errors(estimates: Iterable[Estimate]) -> Column:
    return ["se", *(_rounded(x.se, x) for x in estimates)]


def _intervals(estimates: Iterable[Estimate]) -> Column:
    spans = (
        "-" if x.low is None else f"{_rounded(x.low, x)} to {_rounded(x.high, x)}"
        for x in estimates
    )
    return ["95% interval", *spans]


def _rounded(value: float | None, estimate: Estimate) -> str:
    """Returns `value` down to the second digit of the standard error."""
    if value is None:
        return "-"
    scale, unit = (100, "%") if estimate.rate else (1, "")
    if not estimate.se:
        return f"{value * scale:.{6 if abs(value * scale) > 1 else 2}g}{unit}"
    places = 1 - math.floor(math.log10(estimate.se * scale))
    return f"{value * scale:.{min(max(places, 0), 8)}f}{unit}"
