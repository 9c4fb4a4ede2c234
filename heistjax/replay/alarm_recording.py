"""Episodes recorded from the original engine of `heist-alarm`. docs/traces.md has the layout.

No seed of ours gives their boards or their guards' picks, so both come from the file.
"""

import zlib
from typing import Any

import numpy as np

from heistjax import registry
from heistjax.core import Plain
from heistjax.core.given import die
from heistjax.errors import InputError, error_context, quote, whole_number
from heistjax.games.heist.rules import ACTIONS, AGENTS
from heistjax.games.heist_alarm import rules
from heistjax.games.heist_alarm.replays import Replayed
from heistjax.reference import rng
from heistjax.reference.heist_alarm.board import Board, Room, dig
from heistjax.replay.differences import ABSENT, Mismatch, at, mismatches
from heistjax.replay.reading import JsonObject, require, require_list
from heistjax.replay.recorded import Recorded

_STAGES = [name for name, entry in registry.GAMES.items() if entry.package == "heist_alarm"]
_KINDS = ("target", "step")
_ENDINGS = ("unfinished", "win", "alarm", "timeout")
_ALIKE = ("guards", "down", "mode", "target", "patience", "contact", "alarm", "hacks", "secured")


def opens(entry: JsonObject) -> bool:
    """Returns whether `entry` has the fields of this layout, which has no name or version."""
    return "config" in entry.fields and bool({"board", "start", "ticks"} & entry.fields.keys())


class RecordedAlarm(Recorded):
    """One recording from a file."""

    def __init__(self, entry: JsonObject) -> None:
        super().__init__(entry)
        self._file = entry.fields
        self.team = str(self._file.get("policy", "recorded"))
        with error_context(f"line {self.line}"):
            self.seed = require(self._file, "seed", int)
            self._read_board()
            self._read_ticks()

    def _read_board(self) -> None:
        config, board, start = (require(self._file, x, dict) for x in ("config", "board", "start"))
        side = whole_number("side", require(config, "side", int), 11, 64)
        inside = range(1, side - 1)

        def tiles(name: str, pairs: list[Any]) -> list[Any]:
            for pair in pairs:
                if not (
                    isinstance(pair, list) and len(pair) == 2 and all(x in inside for x in pair)
                ):
                    raise InputError(f"{name} has {quote(pair)}: give [x, y], inside the border")
            return [(int(x), int(y)) for x, y in pairs]

        things = [tiles(x, [require(board, x, list)])[0] for x in ("terminal", "loot", "exit")]
        cameras, doors = (tiles(x, require(board, x, list)) for x in ("cameras", "doors"))
        starts = tiles("agents", require_list(start, "agents", list, len(AGENTS)))
        posts = tiles("guards", require(start, "guards", list))
        sites = [*things, *cameras, *doors]
        if len(set(sites)) < len(sites) or set(doors) & {*starts, *posts}:
            raise InputError("two sites share a tile, or someone starts on a door: part them")
        rows = require_list(board, "grid", str, side)
        floor = {(x, y) for y in inside for x in inside if rows[y][x : x + 1] != "#"}
        floor.update(things, cameras, doors, starts, posts)
        terminal, loot, way_out = things
        self.board = Board(
            side, frozenset(floor), terminal, loot, way_out, cameras, doors, starts, posts
        )

        stage = registry.make(
            min(_STAGES, key=lambda x: abs(registry.GAMES[x].settings["side"] - side))
        )
        self.game: Any = Replayed(stage.id, stage.rules).configure(
            side=side,
            guards=len(posts),
            cameras=len(cameras),
            doors=max(len(doors), int(stage.settings["doors"])),
            max_ticks=require(config, "max_ticks", int),
            alarm_limit=require(config, "alarm_limit", object),
        )

    def _read_ticks(self) -> None:
        self._ticks = require(self._file, "ticks", list)
        self.dice = np.zeros((len(self._ticks), len(self.board.posts), 2), np.uint32)
        for index, tick in enumerate(self._ticks):
            with error_context(f"ticks[{index}]"):
                if not isinstance(tick, dict):
                    raise InputError(f"a tick must be an object, not {quote(tick)}")
                chosen = require_list(tick, "actions", int, len(AGENTS))
                chosen = [whole_number("an action", x, 0, len(ACTIONS) - 1) for x in chosen]
                self.actions.append(
                    {k: {"action": [x]} for k, x in zip(AGENTS, chosen, strict=True)}
                )
                for pick in require(tick, "picks", list):
                    match pick:  # one that makes no sense will differ from what the engines draw
                        case [int(guard), "target" | "step" as kind, int(count), int(taken)] if (
                            0 <= guard < len(self.board.posts) and 0 <= taken < count < 2**16
                        ):
                            self.dice[index, int(guard), _KINDS.index(kind)] = die(taken, count)

    def check(
        self, board: Plain, before: Plain | None, frame: Plain, summed: float
    ) -> tuple[int, list[Mismatch]]:
        played, file = frame["tick"], self._file
        expected = _state(frame, len(self.board.sites), len(self.board.doors))
        if before is None:
            wrong = [*mismatches(file["board"]["grid"], _grid(board), "board.grid")]
            wrong += self._check_rooms()
            wrong += mismatches(file["config"], self.game.settings, "config", partial=True)
            wrong += _exactly(file["start"], expected, "start")
            windows = [window.ravel().tolist() for window in _windows(frame)]
            wrong += mismatches(file.get("start_windows", ABSENT), windows, "start_windows")
        else:
            found = self._ticks[played - 1]
            expected = {"actions": found["actions"], "picks": self._picks(frame)} | expected
            expected |= _outcome(frame, self.game.rules.max_ticks)
            wrong = _exactly(found, expected, f"ticks[{played - 1}]")
        if played == len(self._ticks):
            ending = _ENDINGS[frame["state"]["ending"]]
            wrong += mismatches(file.get("ending", ABSENT), ending, "ending")
        return played, wrong

    def earlier(self, played: int, path: str) -> Any:
        tick = self._ticks[played - 2] if played > 1 else self._file["start"]
        return at(tick, path.partition(".")[2]) if path.startswith("ticks[") else ABSENT

    def _picks(self, frame: Plain) -> list[Any]:
        dice = self.dice[frame["tick"] - 1].tolist()
        return [
            [guard, kind, count, rng.below(die, count)]
            for guard, counts in enumerate(frame["state"]["choices"])
            for kind, count, die in zip(_KINDS, counts, dice[guard], strict=True)
            if count
        ]

    def _check_rooms(self) -> list[Mismatch]:
        """Returns a mismatch unless the rooms give the file's floor. No rule reads them."""
        if (rooms := self._file["board"].get("rooms", [])) == []:
            self.left_out.add("board.rooms")
            return []
        sized = (
            isinstance(rooms, list)
            and len(rooms) < 100
            and all(
                isinstance(x, list)
                and len(x) == 4
                and all(type(n) is int and 0 < n < 64 for n in x)
                for x in rooms
            )
        )
        if sized and dig([Room(*room) for room in rooms]) == self.board.floor:
            return []
        return [Mismatch("board.rooms", rooms, "rooms whose corridors give the grid")]


