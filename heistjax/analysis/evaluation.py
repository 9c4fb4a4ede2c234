"""Evaluating a team on boards that training never draws, and testing whether its talk is real."""

import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from heistjax._util.seed_lists import Seeds, count_or_list
from heistjax._util.settings import Value, canonical
from heistjax._util.tables import assignments, counted, labelled, signed, table, wrapped
from heistjax._version import __version__
from heistjax.agents.population import populations
from heistjax.analysis import information
from heistjax.analysis.information import Sample, Talk
from heistjax.analysis.interception import RING, Interceptor
from heistjax.core import Game, Team
from heistjax.errors import InputError, Progress, checked_progress, whole_number
from heistjax.hosted.host import Host, added_metrics, padded
from heistjax.provenance.fingerprints import weights_digest
from heistjax.runtime import devices
from heistjax.runtime.runner import EpisodeRunner
from heistjax.runtime.seeds import unseen_seeds
from heistjax.sweeps.results import Result, estimate_columns
from heistjax.sweeps.statistics import Estimate, OverRuns, Played, Totals, over_runs
from heistjax.teams import (
    Changes,
    TeamSpec,
    configure_both,
    configure_runs,
    seed_count,
    trained_seeds,
)

MOST_SEEDS = 10**7
AMONG_RUNS = "cross-play"  # the check that pairs a team's runs with each other


@dataclasses.dataclass(frozen=True)
class Check:
    """The team under one change."""

    metrics: dict[str, Estimate]
    loss: dict[str, Estimate]  #: the unchanged team's figure minus this one's, paired by seed


@dataclasses.dataclass(frozen=True, repr=False)
class Evaluation(Result):
    game: str
    team: str
    privileged: bool
    settings: dict[str, Value]
    seeds: int
    metrics: dict[str, Estimate]
    checks: dict[str, Check]
    device: str
    heistjax: str
    talk: dict[str, Talk] = dataclasses.field(default_factory=dict)  #: by role that listens
    runs: int = 1  #: of a trained team, each of which played every seed
    listed: bool = False  #: whether the seeds were given as a list, and may not be unseen
    #: By role or seat with a population, and by partner: the metrics of the seeds that drew it.
    partners: dict[str, dict[str, dict[str, Estimate]]] = dataclasses.field(default_factory=dict)

    def __repr__(self) -> str:
        team = labelled(self.team, self.privileged, self.runs)
        seeds = counted(self.seeds, "listed seed" if self.listed else "unseen seed")
        lines = wrapped(f"{self.game}, team {team}, {seeds}")
        lines += [*wrapped(assignments(self.settings)), ""]
        lines += table([["metric", *self.metrics], *estimate_columns(self.metrics.values())])
        if self.checks:
            name, checks = next(iter(self.metrics)), self.checks.values()
            means = estimate_columns([check.metrics[name] for check in checks], name)[0]
            losses = estimate_columns([check.loss[name] for check in checks], "paired loss")
            lines += ["", *table([["check", *self.checks], means, *losses])]
        for place, own in self.partners.items():
            name = next(iter(self.metrics))
            columns = estimate_columns([x[name] for x in own.values()], name)
            lines += ["", *table([[f"with {place}", *own], *columns])]
        for role, talk in self.talk.items():
            lines += ["", *information.lines(role, talk)]
        return "\n".join([*lines, "", *signed(self.device)])


