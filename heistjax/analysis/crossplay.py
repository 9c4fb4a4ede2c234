"""Every pairing of several teams. Those with codes of their own do well only with themselves."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from heistjax._util.settings import Value, canonical
from heistjax._util.tables import assignments, counted, labelled, panels, signed, table, wrapped
from heistjax._version import __version__
from heistjax.analysis.evaluation import MOST_SEEDS, crossed
from heistjax.core import Game, Team
from heistjax.errors import InputError, Progress, quote, whole_number
from heistjax.hosted.host import Host, added_metrics, padded
from heistjax.registry import make
from heistjax.runtime import devices
from heistjax.runtime.jobs import Job
from heistjax.runtime.runner import EpisodeRunner
from heistjax.runtime.seeds import unseen_seeds
from heistjax.sweeps.results import Result, estimate_columns
from heistjax.sweeps.statistics import Estimate, Played, Totals, over_runs, weighted_sum
from heistjax.teams import (
    Changes,
    TeamSpec,
    configure_both,
    configure_runs,
    seed_count,
    trained_seeds,
)

MOST_TEAMS = 32
_BATCH = 2**15  # seeds that every pair plays before any plays more


@dataclasses.dataclass(frozen=True, repr=False)
class CrossPlay(Result):
    """What `crossplay` returns. Printing it shows the game's first metric."""

    game: str
    teams: list[str]
    privileged: list[bool]
    settings: dict[str, Value]  #: the game's
    team_settings: list[dict[str, Value]]
    seeds: int
    matrix: list[list[dict[str, Estimate]]]  #: [first seat's team][the others' team][metric]
    self_play: dict[str, Estimate]  #: the mean of the diagonal
    cross_play: dict[str, Estimate]  #: the mean of the other cells
    gap: dict[str, Estimate]  #: the first minus the second, paired by seed
    first_seat: str
    device: str
    heistjax: str
    runs: list[int]  #: of each team. Every pair of runs of two teams played every seed

    def plot(self) -> Any:
        """Returns a Matplotlib figure: the heat map of the game's first metric."""
        from heistjax.analysis.crossplay_plot import plot  # Matplotlib costs start-up time

        metric = next(iter(self.gap))
        matrix = [[cell[metric] for cell in row] for row in self.matrix]
        means = self.self_play[metric], self.cross_play[metric]
        return plot(matrix, means, self.labels, metric, self.first_seat, self.title)

    @property
    def title(self) -> str:
        return f"{self.game}, cross-play on {counted(self.seeds, 'unseen seed')}"

    @property
    def labels(self) -> list[str]:
        return list(map(labelled, self.teams, self.privileged, self.runs))

    def __repr__(self) -> str:
        metric, numbers = next(iter(self.gap)), [str(x + 1) for x in range(len(self.teams))]
        lines = [*wrapped(self.title), *wrapped(assignments(self.settings))]
        for number, label, own in zip(numbers, self.labels, self.team_settings, strict=True):
            lines += wrapped(f"{number}: {label} {assignments(own)}")
        lines += ["", *wrapped(f"A row's team plays {self.first_seat}, and a column's the rest.")]
        columns = [
            estimate_columns([x[metric] for x in column])
            for column in zip(*self.matrix, strict=True)
        ]
        for heading, part in ((metric, 0), ("95% interval", 2)):
            cells = [[[k, *x[part][1:]]] for k, x in zip(numbers, columns, strict=True)]
            lines += ["", *panels([[heading, *numbers]], cells)]
        means = [x[metric] for x in (self.self_play, self.cross_play, self.gap)]
        names = [metric, "self-play", "cross-play", "paired gap"]
        lines += ["", *table([names, *estimate_columns(means)])]
        return "\n".join([*lines, "", *signed(self.device)])


