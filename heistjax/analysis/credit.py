"""Credit dilution: what each role's work is worth, and how little the reward says of it."""

import dataclasses
import math
from collections import Counter, defaultdict
from typing import Any

import numpy as np

from heistjax._util.settings import Value
from heistjax._util.tables import assignments, labelled, seed_span, signed, table, wrapped
from heistjax._version import __version__
from heistjax.analysis.credit_measures import Measure, RoleCredit
from heistjax.analysis.hindering import Hindered
from heistjax.core import Duty, Game
from heistjax.errors import InputError, Progress, seed_range
from heistjax.hosted.host import Host
from heistjax.registry import GAMES, make
from heistjax.runtime import devices
from heistjax.runtime.jobs import Job, Metrics
from heistjax.runtime.runner import EpisodeRunner
from heistjax.sweeps.results import Result
from heistjax.sweeps.scheduler import PART_SEEDS
from heistjax.sweeps.spec import make_spec
from heistjax.sweeps.statistics import Moments, correlation, paired_difference, wilson
from heistjax.teams import Changes, Setup, TeamSpec

NOISE = 0.2
_ROUNDING = 1e-9  # a return this near 0 is a sum that cancels, and not a loss


@dataclasses.dataclass(frozen=True, repr=False)
class Credit(Result):
    """What `credit` returns. Printing it shows its tables."""

    game: str
    team: str
    privileged: bool
    settings: dict[str, Value]
    first_seed: int
    seeds: int
    noise: float
    success: Measure
    roles: dict[str, RoleCredit]
    device: str
    heistjax: str

    def plot(self) -> Any:
        """Returns a Matplotlib figure, with a panel for each measure."""
        from heistjax.analysis.credit_plot import plot  # Matplotlib costs start-up time

        return plot(self.roles, self.noise, f"{self.title}: {self.success.value:.1%} won")

    @property
    def title(self) -> str:
        team = labelled(self.team, self.privileged)
        return f"{self.game}, team {team}, {seed_span(self.first_seed, self.seeds)}"

    def __repr__(self) -> str:
        roles = self.roles.items()
        rows = [("wins, %", "all", self.success)]
        rows += [("task finished, %", name, x.finished) for name, x in roles]
        rows += [("diluted share, %", name, x.diluted) for name, x in roles]
        rows += [("importance, points", name, x.importance) for name, x in roles]
        rows += [
            ("importance, points", f"{name}, no {x.ability}", x.ability_importance)
            for name, x in roles
            if x.ability
        ]
        cells = [(*row[:2], *_cells(row[2], 100, 1)) for row in rows]
        cells += [("attribution index", name, *_cells(x.attribution, 1, 3)) for name, x in roles]
        columns = zip(("measure", "role", "value", "95% interval"), *cells, strict=True)
        lines = [*wrapped(self.title), *wrapped(assignments(self.settings)), ""]
        lines += table([list(column) for column in columns], left=2)
        return "\n".join([*lines, "", *signed(self.device)])


def _cells(x: Measure, scale: int, places: int) -> tuple[str, str]:
    if x.value is None or x.low is None or x.high is None:
        return "undefined", str(x.undefined)
    value, low, high = (f"{scale * number:z.{places}f}" for number in (x.value, x.low, x.high))
    return value, f"{low} to {high}"


