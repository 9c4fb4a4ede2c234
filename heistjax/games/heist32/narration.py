"""A recorded episode in words, from what changed between its frames."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from heistjax._util.tables import counted
from heistjax.core import Event, Plain
from heistjax.games.heist32 import rules as r
from heistjax.reference.heist32.radio import Token

_SAYINGS = {
    r.READY: "I stand ready on a switch",
    r.ASK_DOOR: "I need the door opened",
    r.DOOR_DONE: "the door is open",
    r.HAVE_CARD: "I hold the keycard",
}
_PLACES = ("switch A", "switch B", "the keycard", "the door", "the vault", "the loot", "the exit")
_UNDONE = {  # from the last step back
    "loot_taken": "the loot lifted but not both thieves out",
    "vault_open": "the vault open but the loot not lifted",
    "door_open": "the door open but the vault shut",
    "card_taken": "the keycard taken but the door and the vault shut",
}

# From a frame and a seat, what to say of the token that it sent.
Gloss = Callable[[Plain, int], str]


def meaning(frame: Plain, i: int) -> str:
    token = Token(*frame["state"]["sent"][i])
    if token.is_fact:
        return f"{_PLACES[token.kind - r.FIRST_FACT]} is at {token.column},{token.row}"
    return _SAYINGS.get(token.kind, f"press on tick {token.tick}")


def narrate(
    board: Plain, frames: Sequence[Plain], alarm_limit: int, gloss: Gloss = meaning
) -> list[Event]:
    events = []
    for before, frame in pairwise(frames):
        old, new = before["state"], frame["state"]
        alarm = f"{sum(new['press_alarm'] + new['patrol_alarm'])} of {alarm_limit}"
        for i in range(r.THIEVES):
            if before["views"]["thief"]["active"][i]:
                told = (*_radio(frame, i, gloss), *_deeds(board, before, frame, i, alarm))
                events += [Event(new["tick"], *x, seat=f"thief_{i + 1}") for x in told]
        if new["vault_open"] and not old["vault_open"]:
            events.append(Event(new["tick"], "progress", "the vault opened"))
    if frames[-1]["state"]["ending"] != r.RUNNING:
        events.append(Event(len(frames) - 1, "ending", _ending(frames[-1], events, alarm_limit)))
    return events


def _radio(frame: Plain, i: int, gloss: Gloss) -> Iterator[tuple[str, str]]:
    token, left = Token(*frame["state"]["sent"][i]), frame["views"]["thief"]["obs"]["budget"][i]
    if token.text:
        cost = counted(len(token.text), "character")
        yield "message", f"{gloss(frame, i)}. Cost {cost}, {left} left"
    elif kind := frame["actions"]["thief"]["token"][i]:
        yield "blocked", f"could not send {r.TOKENS[kind]}, with {counted(left, 'character')} left"


def _deeds(
    board: Plain, before: Plain, frame: Plain, i: int, alarm: str
) -> Iterator[tuple[str, str]]:
    old, new, act = before["state"], frame["state"], frame["actions"]["thief"]["act"][i]
    place = new["positions"][i]

    def gain(name: str) -> int:
        return int(new[name][i] - old[name][i])

    if not before["views"]["thief"]["legal"]["act"][i][act]:
        yield (
            "blocked",
            "had nothing to use" if act == r.USE else f"was blocked going {r.ACTS[act]}",
        )
    elif place[0] < 0:
        yield "escape", "left with the loot" if new["has_loot"][i] else "left by the exit"
    elif act == r.USE and new["has_card"][i] and new["door_open"] > old["door_open"]:
        yield "progress", "opened the door"
    elif act == r.USE:
        pressed = f"pressed {_PLACES[board['places'].index(place)]}"
        failed = f"{pressed}, which opened nothing: alarm +{gain('press_alarm')}, now {alarm}"
        yield ("progress", pressed) if new["vault_open"] else ("alarm", failed)
    if gain("has_card"):
        yield "progress", "took the keycard"
    if gain("has_loot"):
        yield "progress", "lifted the loot"
    if points := gain("patrol_alarm"):
        yield "alarm", f"was seen by a patrol: alarm +{points}, now {alarm}"


def _ending(last: Plain, events: list[Event], alarm_limit: int) -> str:
    state, tick = last["state"], last["state"]["tick"]
    presses, patrols = sum(state["press_alarm"]), sum(state["patrol_alarm"])
    alarm = f"{presses + patrols} of {alarm_limit}"
    first, second = last["views"]["thief"]["obs"]["budget"]
    spent = counted(sum(state["fact_chars"] + state["control_chars"]), "character")
    radio = f"The thieves sent {spent}, and had {first} and {second} left."
    if state["ending"] == r.ESCAPED:
        return f"Won at tick {tick}: both left with the loot, with the alarm at {alarm}. {radio}"
    if state["ending"] == r.EMPTY_HANDED:
        return f"Lost at tick {tick}: both thieves left, and neither had the loot. {radio}"
    if state["ending"] == r.BUSTED:
        causes = f"{presses} from presses that opened nothing and {patrols} from patrols"
        return f"Lost at tick {tick}: the alarm reached {alarm}, with {causes}. {radio}"
    undone = next((x for name, x in _UNDONE.items() if state[name]), "the vault shut")
    steps = [x.tick for x in events if x.kind in ("progress", "escape")]
    stalled = f"Nothing was gained after tick {steps[-1]}" if steps else "Nothing was gained"
    circling = (
        ", and they ended up repeating themselves" * last["outcome"]["metrics"]["timeout_orbit"]
    )
    return f"Lost at tick {tick}: time ran out with {undone}. {stalled}{circling}. {radio}"
