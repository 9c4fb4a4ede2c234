"""The optimum, against values worked by hand and against searches that leave nothing out."""

import functools
import itertools
from fractions import Fraction

import numpy as np
import pytest

import heistjax
from heistjax.games.rendezvous import search

pytestmark = pytest.mark.xdist_group("rendezvous-v0")

BOARDS = list(itertools.permutations(range(3), 2))
FATES = list(itertools.product((0, 1), repeat=4))  # 1 if it arrives: each spy's first, then second
HALF, THIRD = Fraction(1, 2), Fraction(1, 3)


def optimum(**settings):
    return heistjax.make("rendezvous", **settings).optimum()


def every_plan(radio, known):
    """All that a spy could do with what it can hear, short of going where it knows of a guard.

    Each is an opening, a reply by the first token heard, and a place by both.
    """
    firsts, seconds = (sorted({0, *tokens}) for tokens in zip(*radio, strict=True))
    plans, unknown = [], sorted({0, 1, 2} - {known})
    for opening in {pair[0] for pair in radio}:
        affordable = [reply for first, reply in radio if first == opening]
        for replies in itertools.product(affordable, repeat=len(firsts)):
            for places in itertools.product(unknown, repeat=len(firsts) * len(seconds)):
                reply, place = np.zeros(3, int), np.zeros((3, 3), int)
                reply[firsts] = replies
                place[np.ix_(firsts, seconds)] = np.reshape(places, (len(firsts), -1))
                plans.append((opening, reply, place))
    return [np.array(field) for field in zip(*plans, strict=True)]


def wins(ones, twos, safe, static):
    """[plan of spy 1, plan of spy 2], by playing each fate. It is out of denominator ** 4."""
    (open1, reply1, place1), (open2, reply2, place2) = ones, twos
    i, j = np.ix_(range(len(open1)), range(len(open2)))
    weights, total = (static.numerator, static.denominator - static.numerator), 0
    for a, b, c, d in FATES:
        heard1, heard2 = open2[j] * b, open1[i] * a
        then1, then2 = reply2[j, heard2] * d, reply1[i, heard1] * c
        met = (place1[i, heard1, then1] == safe) & (place2[j, heard2, then2] == safe)
        total = total + met * (weights[a] * weights[b] * weights[c] * weights[d])
    return total


def brute_force(radio, static):
    """Over every plan for each spy and watched place, with no use of the search's reductions."""
    plans = [every_plan(radio, known) for known in range(3)]

    def best_answer(y):
        tables = (wins(plans[x], plans[y], 3 - x - y, static) for x in range(3) if x != y)
        one, other = (table.astype(np.uint8) for table in tables)
        return np.array([(row + other).max(1) for row in one]).astype(np.int16)

    bc, ac, ab = map(best_answer, range(3))  # by spy 1's plans for the other two places
    most = max((bc + ac[a][None, :] + ab[a][:, None]).max() for a in range(len(ab)))
    return Fraction(int(most), 6 * static.denominator**4)


def as_team(plans):
    fields = plans.opening, plans.reply, (np.arange(3)[:, None, None] + 2 - plans.guess) % 3
    return [[[x[seat, w][None] for x in fields] for w in range(3)] for seat in range(2)]


def value(team, static):
    """Of `team[seat][watched]`, each a batch of one plan."""
    total = sum(wins(team[0][x], team[1][y], 3 - x - y, static).item() for x, y in BOARDS)
    return Fraction(total, 6 * static.denominator**4)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"budget": 0}, HALF),  # a spy who hears nothing has two places to choose from
        ({"budget": 2, "static": 1}, HALF),
        ({"budget": 1, "static": 0}, 1),  # x on tick 0, x on tick 1, or never: one for each place
        ({"max_ticks": 2}, 0),
    ],
)
def test_it_gives_what_is_worked_out_by_hand(settings, expected):
    assert optimum(**settings) == expected


def test_it_rises_by_five_points_with_each_of_three_characters():
    optima = [optimum(budget=budget) for budget in range(4)]
    assert all(isinstance(x, Fraction) for x in optima)
    assert min(np.diff(optima)) > 0.05


def test_another_game_has_none():
    assert heistjax.make("lighthouse").optimum() is None


SMALLER = {
    "only tick 0": {(0, 0), (1, 0), (2, 0)},
    "only tick 1": {(0, 0), (0, 1), (0, 2)},
    "budget 1": search.affordable(1),
    "only x": {(0, 0), (0, 1), (1, 0), (1, 1)},
}


@pytest.mark.parametrize(
    ("radio", "static"),
    [
        *(pytest.param(x, p, id=f"{k} {p}") for k, x in SMALLER.items() for p in (HALF, THIRD)),
        pytest.param(
            search.affordable(2) - {(0, 2)}, HALF, id="no late yy", marks=pytest.mark.medium
        ),
    ],
)
def test_brute_force_agrees_on_a_smaller_radio(radio, static):
    assert search.solve(frozenset(radio), float(static)).success == brute_force(radio, static)


@pytest.mark.parametrize(
    ("budget", "static"),
    [*((x, HALF) for x in range(5)), (2, THIRD), (2, Fraction(1237, 10_000))],
    ids=str,
)
def test_its_plans_are_affordable_and_win_just_as_often_as_it_says(budget, static):
    success, plans = search.solve(search.affordable(budget), float(static))
    assert (plans.opening[..., None] + plans.reply).max() <= budget  # a token's number is its cost
    assert value(as_team(plans), static) == success


@functools.cache
def talks(budget):
    return [
        (opening, replies)
        for opening in range(min(budget, 2) + 1)
        for replies in itertools.product(range(min(budget - opening, 2) + 1), repeat=3)
    ]


def best_answer(partners, known, budget):
    """Over every way to talk at the standard static, with the best place for all that is heard."""
    opening, reply = map(np.array, zip(*talks(budget), strict=True))
    each, counts = np.arange(len(opening)), np.zeros((len(opening), 3, 3, 3))
    for other, (a, b, c, d) in itertools.product({0, 1, 2} - {known}, FATES):
        (theirs, replies, places), safe = (x[0] for x in partners[other]), 3 - known - other
        heard, told = theirs * b, opening * a
        counts[each, heard, replies[told] * d, safe] += places[told, reply[:, heard] * c] == safe
    best = counts.max(3).sum((1, 2)).argmax()
    return [opening[best][None], reply[best][None], counts[best].argmax(2)[None]]


@pytest.mark.parametrize("budget", range(5))
@pytest.mark.parametrize("seat", range(2))
def test_no_plan_at_all_improves_on_either_spys(budget, seat):
    partner = as_team(search.solve(search.affordable(budget), 0.5).plans)[1 - seat]
    answers = [best_answer(partner, known, budget) for known in range(3)]
    assert value([answers, partner], HALF) == optimum(budget=budget)
