"""The teams on a few hundred seeds, and their codes. docs/results/heist32-static.md has 100,000."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from heistjax.games.heist32 import radio
from heistjax.games.heist32 import rules as r
from heistjax.games.heist32.static import codebooks, codes, hints
from tests.games.heist32.playing import STATIC, play_team

compiles = pytest.mark.xdist_group(STATIC)

BOOKS = (*codebooks.CIPHER, *codebooks.CLICKER)
ROOMS = np.array(list(itertools.product(range(1, r.WIDTH, 2), range(1, r.HEIGHT, 2))))


def rate(team, seeds=512, **settings):
    return play_team(STATIC, team, seeds, **settings)["success"].mean()


@jax.jit
def exchange(book, spare, tips):
    """For each tick: its price, the cost of what is sent, and whether each tip fits its hint."""

    def tick(now):
        slot = codes.slot(codes.timetables(BOOKS), book, spare, now)
        token = radio.compose(codes.encode(slot, {"tips": tips}), now)
        found = codes.decode(slot, dict(zip(r.HEARD, token, strict=True)))
        rooms = [hints.at(*tips[i]) for i in range(3)]
        fits = jnp.stack([hint & room == room for hint, room in zip(found, rooms, strict=True)])
        return slot.price, token.cost, fits, jnp.stack(found)

    return jax.vmap(tick)(jnp.arange(codes.HORIZON + 1))


@pytest.mark.parametrize("book", range(len(BOOKS)))
def test_a_code_tells_the_truth_for_what_it_may_spend_whatever_the_tips(book):
    random = np.random.default_rng(book)
    for spare in range(40):
        spent = set()
        for tips in random.choice(ROOMS, (8, 3)):
            price, cost, fits, found = map(np.asarray, exchange(book, spare, tips))
            assert fits.all()
            assert (cost[cost > 0] == price[cost > 0]).all()
            assert ((found != hints.ANYWHERE).any(1) == (cost > 0)).all()
            spent.add(cost.sum())
        (chars,) = spent
        assert min(spare, 1) <= chars <= spare


@compiles
def test_cipher_gains_from_characters_and_from_facts():
    poor, middling, rich = (rate("cipher", budget=budget) for budget in (4, 16, 400))
    assert poor + 0.15 < middling < rich
    assert rich > 0.75
    assert rate("cipher", budget=400, reserve=400) < rich - 0.15


@compiles
def test_cipher_needs_its_tokens_to_arrive():
    assert not play_team(STATIC, "cipher", static=1)["breached"].any()
    assert not play_team(STATIC, "cipher", budget=0)["press_alarm"].any()
    assert not play_team(STATIC, "cipher", static=0, patience=960)["press_alarm"].any()


@compiles
@pytest.mark.parametrize("team", ["cipher", pytest.param("literal", marks=pytest.mark.slow)])
def test_the_reserve_is_kept_from_facts(team):
    def facts(reserve):
        return play_team(STATIC, team, budget=32, reserve=reserve, max_ticks=30)["fact_chars"].max()

    assert facts(29) == 0 < facts(24) <= 2 * 8 < facts(3)


@compiles
@pytest.mark.slow
def test_the_other_talkers_win_and_clicker_sends_no_fact():
    played = play_team(STATIC, "clicker", 256)
    assert played["success"].mean() > 0.65
    assert not played["fact_chars"].any()
    assert rate("literal", 256, budget=400) > 0.7


@compiles
@pytest.mark.slow
def test_convention_is_left_with_guesses():
    played = play_team(STATIC, "convention", 512)
    assert 0.03 < played["success"].mean() < 0.15
    assert not (played["fact_chars"] + played["control_chars"]).any()
