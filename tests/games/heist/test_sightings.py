import jax.numpy as jnp
import pytest

from heistjax.games.heist import sightings
from heistjax.games.heist.state import cell

STILL, EAST = (0, 0), (1, 0)


def after(*ticks, lone=False):
    """Each tick is a step, and the guards then seen."""
    seen = sightings.start()
    for step, guards in ticks:
        window = jnp.int32(sum(1 << cell(*x) for x in guards))
        seen = sightings.follow(seen, step, jnp.bool(step != STILL), window, lone)
    return seen


def places(pair):
    return [(int(x.x), int(x.y), int(x.age)) for x in pair if x.age >= 0]


def test_a_move_keeps_a_guards_parity_and_a_wait_turns_it():
    first = STILL, [(1, -1)]
    assert list(map(places, after(first, (EAST, [])))) == [[(0, -1, 1)], []]
    assert list(map(places, after(first, (STILL, [])))) == [[], [(1, -1, 1)]]


@pytest.mark.parametrize(("lone", "earlier"), [(False, [(-12, 0, 10)]), (True, [])])
def test_a_guard_seen_far_from_the_last_is_another_unless_there_is_only_one(lone, earlier):
    even, _ = after((STILL, [(-2, 0)]), *[(EAST, [])] * 9, (EAST, [(2, 0)]), lone=lone)
    assert places(even) == [(2, 0, 0), *earlier]


def test_the_odds_rise_near_a_sighting_and_fall_for_the_other_parity():
    assert sightings.odds(sightings.start(), 2) == [1, 1]
    assert sightings.odds(after((STILL, [(2, 0)])), 1) == [2, 0]
    assert sightings.odds(after((STILL, [(2, 0)])), 2) == [6.5, 0.5]