def credit(
    game: str | Game,
    team: TeamSpec = None,
    seeds: int = 10_000,
    *,
    first_seed: int = 1,
    settings: Changes = None,
    chunk: int | None = None,
    progress: Progress = None,
) -> Credit:
    """Measure credit dilution. Each seed is played as it is, and with each role hindered in turn.

    Args:
        game, team, seeds, first_seed, settings, chunk, progress: As for `sweep`.
    Returns:
        The rate of `success`, and the measures of each of the `roles`. `plot()` draws them.
    Raises:
        InputError: For bad input, or a game that declares no `duties`.
    """
    spec = make_spec(game, {"": (team, None)}, seed_range(first_seed, seeds), settings, None)
    setup, duties = spec.first, spec.game.duties
    if not duties:
        others = ", ".join(name for name in GAMES if make(name).duties)
        raise InputError(
            f"{spec.game.id} has no tasks to give credit for: choose from {others}, "
            "or give your own game the hook duties"
        )
    counts = {role: _Counts(duty) for role, duty in duties.items()}
    trials = [(role, False) for role in duties]
    trials += [(role, True) for role, duty in duties.items() if duty.ability]
    jobs = [_hindered(setup), *(_hindered(setup, *trial) for trial in trials)]
    wins, played = 0, len(spec.seeds)
    runner = EpisodeRunner(chunk, progress, len(jobs) * played, host=Host())
    for start in range(0, played, PART_SEEDS):
        results = runner.play((job, spec.seeds[start : start + PART_SEEDS]) for job in jobs)
        plain = next(results)
        wins += int(plain["success"].sum())
        for role in counts.values():
            role.add(plain)
        for (name, disabled), hindered in zip(trials, results, strict=True):
            counts[name].drops[disabled] += paired_difference(plain["success"], hindered["success"])
    return Credit(
        game=spec.game.id,
        team=setup.team.name,
        privileged=setup.team.privileged,
        settings=setup.settings,
        first_seed=spec.seeds.start,
        seeds=played,
        noise=NOISE,
        success=_share(wins, played),
        roles={name: role.measures(played) for name, role in counts.items()},
        device=devices.describe(),
        heistjax=__version__,
    )


def _hindered(setup: Setup, target: str | None = None, disabled: bool = False) -> Job:
    """Returns `setup` with one role noisy, or without its ability. Only traced values differ."""
    noise, barred = {}, {}
    for role in setup.game.roles:
        duty = setup.game.duties.get(role.name)
        if duty and duty.ability:
            (head,) = (head for head in role.heads if head.name == duty.ability[0])
            choice = head.choices.index(duty.ability[1]) if role.name == target and disabled else -1
            barred[role.name] = {head.name: choice}
        noise[role.name] = NOISE if role.name == target and not disabled else 0.0
    return Hindered(*setup, noise, barred)


class _Counts:
    """All that one role's measures need, in a size that does not grow with the seeds."""

    def __init__(self, duty: Duty) -> None:
        self.duty, self.finished, self.diluted = duty, 0, 0
        self.pairs: Counter[tuple[float, float]] = Counter()  # by bonus and final reward
        self.drops: dict[bool, Moments] = defaultdict(Moments)  # in wins, by `disabled`

    def add(self, metrics: Metrics) -> None:
        if self.duty.task is None:
            return
        finished = metrics[self.duty.task]
        self.finished += int(finished.sum())
        self.diluted += int((finished & (metrics[self.duty.returned] < -_ROUNDING)).sum())
        final = sum(metrics[name] * weight for name, weight in self.duty.final.items())
        bonuses = (finished * self.duty.bonus).tolist()
        self.pairs.update(zip(bonuses, np.asarray(final).tolist(), strict=True))

    def measures(self, episodes: int) -> RoleCredit:
        def drop(disabled: bool) -> Measure:
            x = self.drops[disabled].estimate()
            return Measure(x.mean, x.low, x.high)

        ability, idle = self.duty.ability, _undefined("no task")
        diluted = (
            _share(self.diluted, self.finished) if self.finished else _undefined("never finished")
        )
        return RoleCredit(
            finished=_share(self.finished, episodes) if self.duty.task else idle,
            diluted=diluted if self.duty.task else idle,
            importance=drop(False),
            ability=ability[1] if ability else None,
            ability_importance=drop(True) if ability else _undefined("no ability"),
            attribution=self._attribution() if self.duty.task else idle,
        )

    def _attribution(self) -> Measure:
        for name, values in zip(
            ("bonus", "final reward"), zip(*self.pairs, strict=True), strict=True
        ):
            if math.isclose(min(values), max(values), abs_tol=_ROUNDING):
                return _undefined(f"{name} never varies")
        return Measure(*correlation(self.pairs))


def _share(hits: int, count: int) -> Measure:
    return Measure(hits / count, *wilson(hits, count))


def _undefined(reason: str) -> Measure:
    return Measure(None, None, None, reason)
