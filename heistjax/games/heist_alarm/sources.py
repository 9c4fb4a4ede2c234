"""What raised the meter in a recorded episode, as the reference engine counts it."""

from collections.abc import Sequence

from heistjax.core import Plain
from heistjax.core.hooks import Sources
from heistjax.games.heist_alarm.rules import ABSENT
from heistjax.reference import heist_alarm
from heistjax.reference.heist_alarm.board import Board


class _Following(heist_alarm.Engine):
    """It plays on a recorded board, and its guards go where they were recorded to."""

    def __init__(self, board: Plain, frames: Sequence[Plain], settings: Plain) -> None:
        self._given, self._frames = board, frames
        super().__init__(0, **settings)

    def _board(self, guards: int, cameras: int) -> Board:
        rows = self._given["floor"]
        floor = frozenset((x, y) for y, row in enumerate(rows) for x, on in enumerate(row) if on)
        things = [tuple(self._given[name]) for name in ("terminal", "loot", "exit")]
        names = ("cameras", "doors", "starts", "guard_starts")
        lists = [[(x, y) for x, y in self._given[name] if x != ABSENT] for name in names]
        return Board._make([len(rows), floor, *things, *lists])

    def _move_guards(self) -> None:
        tiles = self._frames[self.tick + 1]["state"]["guards"]
        for guard, (x, y) in zip(self.guards, tiles, strict=True):
            guard.tile = x, y

    def _look(self, seat: int) -> None:
        """Fog raises no alarm."""


def of_alarm(board: Plain, frames: Sequence[Plain], settings: Plain) -> Sources:
    """Returns the sources, largest first, or none if other rules than ours moved the meter."""
    needed = {name: settings[name] for name in ("side", "doors", "max_ticks", "alarm_limit")}
    engine, totals = _Following(board, frames, needed), [dict[str, float]()]
    for frame in frames[1:]:
        engine.step(frame["actions"])
        if engine.alarm != frame["state"]["alarm"]:
            return {}
        totals.append(dict(engine.raised))
    names = sorted(filter(totals[-1].get, totals[-1]), key=lambda name: -totals[-1][name])
    return {name: [x.get(name, 0.0) for x in totals] for name in names}