def crossplay(
    game: str | Game,
    teams: Sequence[TeamSpec],
    seeds: int | None = None,
    *,
    settings: Changes = None,
    progress: Progress = None,
) -> CrossPlay:
    """Play every ordered pair of teams, as `evaluate` does a team and a partner, on its seeds.

    Args:
        game, seeds, progress: As for `sweep`.
        teams: From 2 to 32. In a pair, one has the game's first seat, and the other the rest.
        settings: Changes to the game, and to every team that has the setting.
    Returns:
        Each pair's estimates in `matrix`, and their means in `self_play`, `cross_play` and `gap`.
        `plot()` draws the heat map.
    Raises:
        InputError: For bad input, two teams of one name, or a game of one seat.
    """
    game, runs = _configured(make(game), teams, settings)
    players, places = [own[0] for own in runs], range(len(runs))
    seeds = whole_number("seeds", seed_count(seeds, game, players), 1, MOST_SEEDS)
    # By pair of teams, a job for each run of the first and each of the second. A run is its own.
    jobs = {
        (row, column): [
            [
                Job(game, crossed(game, first, rest))
                for rest in ([first] if row == column else runs[column])
            ]
            for first in runs[row]
        ]
        for row, column in itertools.product(places, places)
    }
    plans = [(game, job.team, seeds) for cell in jobs.values() for own in cell for job in own]
    runner, totals = (
        EpisodeRunner(None, progress, seeds * len(plans), host=(host := Host())),
        Totals(),
    )
    host.allow(plans)
    added, unseen = added_metrics(players), unseen_seeds(game, seeds, trained_seeds(game, teams))

    def played(row: int, column: int, seeds: np.ndarray) -> Played:
        found = [
            [padded(runner.play_one(x, seeds), added) for x in own] for own in jobs[row, column]
        ]
        return over_runs(str(row), [over_runs(str(column), own) for own in found])

    for start in range(0, seeds, _BATCH):
        means: dict[bool, Played] = {}  # of the diagonal, and of the other cells
        for row, column in jobs:
            totals.add(
                f"{row} {column}", cell := played(row, column, unseen[start : start + _BATCH])
            )
            own = row == column
            share = 1 / (len(runs) if own else len(jobs) - len(runs))
            means[own] = weighted_sum([(share, cell), *([(1, means[own])] if own in means else [])])
        totals.add("self", means[True])
        totals.add("cross", means[False])
        totals.add("gap", means[True], minus=means[False])

    matrix = [[totals.estimates(f"{row} {column}") for column in places] for row in places]
    return CrossPlay(
        game=game.id,
        teams=[team.name for team in players],
        privileged=[team.privileged for team in players],
        settings=game.settings,
        team_settings=[team.settings for team in players],
        seeds=seeds,
        matrix=matrix,
        self_play=totals.estimates("self"),
        cross_play=totals.estimates("cross"),
        gap=totals.estimates("gap"),
        first_seat=game.roles[0].seats[0],
        device=devices.describe(),
        heistjax=__version__,
        runs=list(map(len, runs)),
    )


def _configured(game: Game, teams: Any, settings: Changes) -> tuple[Game, list[list[Team]]]:
    if isinstance(teams, str) or not isinstance(teams, Sequence):
        raise InputError(f"teams must be a list of teams, not {quote(teams)}")
    if not 2 <= len(teams) <= MOST_TEAMS:
        raise InputError(f"cross-play needs from 2 to {MOST_TEAMS} teams, not {len(teams)}")
    if sum(len(role.seats) for role in game.roles) < 2:
        raise InputError(f"{game.id} has one seat, so its teams cannot be paired: use compare")
    declared = [configure_both(game, team).declared for team in teams]
    changes = canonical(settings or {}, {k: x for own in declared for k, x in own.items()})
    setups = [
        configure_runs(game, team, {k: x for k, x in changes.items() if k in own})
        for team, own in zip(teams, declared, strict=True)
    ]
    labels = [own[0].team.label for own in setups]
    if twice := [label for label in labels if labels.count(label) > 1]:
        raise InputError(
            f"two teams are named {quote(twice[0])}: give each once, or in Python rename one with "
            "team.replace(name=...)"
        )
    return setups[0][0].game, [[setup.team for setup in own] for own in setups]
