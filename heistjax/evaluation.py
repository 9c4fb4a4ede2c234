"""Judging a team on boards that training never draws, and testing whether its talk is real.

A message is changed on its way to the listener. The sender still pays for it, so a loss is what the
message told, and not what it cost.
"""

import dataclasses
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax import __version__, devices, headroom, rollouts
from heistjax.core import Game, Team, choose
from heistjax.errors import InputError, Progress, checked_progress, whole_number
from heistjax.plans import Changes
from heistjax.results import estimate_columns
from heistjax.settings import Value, canonical
from heistjax.stats import Estimate, Tally
from heistjax.tables import assignments, labelled, signed, table, wrapped
from heistjax.teams import TeamSpec, configure_both, make_team

LANES = 512  # fixed, because it decides whose messages a shuffle hands to whom
MOST_SEEDS = 10**7

_HEARD, _DELAYED, _TAPE = range(3)  # where a listener's message comes from

Tape = dict[str, dict[str, Array]]  # by role and feature: [tick, seats, ...]


@dataclasses.dataclass(frozen=True)
class Check:
    """The team under one change."""

    metrics: dict[str, Estimate]
    loss: dict[str, Estimate]  # the unchanged team's figure minus this one's, paired by seed


@dataclasses.dataclass(frozen=True, repr=False)
class Evaluation:
    game: str
    team: str
    privileged: bool
    settings: dict[str, Value]
    seeds: int
    metrics: dict[str, Estimate]
    checks: dict[str, Check]
    device: str
    heistjax: str

    def to_dict(self) -> dict[str, Any]:
        """Plain data, as `--json` prints it."""
        return dataclasses.asdict(self)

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
        return "\n".join([*lines, "", *signed(self.device)])


def evaluate(
    game: str | Game,
    team: TeamSpec = None,
    seeds: int = 10_000,
    *,
    settings: Changes = None,
    partners: Sequence[TeamSpec] = (),
    progress: Progress = None,
) -> Evaluation:
    """Play the first `seeds` seeds whose boards training never draws.

    In a game with messages, they are played again with those muted, delayed by a tick, and taken
    from another episode. For each of `partners` they are also played in cross-play: the first seat
    from `team`, and the others from the partner.
    """
    game, players = configure_both(game, team, settings)
    seeds, ticks = whole_number("seeds", seeds, 1, MOST_SEEDS), int(game.rules.max_ticks)
    report, others = checked_progress(progress), [make_team(game, x) for x in partners]
    changed = canonical(settings or {}, game.declared | players.declared)
    own = {name: value for name, value in changed.items() if name in players.declared}
    others = [x.configure(**{k: own[k] for k in own.keys() & x.declared}) for x in others]
    alone = _crossed(game, players, players)
    crossed = {f"with {other.label}": _crossed(game, players, other) for other in others}
    if len(crossed) < len(others):
        raise InputError("two partners have one name: rename one with team.replace(name=...)")
    silent = jax.tree.map(lambda x: np.broadcast_to(x, (LANES, ticks, *x.shape)), _silence(game))
    tallies: dict[tuple[str, str], dict[str, Tally]] = defaultdict(lambda: defaultdict(Tally))

    headroom.make_room()
    for start, batch in zip(range(0, seeds, LANES), unseen_seeds(game), strict=False):
        plain, tape = _play(game, alone, batch, _HEARD, silent)
        runs = {"": plain}
        if game.silence:
            neighbours = jax.tree.map(lambda x: np.roll(x, 1, 0), tape)
            runs["muted"] = _play(game, alone, batch, _TAPE, silent)[0]
            runs["delayed"] = _play(game, alone, batch, _DELAYED, silent)[0]
            runs["shuffled"] = _play(game, alone, batch, _TAPE, neighbours)[0]
        runs |= {k: _play(game, mixed, batch, _HEARD, silent)[0] for k, mixed in crossed.items()}
        results = {
            check: game.refine({k: np.asarray(v)[: seeds - start] for k, v in metrics.items()})
            for check, metrics in runs.items()
        }
        for check, metrics in results.items():
            for name in game.metric_names:
                tallies[check, "mean"][name].add(metrics[name])
                tallies[check, "loss"][name].add(results[""][name] - metrics[name].astype(float))
        report(min(start + LANES, seeds), seeds)

    def estimates(check: str, kind: str) -> dict[str, Estimate]:
        return {
            name: dataclasses.replace(tally.estimate(), rate=tallies["", "mean"][name].rate)
            for name, tally in tallies[check, kind].items()
        }

    checks = {k: Check(estimates(k, "mean"), estimates(k, "loss")) for k in results if k}
    about = (game.id, players.name, players.privileged, game.settings | players.settings, seeds)
    return Evaluation(*about, estimates("", "mean"), checks, devices.describe(), __version__)