def _exactly(found: Plain, expected: Plain, field: str) -> list[Mismatch]:
    """Returns the mismatches, allowing no tolerance on the alarm meter alone."""
    wrong = list(mismatches(found, expected, field))
    meter = Mismatch(f"{field}.alarm", found.get("alarm", ABSENT), expected["alarm"])
    return wrong + [meter] * (meter.found != meter.expected and meter not in wrong)


def _grid(board: Plain) -> list[str]:
    rows = [["#."[floor] for floor in row] for row in board["floor"]]
    things = [[board[name]] for name in ("terminal", "loot", "exit")]
    for glyph, tiles in zip("TLECD", [*things, board["cameras"], board["doors"]], strict=True):
        for x, y in tiles:
            if x != rules.ABSENT:
                rows[y][x] = glyph
    return ["".join(row) for row in rows]


def _seen(frame: Plain, feature: str) -> list[Any]:
    return [frame["views"][agent]["obs"][feature][0] for agent in AGENTS]


def _windows(frame: Plain) -> np.ndarray:
    return np.array(_seen(frame, "observation"), np.int8)


def _state(frame: Plain, sites: int, doors: int) -> Plain:
    state = frame["state"]
    words = np.array(state["revealed"], "<u4")
    revealed = np.unpackbits(words.view(np.uint8), axis=1, count=len(words), bitorder="little")
    return {
        "agents": state["positions"],
        **{name: state[name] for name in (*_ALIKE, "countdown", "anchor")},
        "disabled": state["hacks"] == rules.HACKS,
        "tagged": state["tagged"][:sites],
        "shut": state["shut"][:doors],
        "revealed_crc": zlib.crc32(revealed.tobytes()),
        "window_crc": [zlib.crc32(window.tobytes()) for window in _windows(frame)],
        "masks": ["".join(map(str, mask)) for mask in _seen(frame, "action_mask")],
        "compass": _seen(frame, "compass"),
    }


def _outcome(frame: Plain, max_ticks: int) -> Plain:
    """Returns a frame's rewards and ending as the original engine records them.

    The original is truncated at the tick limit even if the rules end it on that tick.
    """
    outcome = frame["outcome"]
    return {
        "rewards": [outcome["reward"][agent][0] for agent in AGENTS],
        "terminated": outcome["terminated"],
        "truncated": outcome["truncated"] or (outcome["terminated"] and frame["tick"] >= max_ticks),
    }
