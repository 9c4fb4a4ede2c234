"""Playing many seeds and summing them up: `sweep` for one team, `compare` for two."""

import dataclasses

import numpy as np

from heistjax import hosts
from heistjax.core import Game
from heistjax.errors import Progress, seed_range
from heistjax.plans import Changes, Grid, make_plan
from heistjax.results import Comparison, PairedRow, Row, Sweep
from heistjax.shifts import Folder, Shift, shift_at
from heistjax.teams import TeamSpec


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

    After `jax.distributed.initialize`, every host must make the same call. They share the work,
    and each gets the whole result.
    """
    with hosts.together():
        plan = make_plan(game, {"": (team, None)}, seed_range(first_seed, seeds), settings, grid)
        with shift_at(plan, out, chunk, progress) as shift:
            for row, sides in shift.turns():
                shift.add(row, "", sides[""])
        facts = shift.facts()
    rows = [_row(shift, index, "") for index in range(len(plan.rows))]
    players = plan.rows[0][""].team
    return Sweep(team=players.name, privileged=players.privileged, rows=rows, **facts)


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
    with hosts.together():
        plan = make_plan(game, sides, seed_range(first_seed, seeds), settings, grid)
        with shift_at(plan, out, chunk, progress) as shift:
            for row, played in shift.turns():
                played["a - b"] = {k: _minus(x, played["b"][k]) for k, x in played["a"].items()}
                for side, metrics in played.items():
                    shift.add(row, side, metrics)
        facts = shift.facts()
    rows = []
    for index in range(len(plan.rows)):
        row_a, row_b = _row(shift, index, "a"), _row(shift, index, "b")
        difference = {
            name: dataclasses.replace(estimate, rate=row_a.metrics[name].rate)
            for name, estimate in shift.estimates(index, "a - b").items()
        }
        rows.append(PairedRow(row_a, row_b, difference))
    teams = {side: setup.team for side, setup in plan.rows[0].items()}
    privileged = {side: team.privileged for side, team in teams.items()}
    return Comparison(
        a=teams["a"].name, b=teams["b"].name, privileged=privileged, rows=rows, **facts
    )


def _minus(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.subtract(a, b, dtype=np.result_type(a, b, np.int64))


def _row(shift: Shift, row: int, side: str) -> Row:
    return Row(
        shift.plan.rows[row][side].settings, len(shift.plan.seeds), shift.estimates(row, side)
    )