def evaluate(
    game: str | Game,
    team: TeamSpec = None,
    seeds: Seeds = None,
    *,
    settings: Changes = None,
    partners: Sequence[TeamSpec] = (),
    progress: Progress = None,
) -> Evaluation:
    """Evaluate a team on the first seeds whose boards training never draws, or on listed ones.

    In a game with messages, they are played again with those muted, delayed and shuffled.

    Args:
        game, team, seeds, settings, progress: As for `sweep`.
        partners: Teams for cross-play. The first seat is `team`'s, and the rest are the partner's.
    Returns:
        An estimate of each of the `metrics`, and the `checks`: their `metrics` and paired `loss`.
        In `talk`, the bits that messages share with senders' knowledge and listeners' actions.
    Raises:
        InputError: For bad input, or two partners of one name.
    """
    setups = configure_runs(game, team, settings)
    game, runs = setups[0].game, [setup.team for setup in setups]
    if not isinstance(chosen := count_or_list(seeds), np.ndarray):
        chosen = whole_number(
            "seeds", seed_count(chosen, game, [runs[0], *partners]), 1, MOST_SEEDS
        )
    changed = canonical(settings or {}, setups[0].declared)
    others: dict[str, list[Team]] = {}
    for partner in partners:
        known = configure_both(game, partner).declared.keys() - game.declared.keys()
        own = configure_runs(game, partner, {k: x for k, x in changed.items() if k in known})
        others[f"with {own[0].team.label}"] = [setup.team for setup in own]
    if len(others) < len(partners):
        raise InputError("two partners have one name: rename one with team.replace(name=...)")
    trained = trained_seeds(game, [team, *partners])
    return Trial(game, runs, chosen, others, progress=progress, trained=trained).result()


