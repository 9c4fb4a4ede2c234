"""Our own format for recorded episodes. docs/traces.md defines it."""

import dataclasses
import functools
import json
import logging
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from typing import Any

from heistjax import registry
from heistjax._util import settings
from heistjax._util.headers import StoredFormat
from heistjax._util.modes import is_ours
from heistjax._util.tables import counted
from heistjax.core import Game, Plain, Scene
from heistjax.errors import LAST_SEED, InputError, error_context, quote, unknown, whole_number
from heistjax.provenance.fingerprints import class_digest
from heistjax.replay.differences import ABSENT, Mismatch, at, mismatches
from heistjax.replay.reading import CutOffError, JsonObject, Objects, require, require_list
from heistjax.replay.recorded import Recorded

FORMAT = StoredFormat("trace", 1)
EPISODE_LIMIT = 64 * 2**20  # characters

_HEADER = ("format", "version", "game", "settings", "seed", "board", "seeded")
_UNCHECKED = ("team", "team_settings", "heistjax", "notes", "code")
_WITH_OWN_BOARDS = ("heist", "heist32")  # packages
_SIZES = ("side", "min_rooms", "max_rooms", "guards")  # settings that such a board overrules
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
    # By tick, a line for each field, where these are a file's frames that break the rules.
    _differences: dict[int, list[str]] = dataclasses.field(default_factory=dict, repr=False)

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


class RecordedTrace(Recorded):
    """One episode of a trace file, read from its header to its closing line or its cut."""

    def __init__(self, header: JsonObject, rest: Objects) -> None:
        super().__init__(header)
        self.frames: list[Plain] = []
        with error_context(f"line {header.line}"):
            self._read_header(header.fields)
        if not self._read_frames(rest):
            self.cut = (
                f"the trace that starts on line {self.line} is cut off after "
                f"{counted(len(self.frames), 'frame')}, with no closing line"
            )
            if not self.frames:
                raise CutOffError(f"{self.cut}: copy or record it again")
        with error_context(f"line {header.line}"):
            if "seeded" in header.fields and not require(header.fields, "seeded", bool):
                self._read_given(header.fields)

    def _read_frames(self, rest: Objects) -> bool:
        """Returns whether they end in a closing line."""
        with suppress(CutOffError):
            for entry in rest:
                if "format" in entry.fields:
                    rest.put_back = entry
                    break
                with error_context(f"line {entry.line}"):
                    if "end" in entry.fields:
                        self._read_closing(entry.fields)
                        return True
                    self.size += entry.size
                    self._read_frame(entry.fields)
        return False

    def _read_given(self, header: Plain) -> None:
        package = registry.GAMES[self.game.id].package if registry.is_stock(self.game) else None
        if package not in _WITH_OWN_BOARDS or self.game.settings.get("board"):
            raise InputError(
                "only a trace of HEIST or heist32-v0, with no text board, can have a board and "
                "luck of its own: leave out seeded"
            )
        given = import_module(f"heistjax.games.{package}.replays").Replayed
        self.game, self.board, self.dice = given.read(
            self.game, require(header, "board", dict), self.frames
        )
        for name, value in self._sizes.items():
            if value != (own := self.game.settings.get(name, value)):
                raise InputError(f"{name} is {quote(value)}, and {own} on the board: leave it out")

    def _read_header(self, header: Plain) -> None:
        FORMAT.require_readable(require(header, "version", int), "this trace")
        for name in header:
            if name not in _HEADER + _UNCHECKED:
                raise unknown("header field", name, _HEADER + _UNCHECKED)
        changes = require(header, "settings", dict) if "settings" in header else {}
        code = require(header, "code", dict) if "code" in header else None
        game = registry.make_stored(require(header, "game", str), code)
        changes = settings.canonical(changes, game.declared)
        sizes = [x for x in _SIZES if x in changes and header.get("seeded") is False]
        self._sizes = {name: changes.pop(name) for name in sizes}
        self.game = game.configure(**changes)
        if code and "digest" in code and code["digest"] != class_digest(type(self.game)):
            _say_once(f"the code of {self.game.id} has changed since this trace was recorded")
        self.seed = whole_number("seed", require(header, "seed", int), 0, LAST_SEED)
        self.team = str(header.get("team") or "unknown")
        given = header.get("team_settings")
        self.team_settings = given if isinstance(given, dict) else {}
        self.start = {"board": header["board"]} if "board" in header else {}

    def _read_frame(self, frame: Plain) -> None:
        if self.size > EPISODE_LIMIT:
            raise InputError(
                f"the episode is longer than {EPISODE_LIMIT >> 20} MiB: leave out its views"
            )
        require(frame, "tick", int)
        if self.frames:
            self.actions.append(as_played(self.game, require(frame, "actions", dict)))
            if not any(_holds_evidence(frame.get(part)) for part in _EVIDENCE):
                raise InputError("the frame has nothing to check: add its state, views or outcome")
        if "notes" in frame:
            self.notes[len(self.frames)] = frame["notes"]
        self.frames.append({name: value for name, value in frame.items() if name != "notes"})

    def _read_closing(self, closing: Plain) -> None:
        expected = {"end": FORMAT.mark, "frames": len(self.frames)}
        if closing != expected:
            raise InputError(
                f"the closing line is {quote(closing)}, where the frames before it call for "
                f"{expected}: lines are lost or repeated, so copy or record it again"
            )
        if not self.actions:
            raise InputError("the trace has nothing to check: record at least one tick")

    def check(
        self, board: Plain, before: Plain | None, frame: Plain, summed: float
    ) -> tuple[int, list[Mismatch]]:
        tick, found = frame["tick"], self.frames[frame["tick"]]
        if before is None:
            found, frame = self.start | found, {"board": board} | frame
        if found == frame:
            return tick, []
        self.left_out.update(_left_out(found, frame))
        return tick, list(mismatches(found, frame, partial=True, summed=summed))

    def earlier(self, played: int, path: str) -> Any:
        return at(self.frames[played - 1], path) if played else ABSENT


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
