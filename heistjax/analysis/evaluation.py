"""Judging a team on boards that training never draws, and testing whether its talk is real.

A message is changed on its way to the listener. The sender still pays for it, so a loss is what the
message told, and not what it cost.
"""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from heistjax._util.settings import USUAL_SEEDS, Value, canonical
from heistjax._util.tables import assignments, labelled, signed, table, wrapped
from heistjax._version import __version__
from heistjax._xla.trees import tree_index, tree_where, tree_zeros
from heistjax.analysis import information
from heistjax.analysis.information import Notes, Sample, Talk
from heistjax.core import Game, State, Team
from heistjax.errors import InputError, Progress, checked_progress, whole_number
from heistjax.runtime import devices, rollouts
from heistjax.runtime.host_seats import Said, models, with_model_metrics
from heistjax.runtime.jobs import Job, MappedJob, Metrics
from heistjax.runtime.rollouts import Episode
from heistjax.runtime.runner import EpisodeRunner
from heistjax.runtime.teams import (
    Changes,
    TeamSpec,
    affordable,
    configure_both,
    make_team,
)
from heistjax.sweeps.results import Result, estimate_columns
from heistjax.sweeps.statistics import Estimate, Totals

RING = 512  # a shuffle hands each episode's messages to the next, round a ring of this many
MOST_SEEDS = 10**7

_SENT, _DELAYED, _GIVEN = range(3)  # where a listener's message comes from

Tape = dict[str, dict[str, Any]]  # an episode's messages, by role and feature: [ticks, seats, ...]


@dataclasses.dataclass(frozen=True)
class Check:
    """The team under one change."""

    metrics: dict[str, Estimate]
    loss: dict[str, Estimate]  # the unchanged team's figure minus this one's, paired by seed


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
    talk: dict[str, Talk] = dataclasses.field(default_factory=dict)  # by role that listens

    def __repr__(self) -> str:
        lines = wrapped(
            f"{self.game}, team {labelled(self.team, self.privileged)}, {self.seeds:,} unseen seeds"
        )
        lines += [*wrapped(assignments(self.settings)), ""]
        lines += table([["metric", *self.metrics], *estimate_columns(self.metrics.values())])
        if self.checks:
            name, checks = next(iter(self.metrics)), self.checks.values()
            means = estimate_columns([check.metrics[name] for check in checks], name)[0]
            losses = estimate_columns([check.loss[name] for check in checks], "paired loss")
            lines += ["", *table([["check", *self.checks], means, *losses])]
        for role, talk in self.talk.items():
            lines += ["", *information.lines(role, talk)]
        return "\n".join([*lines, "", *signed(self.device)])