class Trial:
    """A team's runs on unseen seeds, under every check. Making one plays them.

    Every run plays every seed, alone and with each run of each partner. With `among_runs`, it also
    plays them once more, shared evenly among the team's other runs as its partners. The seeds are
    those `given`, or that many with other boards than the `trained` ones.
    """

    def __init__(
        self,
        game: Game,
        runs: Sequence[Team],
        given: int | np.ndarray,
        partners: Mapping[str, Sequence[Team]],
        among_runs: bool = False,
        progress: Progress = None,
        trained: Any = (),
    ) -> None:
        self._listed = isinstance(given, np.ndarray)
        seeds = len(given) if isinstance(given, np.ndarray) else given
        self._game, self._runs, self._seeds, self._partners = game, runs, seeds, partners
        self._among_runs = among_runs and len(runs) > 1
        self._added = added_metrics([*runs, *(team for x in partners.values() for team in x)])
        self._totals, self._checks = Totals(), list[str]()
        self._samples = [{"": Sample(), "shuffled": Sample()} for _ in runs]

        ring = max(seeds, 2) if self._added else RING  # a model plays no seed that is not asked for
        room = -(-seeds // ring) * ring if game.silence else seeds
        unseen = unseen_seeds(game, room, trained)
        if self._listed:
            unseen = np.r_[given, np.setdiff1d(unseen, given)][:room]
        plays = [*runs] * (1 + 3 * bool(game.silence) + self._among_runs)
        plays += [crossed(game, run, x) for run in runs for own in partners.values() for x in own]
        report, total, host = checked_progress(progress), len(unseen) * len(plays), Host()
        runner = EpisodeRunner(
            None, lambda done, _: report(done * seeds // total, seeds), batch_divisor=4, host=host
        )
        host.allow((game, team, len(unseen)) for team in plays)
        self._interceptor = Interceptor(game, runner, host, ring)
        size = -(-8 * runner.lanes * devices.device_count() // ring) * ring
        for start in range(0, seeds, size):
            self._play(unseen[start : start + size], seeds - start)

    def result(self, run: int | None = None) -> Evaluation:
        """Returns the evaluation of one run, or by default of the mean of all runs."""
        runs = range(len(self._runs)) if run is None else [run]
        game, team, label = self._game, self._runs[runs[0]], "" if run is None else f"{run} "
        estimates = self._totals.estimates
        checks = {
            k: Check(estimates(f"{label}of {k}"), estimates(f"{label}loss {k}"))
            for k in self._checks
        }
        talk = information.mean(
            [information.measure(game, *self._samples[x].values()) for x in runs]
        )
        about = game.id, team.name, team.privileged, game.settings | team.settings, self._seeds
        return Evaluation(
            *about,
            estimates(f"{label}of "),
            checks,
            devices.describe(),
            __version__,
            talk,
            len(runs),
            self._listed,
            self.by_partner(label),
        )

    def by_partner(self, label: str = "", trimmed: bool = False) -> dict[str, Any]:
        """Returns the estimates for each partner that was drawn, by its role or seat and name."""
        estimates = functools.partial(self._totals.estimates, trimmed=trimmed)
        return {
            place: {k: x for k in own.names if (x := estimates(f"{label}as {place} {k}"))}
            for place, own in populations(self._runs[0].policies).items()
        }

    def interquartile_means(self) -> tuple[dict[str, Estimate], dict[str, dict[str, Estimate]]]:
        """Returns the interquartile means over runs: of the metrics, and of the losses."""
        losses = {k: self._totals.estimates(f"loss {k}", trimmed=True) for k in self._checks}
        return self._totals.estimates("of ", trimmed=True), losses

    def _play(self, seeds: np.ndarray, wanted: int) -> None:
        """Play `seeds` and count the first `wanted`. The rest only fill a shuffle's ring."""
        runs = [dict(self._checked(run, seeds, wanted)) for run in range(len(self._runs))]
        self._checks, name = [check for check in runs[0] if check], weights_digest(self._runs[0])
        mean = {check: over_runs(name, [run[check] for run in runs]) for check in runs[0]}
        for label, played in [("", mean), *((f"{number} ", x) for number, x in enumerate(runs))]:
            for check, metrics in played.items():
                self._totals.add(f"{label}of {check}", metrics)
                self._totals.add(f"{label}loss {check}", played[""], minus=metrics)
            for place, population in populations(self._runs[0].policies).items():
                drawn = np.asarray(population.drawn(seeds[:wanted]))
                for member in np.unique(drawn):
                    own = _among(played[""], drawn == member)
                    self._totals.add(f"{label}as {place} {population.names[member]}", own)

    def _checked(self, run: int, seeds: np.ndarray, wanted: int) -> Iterator[tuple[str, Played]]:
        game, team, interceptor = self._game, self._runs[run], self._interceptor

        def beside(partner: Team, seeds: np.ndarray) -> Any:
            return padded(
                interceptor.play(crossed(game, team, partner), seeds).metrics, self._added
            )

        for check, found in interceptor.checks(crossed(game, team, team), seeds):
            yield check, padded({k: x[:wanted] for k, x in found.metrics.items()}, self._added)
            if check in self._samples[run]:
                self._samples[run][check].add(found.notes, found.ticks[:wanted])
        seeds = seeds[:wanted]
        for check, others in self._partners.items():
            yield check, over_runs(check, [beside(partner, seeds) for partner in others])
        if self._among_runs:
            others = [*self._runs[run + 1 :], *self._runs[:run]][: len(seeds)]
            shares = [
                beside(x, own)
                for x, own in zip(others, np.array_split(seeds, len(others)), strict=True)
            ]
            yield (
                AMONG_RUNS,
                {name: np.concatenate([x[name] for x in shares]) for name in shares[0]},
            )


def _among(played: Played, chosen: np.ndarray) -> Any:
    if not isinstance(played, OverRuns):
        return {name: x[chosen] for name, x in played.items()}
    deviations = {k: [_among(x, chosen) for x in runs] for k, runs in played.deviations.items()}
    return OverRuns(_among(played.mean, chosen), deviations, played.rates)


def crossed(game: Game, first: Team, rest: Team) -> Team:
    """Returns a team with the first seat from `first`, and the others from `rest`.

    It is keyed by seat and has no name, so that like teams share one compiled program.
    """
    seats = [(role, seat) for role in game.roles for seat in role.seats]
    return Team("", {s: (rest if i else first).policy(r, s) for i, (r, s) in enumerate(seats)})