def unseen_seeds(game: Game) -> Iterator[np.ndarray]:
    """`LANES` at a time, from 1 up: every seed, or where boards are held out, only theirs."""
    waiting: np.ndarray = np.zeros(0, np.uint32)
    for start in range(1, 2**31 - LANES, LANES):
        batch = np.arange(start, start + LANES, dtype=np.uint32)
        if type(game).held_out is not Game.held_out:
            batch = batch[np.asarray(_held_out(game, batch))]
        waiting = np.concatenate([waiting, batch])
        if len(waiting) >= LANES:
            yield waiting[:LANES]
            waiting = waiting[LANES:]


@jax.jit
def _held_out(game: Game, seeds: Array) -> Array:
    return jax.vmap(lambda seed: game.held_out(game.reset(seed, game.rules)))(seeds)


def _crossed(game: Game, first: Team, rest: Team) -> Team:
    """By seat and with no name, so that like teams share one compiled program."""
    seats = [(role, seat) for role in game.roles for seat in role.seats]
    return Team("", {s: (rest if i else first).policy(r, s) for i, (r, s) in enumerate(seats)})


def _silence(game: Game) -> Any:
    """One tick of a tape on which nothing is said."""
    return {
        role.name: {
            f.name: np.full((len(role.seats), *f.shape), game.silence[role.name][f.name], f.dtype)
            for f in role.features
            if f.name in game.silence[role.name]
        }
        for role in game.roles
        if role.name in game.silence
    }


@jax.jit
def _play(game: Game, team: Team, seeds: Array, source: Any, given: Tape) -> tuple[Any, Tape]:
    """The final metrics, and a tape of what was really sent."""
    silence = _silence(game)

    def turn(episode: rollouts.Episode, last: Any, taped: Any) -> tuple[rollouts.Episode, Any]:
        views = game.observe(episode.state, game.rules)
        sent = {role: {name: views[role].obs[name] for name in silence[role]} for role in silence}
        heard = choose(source == _HEARD, sent, choose(source == _DELAYED, last, taped))
        views |= {role: views[role]._replace(obs=views[role].obs | heard[role]) for role in heard}
        memories, actions = rollouts.decide(game, team, episode, views)
        state = game.step(episode.state, actions, game.rules)[0]
        return rollouts.Episode(state, memories), choose(episode.state.done, silence, sent)

    def tick(now: tuple[Any, ...]) -> tuple[Any, ...]:
        number, episodes, last, tape = now
        episodes, sent = jax.vmap(turn)(episodes, last, jax.tree.map(lambda x: x[:, number], given))
        return (
            number + 1,
            episodes,
            sent,
            jax.tree.map(lambda x, y: x.at[:, number].set(y), tape, sent),
        )

    episodes = jax.vmap(lambda seed: rollouts.begin(game, team, seed))(seeds)
    blank = jax.tree.map(lambda x, y: jnp.broadcast_to(y, x.shape), given, silence)
    start = (0, episodes, jax.tree.map(lambda x: x[:, 0], blank), blank)
    _, episodes, _, tape = jax.lax.while_loop(lambda now: ~now[1].state.done.all(), tick, start)
    return jax.vmap(game.metrics, (0, None))(episodes.state, game.rules), tape
