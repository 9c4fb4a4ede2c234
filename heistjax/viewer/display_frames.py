"""A recorded frame as everything that a display shows of it. All its text is printable."""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from heistjax._util.tables import isolated, printable
from heistjax.core import Game, Piece, Plain, Role
from heistjax.core.specs import seats_of
from heistjax.replay import story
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
    fate: str  # how and when its part ended, if it has
    why: str  # what `explain` noted of the tick that led here
    corner: tuple[int, int] | None  # where its view begins on the whole board, if that is known


class Entry(NamedTuple):
    """A line of the log."""

    kind: str  # as an event's
    text: str
    gloss: str  # what a message means and cost


class Chart(NamedTuple):
    """What raised a meter."""

    name: str
    most: float
    sources: list[tuple[str, list[float]]]  # each one's total so far, by tick


class DisplayFrame(NamedTuple):
    board: list[str]
    gauges: list[Gauge]
    chain: list[tuple[str, bool]]
    entries: list[Entry]
    seats: list[Seat]
    pieces: list[Piece]
    together: list[str]

    @property
    def messages(self) -> list[str]:
        return [entry.text for entry in self.entries if entry.kind == "message"]

    @property
    def glyphs(self) -> set[str]:
        views = (row for seat in self.seats for row in seat.board)
        return set().union(*self.board, *views, *(piece.glyph for piece in self.pieces))


class DisplayFrames:
    """An episode's frames for display, by tick. What needs them all is worked out once."""

    def __init__(self, trace: Trace) -> None:
        self._trace, events = trace, story.events(trace)
        self.ending = printable(events[-1].text)
        self._learnt = (
            [] if trace._differences else trace.game.narrate_seats(trace.board, trace.frames)
        )
        self._events = {k: list(x) for k, x in itertools.groupby(events, lambda x: x.tick)}
        self._fates: dict[str | None, list[tuple[int, str]]] = defaultdict(list)
        self._notes: dict[str, list[tuple[int, str]]] = defaultdict(list)
        for tick, kind, text, seat in events:
            if kind in ("escape", "loss"):
                rows = (x for x in trace.noted(tick, "explain", dict) if x.get("seat") == seat)
                cause = "".join(f" ({row['cause']})" for row in rows if row.get("cause"))
                self._fates[seat].append((tick, printable(f"{text} at tick {tick}{cause}")))
        for tick, (before, frame) in enumerate(itertools.pairwise(trace.frames), 1):
            for name, remark in trace.remarks(tick).items():
                self._notes[name] += [(tick, isolated(remark["note"]))] * bool(remark["note"])
            for role, index, name in seats_of(trace.game.roles):
                was, now = (x["views"][role.name]["active"][index] for x in (before, frame))
                if now and not was:
                    bisect.insort(self._fates[name], (tick, ""))
                elif was and not now and not _latest(self._fates[name], tick):
                    bisect.insort(self._fates[name], (tick, f"left at tick {tick}"))

    @property
    def charts(self) -> list[Chart]:
        game, board, frames = self._trace.game, self._trace.board, self._trace.frames
        meters, charts = game.standing(frames[0]).meters, []
        told = {} if self._trace._differences else game.narrate_meters(board, frames)
        for name, sources in told.items():
            own = [(printable(k), [round(float(y), 2) for y in x]) for k, x in sources.items()]
            most = meters[name][1] if name in meters else 0
            charts += [Chart(printable(name), float(most), own)] * bool(own)
        return charts

    def __iter__(self) -> Iterator[DisplayFrame]:
        return map(self.at, range(len(self._trace.frames)))

    def at(self, tick: int) -> DisplayFrame:
        trace, game, tick = self._trace, self._trace.game, tick % len(self._trace.frames)
        scene = trace.scene(tick)
        meters, chain = game.standing(trace.frames[tick])
        gauges = [
            Gauge(name, scene.gauges.get(name, f"{value:g} of {most:g}"), _share(value, most))
            for name, (value, most) in meters.items()
        ]
        gauges += [Gauge(k, v, None) for k, v in scene.gauges.items() if k not in (*meters, "tick")]
        gauges = [Gauge(printable(name), isolated(text), share) for name, text, share in gauges]
        pieces = story.pieces(trace, tick, scene)
        seats = [self._seat(tick, *seat, scene.board, pieces) for seat in seats_of(game.roles)]
        entries, together = self._entries(tick, scene.messages), story.together(game, pieces)
        return DisplayFrame(
            scene.board, gauges, list(chain.items()), entries, seats, pieces, together
        )

    def _entries(self, tick: int, messages: list[str]) -> list[Entry]:
        events = self._events.get(tick, [])
        glosses = [printable(x.text) for x in events if x.kind == "message"]
        said = itertools.zip_longest(map(story.quoted, messages), glosses, fillvalue="")
        entries = [Entry("message", text or gloss, text and gloss) for text, gloss in said]
        for _, kind, text, seat in events:
            if kind != "message":
                entries.append(
                    Entry(kind, printable(f"{story.spoken(seat or '')} {text}".strip()), "")
                )
        return entries

    def _seat(
        self, tick: int, role: Role, index: int, name: str, whole: list[str], pieces: list[Piece]
    ) -> Seat:
        trace, frame = self._trace, self._trace.frames[tick]
        views = frame["views"][role.name]
        obs = {feature: values[index] for feature, values in views["obs"].items()}
        scene, active = trace.game.draw_view(role.name, obs).tidied(), bool(views["active"][index])
        did, reward = "", 0.0
        if frame["outcome"]:
            reward = round(frame["outcome"]["reward"][role.name][index], 4) + 0.0
        if frame["outcome"] and trace.frames[tick - 1]["views"][role.name]["active"][index]:
            head = role.heads[0]  # what the others say is in the log, if it was sent
            did = head.choices[frame["actions"][role.name][head.name][index]]
            did = {"yes": head.name, "no": "wait"}.get(did, did)
        facts = [("note", note)] if (note := _latest(self._notes[name], tick)) else []
        if trace.remarks(tick).get(name, {}).get("fallback"):
            facts.append(("reply", "none that could be read"))
        learnt = self._learnt[tick].get(name, {}) if tick < len(self._learnt) else {}
        shown = (learnt | scene.gauges).items()
        facts += [(printable(str(fact)), isolated(str(text))) for fact, text in shown]
        rows = [row for row in trace.noted(tick, "explain", dict) if row.get("seat") == name]
        why, fate = "; ".join(map(_reason, rows)), _latest(self._fates[name], tick)
        own = next((piece for piece in pieces if piece.seat == name), None)
        corner = _corner(trace.game, scene.board, whole, own) if active else None
        return Seat(story.spoken(name), scene.board, facts, did, reward, active, fate, why, corner)


