"""A recorded episode in words."""

from collections.abc import Iterator, Sequence
from typing import Any

from heistjax.core import Event
from heistjax.games.rendezvous import drawing
from heistjax.games.rendezvous import rules as r


def narrate(board: dict[str, Any], frames: Sequence[dict[str, Any]]) -> list[Event]:
    events = [
        Event(frame["tick"], kind, text, seat)
        for frame in frames[1:]
        for i, seat in enumerate(r.SEATS)
        for kind, text in _deeds(board, frame, i)
    ]
    if drawing.ending(frames[-1]):
        events.append(Event(len(frames) - 1, "ending", _ending(board, frames)))
    return events


def by_frame(board: dict[str, Any], frames: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Returns what each spy knows and does not know at each frame."""

    def known(i: int, states: list[dict[str, Any]]) -> dict[str, str]:
        heard = [r.TOKENS[x["heard"][i]] for x in states if x["heard"][i] != r.SILENCE]
        sent = sum(x["sent"][1 - i] != r.SILENCE for x in states)
        others = [name for place, name in enumerate(r.PLACES) if place != board["watched"][i]]
        return {
            "cannot see": f"which of {' and '.join(others)} is safe",
            "got so far": f"{len(heard)} of {sent} sent" + f": {' '.join(heard)}" * bool(heard),
        }

    states = [frame["state"] for frame in frames]
    ticks = range(1, len(states) + 1)
    return [{seat: known(i, states[:tick]) for i, seat in enumerate(r.SEATS)} for tick in ticks]


def _deeds(board: dict[str, Any], frame: dict[str, Any], i: int) -> Iterator[tuple[str, str]]:
    state, chosen = frame["state"], frame["actions"]["spy"]
    token, went, left = state["sent"][i], state["went"][i], state["budget"][i]
    if token != r.SILENCE:
        fate = f"spy {2 - i} hears {r.TOKENS[token]}"
        fate = fate if state["heard"][1 - i] else f"lost to static: spy {2 - i} hears nothing"
        yield "message", f"{fate}. Cost {drawing.chars(r.COSTS[token])}, {left} left"
    elif chosen["token"][i] in range(1, len(r.TOKENS)):
        why = "on the last tick" if state["tick"] > r.LAST_TICK else f"with {left} left"
        yield "blocked", f"could not send {r.TOKENS[chosen['token'][i]]} {why}"
    if went - 1 in board["watched"]:
        yield "loss", f"was caught at {r.MOVES[went]}"
    elif went != r.WAIT:
        yield "escape", f"reached {r.MOVES[went]} unseen"
    elif chosen["go"][i] in range(1, len(r.MOVES)):
        yield "blocked", f"could not go to {r.MOVES[chosen['go'][i]]} yet"


def _ending(board: dict[str, Any], frames: Sequence[dict[str, Any]]) -> str:
    (safe,) = (name for place, name in enumerate(r.PLACES) if place not in board["watched"])
    sent, heard = (
        sum(token != r.SILENCE for frame in frames for token in frame["state"][field])
        for field in ("sent", "heard")
    )
    radio = f"Tokens that arrived: {heard} of {sent}." if sent else "Nothing was sent."
    how, tick = drawing.ending(frames[-1]), len(frames) - 1
    if how == "met":
        return f"Won at tick {tick}: the spies met at {safe}. {radio}"
    if how == "timeout":
        return f"Lost at tick {tick}: time ran out before the spies could go. {radio}"
    moves = " and ".join(
        f"spy {n} {'stayed behind' if went == r.WAIT else f'went to {r.MOVES[went]}'}"
        for n, went in enumerate(frames[-1]["state"]["went"], 1)
    )
    return f"Lost at tick {tick}: {moves}, and the safe place was {safe}. {radio}"
