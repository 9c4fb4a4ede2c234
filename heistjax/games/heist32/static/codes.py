"""Private codes for a thief's tips, which use the shared clock as well as the token.

A code is a list of frames, which follow one another from tick 0. A frame says in which band of
columns and of rows each tip lies. Those digits make one number, and the thief sends one token for
it: the token gives the number's lowest part, and the tick within the frame gives the rest. So a
frame costs the same whatever it says. A code stops at the first frame that its sender cannot pay
for, and both thieves know which that is.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax._xla.hints import materialize
from heistjax._xla.trees import tree_where
from heistjax.core import Action
from heistjax.games.heist32 import radio
from heistjax.games.heist32 import rules as r
from heistjax.games.heist32.navigation import Obs
from heistjax.games.heist32.static import hints, searching
from heistjax.games.heist32.static.rules import TIP_COUNT

HORIZON = 96  # no frame reaches beyond this tick
_MOST_SPARE = 32  # and no code costs more than this

_DIGITS = 9  # the columns and rows that cost one character
_WORDS = len(r.PLACES) * _DIGITS**2  # the facts of four characters

Bands = tuple[int, int]  # into how many the columns are cut, and the rows


class Frame(NamedTuple):
    price: int  # 1 for a click, which is an `R`, or 4 for a word, which is any fact of that length
    bands: tuple[Bands, ...]  # for each tip

    @property
    def ticks(self) -> int:
        values = math.prod(itertools.chain(*self.bands))
        return values if self.price == 1 else math.ceil(values / _WORDS)


Book = dict[int, Sequence[Frame]]  # codes, by the least spare characters with which each is used


def click(tip: int, columns: int, rows: int) -> Frame:
    return Frame(1, tuple((columns, rows) if i == tip else (1, 1) for i in range(TIP_COUNT)))


def word(*bands: Bands) -> Frame:
    return Frame(4, (*bands, *[(1, 1)] * (TIP_COUNT - len(bands))))


class Slot(NamedTuple):
    """One tick of a code."""

    price: Array  # 0 where there is no frame
    offset: Array  # ticks since the frame began
    bands: Sequence[Array]  # for each tip, those of its x and then of its y


def timetables(books: Sequence[Book]) -> np.ndarray:
    """Returns int32[seats, spare characters, HORIZON + 1]: each tick's `Slot`, packed."""
    spares = range(_MOST_SPARE + 1)
    return np.array([[_timetable(book, spare) for spare in spares] for book in books], np.int32)


def _timetable(book: Book, spare: int) -> list[int]:
    slots: list[int] = []
    for frame in book[max(least for least in book if least <= spare)]:
        if (spare := spare - frame.price) >= 0:
            bands = sum(n << 3 * i for i, n in enumerate(itertools.chain(*frame.bands)))
            slots += [(bands << 7 | offset) << 3 | frame.price for offset in range(frame.ticks)]
    return slots + [0] * (HORIZON + 1 - len(slots))


def slot(tables: np.ndarray, seat: Array, spare: Array, tick: Array) -> Slot:
    """Returns a tick's slot in `timetables`, for a sender who had `spare` characters for facts."""
    tick = jnp.where(tick < 0, HORIZON, tick.clip(max=HORIZON))
    packed = materialize(jnp.asarray(tables)[seat, spare.clip(max=_MOST_SPARE), tick])
    bands = [(packed >> 10 + 3 * i & 7).clip(min=1) for i in range(2 * TIP_COUNT)]
    return Slot(packed & 7, packed >> 3 & 127, bands)


def encode(now: Slot, obs: Obs) -> Action:
    """Returns the frame's token if this is its tick, or else silence."""
    number = jnp.int32(0)
    for index, coordinate in enumerate(itertools.chain(*searching.tips(obs))):
        number = number * now.bands[index] + hints.band(index % 2, coordinate, now.bands[index])
    number = materialize(number)
    offset, spelt = _split(number, _WORDS)
    kind, rest = _split(spelt, _DIGITS**2)
    column, row = _split(rest, _DIGITS)
    fact = radio.say(r.FIRST_FACT + kind, column=column + 1, row=row + 1)
    due = (now.price > 0) & (jnp.where(now.price == 1, number, offset) == now.offset)
    return tree_where(due, tree_where(now.price == 1, radio.say(r.READY), fact), radio.say())


def decode(then: Slot, obs: Obs) -> list[Array]:
    """Returns a hint for each of the partner's tips, from its token in the slot `then`."""
    kind, column, row = (obs[name].astype(jnp.int32) for name in r.HEARD[:3])
    spelt = ((kind - r.FIRST_FACT) * _DIGITS + column - 1) * _DIGITS + row - 1
    number = jnp.where(then.price == 1, then.offset, then.offset * _WORDS + spelt)
    heard = jnp.where(then.price == 1, kind == r.READY, kind >= r.FIRST_FACT)
    found = [jnp.int32(hints.ANYWHERE)] * TIP_COUNT
    for index, bands in reversed(list(enumerate(then.bands))):
        number, digit = materialize(_split(number, bands))
        found[index // 2] &= hints.within(index % 2, digit, bands)
    return [jnp.where(heard, hint, hints.ANYWHERE) for hint in found]


def _split(number: Array, radix: Array | int) -> tuple[Array, Array]:
    """Returns `divmod(number, radix)`, more quickly, for a number that is not negative."""
    high = jax.lax.div(number, jnp.asarray(radix, jnp.int32))
    return high, number - high * radix
