"""One episode, in which some seats' choices are given and the rest wait or follow a team."""

import jax
import numpy as np

from heistjax.core import Game, Plain, Team, Word
from heistjax.hosted.host import Host
from heistjax.replay.engines import Engines
from heistjax.replay.frames import JaxEpisodes, ReferenceEpisode, ended
from heistjax.replay.traces import Trace, add_remarks, as_played


class Table:
    """The reference engine keeps the game, so nothing compiles unless a team plays too."""

    def __init__(self, game: Game, seed: int, team: Team | None) -> None:
        self.game, self._team = game, team
        self._engine = ReferenceEpisode(game, seed, Engines(game)(seed))
        self.seats = [(role, index) for role in game.roles for index in range(len(role.seats))]
        label, settings = (f"human with {team.label}", team.settings) if team else ("human", {})
        self.trace = Trace(game, seed, label, settings, self._engine.board, [self._engine.frame])
        host = Host()
        host.allow([(game, team, 1)] if team else [])
        self._batch = JaxEpisodes(game, [seed], host) if team else None

    @property
    def tick(self) -> int:
        return len(self.trace.frames) - 1

    @property
    def ended(self) -> bool:
        return ended(self.trace.frames[-1])

    def allows(self, seat: int, word: Word) -> bool:
        role, index = self.seats[seat]
        legal = self.trace.frames[-1]["views"][role.name]["legal"]
        return all(legal[head][index][choice] for head, choice in word.items())

    def step(self, given: dict[int, Word]) -> None:
        """Play one tick. A seat in `given` idles on the heads that its word leaves out."""
        names = [role.seats[index] for role, index in self.seats]
        actions = self._others([names[seat] for seat in given])
        for seat, word in given.items():
            role, index = self.seats[seat]
            for head in role.heads:
                actions[role.name][head.name][index] = word.get(head.name, head.idle)
        self._engine.step(actions)
        self.trace.frames.append(self._engine.frame)
        if self._batch and self._team:
            lanes = len(self._batch.seeds)
            played = {
                role: {head: np.array([x] * lanes, np.int32) for head, x in heads.items()}
                for role, heads in actions.items()
            }
            self._batch.overrule(self._team, played)
            self._batch.step(played)
            for episode in self._batch.hosted:
                add_remarks(self.trace.frames[-1], episode.remarks[-1])

    def _others(self, taken: list[str]) -> Plain:
        """Returns what every seat would do now, left to itself."""
        if self._batch and self._team:
            meant = jax.device_get(self._batch.decide(self._team, taken))
            return as_played(self.game, jax.tree.map(lambda x: x[0].tolist(), meant))
        return {
            role.name: {head.name: [head.idle] * len(role.seats) for head in role.heads}
            for role in self.game.roles
        }
