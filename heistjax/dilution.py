"""Credit dilution: what each role's work is worth, and how little the reward says of it."""

import dataclasses
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from heistjax import __version__, devices
from heistjax.chunks import Metrics, Player
from heistjax.core import Duty, Game, Policy, Team
from heistjax.errors import InputError, Progress, checked_progress, seed_range
from heistjax.plans import Changes, Setup, make_plan
from heistjax.policies import Noisy
from heistjax.registry import game_ids, make
from heistjax.settings import Value
from heistjax.shifts import PART_SEEDS
from heistjax.stats import correlation, paired_rates, wilson
from heistjax.tables import assignments, labelled, signed, table, wrapped
from heistjax.teams import TeamSpec

NOISE = 0.2
_ROUNDING = 1e-9  # a return this near 0 is a sum that cancels, and not a loss


@dataclasses.dataclass(frozen=True)
class Measure:
    """A value and its 95% interval, or None for all three and the reason why."""

    value: float | None
    low: float | None
    high: float | None
    undefined: str | None = None


@dataclasses.dataclass(frozen=True)
class RoleCredit:
    """One role's measures, as `docs/heist.md` defines them. All but the last are shares of 1."""

    finished: Measure
    diluted: Measure
    importance: Measure
    ability: str | None  # the choice that `ability_importance` takes away
    ability_importance: Measure
    attribution: Measure


@dataclasses.dataclass(frozen=True, repr=False)
class Credit:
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

    def to_dict(self) -> dict[str, Any]:
        """Plain data, as `--json` prints it."""
        return dataclasses.asdict(self)

    def plot(self) -> Any:
        """A Matplotlib figure, with a panel for each measure."""
        from heistjax.dilution_plot import plot  # Matplotlib costs start-up time

        return plot(self)

    @property
    def title(self) -> str:
        last = self.first_seed + self.seeds - 1
        team = labelled(self.team, self.privileged)
        return f"{self.game}, team {team}, seeds {self.first_seed:,} to {last:,}"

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
    """Measure credit dilution for each role. The arguments are those of `sweep`.

    Every seed is played as it is, and again with each role hindered in turn.
    """
    plan = make_plan(game, {"": (team, None)}, seed_range(first_seed, seeds), settings, None)
    setup, duties = plan.rows[0][""], plan.game.duties
    if not duties:
        others = ", ".join(name for name in game_ids() if make(name).duties)
        raise InputError(f"{plan.game.id} has no tasks to give credit for: choose from {others}")
    counts = {role: _Counts(duty) for role, duty in duties.items()}
    trials = [(role, False) for role in duties]
    trials += [(role, True) for role, duty in duties.items() if duty.ability]
    wins = 0
    for plain, hindered in _parts(setup, trials, plan.seeds, Player(chunk), progress):
        wins += int(plain["success"].sum())
        for tally in counts.values():
            tally.add(plain)
        for (role, disabled), metrics in zip(trials, hindered, strict=True):
            counts[role].add_trial(disabled, plain["success"], metrics["success"])
    played = len(plan.seeds)
    return Credit(
        game=plan.game.id,
        team=setup.team.name,
        privileged=setup.team.privileged,
        settings=setup.settings,
        first_seed=plan.seeds.start,
        seeds=played,
        noise=NOISE,
        success=_share(wins, played),
        roles={role: tally.measures(played) for role, tally in counts.items()},
        device=devices.describe(),
        heistjax=__version__,
    )


def _hindered(setup: Setup, target: str | None = None, disabled: bool = False) -> Setup:
    """`setup` with one role noisy, or without its ability. Only traced values differ."""
    policies: dict[str, Policy] = {}
    for role in setup.game.roles:
        duty, barred = setup.game.duties.get(role.name), {}
        if duty and duty.ability:
            (head,) = (head for head in role.heads if head.name == duty.ability[0])
            choice = head.choices.index(duty.ability[1]) if role.name == target and disabled else -1
            barred = {head.name: (choice, head.idle)}
        noise = NOISE if role.name == target and not disabled else 0.0
        for seat in role.seats:
            policies[seat] = Noisy(setup.team.policy(role, seat), noise, barred)
    return Setup(setup.game, Team(setup.team.name, policies))


def _parts(
    setup: Setup, trials: list[tuple[str, bool]], seeds: range, player: Player, progress: Progress
) -> Iterator[tuple[Metrics, Iterator[Metrics]]]:
    """For each run of seeds: the plain episodes, then those of each trial as they are played."""
    setups = [_hindered(setup), *(_hindered(setup, *trial) for trial in trials)]
    done, report = 0, checked_progress(progress)

    def advance(episodes: int) -> None:
        nonlocal done
        done += episodes
        report(done, len(setups) * len(seeds))

    for start in range(0, len(seeds), PART_SEEDS):
        played = player.play(
            [(each, seeds[start : start + PART_SEEDS]) for each in setups], advance
        )
        yield next(played), played


class _Counts:
    """All that one role's measures need, in a size that does not grow with the seeds."""

    def __init__(self, duty: Duty) -> None:
        self.duty, self.finished, self.diluted = duty, 0, 0
        self.pairs: Counter[tuple[float, float]] = Counter()  # by bonus and final reward
        self.swings: dict[bool, Counter[str]] = defaultdict(Counter)  # by `disabled`

    def add(self, metrics: Metrics) -> None:
        if self.duty.task is None:
            return
        finished = metrics[self.duty.task]
        self.finished += int(finished.sum())
        self.diluted += int((finished & (metrics[self.duty.returned] < -_ROUNDING)).sum())
        final = sum(metrics[name] * weight for name, weight in self.duty.final.items())
        self.pairs.update(
            zip((finished * self.duty.bonus).tolist(), np.asarray(final).tolist(), strict=True)
        )

    def add_trial(self, disabled: bool, plain: np.ndarray, hindered: np.ndarray) -> None:
        lost, gained = int((plain & ~hindered).sum()), int((hindered & ~plain).sum())
        self.swings[disabled].update(lost=lost, gained=gained)

    def measures(self, episodes: int) -> RoleCredit:
        def drop(disabled: bool) -> Measure:
            swing = self.swings[disabled]
            return Measure(*paired_rates(swing["lost"], swing["gained"], episodes))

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
