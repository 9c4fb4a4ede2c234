"""The keeper's orders, as a person types them."""

import re

from heistjax.core import Word
from heistjax.errors import InputError, quote
from heistjax.games.lighthouse.rules import ORDER_HEADS

HINT = "a runner's number and its order, like: 1 N 2 hold 3 W"

_ORDERS = {"n": 1, "e": 2, "s": 3, "w": 4, "hold": 5, "wait": 5, "h": 5}
_ORDERS |= {"north": 1, "east": 2, "south": 3, "west": 4}
_ENTRY = re.compile(r"([123])\s*([a-z]+)[\s,;]*")


def parse(text: str, tick: int) -> Word:
    typed = text.strip().lower()
    entries = _ENTRY.findall(typed)
    if _ENTRY.sub("", typed) or any(order not in _ORDERS for _, order in entries):
        raise InputError(f"cannot read {quote(text)}: type {HINT}")
    return {"transmit": 1} | {ORDER_HEADS[int(n) - 1]: _ORDERS[order] for n, order in entries}
