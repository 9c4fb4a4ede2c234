"""A recorded episode in words, from what changed between its frames."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from heistjax._util.tables import counted, listed
from heistjax.core import Event, Plain
from heistjax.games.lighthouse import rules as r

_WAYS = ("north", "east", "south", "west")
_ORDERS = ("", *(f"go {way}" for way in _WAYS), "hold")


def narrate(board: Plain, frames: Sequence[Plain], flood_clock: int) -> list[Event]:
    states = [frame["state"] for frame in frames]
    events = [x for old, new in pairwise(states) for x in _tick(board, old, new, flood_clock)]
    if states[-1]["ending"] != r.RUNNING:
        events.append(Event(len(frames) - 1, "ending", _ending(board, frames[-1], events)))
    return events


def _tick(board: Plain, old: Plain, new: Plain, flood_clock: int) -> Iterator[Event]:
    tick = new["tick"]
    if new["messages"] > old["messages"]:
        orders = [f"runner {n} {_ORDERS[x]}" for n, x in enumerate(new["orders"], 1) if x]
        cost = counted(new["clock"] - old["clock"] - 1, "clock unit")
        left = f"{max(flood_clock - new['clock'], 0)} left until all is flooded"
        meaning = ", ".join(orders) or "no orders that a runner can follow"
        yield Event(tick, "message", f"{meaning}. Cost {cost}, {left}", "keeper")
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
