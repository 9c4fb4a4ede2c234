"""Playing many seeds and summing them up: `sweep` for one team, `compare` for two."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from heistjax._util.grids import Grid
from heistjax._util.seed_lists import Seeds, count_or_list
from heistjax.core import Game
from heistjax.errors import InputError, Progress, seed_range
from heistjax.runtime import distributed
from heistjax.sweeps.commands import watch_command
from heistjax.sweeps.results import Comparison, Highlight, PairedRow, Sweep
from heistjax.sweeps.scheduler import OutFolder, Scheduler
from heistjax.sweeps.spec import make_spec
from heistjax.teams import Changes, TeamSpec, seed_count


def sweep(
    game: str | Game,
    team: TeamSpec = None,
    seeds: Seeds = None,
    *,
    first_seed: int = 1,
    settings: Changes = None,
    grid: Grid = None,
    out: OutFolder = None,
    chunk: int | None = None,
    progress: Progress = None,
    engine: str | None = None,
) -> Sweep:
    """Play many seeds, and estimate the mean of every metric.

    After `jax.distributed.initialize`, every host must make the same call, and gets the result.

    Args:
        game, team: As `make` and `make_team` take them. With a folder of several runs, every run
            plays every seed, and the figures are their means.
        seeds, first_seed: How many to play, and from which. By default 10,000, or 5 with a model.
            `seeds` may instead be a list of them, or a file.
        settings: Changes to the game or the team, by name.
        grid: Lists of values, by setting. Each combination gets a row.
        out: A folder for one Parquet row per episode. Only what it lacks is played.
        chunk: How many episodes run at once. It never changes a result.
        progress: Called with the episodes done and their total.
        engine: "xla" or "fused", to force one. By default it is fused wherever that applies.
    Returns:
        The `rows`, each with its `settings` and an estimate of each of its `metrics`, and a few
        seeds to watch as `highlights`.
    Raises:
        InputError: For bad input, or a folder that holds something else.
        TransientError: For a folder in use, a full disk, a lost host, or a model's server that is
            down.
    """
    with distributed.together():
        chosen = _chosen(seeds, first_seed, game, [team])
        spec = make_spec(game, {"": (team, None)}, chosen, settings, grid, every_run=True)
        scheduler = Scheduler(spec, chunk, progress, engine)
        facts = scheduler.run(out)
    rows = [scheduler.row(index, "") for index in range(len(spec.rows))]
    facts["highlights"] = _highlights(scheduler, game, {"": (team, None)}, settings, spec, out)
    players = spec.first.team
    return Sweep(team=players.name, privileged=players.privileged, rows=rows, **facts)


def compare(
    game: str | Game,
    a: TeamSpec,
    b: TeamSpec,
    seeds: Seeds = None,
    *,
    first_seed: int = 1,
    settings: Changes = None,
    settings_a: Changes = None,
    settings_b: Changes = None,
    grid: Grid = None,
    out: OutFolder = None,
    chunk: int | None = None,
    progress: Progress = None,
    engine: str | None = None,
) -> Comparison:
    """Play the same seeds with two teams, and estimate the paired differences a - b.

    Args:
        a, b: The teams. They may be the same.
        settings_a, settings_b: Changes to the game or the team, for one side.
        grid: As for `sweep`. A setting that only one side has is varied for that side.
        game, seeds, first_seed, settings, out, chunk, progress, engine: As for `sweep`.
    Returns:
        The `rows`, each with a sweep's row for `a` and for `b`, and their `difference` by metric.
    Raises:
        InputError: As `sweep` does.
        TransientError: As `sweep` does.
    """
    sides = {"a": (a, settings_a), "b": (b, settings_b)}
    with distributed.together():
        chosen = _chosen(seeds, first_seed, game, [a, b])
        spec = make_spec(game, sides, chosen, settings, grid, every_run=True)
        scheduler = Scheduler(spec, chunk, progress, engine)
        facts = scheduler.run(out)
    rows = [
        PairedRow(scheduler.row(i, "a"), scheduler.row(i, "b"), scheduler.estimates(i, "a - b"))
        for i in range(len(spec.rows))
    ]
    facts |= {x.side: setup.team.name for x, setup in spec.rows[0].items()}
    facts["highlights"] = _highlights(scheduler, game, sides, settings, spec, out)
    privileged = {x.side: setup.team.privileged for x, setup in spec.rows[0].items()}
    return Comparison(privileged=privileged, rows=rows, **facts)


def _chosen(seeds: Seeds, first: int, game: str | Game, teams: Sequence[TeamSpec]) -> Any:
    if not isinstance(given := count_or_list(seeds), np.ndarray):
        return seed_range(first, seed_count(given, game, teams))
    if first != 1:
        raise InputError("a list names every seed itself: leave out the first seed")
    return given


def _highlights(scheduler: Scheduler, *asked: Any) -> list[Highlight]:
    return [
        Highlight(why, seed, row, value, watch_command(*asked, row=row, seed=seed))  # type: ignore[misc]
        for why, row, seed, value in scheduler.highlights.picks()
    ]