def verdict(trace: Trace) -> str:
    """Returns how the episode ended, in a few words."""
    gauges = trace.scene(-1).gauges
    score = f", score {gauges['score']}" if "score" in gauges else ""
    how = gauges.get("ending", "ended" if ended(trace.frames[-1]) else "stopped")
    return f"{how} at tick {len(trace.frames) - 1}{score}"


def _latest(dated: list[tuple[int, str]], tick: int) -> str:
    count = bisect.bisect(dated, tick, key=lambda x: x[0])
    return dated[count - 1][1] if count else ""


def _share(value: float, most: float) -> float:
    return round(min(value / most, 1), 3) if most else 0.0


def _reason(row: Plain) -> str:
    """Returns a row of `explain` as text, cause first, less the seat and place shown already."""
    names = sorted((k for k in row if k not in ("seat", "x", "y")), key=lambda k: k != "cause")
    return printable(", ".join(f"{story.spoken(k)} {row[k]}" for k in names if row[k] is not None))


def _corner(
    game: Game, view: list[str], whole: list[str], own: Piece | None
) -> tuple[int, int] | None:
    """Returns where a seat's view begins on the whole board, or None if that is unknown.

    A view lies where it shows the seat itself, or else over a board of its own size.
    """
    itself = "".join(glyphs for glyphs, meaning in game.glyphs.items() if meaning == "itself")
    for glyph in itself + own.glyph if own else "":
        if own and (tiles := "".join(view)).count(glyph) == 1:
            y, x = divmod(tiles.index(glyph), len(view[0]))
            return own.x - x, own.y - y
    return (0, 0) if view and list(map(len, view)) == list(map(len, whole)) else None
