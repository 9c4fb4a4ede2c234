"""A recorded frame as everything that a display shows of it. All its text is printable."""

from typing import NamedTuple

from heistjax._util.tables import printable
from heistjax.core import Plain, Role
from heistjax.replay.frames import ended
from heistjax.replay.traces import Trace


class Gauge(NamedTuple):
    name: str
    text: str
    share: float | None  # how full its bar is, if it has one


class Seat(NamedTuple):
    name: str
    board: list[str]
    facts: list[tuple[str, str]]
    did: str  # on the tick that led here
    reward: float
    active: bool


class Moment(NamedTuple):
    board: list[str]
    gauges: list[Gauge]
    chain: list[tuple[str, bool]]
    messages: list[str]
    seats: list[Seat]

    @property
    def glyphs(self) -> set[str]:
        return set().union(*self.board, *(row for seat in self.seats for row in seat.board))


def moment(trace: Trace, tick: int) -> Moment:
    frame, scene, game = trace.frames[tick], trace.scene(tick), trace.game
    meters, chain = game.standing(frame)
    gauges = [
        Gauge(name, scene.gauges.get(name, f"{value:g} of {most:g}"), _share(value, most))
        for name, (value, most) in meters.items()
    ]
    gauges += [Gauge(k, v, None) for k, v in scene.gauges.items() if k not in (*meters, "tick")]
    seats = [_seat(trace, frame, role, i) for role in game.roles for i in range(len(role.seats))]
    messages = list(map(printable, scene.messages))
    return Moment(scene.board, gauges, list(chain.items()), messages, seats)


def verdict(trace: Trace) -> str:
    """How the episode ended, in a few words."""
    gauges = trace.scene(-1).gauges
    score = f", score {gauges['score']}" if "score" in gauges else ""
    how = gauges.get("ending", "ended" if ended(trace.frames[-1]) else "stopped")
    return f"{how} at tick {len(trace.frames) - 1}{score}"


def _share(value: float, most: float) -> float:
    return round(min(value / most, 1), 3) if most else 0.0


def _seat(trace: Trace, frame: Plain, role: Role, index: int) -> Seat:
    views = frame["views"][role.name]
    scene = trace.game.draw_view(role.name, {k: v[index] for k, v in views["obs"].items()}).tidied()
    did, reward = "", 0.0
    if frame["outcome"]:
        head = role.heads[0]  # what the others say is in the log, if it was sent
        did = head.choices[frame["actions"][role.name][head.name][index]]
        did = {"yes": head.name, "no": "wait"}.get(did, did)
        reward = round(frame["outcome"]["reward"][role.name][index], 4) + 0.0
    name, active = role.seats[index].replace("_", " "), bool(views["active"][index])
    facts = list(scene.gauges.items()) + _remarks(trace, frame["tick"], role.seats[index])
    return Seat(name, scene.board, facts, did, reward, active)


def _remarks(trace: Trace, tick: int, seat: str) -> list[tuple[str, str]]:
    """A model's standing note, and whether it has just failed to answer."""
    notes = (trace.remarks(at).get(seat, {}).get("note") for at in range(tick, 0, -1))
    facts = [("note", printable(note))] if (note := next(filter(None, notes), "")) else []
    failed = trace.remarks(tick).get(seat, {}).get("fallback")
    return facts + [("reply", "none that could be read")] * bool(failed)
