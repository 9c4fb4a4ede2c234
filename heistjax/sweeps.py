"""Playing many seeds and summing them up: `sweep` for one team, `compare` for two."""

import dataclasses
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from heistjax import __version__, devices
from heistjax.chunks import Metrics, Player
from heistjax.core import Game
from heistjax.errors import InputError, quote, seed_range
from heistjax.plans import Changes, Grid, Part, Plan, make_plan
from heistjax.results import Comparison, PairedRow, Row, Sweep
from heistjax.stats import Estimate, Tally
from heistjax.teams import TeamSpec

PART_SEEDS = 2**18  # the most episodes of one setup that are held in memory, or lost in a crash

Folder = str | os.PathLike[str] | None
Progress = Callable[[int, int], object] | None


def sweep(
    game: str | Game,
    team: TeamSpec = None,
    seeds: int = 10_000,
    *,
    first_seed: int = 1,
    settings: Changes = None,
    grid: Grid = None,
    out: Folder = None,
    chunk: int | None = None,
    progress: Progress = None,
) -> Sweep:
    """Play `seeds` consecutive seeds, and estimate the mean of every metric.

    `settings` changes the game or the team. `grid` gives lists of values, and each combination
    gets a row. `out` is a folder for one Parquet row per episode; the same sweep into the same
    folder plays only what is missing. `chunk` is how many episodes run at once, which never
    changes a result. `progress` is called with the episodes done and their total.
    """
    plan = make_plan(game, {"": (team, None)}, seed_range(first_seed, seeds), settings, grid)
    run = _Run(plan, out, chunk, progress)
    for part, metrics in run.parts():
        run.add(part.row, "", metrics)
    rows = [run.row(index, "") for index in range(len(plan.rows))]
    players = plan.rows[0][""].team
    return Sweep(team=players.name, privileged=players.privileged, rows=rows, **run.facts())


def compare(
    game: str | Game,
    a: TeamSpec,
    b: TeamSpec,
    seeds: int = 10_000,
    *,
    first_seed: int = 1,
    settings: Changes = None,
    settings_a: Changes = None,
    settings_b: Changes = None,
    grid: Grid = None,
    out: Folder = None,
    chunk: int | None = None,
    progress: Progress = None,
) -> Comparison:
    """Play the same seeds with two teams, and estimate the paired differences a - b.

    `settings_a` and `settings_b` change the game or the team for one side, so a team can be
    compared with itself. The other arguments are those of `sweep`, and apply to both sides.
    """
    sides = {"a": (a, settings_a), "b": (b, settings_b)}
    plan = make_plan(game, sides, seed_range(first_seed, seeds), settings, grid)
    run = _Run(plan, out, chunk, progress)
    parts = run.parts()
    for (part, ours), (_, theirs) in zip(parts, parts, strict=True):
        run.add(part.row, "a", ours)
        run.add(part.row, "b", theirs)
        run.add(part.row, "a - b", {name: _minus(ours[name], theirs[name]) for name in ours})
    rows = []
    for index in range(len(plan.rows)):
        row_a, row_b = run.row(index, "a"), run.row(index, "b")
        difference = {
            name: dataclasses.replace(estimate, rate=row_a.metrics[name].rate)
            for name, estimate in run.estimates(index, "a - b").items()
        }
        rows.append(PairedRow(row_a, row_b, difference))
    teams = {side: setup.team for side, setup in plan.rows[0].items()}
    privileged = {side: team.privileged for side, team in teams.items()}
    return Comparison(
        a=teams["a"].name, b=teams["b"].name, privileged=privileged, rows=rows, **run.facts()
    )


def _minus(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.subtract(a, b, dtype=np.result_type(a, b, np.int64))


class _Run:
    """A plan under way: where its episodes come from, and their totals so far."""

    def __init__(self, plan: Plan, out: Folder, chunk: int | None, progress: Progress) -> None:
        if progress is not None and not callable(progress):
            raise InputError(f"progress must be a function of (done, total), not {quote(progress)}")
        self.plan, self.progress, self.player = plan, progress, Player(chunk)
        self.store = None
        if out is not None:
            from heistjax.store import Store  # pyarrow costs start-up time and memory

            self.store = Store(out, plan, PART_SEEDS)
        self.tallies: dict[tuple[int, str], dict[str, Tally]] = {}
        self.done = self.read = 0
        self.began = time.perf_counter()

    def parts(self) -> Iterator[tuple[Part, Metrics]]:
        """Every part's metrics in the plan's order, read where stored and played where not."""
        plan, store = self.plan, self.store
        size, finished = (store.part_seeds, store.finished) if store else (PART_SEEDS, set())
        missing = (part for part in plan.parts(size) if part not in finished)
        played = self.player.play(((plan.setup(p), p.seeds) for p in missing), self._advance)
        for part in plan.parts(size):
            if store and part in finished:
                metrics = store.read(part)
                self.read += len(part.seeds)
                self._advance(len(part.seeds))
            else:
                metrics = next(played)
                if store:
                    store.write(part, metrics)
            yield part, metrics
        if store:
            store.tidy()

    def _advance(self, episodes: int) -> None:
        self.done += episodes
        if self.progress:
            self.progress(self.done, self.plan.episodes)

    def add(self, row: int, side: str, metrics: Metrics) -> None:
        tallies = self.tallies.setdefault((row, side), defaultdict(Tally))
        for name, values in metrics.items():
            tallies[name].add(values)

    def estimates(self, row: int, side: str) -> dict[str, Estimate]:
        return {name: tally.estimate() for name, tally in self.tallies[row, side].items()}

    def row(self, row: int, side: str) -> Row:
        settings = self.plan.rows[row][side].settings
        return Row(settings, len(self.plan.seeds), self.estimates(row, side))

    def facts(self) -> dict[str, Any]:
        """The fields that both kinds of result have."""
        return {
            "game": self.plan.game.id,
            "first_seed": self.plan.seeds.start,
            "seeds": len(self.plan.seeds),
            "grid": self.plan.grid,
            "episodes_played": self.done - self.read,
            "episodes_read": self.read,
            "compile_seconds": self.player.compile_seconds,
            "run_seconds": time.perf_counter() - self.began - self.player.compile_seconds,
            "device": devices.describe(),
            "heistjax": __version__,
        }
