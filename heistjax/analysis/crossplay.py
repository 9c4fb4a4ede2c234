"""Every pairing of several teams. Those with codes of their own do well only with themselves."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from heistjax._util.settings import USUAL_SEEDS, Value, canonical
from heistjax._util.tables import assignments, counted, labelled, panels, signed, table, wrapped
from heistjax._version import __version__
from heistjax.analysis.evaluation import MOST_SEEDS, crossed, unseen_seeds
from heistjax.core import Game, Team
from heistjax.errors import InputError, Progress, quote, whole_number
from heistjax.registry import make
from heistjax.runtime import devices
from heistjax.runtime.host_seats import models, with_model_metrics
from heistjax.runtime.jobs import Job
from heistjax.runtime.runner import EpisodeRunner
from heistjax.runtime.teams import Changes, TeamSpec, affordable, configure_both, make_team
from heistjax.sweeps.results import Result, estimate_columns
from heistjax.sweeps.statistics import Estimate, Totals

MOST_TEAMS = 32
_BATCH = 2**15  # seeds that every pair plays before any plays more


@dataclasses.dataclass(frozen=True, repr=False)
class CrossPlay(Result):
    """What `crossplay` returns. Printing it shows the game's first metric."""

    game: str
    teams: list[str]
    privileged: list[bool]
    settings: dict[str, Value]  # the game's
    team_settings: list[dict[str, Value]]
    seeds: int
    matrix: list[list[dict[str, Estimate]]]  # [first seat's team][the others' team][metric]
    self_play: dict[str, Estimate]  # the mean of the diagonal
    cross_play: dict[str, Estimate]  # the mean of the other cells
    gap: dict[str, Estimate]  # the first minus the second, paired by seed
    first_seat: str
    device: str
    heistjax: str

    def plot(self) -> Any:
        """A Matplotlib figure: the heat map of the game's first metric."""
        from heistjax.analysis.crossplay_plot import plot  # Matplotlib costs start-up time

        return plot(self)

    @property
    def title(self) -> str:
        return f"{self.game}, cross-play on {counted(self.seeds, 'unseen seed')}"

    @property
    def labels(self) -> list[str]:
        return list(map(labelled, self.teams, self.privileged))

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
    seeds: int = USUAL_SEEDS,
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
    game, players = _configured(make(game), teams, settings)
    seeds = whole_number("seeds", affordable(seeds, game, *players), 1, MOST_SEEDS)
    places = range(len(players))
    pairs = list(itertools.product(places, places))
    jobs = [Job(game, crossed(game, players[row], players[column])) for row, column in pairs]
    runner, totals = EpisodeRunner(None, progress, seeds * len(jobs)), Totals()
    runner.hosting.allow((game, job.team, seeds) for job in jobs)
    paid, unseen = any(map(models, players)), unseen_seeds(game, seeds)
    for start in range(0, seeds, _BATCH):
        own: dict[str, Any] = {}  # each seed's sum over the diagonal
        mixed: dict[str, Any] = {}
        for (row, column), job in zip(pairs, jobs, strict=True):
            metrics = runner.play_one(job, unseen[start : start + _BATCH])
            metrics = with_model_metrics(metrics) if paid else metrics
            totals.add(f"{row} {column}", metrics)
            sums = own if row == column else mixed
            sums |= {name: sums.get(name, 0.0) + values for name, values in metrics.items()}
        own = {name: x / len(players) for name, x in own.items()}
        mixed = {name: x / (len(pairs) - len(players)) for name, x in mixed.items()}
        totals.add("self", own)
        totals.add("cross", mixed)
        totals.add("gap", own, minus=mixed)

    matrix = [[totals.estimates(f"{row} {column}") for column in places] for row in places]

    def summary(group: str, least: int) -> dict[str, Estimate]:
        found = totals.estimates(group).items()
        return {k: _as_rate(x, least) if matrix[0][0][k].rate else x for k, x in found}

    return CrossPlay(
        game=game.id,
        teams=[team.name for team in players],
        privileged=[team.privileged for team in players],
        settings=game.settings,
        team_settings=[team.settings for team in players],
        seeds=seeds,
        matrix=matrix,
        self_play=summary("self", 0),
        cross_play=summary("cross", 0),
        gap=summary("gap", -1),
        first_seat=game.roles[0].seats[0],
        device=devices.describe(),
        heistjax=__version__,
    )


def _configured(game: Game, teams: Any, settings: Changes) -> tuple[Game, list[Team]]:
    if isinstance(teams, str) or not isinstance(teams, Sequence):
        raise InputError(f"teams must be a list of teams, not {quote(teams)}")
    if not 2 <= len(teams) <= MOST_TEAMS:
        raise InputError(f"cross-play needs from 2 to {MOST_TEAMS} teams, not {len(teams)}")
    if sum(len(role.seats) for role in game.roles) < 2:
        raise InputError(f"{game.id} has one seat, so its teams cannot be paired: use compare")
    declared = [game.declared | make_team(game, team).declared for team in teams]
    changes = canonical(settings or {}, {k: x for own in declared for k, x in own.items()})
    setups = [
        configure_both(game, team, {k: x for k, x in changes.items() if k in own})
        for team, own in zip(teams, declared, strict=True)
    ]
    labels = [setup.team.label for setup in setups]
    if twice := [label for label in labels if labels.count(label) > 1]:
        raise InputError(
            f"two teams are named {quote(twice[0])}: give each once, or in Python rename one with "
            "team.replace(name=...)"
        )
    return setups[0].game, [setup.team for setup in setups]


def _as_rate(x: Estimate, least: int) -> Estimate:
    """A mean of rates, with its interval kept to what is possible."""
    low, high = (end if end is None else float(np.clip(end, least, 1)) for end in (x.low, x.high))
    return Estimate(x.mean, x.se, low, high, rate=True)
