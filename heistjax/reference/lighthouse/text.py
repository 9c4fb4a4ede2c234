"""The original game's aliases and keeper's text, to and from order codes."""

import re
from collections.abc import Sequence

from heistjax.reference.lighthouse.codes import EAST, NO_ORDER, NORTH, RUNNERS, SOUTH, WAIT, WEST
from heistjax.reference.lighthouse.xoroshiro import Xoroshiro

MESSAGE_CAP = 160
NO_ORDERS_TEXT = "No orders."  # an empty text would be silence

KEEPER_NAMES = ("Fresnel", "Beacon", "Lantern", "Halyard", "Pharos", "Argand")
RUNNER_NAMES = (
    *("Sprocket", "Gizmo", "Ratchet", "Widget", "Bolt"),
    *("Piston", "Flywheel", "Rivet", "Tinker", "Gasket"),
)

_WRITTEN = {NORTH: "N", EAST: "E", SOUTH: "S", WEST: "W", WAIT: "hold"}
MOVE_WORDS = {
    **dict.fromkeys(("n", "north", "up"), NORTH),
    **dict.fromkeys(("e", "east", "right"), EAST),
    **dict.fromkeys(("s", "south", "down"), SOUTH),
    **dict.fromkeys(("w", "west", "left"), WEST),
    **dict.fromkeys(("wait", "stay", "hold", "h"), WAIT),
}


def aliases(seed: int) -> list[str]:
    """Returns the keeper's alias, then the three runners'."""
    random = Xoroshiro(6779 * int(seed) + 31)
    return random.shuffled(KEEPER_NAMES)[:1] + random.shuffled(RUNNER_NAMES)[:RUNNERS]


def clean(text: str) -> str:
    """Returns the text as transmitted: one line within the cap. An empty result is silence."""
    line = re.sub(r"[\r\n]+", " ", text).strip()
    return line if len(line) <= MESSAGE_CAP else line[: MESSAGE_CAP - 1] + "…"


def read_order(text: str, alias: str) -> int:
    """Returns the code of the first order that directly follows `alias`, or 0 if there is none."""
    # The word is only looked at, not consumed, because it may be the alias again.
    addressed = rf"(?<![a-z]){re.escape(alias)}(?=[ \t\n:,=>-]+([a-z]+))"
    for word in re.findall(addressed, text, re.IGNORECASE | re.ASCII):
        if word.lower() in MOVE_WORDS:
            return MOVE_WORDS[word.lower()] + 1
    return NO_ORDER


def compose(orders: Sequence[int], runner_aliases: Sequence[str]) -> str:
    """Returns a text in lantern's wording, from which `read_order` reads back exactly `orders`."""
    entries = [
        f"{alias} {_WRITTEN[order - 1]}"
        for alias, order in zip(runner_aliases, orders, strict=True)
        if order != NO_ORDER
    ]
    return "; ".join(entries) or NO_ORDERS_TEXT
