"""Our own format for recorded episodes. docs/traces.md defines it."""

import dataclasses
import functools
import itertools
import json
import logging
from collections.abc import Iterator
from typing import Any

from heistjax import registry
from heistjax._util.headers import StoredFormat
from heistjax._util.modes import is_ours
from heistjax.core import Game, Plain, Scene
from heistjax.errors import LAST_SEED, InputError, error_context, quote, unknown, whole_number
from heistjax.provenance.fingerprints import class_digest
from heistjax.replay.differences import Mismatch, mismatch
from heistjax.replay.reading import JsonObject, require, require_list

FORMAT = StoredFormat("trace", 1)
EPISODE_LIMIT = 64 * 2**20  # characters

_HEADER = ("format", "version", "game", "settings", "seed", "board")
_UNCHECKED = ("team", "team_settings", "heistjax", "notes", "code")
_EVIDENCE = ("state", "views", "outcome")


@dataclasses.dataclass(frozen=True)
class Trace:
    """One episode as plain data. `frames[t]` is the game after `t` ticks."""

    game: Game
    seed: int
    team: str
    team_settings: Plain
    board: Plain
    frames: list[Plain]

    def scene(self, tick: int) -> Scene:
        """Returns a frame drawn for display. Messages from a file keep their own words."""
        scene = self.game.draw(self.board, self.frames[tick]).tidied()
        return scene._replace(messages=self.noted(tick, "messages", str) or scene.messages)

    def remarks(self, tick: int) -> dict[str, Plain]:
        """Returns each model seat's `player`, `said`, `note` and `fallback` of the tick before."""
        return {
            str(x.get("seat")): {k: str(x.get(k) or "") for k in ("player", "said", "note")}
            | {"fallback": bool(x.get("fallback"))}
            for x in self.noted(tick, "seats", dict)
        }

    def noted(self, tick: int, name: str, kind: type) -> list[Any]:
        """Returns the items of type `kind` in a frame's note `name`. Notes may be any JSON."""
        notes = self.frames[tick].get("notes")
        items = notes.get(name) if isinstance(notes, dict) else None
        return [x for x in items if isinstance(x, kind)] if isinstance(items, list) else []


def add_remarks(frame: Plain, remarks: dict[str, Plain]) -> None:
    """Note in a frame what the models said and wrote on the tick that led to it."""
    if remarks:
        notes = frame.setdefault("notes", {})
        notes["seats"] = [{"seat": seat} | remark for seat, remark in remarks.items()]
        if said := [f"{x['name']}: {x['said']}" for x in remarks.values() if x["said"]]:
            notes["messages"] = said


def write(trace: Trace) -> str:
    header = FORMAT.header() | {"game": trace.game.id, "settings": trace.game.settings}
    header |= {"seed": trace.seed, "team": trace.team, "team_settings": trace.team_settings}
    if not is_ours(type(trace.game)):
        name = registry.code_name(trace.game)
        header |= {"code": {"name": name, "digest": class_digest(type(trace.game))}}
    elif not registry.is_stock(trace.game):  # one of ours, registered under another id
        header |= {"code": {"name": registry.code_name(trace.game)}}
    header |= {"heistjax": header.pop("heistjax"), "board": trace.board}
    lines = (header, *trace.frames, {"end": FORMAT.mark, "frames": len(trace.frames)})
    return "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)


def as_played(game: Game, actions: Plain) -> Plain:
    """Returns `actions` as the engines take them: a choice out of range idles."""
    played: Plain = {role.name: {} for role in game.roles}
    for role in game.roles:
        by_head = require(actions, role.name, dict)
        for head in role.heads:
            choices = require_list(by_head, head.name, int, len(role.seats))
            valid = range(len(head.choices))
            played[role.name][head.name] = [int(x) if x in valid else head.idle for x in choices]
    return played


