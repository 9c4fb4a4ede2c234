"""A recorded episode in words, from what changed between its frames."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from heistjax._util.tables import counted, listed
from heistjax.core import Event, Plain
from heistjax.core.hooks import Sources
from heistjax.games.lighthouse import rules as r

_WAYS = ("north", "east", "south", "west")
_ORDERS = ("", *(f"go {way}" for way in _WAYS), "hold")


def narrate(board: Plain, frames: Sequence[Plain], flood_clock: int) -> list[Event]:
    events = [x for old, new in pairwise(frames) for x in _tick(board, old, new, flood_clock)]
    if frames[-1]["state"]["ending"] != r.RUNNING:
        events.append(Event(len(frames) - 1, "ending", _ending(board, frames[-1], events)))
    return events


def sources(frames: Sequence[Plain], flood_clock: int) -> Sources:
    """Returns what moved the tide's clock, until all was flooded."""
    found: Sources = {"time": [0], "messages": [0]}
    for old, new in pairwise(frame["state"] for frame in frames):
        gained = min(new["clock"], flood_clock) - min(old["clock"], flood_clock)
        time = min(gained, new["tick"] - old["tick"])
        for totals, added in zip(found.values(), (time, gained - time), strict=True):
            totals.append(totals[-1] + added)
    return found


def _models(frame: Plain) -> list[Any]:
    """Returns the seats that language models played on the tick that led to `frame`."""
    match frame:
        case {"notes": {"seats": list(remarks)}}:
            own = (x for x in remarks if isinstance(x, dict) and x.get("player") != "human")
            return [x.get("seat") for x in own]
    return []


def _gloss(frame: Plain) -> str:
    """Returns what the runners who are left get of a message. A model reads its text."""
    state, models = frame["state"], _models(frame)
    left = [n for n, status in enumerate(state["status"], 1) if status == 0]
    readers = [str(n) for n in left if f"runner_{n}" in models]
    orders = {n: state["orders"][n - 1] for n in left if str(n) not in readers}
    told = [f"runner {n} {_ORDERS[x]}" for n, x in orders.items() if x]
    told += ["no order that a scripted runner can read"] * bool(orders and not told)
    whole = "runners {} read it whole" if readers[1:] else "runner {} reads it whole"
    return ", ".join([whole.format(listed(readers))] * bool(readers) + told) or "no runner is left"


def _tick(board: Plain, before: Plain, frame: Plain, flood_clock: int) -> Iterator[Event]:
    old, new, tick = before["state"], frame["state"], frame["state"]["tick"]
    if new["messages"] > old["messages"]:
        cost = counted(new["clock"] - old["clock"] - 1, "clock unit")
        left = f"{max(flood_clock - new['clock'], 0)} left until all is flooded"
        yield Event(tick, "message", f"{_gloss(frame)}. Cost {cost}, {left}", "keeper")
    for i in range(r.RUNNERS):
        seat = f"runner_{i + 1}"
        if new["blocked"][i]:
            yield Event(tick, "blocked", f"was blocked going {_WAYS[new['last_move'][i]]}", seat)
        if new["keys_held"][i] > old["keys_held"][i]:
            taken = f"{sum(new['keys_held'])} of {len(board['keys'])}"
            yield Event(tick, "progress", f"took a key ({taken})", seat)
        if (status := new["status"][i]) != old["status"][i]:
            yield Event(tick, "escape" if status == r.ESCAPED else "loss", r.STATUSES[status], seat)
    if new["gate_open"] and not old["gate_open"]:
        yield Event(tick, "progress", "the gate opened")
    if new["waterline"] < old["waterline"]:
        yield Event(tick, "alarm", f"the water rose to row {new['waterline']}")
    for (x, y), left in zip(board["keys"], new["keys_left"], strict=True):
        if left and new["waterline"] <= y < old["waterline"]:
            yield Event(tick, "loss", f"the key at {x},{y} went under water")


def _ending(board: Plain, last: Plain, events: list[Event]) -> str:
    state, score = last["state"], f"Score {last['outcome']['metrics']['score']:.2f}."
    tick, sent = state["tick"], counted(state["messages"], "message")
    if last["outcome"]["metrics"]["success"]:
        return f"Won at tick {tick}: all three runners escaped, after {sent}. {score}"
    fates = []
    for status, fate in enumerate(("ran out of time", "escaped", "drowned")):
        if who := [str(n) for n, x in enumerate(state["status"], 1) if x == status]:
            fates.append(f"runner{'s' * (len(who) > 1)} {listed(who)} {fate}")
    if state["gate_open"]:
        opened = max(x.tick for x in events if x.kind == "progress")
        gate = f"The gate opened at tick {opened}"
    else:
        sunk = [f"{x.text} at tick {x.tick}" for x in events if x.kind == "loss" and not x.seat]
        taken = f"only {sum(state['keys_held'])} of {len(board['keys'])} keys were taken"
        gate = f"The gate never opened: {sunk[0] if sunk else taken}"
    sped = counted(state["clock"] - tick, "clock unit")
    tide = f"Messages sped the tide by {sped}" if state["messages"] else "The keeper sent nothing"
    return f"Lost at tick {tick}: {'; '.join(reversed(fates))}. {gate}. {tide}. {score}"
