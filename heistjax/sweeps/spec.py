"""What a sweep will play, checked in full before anything compiles."""

import dataclasses
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np

from heistjax._util import grids
from heistjax._util.grids import Axes, Grid
from heistjax._util.settings import Setting, Value, canonical
from heistjax.core import Game, Team
from heistjax.errors import InputError, error_context
from heistjax.hosted.host import added_metrics
from heistjax.provenance.fingerprints import digest, fingerprint
from heistjax.runtime.seeds import SeedSet
from heistjax.teams import Changes, Setup, TeamSpec, configure_both, configure_runs

MOST_ROWS = 10_000
MOST_EPISODES = 10**12


class Player(NamedTuple):
    """Who plays a setup: a side of a comparison, or "" in a sweep, and one run of its team."""

    side: str = ""
    run: int = 0


class Part(NamedTuple):
    """A stretch of seeds under one setup: the unit that is played, stored and added up."""

    row: int
    player: Player
    seeds: range  # or in a sweep of listed seeds, their places in the list


@dataclasses.dataclass(frozen=True)
class SweepSpec:
    """Every run of every side plays every seed in every row."""

    rows: list[dict[Player, Setup]]  # for each point of the grid
    grid: dict[str, list[Value]]
    seeds: range  # as a `Part` has them
    listed: np.ndarray | None = None

    def seeds_of(self, numbers: range) -> Any:
        """Returns the seeds that a part of `seeds` stands for."""
        return SeedSet(self.seeds.start, len(self.seeds), self.listed).at(numbers)

    @property
    def first_seed(self) -> int:
        return int(self.seeds_of(self.seeds)[0])

    @property
    def first(self) -> Setup:
        return next(iter(self.rows[0].values()))

    @property
    def game(self) -> Game:
        return self.first.game

    @property
    def runs(self) -> dict[str, int]:
        """The number of runs of each side."""
        return {side: run + 1 for side, run in self.rows[0]}

    @property
    def episodes(self) -> int:
        return len(self.rows) * len(self.rows[0]) * len(self.seeds)

    @property
    def added_metrics(self) -> dict[str, type]:
        return added_metrics(setup.team for setup in self.rows[0].values())

    def plans(self) -> list[tuple[Game, Team, int]]:
        """Returns what `Host.allow` takes."""
        return [(*setup, len(self.seeds)) for row in self.rows for setup in row.values()]

    def setup(self, part: Part) -> Setup:
        return self.rows[part.row][part.player]

    def point(self, row: int) -> dict[str, Value]:
        """Returns the grid's values in that row."""
        places = np.unravel_index(row, tuple(map(len, self.grid.values())))
        return {name: x[at] for (name, x), at in zip(self.grid.items(), places, strict=True)}

    def identity(self) -> dict[str, Any]:
        """Returns everything that decides the episodes. Chunks, devices and hosts do not."""
        sides = [
            {
                "team": setup.team.name,
                "settings": {k: v for k, v in setup.settings.items() if k not in self.grid},
                "fingerprint": fingerprint(setup.team),
            }
            | ({"run": player.run} if self.runs[player.side] > 1 else {})
            for player, setup in self.rows[0].items()
        ]
        return {
            "command": "sweep" if len(self.runs) == 1 else "compare",
            "game": self.game.id,
            "first_seed": self.first_seed,
            "seeds": len(self.seeds),
            "grid": [[name, values] for name, values in self.grid.items()],
            "sides": sides,
            "metrics": [*self.game.metric_names, *self.added_metrics],
        } | ({} if self.listed is None else {"listed": digest(self.listed.tolist())})


def as_array(seeds: Any) -> np.ndarray:
    """Returns a range or an array of seeds as int64."""
    whole = np.arange(seeds.start, seeds.stop) if isinstance(seeds, range) else seeds
    return whole.astype(np.int64)


def make_spec(
    game: str | Game,
    sides: Mapping[str, tuple[TeamSpec, Changes]],
    seeds: range | np.ndarray,
    settings: Changes,
    grid: Grid,
    every_run: bool = False,
) -> SweepSpec:
    """Returns the checked plan of a sweep.

    `sides` holds each side's team and the settings that are for it alone. A folder of several runs
    stands for its first, unless `every_run` is to play. An axis goes to each side that has it.
    """
    game, _ = configure_both(game)
    columns, declared = {}, {}
    for side, (team, _) in sides.items():
        with _about(side):
            declared[side] = configure_both(game, team).declared
    every = {name: x for own in declared.values() for name, x in own.items()}
    varied = grids.axes(canonical(grids.by_name(grid), every), (), MOST_ROWS)
    axes: dict[str, list[Value]] = dict(varied)
    for side, (team, own) in sides.items():
        with _about(side):
            points, checked = _expand(declared[side], settings, own, varied)
            axes |= checked
            runs = (
                configure_runs(game, team, x) if every_run else [configure_both(game, team, x)]
                for x in points
            )
            for run, column in enumerate(zip(*runs, strict=True)):
                columns[Player(side, run)] = column
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    numbers, listed = (seeds, None) if isinstance(seeds, range) else (range(len(seeds)), seeds)
    spec = SweepSpec(rows, axes, numbers, listed)
    if spec.episodes > MOST_EPISODES:
        raise InputError(f"that is {spec.episodes:,} episodes: keep one sweep to {MOST_EPISODES:,}")
    return spec


def _about(side: str) -> AbstractContextManager[None]:
    return error_context(f"side {side}") if side else nullcontext()


def _expand(
    declared: Mapping[str, Setting], shared: Changes, own: Changes, grid: Axes
) -> tuple[list[dict[str, Any]], Axes]:
    """Returns one side's changes at each point of the grid, and its own axes, checked."""
    shared, own = (canonical(grids.by_name(x), declared) for x in (shared, own))
    for name in shared.keys() & own.keys():
        raise InputError(f"{name} is set for both sides and for this one: keep one")

    def check(name: str, value: Any) -> Value:
        if declared[name].unrecorded:
            raise InputError(f"{name} changes no result, so no grid varies it: set it instead")
        return declared[name].check(name, value)

    mine = {name: values for name, values in grid.items() if name in declared}
    axes = grids.checked(grids.axes(mine, shared | own, MOST_ROWS), check)
    points = grids.points(grid | axes)
    return [shared | own | {name: point[name] for name in axes} for point in points], axes
