"""The best joint policy, by exhaustive search in whole numbers.

`docs/rendezvous.md` argues that the plans left out here are no better than those kept.

A spy who knows that place w is watched has a partner on *side* 0, who knows of w + 1, or on side 1,
who knows of w + 2, counting round the three. Its choice of a place is a guess at that side.
"""

import functools
import itertools
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from heistjax.games.rendezvous.rules import COSTS, PLACES, SILENCE

Radio = frozenset[tuple[int, int]]  # the pairs of an opening and a reply that a spy can afford

_TOKENS, _PLACES, _SIDES = len(COSTS), len(PLACES), (0, 1)
_FINEST = 10_000  # the greatest denominator of `static`, so that every count fits in 64 bits


class Plan(NamedTuple):
    """How a spy plays, given what it knows at the start. Plans stack along leading axes."""

    opening: np.ndarray  # its token of tick 0
    reply: np.ndarray  # [first token heard]: its token of tick 1
    guess: np.ndarray  # [first token heard, second]: its partner's side


class Solution(NamedTuple):
    success: Fraction
    plans: Plan  # [seat, the watched place that it knows, ...]


def affordable(budget: int) -> Radio:
    pairs = itertools.product(range(_TOKENS), repeat=2)
    return frozenset((a, b) for a, b in pairs if COSTS[a] + COSTS[b] <= budget)


def solve(radio: Radio, static: float) -> Solution:
    """Returns the best chance of meeting, and the first plans in search order that reach it."""
    return _solve(radio, Fraction(float(static)).limit_denominator(_FINEST))


@functools.lru_cache(maxsize=256)
def _solve(radio: Radio, static: Fraction) -> Solution:
    outcomes = _PLACES * len(_SIDES) * static.denominator**4  # boards, and the fates of four tokens
    # [sent, heard]: its chance, times the denominator.
    channel = np.eye(_TOKENS, dtype=np.int64) * (static.denominator - static.numerator)
    channel[:, SILENCE] += static.numerator

    @functools.cache
    def joint(opening: int, side: int, kind: tuple[int, int, int]) -> np.ndarray:
        found = _joint(channel, opening, side, _candidates(radio, *kind))
        return found.astype(np.min_scalar_type(outcomes))

    @functools.cache
    def answered(opening: int, *kinds: tuple[int, int, int]) -> np.ndarray:
        """Returns the wins of spy 2's best answer, by [plan on side 0, plan on side 1]."""
        one, other = (joint(opening, side, kinds[side]) for side in _SIDES)
        wins = np.maximum(one[..., None], other[..., None, :])[:, _replies(radio, opening)]
        return wins.sum(2, wins.dtype).max(1).sum(0, wins.dtype)

    most, best = -1, None
    for firsts, seconds in _openings(radio):
        kinds = [(firsts[w], *_beside(seconds, w)) for w in range(_PLACES)]
        a, b, c = (answered(seconds[w], *_beside(kinds, w)) for w in range(_PLACES))
        totals = a[None, :, :] + b.T[:, None, :] + c[:, :, None]  # by spy 1's three plans
        if (wins := int(totals.max())) > most:
            most, best = wins, (kinds, seconds, np.unravel_index(totals.argmax(), totals.shape))

    assert best is not None
    kinds, seconds, numbers = best
    first = [
        Plan(*(x[number] for x in _candidates(radio, *kind)))
        for kind, number in zip(kinds, numbers, strict=True)
    ]
    second = [_answer(channel, radio, seconds[w], _beside(first, w)) for w in range(_PLACES)]
    return Solution(Fraction(most, outcomes), stacked([stacked(first), stacked(second)]))


def stacked(plans: list[Plan]) -> Plan:
    return Plan(*(np.array(field, np.int32) for field in zip(*plans, strict=True)))


def _beside(by_place: list | tuple, watched: int) -> list:
    """Returns the entries for what the partner may know, by side."""
    return [by_place[(watched + 1 + side) % _PLACES] for side in _SIDES]


def _replies(radio: Radio, opening: int) -> list[int]:
    return sorted(reply for first, reply in radio if first == opening)


def _openings(radio: Radio) -> Iterator[tuple[tuple[int, ...], tuple[int, ...]]]:
    """Yields each spy's opening by place, in every way that is not a rotation of another."""
    tokens = sorted({opening for opening, _ in radio})
    for firsts, seconds in itertools.product(itertools.product(tokens, repeat=_PLACES), repeat=2):
        turns = ((firsts[n:] + firsts[:n], seconds[n:] + seconds[:n]) for n in range(_PLACES))
        if (firsts, seconds) == min(turns):
            yield firsts, seconds


@functools.cache
def _candidates(radio: Radio, opening: int, *partners: int) -> Plan:
    """Returns spy 1's plans that are worth trying, given its partner's opening on each side."""
    replies = _replies(radio, opening)
    # Any other token is never heard, or says nothing about the side.
    telling = {x: side for side, x in enumerate(partners) if x not in (SILENCE, partners[1 - side])}
    plans = []
    for usual, *informed in itertools.product(replies, repeat=1 + len(telling)):
        for guesses in itertools.product(_SIDES, repeat=_TOKENS):
            reply, guess = np.full(_TOKENS, usual), np.tile(guesses, (_TOKENS, 1))
            for (token, side), own in zip(telling.items(), informed, strict=True):
                reply[token], guess[token] = own, side
            plans.append(Plan(np.array(opening), reply, guess))
    return stacked(plans)


def _joint(channel: np.ndarray, opening: int, side: int, plans: Plan) -> np.ndarray:
    """Count how often spy 2 hears two tokens and spy 1, on that `side` of it, guesses right.

    Returns:
        By the first token that spy 2 hears, its reply, the second that it hears, and spy 1's plan.
    """
    right = (plans.guess == 1 - side).astype(np.int64)
    factors = channel[plans.opening], channel[opening], channel, channel[plans.reply], right
    return np.einsum("pa,i,rj,pib,pij->arbp", *factors)


def _answer(channel: np.ndarray, radio: Radio, opening: int, partners: list[Plan]) -> Plan:
    """Returns spy 2's best plan with that `opening`, against spy 1's plan on each side."""
    wins = np.stack([_joint(channel, opening, x, stacked([partners[x]]))[..., 0] for x in _SIDES])
    replies = np.array(_replies(radio, opening))
    reply = replies[wins.max(0).sum(2)[:, replies].argmax(1)]
    return Plan(np.array(opening), reply, wins.argmax(0)[np.arange(_TOKENS), reply])