class RecordedTrace:
    """One episode of a trace file, read from its header to its closing line."""

    def __init__(self, header: JsonObject, rest: Iterator[JsonObject]) -> None:
        self.line, self.size = header.line, header.size
        self.actions: list[Plain] = []
        self.notes: dict[int, Any] = {}
        self.left_out: set[str] = set()
        self._frames: list[Plain] = []
        with error_context(f"line {header.line}"):
            self._read_header(header.fields)
        for entry in itertools.takewhile(lambda entry: "format" not in entry.fields, rest):
            with error_context(f"line {entry.line}"):
                if "end" in entry.fields:
                    self._read_closing(entry.fields)
                    return
                self.size += entry.size
                self._read_frame(entry.fields)
        raise InputError(
            f"the trace that starts on line {self.line} is cut off after {len(self._frames)} "
            "frames, with no closing line: copy or record it again"
        )

    def _read_header(self, header: Plain) -> None:
        FORMAT.require_readable(require(header, "version", int), "this trace")
        for name in header:
            if name not in _HEADER + _UNCHECKED:
                raise unknown("header field", name, _HEADER + _UNCHECKED)
        settings = require(header, "settings", dict) if "settings" in header else {}
        code = require(header, "code", dict) if "code" in header else None
        self.game = registry.make_stored(require(header, "game", str), code).configure(**settings)
        if code and "digest" in code and code["digest"] != class_digest(type(self.game)):
            _say_once(f"the code of {self.game.id} has changed since this trace was recorded")
        self.seed = whole_number("seed", require(header, "seed", int), 0, LAST_SEED)
        self.team = str(header.get("team") or "unknown")
        given = header.get("team_settings")
        self.team_settings = given if isinstance(given, dict) else {}
        self._start = {"board": header["board"]} if "board" in header else {}

    def _read_frame(self, frame: Plain) -> None:
        if self.size > EPISODE_LIMIT:
            raise InputError(
                f"the episode is longer than {EPISODE_LIMIT >> 20} MiB: leave out its views"
            )
        require(frame, "tick", int)
        if self._frames:
            self.actions.append(as_played(self.game, require(frame, "actions", dict)))
            if not any(_holds_evidence(frame.get(part)) for part in _EVIDENCE):
                raise InputError("the frame has nothing to check: add its state, views or outcome")
        if "notes" in frame:
            self.notes[len(self._frames)] = frame["notes"]
        self._frames.append({name: value for name, value in frame.items() if name != "notes"})

    def _read_closing(self, closing: Plain) -> None:
        expected = {"end": FORMAT.mark, "frames": len(self._frames)}
        if closing != expected:
            raise InputError(
                f"the closing line is {quote(closing)}, where the frames before it call for "
                f"{expected}: lines are lost or repeated, so copy or record it again"
            )
        if not self.actions:
            raise InputError("the trace has nothing to check: record at least one tick")

    def check(
        self, board: Plain, before: Plain | None, frame: Plain, summed: float
    ) -> tuple[int, Mismatch] | None:
        found = self._frames[frame["tick"]]
        if before is None:
            found, frame = self._start | found, {"board": board} | frame
        if found == frame:
            return None
        self.left_out.update(_left_out(found, frame))
        wrong = mismatch(found, frame, partial=True, summed=summed)
        return (frame["tick"], wrong) if wrong else None


@functools.cache
def _say_once(notice: str) -> None:
    logging.getLogger("heistjax").warning(notice)


def _holds_evidence(value: Any) -> bool:
    if isinstance(value, dict):
        return any(_holds_evidence(item) for name, item in value.items() if name != "tick")
    return value is not None


def _left_out(found: Plain, expected: Plain, prefix: str = "") -> Iterator[str]:
    for name, value in expected.items():
        if name not in found and value is not None:
            yield prefix + name
        elif isinstance(value, dict) and isinstance(found[name], dict):
            yield from _left_out(found[name], value, f"{prefix}{name}.")
