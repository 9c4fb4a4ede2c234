"""Tokens: their text, which is also their price, and the choices that a budget can pay for."""

from functools import cache
from typing import NamedTuple

from heistjax.reference.heist32 import codes

WORDS = ("", "R", "?d", "!d", "!k", "P", *codes.PLACE_GLYPHS)  # by kind
LONGEST_DELAY = 32
LONGEST_TOKEN = 5


class Token(NamedTuple):
    """A field that the token's kind lacks is 0."""

    kind: int = codes.SILENCE
    column: int = 0
    row: int = 0
    tick: int = 0

    @property
    def is_fact(self) -> bool:
        return self.kind >= codes.FIRST_FACT

    @property
    def text(self) -> str:
        word = WORDS[self.kind]
        if self.is_fact:
            return f"{word}{self.column},{self.row}"
        return f"{word}{self.tick}" if self.kind == codes.PRESS_AT else word


def compose(kind: int, column: int, row: int, delay: int, tick: int) -> Token:
    """Returns the token that a thief's four radio heads spell on `tick`."""
    if kind >= codes.FIRST_FACT:
        return Token(kind, column, row) if column and row else Token()
    if kind == codes.PRESS_AT:
        return Token(kind, tick=tick + delay) if delay else Token()
    return Token(kind)


def affordable(characters: int, tick: int) -> dict[str, tuple[bool, ...]]:
    """Returns the radio heads' masks for a thief with `characters` left."""
    return _affordable(min(characters, LONGEST_TOKEN), tick)


@cache
def _affordable(characters: int, tick: int) -> dict[str, tuple[bool, ...]]:
    def fits(kind: int, column: int = 1, row: int = 1, delay: int = 1) -> bool:
        return len(compose(kind, column, row, delay, tick).text) <= characters

    # Each head's idle choice spells silence, which costs nothing and so always fits.
    return {
        "token": tuple(fits(kind) for kind in range(len(WORDS))),
        "column": tuple(fits(codes.FIRST_FACT, column=column) for column in range(codes.WIDTH - 1)),
        "row": tuple(fits(codes.FIRST_FACT, row=row) for row in range(codes.HEIGHT - 1)),
        "delay": tuple(fits(codes.PRESS_AT, delay=delay) for delay in range(LONGEST_DELAY + 1)),
    }
