"""A recorded episode in words, from what changed between its frames."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from heistjax._util.tables import listed
from heistjax.core import Event, Plain
from heistjax.core.hooks import Sources
from heistjax.games.heist.rules import ACTIONS, AGENTS, EXTRACTOR, INTERACT, WAIT
from heistjax.games.heist_alarm import rules as r
from heistjax.games.heist_alarm.drawing import disabled
from heistjax.reference.tiles import manhattan


def narrate(board: Plain, frames: Sequence[Plain], sources: Sources) -> list[Event]:
    events = [x for before, frame in pairwise(frames) for x in _tick(board, before, frame)]
    filmed = [False, *(new > old for old, new in pairwise(sources.get("cameras", [])))]
    for tick, (was, now) in enumerate(pairwise(filmed), 1):
        events += [Event(tick, "alarm", "A camera began to see the team")] * (now and not was)
    if (last := frames[-1]["state"])["ending"] != r.RUNNING:
        events.append(Event(len(frames) - 1, "ending", _ending(board, last, sources)))
    return events


def _tick(board: Plain, before: Plain, frame: Plain) -> Iterator[Event]:
    old, new, tick = before["state"], frame["state"], frame["state"]["tick"]

    def turned(name: str) -> list[int]:
        return [i for i, (x, y) in enumerate(zip(old[name], new[name], strict=True)) if x != y]

    for i, seat in enumerate(AGENTS):
        jobless = not before["views"][seat]["legal"]["action"][0][INTERACT]
        jobless &= i != EXTRACTOR or old["secured"] == new["secured"]
        act = frame["actions"][seat]["action"][0]
        if act in range(WAIT) and old["positions"][i] == new["positions"][i]:
            yield Event(tick, "blocked", f"was blocked going {ACTIONS[act]}", seat)
        elif act == INTERACT and jobless:
            yield Event(tick, "blocked", "could not interact", seat)
    sites = ["the terminal", "the loot", "the exit", *["a camera"] * len(board["cameras"])]
    for site in turned("tagged"):
        yield Event(tick, "action", f"tagged {[*sites, 'a door'][min(site, len(sites))]}", "scout")
    if new["hacks"] > old["hacks"]:
        hacked = f"hacked the terminal ({new['hacks']} of {r.HACKS})"
        yield Event(
            tick, "progress", "disabled the terminal" if disabled(new) else hacked, "hacker"
        )
    elif new["hacks"] < old["hacks"]:
        yield Event(tick, "alarm", "broke off the hack", "hacker")
    if turned("shut"):
        yield Event(tick, "action", "opened a door", "hacker")
    if turned("down"):
        yield Event(tick, "action", "knocked out a guard", "muscle")
    if new["secured"] and not old["secured"]:
        yield Event(tick, "progress", "secured the loot", "extractor")
    for guard in (new["guards"][i] for i in turned("contact") if new["contact"][i]):
        seat = next(
            x for x, at in zip(AGENTS, new["positions"], strict=True) if manhattan(at, guard) <= 1
        )
        yield Event(tick, "alarm", "was reached by a guard", seat)
    if r.HUNT in new["mode"] and r.HUNT not in old["mode"]:
        yield Event(tick, "alarm", "The guards began to hunt")
    if new["secured"] and new["countdown"] == 0 < old["countdown"]:
        yield Event(tick, "alarm", "The countdown ran out")


def _ending(board: Plain, state: Plain, sources: Sources) -> str:
    tick = state["tick"]
    if state["ending"] == r.WON:
        return f"Won at tick {tick}: the team reached the exit with the loot."
    away = [
        f"the {seat}"
        for i, (seat, tile) in enumerate(zip(AGENTS, state["positions"], strict=True))
        if manhattan(tile, board["exit"]) > r.EXIT_REACH * (i != EXTRACTOR)
    ]
    if not disabled(state):
        undone = "The hacker had not disabled the terminal"
    elif not state["secured"]:
        undone = "The terminal was disabled, but the extractor had not secured the loot"
    else:
        undone = f"The loot was secured, but {listed(away)} had yet to reach the exit"
    if state["ending"] == r.TIMEOUT:
        return f"Lost at tick {tick}: time ran out. {undone}."
    shares = [f"{x[-1]:.1f} from {k} ({x[-1] / state['alarm']:.0%})" for k, x in sources.items()]
    cause = f", with {listed(shares)}" * bool(shares)
    return f"Lost at tick {tick}: the alarm meter filled to {state['alarm']:g}{cause}. {undone}."
