"""The original Lighthouse's replay layout, `lighthouse.replay.v1`.

One set of functions turns frames into the layout. Writing joins what they return, and checking
compares it with the file, so whatever is written is also checked.
"""

import json
from typing import Any

from heistjax import registry
from heistjax.core import Game, Plain
from heistjax.errors import LAST_SEED, InputError, error_context, quote, whole_number
from heistjax.games.lighthouse import rules
from heistjax.reference.lighthouse import text as texts
from heistjax.reference.lighthouse.tiles import moved
from heistjax.replay.differences import ABSENT, Mismatch, at, mismatches
from heistjax.replay.reading import JsonObject, require, require_list
from heistjax.replay.recorded import Recorded
from heistjax.replay.traces import Trace

PROTOCOL = "lighthouse.replay.v1"
GAME = "lighthouse-v0"

_SEATS = 1 + rules.RUNNERS
_SEAT_NAMES = ("keeper", *(f"runner_{n}" for n in range(1, _SEATS)))
_SETTINGS = {
    "maxTicks": "max_ticks",
    "width": "width",
    "height": "height",
    "tideDelay": "tide_delay",
    "tidePeriod": "tide_period",
    "keyCount": "key_count",
}


def write(trace: Trace) -> str:
    remarks = [trace.remarks(tick) for tick in range(len(trace.frames))]
    models = {seat: x["player"] for tick in remarks for seat, x in tick.items() if x["player"]}
    players = [models.get(seat, f"Player{n}") for n, seat in enumerate(_SEAT_NAMES, 1)]
    replay = _opening(trace.game, trace.seed, trace.board, players)
    events, kept = [{"kind": "start"}], [""] * _SEATS
    for before, frame, own in zip(trace.frames, trace.frames[1:], remarks[1:], strict=False):
        text = _text(frame["actions"]["keeper"], own.get("keeper", {}).get("said"), replay["names"])
        seats = [own.get(seat, {"note": "", "fallback": True}) for seat in _SEAT_NAMES]
        notes = [x["note"] * (x["note"] != old) for x, old in zip(seats, kept, strict=True)]
        kept = [new or old for new, old in zip(notes, kept, strict=True)]
        events += _events(trace.board, before, frame, text, notes, [x["fallback"] for x in seats])
    results = _results(trace.game, trace.frames[-1], players)
    replay |= {"events": [*events, _end(results)], "results": results}
    return json.dumps(replay, separators=(",", ":"), ensure_ascii=False)


def _text(keeper: Plain, said: str | None, names: list[str]) -> str:
    """Returns the keeper's message: its own words, if they are known and give its orders."""
    orders, own = [keeper[head][0] for head in rules.ORDER_HEADS], texts.clean(said or "")
    fits = own and [texts.read_order(own, name) for name in names[1:]] == orders
    return (own if fits else texts.compose(orders, names[1:])) if keeper["transmit"][0] else ""


class RecordedReplay(Recorded):
    """One replay from a file."""

    def __init__(self, entry: JsonObject) -> None:
        super().__init__(entry)
        self._replay = entry.fields
        self._texts: list[str] = []
        self._bounds = [1]  # tick t has the events from _bounds[t] up to _bounds[t + 1]
        with error_context(f"line {self.line}"):
            self._read()

    def _read(self) -> None:
        config = require(self._replay, "config", dict)
        settings = {ours: require(config, theirs, int) for theirs, ours in _SETTINGS.items()}
        self.game = registry.make(GAME, **settings)
        self.seed = whole_number("seed", require(config, "seed", int), 0, LAST_SEED)
        self.team = ", ".join(require_list(self._replay, "policyNames", str, _SEATS))
        require_list(require(self._replay, "results", dict), "names", str, _SEATS)
        self._events = require(self._replay, "events", list)
        (keeper, *aliases), text = texts.aliases(self.seed), ""
        for index, event in enumerate(self._events):
            with error_context(f"events[{index}]"):
                if not isinstance(event, dict):
                    raise InputError(f"an event must be an object, not {quote(event)}")
                if require(event, "kind", str) == "say":
                    text = texts.clean(require(event, "text", str))
                elif event["kind"] == "tick":
                    require_list(event, "notes", str, _SEATS)
                    require_list(event, "scripted", bool, _SEATS)
                    moves = require_list(event, "moves", str, rules.RUNNERS)
                    self.actions.append(_actions(text, aliases, moves))
                    self._texts.append(text)
                    if notes := self._notes(event, keeper, text):
                        self.notes[len(self.actions)] = notes
                    self._bounds.append(index + 1)
                    text = ""

    def _notes(self, event: Plain, keeper: str, text: str) -> Plain:
        columns = _SEAT_NAMES, self._replay["policyNames"], event["notes"], event["scripted"]
        seats = [
            {"seat": seat, "player": player, "said": text * (seat == "keeper"), "note": note}
            for seat, player, note, scripted in zip(*columns, strict=True)
            if note or not scripted
        ]
        notes = {"messages": [f"{keeper}: {text}"] if text else [], "seats": seats}
        return {name: items for name, items in notes.items() if items}

    def check(
        self, board: Plain, before: Plain | None, frame: Plain, summed: float
    ) -> tuple[int, list[Mismatch]]:
        played, replay = frame["tick"], self._replay
        if before is None:
            found = {name: replay[name] for name in replay if name not in ("events", "results")}
            opening = _opening(self.game, self.seed, board, replay["policyNames"])
            wrong = [*mismatches(found, opening), *self._check_events(0, 1, [{"kind": "start"}])]
        else:
            start, stop = self._bounds[played - 1 : played + 1]
            last, text = self._events[stop - 1], self._texts[played - 1]
            events = _events(board, before, frame, text, last["notes"], last["scripted"])
            wrong = self._check_events(start, stop, events)
        tick = max(played - 1, 0) if wrong else played  # the layout numbers a tick by its start
        if played == len(self.actions):
            results = _results(self.game, frame, replay["results"]["names"])
            wrong += self._check_events(self._bounds[-1], len(self._events), [_end(results)])
            wrong += mismatches(replay["results"], results, "results")
        return tick, wrong

    def earlier(self, played: int, path: str) -> Any:
        event, _, field = path.partition(".")
        if played < 2 or event != f"events[{self._bounds[played] - 1}]":
            return ABSENT
        return at(self._events[self._bounds[played - 1] - 1], field)

    def _check_events(self, start: int, stop: int, expected: list[Plain]) -> list[Mismatch]:
        pairs = zip([*self._events[start:stop], ABSENT], [*expected, ABSENT], strict=False)
        wrong: list[Mismatch] = []
        for index, (found, event) in enumerate(pairs, start):
            wrong += mismatches(found, event, f"events[{index}]")
            if at(found, "kind") != at(event, "kind"):  # the rest are out of step
                break
        return wrong


