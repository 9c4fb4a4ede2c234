"""The original league's observations and replies, as Metta-AI/cogame-lighthouse has them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np

from heistjax.core import Plain, View
from heistjax.errors import InputError, quote, whole_number
from heistjax.games.lighthouse import rules as r
from heistjax.reference.lighthouse import text as texts

_GONE = [-1, -1]


def league_view(observation: Mapping[str, Any], slot: int, last: View | None = None) -> View:
    """Turn the league's private observation into the view that a policy gets here.

    Args:
        observation: The `view` of a `turn` frame.
        slot: The player's: 0 for the keeper, and 1 to 3 for the runners.
        last: What this function gave on the tick before, if there was one. The league lists only
            the keys that are left, so the keeper needs it to keep their numbers.
    Returns:
        The seat's `View`, with no seat axis.
    Raises:
        InputError: For an observation that is not in the league's format, or not of that slot.
    """
    slot = whole_number("slot", slot, 0, r.RUNNERS)
    try:
        if observation["role"] != ("runner" if slot else "keeper"):
            raise InputError(f"slot {slot} is no {quote(observation['role'])}: the keeper's is 0")
        obs = _runner(observation, slot - 1) if slot else _keeper(observation, last)
        obs |= {"tick": observation["tick"], "max_ticks": observation["maxTicks"]}
        obs |= {"gate_open": observation["gateOpen"]}
        height, width = np.shape(obs.get("map", [[0]]))
        role = r.roles(width, height, observation["keyCount"])[bool(slot)]
        obs = {x.name: np.array(obs[x.name], x.dtype).reshape(x.shape) for x in role.features}
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(
            f"the observation is not in the league's format ({quote(error)}): give a turn's view"
        ) from error
    legal = {head.name: jnp.ones(len(head.choices), bool) for head in role.heads}
    return View({name: jnp.asarray(x) for name, x in obs.items()}, legal, jnp.bool(True))


def league_reply(observation: Mapping[str, Any], action: Mapping[str, Any]) -> Plain:
    """Turn a policy's action into the league's reply.

    Args:
        observation: As for `league_view`. A keeper's has the runners' names.
        action: What the policy's `act` chose.
    Returns:
        The `action` of a `decision` frame. A keeper's orders are in `lantern`'s words.
    Raises:
        InputError: For an action that lacks a head, or has a choice out of range.
    """

    def choice(head: str, count: int) -> int:
        if head not in action:
            raise InputError(f"the action has no {head}: give what the seat's policy chose")
        return whole_number(head, np.asarray(action[head]).tolist(), 0, count - 1)

    if observation["role"] != "keeper":
        return {"move": r.MOVES[choice("move", len(r.MOVES))], "notes": ""}
    orders = [choice(head, len(r.ORDERS)) for head in r.ORDER_HEADS]
    text = texts.compose(orders, [x["alias"] for x in observation["runners"]])
    speaks = bool(choice("transmit", 2))
    return {"transmit": speaks, "message": text * speaks, "notes": ""}


def _keeper(seen: Mapping[str, Any], last: View | None) -> Plain:
    runners, left = seen["runners"], [list(tile) for tile in seen["keysOnFloor"]]
    if last is None and len(left) < seen["keyCount"]:
        raise InputError("a key has been taken: give the view of the tick before as last")
    keys = left if last is None or not seen["tick"] else last.obs["keys"].tolist()
    positions = [list(x["position"]) if x["status"] == "active" else _GONE for x in runners]

    floor = np.array([[glyph != "#" for glyph in row] for row in seen["maze"]])
    drawn = np.full(floor.shape, r.FLOOR)
    for x, y in left:
        drawn[y, x] = r.KEY
    drawn[seen["waterLine"] :] = r.WATER
    drawn[tuple(seen["exit"])[::-1]] = r.EXIT_OPEN if seen["gateOpen"] else r.EXIT_SHUT
    for index, (x, y) in reversed(list(enumerate(positions))):
        if x >= 0:
            drawn[y, x] = r.FIRST_RUNNER + index

    latest = seen["messages"][-1] if seen["messages"] else None
    return {
        "map": np.where(floor, drawn, r.WALL),
        "exit": seen["exit"],
        "keys": [tile if tile in left else _GONE for tile in keys],
        "positions": positions,
        "status": [r.STATUSES.index(x["status"]) for x in runners],
        "keys_held": [x["keysHeld"] for x in runners],
        "last_move": [r.MOVES.index(x["lastMove"]) for x in runners],
        "blocked": [x["blocked"] for x in runners],
        "clock": seen["clock"],
        "waterline": seen["waterLine"],
        "tide_delay": seen["tideDelay"],
        "tide_period": seen["tidePeriod"],
        "orders": [texts.read_order(latest["text"] if latest else "", x["alias"]) for x in runners],
        "message_age": seen["tick"] - latest["tick"] if latest else -1,
    }


def _runner(seen: Mapping[str, Any], seat: int) -> Plain:
    move, _, blocked = ["WAIT", *seen["moveHistory"]][-1].partition(" ")
    names = _aliases(seen["standing"], seen["alias"], seat)
    return {
        "window": [[r.GLYPHS.index(glyph) for glyph in row] for row in seen["window"]],
        "seat": seat,
        "keys_held": seen["keysHeld"],
        "team_keys": seen["keysCollected"],
        "key_count": seen["keyCount"],
        "last_move": r.MOVES.index(move),
        "blocked": bool(blocked),
        "orders": [texts.read_order(seen["standing"], x) if x else r.NO_ORDER for x in names],
        "message_age": seen["standingAge"],
    }


def _aliases(text: str, own: str, seat: int) -> Sequence[str]:
    """Returns the runners' aliases, with "" for one that `text` does not settle.

    The league tells a runner only its own. A keeper is taken to name them in the order of seats.
    """
    pattern = rf"\b(?:{'|'.join(map(re.escape, (own, *texts.RUNNER_NAMES)))})\b"
    named = list(dict.fromkeys(re.findall(pattern, text)))
    if own not in named and len(named) == r.RUNNERS - 1:
        named.insert(seat, own)
    place = named.index(own) if own in named else None
    sides = ([], []) if place is None else (named[:place], named[place + 1 :])
    before, after = (
        names if len(names) == room else [""] * room
        for names, room in zip(sides, (seat, r.RUNNERS - 1 - seat), strict=True)
    )
    return [*before, own, *after]