def evaluate(
    game: str | Game,
    team: TeamSpec = None,
    seeds: int = USUAL_SEEDS,
    *,
    settings: Changes = None,
    partners: Sequence[TeamSpec] = (),
    progress: Progress = None,
) -> Evaluation:
    """Judge a team on the first seeds whose boards training never draws.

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
    game, players = configure_both(game, team, settings)
    seeds = affordable(seeds, game, players, *partners)
    seeds, report = whole_number("seeds", seeds, 1, MOST_SEEDS), checked_progress(progress)
    changed = canonical(settings or {}, game.declared | players.declared)
    own = {name: value for name, value in changed.items() if name in players.declared}
    others = [make_team(game, partner) for partner in partners]
    others = [make_team(game, x, **{k: own[k] for k in own.keys() & x.declared}) for x in others]
    mixed = {f"with {other.label}": crossed(game, players, other) for other in others}
    if len(mixed) < len(others):
        raise InputError("two partners have one name: rename one with team.replace(name=...)")

    teams, totals = {"": crossed(game, players, players)} | mixed, Totals()
    paid = any(map(models, teams.values()))
    ring = max(seeds, 2) if paid else RING  # a model plays no seed that is not asked for
    unseen = unseen_seeds(game, -(-seeds // ring) * ring if game.silence else seeds)
    total = len(unseen) * (len(teams) + 3 * bool(game.silence))
    runner = EpisodeRunner(None, lambda done, _: report(done * seeds // total, seeds), thinning=4)
    plays = [*teams.values(), *[players] * 3 * bool(game.silence)]
    runner.hosting.allow((game, team, len(unseen)) for team in plays)
    size = -(-runner.capacity(_Intercepted(game, players, _SENT)) // ring) * ring
    samples = {"": Sample(), "shuffled": Sample()}
    for start in range(0, seeds, size):
        played = {}
        for check, found in _checks(runner, game, teams, unseen[start : start + size], ring):
            played[check] = {name: x[: seeds - start] for name, x in found.metrics.items()}
            if check in samples:
                samples[check].add(found.notes, found.ticks[: seeds - start])
        played = {k: with_model_metrics(x) if paid else x for k, x in played.items()}
        for check, metrics in played.items():
            totals.add(check, metrics)
            totals.add(f"loss {check}", played[""], minus=metrics)

    checks = {k: Check(totals.estimates(k), totals.estimates(f"loss {k}")) for k in played if k}
    about = (game.id, players.name, players.privileged, game.settings | players.settings, seeds)
    talk = information.measure(game, *samples.values())
    return Evaluation(*about, totals.estimates(""), checks, devices.describe(), __version__, talk)


def unseen_seeds(game: Game, count: int) -> np.ndarray:
    """The first `count` from 1 up: of every seed, or where boards are held out, of theirs."""
    if type(game).held_out is Game.held_out:
        return np.arange(1, count + 1, dtype=np.uint32)
    runner, job, found = EpisodeRunner(), _HeldOut(game, Team("", {})), []
    for start in range(1, 2**31, size := runner.capacity(job)):
        found.append(start + np.flatnonzero(runner.play_one(job, range(start, start + size))))
        if sum(map(len, found)) >= count:
            break
    return np.concatenate(found)[:count].astype(np.uint32)


class _HeldOut(MappedJob):
    def output(self, state: State) -> Array:
        return self.game.held_out(state)


class _Played(NamedTuple):
    metrics: Metrics
    sent: Tape
    notes: dict[str, Notes]  # [ticks, seats]
    ticks: Any


class _Intercepted(Job):
    """An episode is given a tape. A tick at a time, it records over that, and takes notes."""

    source: Any  # traced, so that every check shares one program

    episodes_per_lane = 2  # since a call holds a tape for each

    def begin(self, state: State, extra: Tape) -> Episode:
        game, ticks = self.game, max(map(len, jax.tree.leaves(extra)), default=0)

        def notes() -> dict[str, Notes]:
            idle: Any = {
                role.name: {x.name: np.full(len(role.seats), x.idle) for x in role.heads}
                for role in game.roles
            }
            views = game.observe(state, game.rules)
            return information.take_notes(game, state, views, idle, _silence(game))

        blank = tree_zeros(jax.eval_shape(notes), ticks) if ticks else {}
        return super().begin(state, (extra, blank))

    def advance(self, episode: Episode) -> Episode:
        game, (tape, notes), tick = self.game, episode.extra, episode.state.tick
        views = game.observe(episode.state, game.rules)
        sent = {role: {name: views[role].obs[name] for name in tape[role]} for role in tape}
        delayed = self.source == _DELAYED
        taped = tree_where(delayed & (tick == 0), _silence(game), tree_index(tape, tick - delayed))
        heard = tree_where(self.source == _SENT, sent, taped)
        views |= {role: views[role]._replace(obs=views[role].obs | heard[role]) for role in heard}
        after, played = rollouts.advance(game, self.team, episode, views)
        given = episode.state, views, played.actions, _silence(game)
        latest = sent, information.take_notes(game, *given) if notes else {}
        extra = jax.tree.map(lambda x, y: x.at[tick].set(y, mode="drop"), episode.extra, latest)
        return after._replace(extra=extra)

    def finish(self, episode: Episode) -> tuple[Any, ...]:
        """The fields of `_Played`, in plain tuples, since a kept program may give no record."""
        sent, notes = episode.extra
        plain = {role: tuple(own) for role, own in notes.items()}
        return super().finish(episode), sent, plain, episode.state.tick

    def with_metrics(self, outputs: Any, more: Metrics) -> Any:
        return outputs[0] | more, *outputs[1:]

    def on_host(self, outputs: tuple[Any, ...]) -> tuple[Any, ...]:
        metrics, sent, notes, ticks = outputs
        return super().on_host(metrics), sent, {k: Notes(*x) for k, x in notes.items()}, ticks


def _shuffled(lengths: np.ndarray, ticks: int, size: int = RING) -> tuple[np.ndarray, np.ndarray]:
    """For each episode and tick: the other episode whose message it hears, and of which tick.

    That is the nearest before it in its ring that lasted so long. Once none did, they begin again.
    """
    ring, tick = np.arange(size)[:, None], np.arange(ticks)
    live = tick < lengths.reshape(-1, size, 1)
    latest = np.maximum.accumulate(
        np.where(np.tile(live, (1, 2, 1)), np.r_[ring, size + ring], -1), 1
    )
    nearest = latest[:, size - 1 : -1]
    lasting = (nearest > ring).sum(2, keepdims=True)
    # Not from tick 0, on which nothing has been said yet.
    again = np.minimum(1 + (tick - 1) % np.maximum(lasting - 1, 1), lasting - 1)
    when = np.where(tick < lasting, tick, again)
    donors = (
        np.take_along_axis(nearest, when, 2) % size + size * np.arange(len(live))[:, None, None]
    )
    return donors.reshape(-1, ticks), when.reshape(-1, ticks)


def _checks(
    runner: EpisodeRunner, game: Game, teams: dict[str, Team], seeds: np.ndarray, ring: int
) -> Iterator[tuple[str, _Played]]:
    """`seeds` under each check. The unchanged team, named "", comes first."""
    shape = (len(seeds), int(game.rules.max_ticks))
    silent = jax.tree.map(lambda x: np.broadcast_to(x, shape + x.shape), _silence(game))
    hosting, usual, said = runner.hosting, runner.hosting.overhear, dict[int, Said]()
    for check, team in teams.items():
        hosting.on_episode = lambda episode: said.setdefault(episode.seed, episode.said)
        played = _Played(*runner.play_one(_Intercepted(game, team, _SENT), seeds, silent))
        yield check, played
        if not game.silence or check:
            continue
        donors, when = _shuffled(played.ticks, shape[1], ring)

        def anothers(seed: int, own: Said, donors: Any = donors, when: Any = when) -> Said:
            place = np.searchsorted(seeds, seed), len(own)
            return said[int(seeds[donors[place]])][: when[place]]

        # A model's free text goes beside the game's own channel, and is changed as that is.
        changes: dict[str, Any] = {
            "muted": (_GIVEN, silent, lambda seed, own: []),
            "delayed": (_DELAYED, silent, lambda seed, own: own[:-1]),
            "shuffled": (_GIVEN, tree_index(played.sent, (donors, when)), anothers),
        }
        for name, (source, given, hosting.overhear) in changes.items():
            yield name, _Played(*runner.play_one(_Intercepted(game, team, source), seeds, given))
        hosting.overhear = usual


def crossed(game: Game, first: Team, rest: Team) -> Team:
    """By seat and with no name, so that like teams share one compiled program."""
    seats = [(role, seat) for role in game.roles for seat in role.seats]
    return Team("", {s: (rest if i else first).policy(r, s) for i, (r, s) in enumerate(seats)})


def _silence(game: Game) -> Tape:
    """One tick of a tape on which nothing is said."""
    tape: Tape = {role: {} for role in game.silence}
    for role in game.roles:
        for f in role.features:
            if (value := game.silence.get(role.name, {}).get(f.name)) is not None:
                tape[role.name][f.name] = np.full((len(role.seats), *f.shape), value, f.dtype)
    return tape
