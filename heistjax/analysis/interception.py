"""Playing a team with its messages changed on their way to the listeners.

The sender still pays for a message, so a loss is what it told, and not what it cost.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
from flax import struct

from heistjax._xla.trees import tree_index, tree_where
from heistjax.analysis import information
from heistjax.analysis.information import Notes
from heistjax.core import Game, State, Team, View
from heistjax.hosted.host import Host
from heistjax.hosted.seats import Said
from heistjax.runtime.jobs import Job, Metrics
from heistjax.runtime.rollouts import Episode, Overrule, Tick
from heistjax.runtime.runner import EpisodeRunner

RING = 512  # a shuffle hands each episode's messages to the next, round a ring of this many

_SENT, _DELAYED, _GIVEN = range(3)  # where a listener's message comes from

Messages = dict[str, dict[str, Any]]  # by role and feature: [seats, ...], or [ticks, seats, ...]


class Intercepted(NamedTuple):
    metrics: Metrics
    sent: Messages
    notes: dict[str, Notes]  # [ticks, seats]
    ticks: Any


class Interceptor:
    def __init__(self, game: Game, runner: EpisodeRunner, host: Host, ring: int) -> None:
        self._game, self._runner, self._host, self._ring = game, runner, host, ring
        self._ticks = int(game.rules.max_ticks) if game.silence else 0

    def play(
        self, team: Team, seeds: np.ndarray, source: int = _SENT, given: Messages | None = None
    ) -> Intercepted:
        """Play `seeds` with messages from `source`. `given` is by default silence."""
        shape = len(seeds), self._ticks
        given = given or jax.tree.map(
            lambda x: np.broadcast_to(x, shape + x.shape), _silence(self._game)
        )
        job = _Intercepting(self._game, team, source, self._ticks)
        return Intercepted(*self._runner.play_one(job, seeds, given))

    def checks(self, team: Team, seeds: np.ndarray) -> Iterator[tuple[str, Intercepted]]:
        """Yields `seeds` as they are, named "", and then under each change to the messages."""
        host, usual, said = self._host, self._host.overhear, dict[int, Said]()
        host.on_episode = lambda episode: said.setdefault(episode.seed, episode.said)
        yield "", (played := self.play(team, seeds))
        if not self._game.silence:
            return
        donors, when = _shuffled(played.ticks, self._ticks, self._ring)

        def from_donor(seed: int, own: Said) -> Said:
            place = np.flatnonzero(seeds == seed)[0], len(own)
            return said[int(seeds[donors[place]])][: when[place]]

        # A model's free text goes beside the game's own channel, and is changed as that is.
        changes: dict[str, Any] = {
            "muted": (_GIVEN, None, lambda seed, own: []),
            "delayed": (_DELAYED, None, lambda seed, own: own[:-1]),
            "shuffled": (_GIVEN, tree_index(played.sent, (donors, when)), from_donor),
        }
        for name, (source, given, host.overhear) in changes.items():
            yield name, self.play(team, seeds, source, given)
        host.overhear = usual


class _Intercepting(Job):
    """An episode's `extra` has the messages given for every tick, and those sent on the last."""

    source: Any  # traced, so that every check shares one program
    room: int = struct.field(pytree_node=False)

    @property
    def ticks(self) -> int:
        return self.room

    def begin(self, state: State, extra: Messages) -> Episode:
        return super().begin(state, (extra, _silence(self.game)))

    def views(self, episode: Episode) -> dict[str, View]:
        (given, last), views = episode.extra, super().views(episode)
        changed = tree_where(self.source == _DELAYED, last, tree_index(given, episode.state.tick))
        heard = tree_where(self.source == _SENT, self._sent(episode), changed)
        return views | {k: views[k]._replace(obs=views[k].obs | own) for k, own in heard.items()}

    def advance(self, episode: Episode, overrule: Overrule | None = None) -> tuple[Episode, Tick]:
        after, tick = super().advance(episode, overrule)
        sent = jax.tree.map(
            lambda x, like: x.astype(like.dtype), self._sent(episode), episode.extra[1]
        )
        return after._replace(extra=(episode.extra[0], sent)), tick

    def output(self, before: Episode, after: Episode, tick: Tick) -> Any:
        """Returns plain tuples, as `finish` does, since a kept program may give no record."""
        given = before.state, tick.views, tick.actions, _silence(self.game)
        notes = information.take_notes(self.game, *given)
        return after.extra[1], {role: tuple(own) for role, own in notes.items()}

    def finish(self, episode: Episode, outputs: Any) -> tuple[Any, ...]:
        return super().finish(episode, ()), *(outputs or ({}, {})), episode.state.tick

    def with_metrics(self, outputs: Any, more: Metrics) -> Any:
        return outputs[0] | more, *outputs[1:]

    def on_host(self, outputs: tuple[Any, ...]) -> tuple[Any, ...]:
        metrics, sent, notes, ticks = outputs
        return super().on_host(metrics), sent, {k: Notes(*x) for k, x in notes.items()}, ticks

    def _sent(self, episode: Episode) -> Messages:
        views = super().views(episode)
        return {
            role: {k: views[role].obs[k] for k in own} for role, own in episode.extra[1].items()
        }


def _shuffled(lengths: np.ndarray, ticks: int, size: int = RING) -> tuple[np.ndarray, np.ndarray]:
    """Returns, by episode and tick, the episode and tick whose message is heard instead.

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


def _silence(game: Game) -> Messages:
    """Returns one tick on which nothing is said."""
    quiet: Messages = {role: {} for role in game.silence}
    for role in game.roles:
        for f in role.features:
            if (value := game.silence.get(role.name, {}).get(f.name)) is not None:
                quiet[role.name][f.name] = np.full((len(role.seats), *f.shape), value, f.dtype)
    return quiet
