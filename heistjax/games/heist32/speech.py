"""Radio tokens, as a person types them."""

import re

from heistjax.core import Word
from heistjax.errors import InputError, quote, whole_number
from heistjax.games.heist32 import rules as r

HINT = "R, ?d, !d, !k, a tick to press on like P17 or P+1, or a place like A9,9"

_KINDS = {text.lower(): kind for kind, text in enumerate(r.TOKENS)}


def parse(text: str, tick: int) -> Word:
    typed = "".join(text.lower().split())
    if r.SILENCE < _KINDS.get(typed, r.SILENCE) < r.PRESS_AT:
        return {"token": _KINDS[typed]}
    if press := re.fullmatch(r"p(\+?)([0-9]{1,4})", typed):
        when = int(press[2]) + (tick if press[1] else 0)
        when = whole_number("the tick to press on", when, tick + 1, tick + r.LONGEST_DELAY)
        return {"token": r.PRESS_AT, "delay": when - tick}
    fact = re.fullmatch(r"(.)([0-9]{1,2}),([0-9]{1,2})", typed)
    if not fact or _KINDS.get(fact[1], r.SILENCE) < r.FIRST_FACT:
        raise InputError(f"cannot read {quote(text)}: type {HINT}")
    return {
        "token": _KINDS[fact[1]],
        "column": whole_number("the column", int(fact[2]), 1, r.WIDTH - 2),
        "row": whole_number("the row", int(fact[3]), 1, r.HEIGHT - 2),
    }
