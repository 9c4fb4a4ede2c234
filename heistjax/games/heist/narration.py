"""A recorded episode in words, from what changed between its frames."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from heistjax._util.tables import listed
from heistjax.core import Event, Plain
from heistjax.games.heist import rules as r


def narrate(board: Plain, frames: Sequence[Plain]) -> list[Event]:
    events = [x for before, frame in pairwise(frames) for x in _tick(before, frame)]
    secured = [frame["state"] for frame in frames if frame["state"]["secured"]]
    for i, seat in enumerate(r.AGENTS):
        there = [state["tick"] for state in secured if state["positions"][i] == board["exit"]]
        events += [Event(tick, "progress", "reached the exit", seat) for tick in there[:1]]
    if frames[-1]["state"]["ending"] != r.RUNNING:
        events.append(Event(len(frames) - 1, "ending", _ending(board, frames)))
    return events


def _tick(before: Plain, frame: Plain) -> Iterator[Event]:
    old, new, tick = before["state"], frame["state"], frame["state"]["tick"]
    hacked = f"hacked the terminal ({new['hacks']} of {r.HACKS})"
    tasks = {  # in seat order
        "tagged": "tagged the terminal",
        "hacks": "disabled the terminal" if new["hacks"] == r.HACKS else hacked,
        "knockouts": "knocked out a guard",
        "secured": "secured the loot",
    }
    for i, (seat, (task, done)) in enumerate(zip(r.AGENTS, tasks.items(), strict=True)):
        act = frame["actions"][seat]["action"][0]
        if not before["views"][seat]["legal"]["action"][0][act]:
            failed = "could not interact" if act == r.INTERACT else "was blocked going {}"
            yield Event(tick, "blocked", failed.format(r.ACTIONS[act]), seat)
        if new[task] > old[task]:
            yield Event(tick, "action" if i == r.MUSCLE else "progress", done, seat)
        if new["caught"][i]:
            yield Event(tick, "loss", "was caught", seat)


def _unseen(frames: Sequence[Plain], seats: Sequence[str], code: int) -> str:
    """Returns a clause for those of `seats` whose windows never showed that thing.

    It is empty unless time ran out, since a guard may have left them no time to look.
    """
    if frames[-1]["state"]["ending"] != r.TIMEOUT:
        return ""
    windows = {x: (frame["views"][x]["obs"]["observation"][0] for frame in frames) for x in seats}
    blind = [f"the {k}" for k, own in windows.items() if not any(code in y for x in own for y in x)]
    thing = "the terminal" if seats == ["hacker"] and code == r.TERMINAL else "it"
    who = "had" if len(seats) == 1 else f"{listed(blind)} had"
    return f", and {who} never seen {thing}" * bool(blind)


def _ending(board: Plain, frames: Sequence[Plain]) -> str:
    state = frames[-1]["state"]
    tick, agents = state["tick"], list(zip(r.AGENTS, state["positions"], strict=True))
    if state["ending"] == r.WON:
        return f"Won at tick {tick}: the loot was secured, and all four stood on the exit."
    if not state["tagged"]:
        undone = "The scout had not tagged the terminal" + _unseen(frames, ["scout"], r.TERMINAL)
    elif state["hacks"] < r.HACKS:
        undone = f"The hacker had made {state['hacks']} of {r.HACKS} hacks"
        undone += _unseen(frames, ["hacker"], r.TERMINAL)
    elif not state["secured"]:
        undone = "The terminal was disabled, but the extractor had not secured the loot"
        undone += _unseen(frames, ["extractor"], r.LOOT)
    elif away := [seat for seat, place in agents if place != board["exit"]]:
        names = listed([f"the {seat}" for seat in away])
        undone = f"The loot was secured, but {names} had yet to stand on the exit"
        undone += _unseen(frames, away, r.EXIT)
    else:
        undone = "The loot was secured, and all four had just reached the exit"
    if state["ending"] == r.TIMEOUT:
        return f"Lost at tick {tick}: time ran out. {undone}."
    flagged = zip(agents, state["caught"], strict=True)
    caught = listed([f"the {seat} at {x},{y}" for (seat, (x, y)), flag in flagged if flag])
    return f"Lost at tick {tick}: a guard caught {caught}, and the alarm sounded. {undone}."