def _actions(text: str, aliases: list[str], moves: list[str]) -> Plain:
    orders = [[texts.read_order(text, alias)] for alias in aliases]
    codes = [rules.MOVES.index(move) if move in rules.MOVES else rules.WAIT for move in moves]
    keeper = {"transmit": [int(bool(text))]} | dict(zip(rules.ORDER_HEADS, orders, strict=True))
    return {"keeper": keeper, "runner": {"move": codes}}


def _opening(game: Game, seed: int, board: Plain, players: list[str]) -> Plain:
    settings = game.settings
    config = {
        "grid": ["".join("." if tile else "#" for tile in row) for row in board["floor"]],
        **{name: board[name] for name in ("exit", "starts", "keys")},
        "seed": seed,
        **{theirs: settings[ours] for theirs, ours in _SETTINGS.items()},
        "messageCap": texts.MESSAGE_CAP,
        "sampled": True,
    }
    names = texts.aliases(seed)
    return {"protocol": PROTOCOL, "names": names, "policyNames": players, "config": config}


def _events(
    board: Plain, before: Plain, frame: Plain, text: str, notes: list[str], scripted: list[bool]
) -> list[Plain]:
    """Returns the events of the tick that led from `before` to `frame`."""
    old, new, runners = before["state"], frame["state"], range(rules.RUNNERS)
    events: list[Plain] = []

    def add(kind: str, **fields: Any) -> None:
        events.append({"kind": kind, "tick": old["tick"], **fields})

    def reached(runner: int) -> Plain:
        # A runner that leaves the board has no position by the end of the tick.
        move = rules.WAIT if new["blocked"][runner] else new["last_move"][runner]
        x, y = moved(old["positions"][runner], move)
        return {"x": x, "y": y}

    def newly(status: int) -> enumerate[int]:
        changed = [r for r in runners if old["status"][r] != status == new["status"][r]]
        return enumerate(changed, old["status"].count(status) + 1)

    if text:
        add("say", seat=0, cost=1, text=text)
    finders = [r for r in runners if new["keys_held"][r] > old["keys_held"][r]]
    for total, runner in enumerate(finders, sum(old["keys_held"]) + 1):
        add("key", seat=runner + 1, **reached(runner), keysCollected=total)
    for total, runner in newly(rules.ESCAPED):
        add("escape", seat=runner + 1, escaped=total)
    for total, runner in newly(rules.DROWNED):
        add("drown", seat=runner + 1, **reached(runner), drowned=total)
    add(
        "tick",
        clock=new["clock"],
        tideRows=len(board["floor"]) - new["waterline"],
        positions=new["positions"],
        alive=[status == rules.ACTIVE for status in new["status"]],
        moves=[
            rules.MOVES[move] if status == rules.ACTIVE else ""
            for move, status in zip(new["last_move"], old["status"], strict=True)
        ],
        blocked=[bool(blocked) for blocked in new["blocked"]],
        keysOnFloor=[k for k, left in zip(board["keys"], new["keys_left"], strict=True) if left],
        keysCollected=sum(new["keys_held"]),
        gateOpen=bool(new["gate_open"]),
        escaped=new["status"].count(rules.ESCAPED),
        drowned=new["status"].count(rules.DROWNED),
        notes=notes,
        scripted=scripted,
    )
    return events


def _results(game: Game, last: Plain, players: list[str]) -> Plain:
    ending = last["state"]["ending"]
    totals = last["outcome"]["metrics"] if last["outcome"] else dict.fromkeys(game.metric_names, 0)
    score = float(totals["score"])
    return {
        "names": players,
        "scores": [score] * _SEATS,
        "roles": ["keeper"] + ["runner"] * rules.RUNNERS,
        "teamScore": score,
        "keys": totals["keys"],
        "keyCount": game.settings["key_count"],
        **{name: totals[name] for name in ("escaped", "drowned", "messages", "ticks")},
        "maxTicks": game.settings["max_ticks"],
        "clock": totals["clock"],
        "reason": "deadline" if ending == rules.RUNNING else rules.ENDINGS[ending],
    }


def _end(results: Plain) -> Plain:
    return {"kind": "end", "tick": results["ticks"], "text": results["reason"]}
