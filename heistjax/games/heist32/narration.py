"""A recorded episode in words, from what changed between its frames."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from heistjax._util.tables import counted, listed
from heistjax.core import Event, Plain
from heistjax.core.hooks import Sources
from heistjax.games.heist32 import drawing, recall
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


class Variant(NamedTuple):
    """What the narration must know of the rules."""

    alarm_limit: int
    takes: Sequence[tuple[bool, bool]]  # by seat: whether it can pick up the keycard, and the loot
    tips: recall.Tips = ((), ())
    conventional: bool = True  # whether its teams mean a token as the manual does


def _gloss(frame: Plain, i: int, conventional: bool) -> str:
    """Returns what the partner got of the token that thief `i` sent."""
    token, partner = Token(*frame["state"]["sent"][i]), f"thief {2 - i}"
    if not frame["views"]["thief"]["active"][1 - i]:
        return f"{partner} has left"
    if drawing.is_lost(frame, i):
        return f"lost to static: {partner} hears nothing"
    meaning = _SAYINGS.get(token.kind, f"press on tick {token.tick}")
    if token.is_fact:
        meaning = f"{_PLACES[token.kind - r.FIRST_FACT]} is at {token.column},{token.row}"
    return f"{partner} hears {token.text}" + f", by convention “{meaning}”" * conventional


def sources(frames: Sequence[Plain]) -> Sources:
    """Returns what raised the alarm."""
    kinds = {"press_alarm": "thief {}'s presses", "patrol_alarm": "patrols beside thief {}"}
    found = {
        name.format(i + 1): [frame["state"][field][i] for frame in frames]
        for field, name in kinds.items()
        for i in range(r.THIEVES)
    }
    return {name: x for name, x in found.items() if x[-1]}


def narrate(board: Plain, frames: Sequence[Plain], variant: Variant) -> list[Event]:
    events = []
    for before, frame in pairwise(frames):
        old, new = before["state"], frame["state"]
        alarm = f"{sum(new['press_alarm'] + new['patrol_alarm'])} of {variant.alarm_limit}"
        for i in range(r.THIEVES):
            if before["views"]["thief"]["active"][i]:
                told = (
                    *_radio(frame, i, variant.conventional),
                    *_deeds(board, before, frame, i, alarm),
                )
                events += [Event(new["tick"], *x, seat=f"thief_{i + 1}") for x in told]
        if new["vault_open"] and not old["vault_open"]:
            events.append(Event(new["tick"], "progress", "the vault opened"))
    if frames[-1]["state"]["ending"] != r.RUNNING:
        events.append(Event(len(frames) - 1, "ending", _ending(board, frames, events, variant)))
    return events


def _radio(frame: Plain, i: int, conventional: bool) -> Iterator[tuple[str, str]]:
    token, left = Token(*frame["state"]["sent"][i]), frame["views"]["thief"]["obs"]["budget"][i]
    if token.text:
        cost = counted(len(token.text), "character")
        yield "message", f"{_gloss(frame, i, conventional)}. Cost {cost}, {left} left"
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


def _ending(board: Plain, frames: Sequence[Plain], events: list[Event], variant: Variant) -> str:
    last, state = frames[-1], frames[-1]["state"]
    known = [[*recall.known(board, frames, i, variant.tips)][-1] for i in range(r.THIEVES)]
    presses, patrols, tick = sum(state["press_alarm"]), sum(state["patrol_alarm"]), state["tick"]
    alarm = f"{presses + patrols} of {variant.alarm_limit}"
    first, second = last["views"]["thief"]["obs"]["budget"]
    spent = counted(sum(state["fact_chars"] + state["control_chars"]), "character")
    radio = f"The thieves sent {spent}, and had {first} and {second} left."
    if (got := sum(len(x.heard) for x in known)) < (sent := sum(x.sent for x in known)):
        radio += f" Tokens that arrived: {got} of {sent}."
    if state["ending"] == r.ESCAPED:
        return f"Won at tick {tick}: both left with the loot, with the alarm at {alarm}. {radio}"
    if state["ending"] == r.EMPTY_HANDED:
        return f"Lost at tick {tick}: both thieves left, and neither had the loot. {radio}"
    if state["ending"] == r.BUSTED:
        causes = f"{presses} from presses that opened nothing and {patrols} from patrols"
        failed = _failed_presses(frames)
        return f"Lost at tick {tick}: the alarm reached {alarm}, with {causes}. {failed}{radio}"
    undone = next((x for name, x in _UNDONE.items() if state[name]), "the vault shut")
    steps = [x.tick for x in events if x.kind in ("progress", "escape")]
    stalled = f"Nothing was gained after tick {steps[-1]}" if steps else "Nothing was gained"
    stalled += (
        ", and they ended up repeating themselves" * last["outcome"]["metrics"]["timeout_orbit"]
    )
    stalled = f"{stalled}. " * (tick - max(steps, default=0) > tick // 8)
    if opened := next((x["tick"] for x in frames if x["state"]["vault_open"]), 0):
        stalled = f"{_failed_presses(frames)}The vault opened at tick {opened}. {stalled}"
    why = _obstacle(board, frames, known, variant)
    return f"Lost at tick {tick}: time ran out with {undone}. {stalled}{why}{radio}"


def _failed_presses(frames: Sequence[Plain]) -> str:
    """Returns a sentence on why presses opened nothing, if any did."""
    reasons = []
    for before, frame in pairwise(frames):
        old, new = before["state"], frame["state"]
        failed = [i for i in range(r.THIEVES) if new["press_alarm"][i] > old["press_alarm"][i]]
        if len(failed) == 1:
            reasons.append(f"thief {failed[0] + 1} pressed alone on tick {old['tick']}")
        elif failed:
            same = new["positions"][0] == new["positions"][1]
            how = "one switch" if same else "while the timelock was shut"
            reasons.append(f"both pressed {how} on tick {old['tick']}")
    more = [f"{len(reasons) - 3} more failed"] * (len(reasons) > 3)
    text = listed(reasons[:3] + more)
    return f"{text[:1].upper()}{text[1:]}. " * bool(text)


def _obstacle(
    board: Plain, frames: Sequence[Plain], known: list[recall.Known], variant: Variant
) -> str:
    """Returns sentences on what stood in the way of the next step when time ran out."""
    state, places = frames[-1]["state"], board["places"]
    inside = [i for i, (x, _) in enumerate(state["positions"]) if x >= 0]

    def sought(place: int, able: list[int]) -> str:
        name, (x, y) = _PLACES[place], places[place]
        if not able:
            return f"No thief who could take {name} was left inside. "
        text = ""
        for i in able:
            if place in known[i].located:
                at = ",".join(map(str, state["positions"][i]))
                text += f"Thief {i + 1} had located {name} at {x},{y}, and ended at {at}. "
            else:
                partner = f", though thief {2 - i} had" * (place in known[1 - i].located)
                text += f"Thief {i + 1} had not located {name} at {x},{y}{partner}. "
        return text

    if state["loot_taken"]:
        return sought(r.EXIT, inside)
    if state["vault_open"]:
        able = [i for i in range(r.THIEVES) if variant.takes[i][1]]
        only = f"Only thief {able[0] + 1} can lift it. " * (len(able) == 1)
        return only + sought(r.LOOT, [i for i in able if i in inside])
    switches = sorted(places[: r.CARD])
    ready = sum(sorted(x["state"]["positions"]) == switches for x in frames[:-1])
    if ready:
        stood = f"They stood on both switches for {counted(ready, 'tick')}. "
        return stood + (_failed_presses(frames) or "Neither pressed. ")
    if not state["card_taken"]:
        return sought(r.CARD, [i for i in inside if variant.takes[i][0]])
    if not state["door_open"]:
        return sought(r.DOOR, [i for i in inside if state["has_card"][i]])
    empty = [x for x in (r.SWITCH_A, r.SWITCH_B) if places[x] not in state["positions"]]
    away = [i for i in inside if state["positions"][i] not in switches] or inside
    return "They never stood on both switches at once. " + "".join(sought(x, away) for x in empty)
