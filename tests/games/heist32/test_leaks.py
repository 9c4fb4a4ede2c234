"""Each kind of hidden state by itself. The conformance suite changes them all at once."""

import functools

import chex
import jax
import numpy as np
import pytest

import heistjax
from heistjax.games.heist32 import hidden
from heistjax.games.heist32 import rules as r
from heistjax.reference.heist32.timelock import Timelock
from heistjax.replay.frames import LANES, JaxEpisodes, observe_all
from tests.games.heist32.playing import STANDARD, TIMELOCK, both_games


@functools.cache
def states(game_id):
    """The planner's, from the first steps to the getaway."""
    game = heistjax.make(game_id)
    batch, team, kept = JaxEpisodes(game, range(1, LANES + 1)), heistjax.make_team(game), []
    while batch.tick < 90:
        batch.step(batch.decide(team))
        if batch.tick % 30 == 0:
            kept.append(jax.device_get(batch.state))
    return kept


def view(game, state, seat):
    return jax.tree.map(lambda x: np.asarray(x)[:, seat], observe_all(game, state)[1]["thief"])


def strangers(state):
    return jax.tree.map(lambda x: x[::-1], state)


def assert_hidden(game_id, change):
    """The partner must notice the change, or the test would show nothing."""
    game = heistjax.make(game_id)
    for seat in (0, 1):
        noticed = False
        for state in states(game_id):
            changed = change(game, seat, state, strangers(state))
            chex.assert_trees_all_equal(view(game, changed, seat), view(game, state, seat))
            partners = (view(game, s, 1 - seat) for s in (state, changed))
            noticed |= not jax.tree.all(jax.tree.map(np.array_equal, *partners))
        assert noticed


@both_games
@pytest.mark.parametrize(
    "change", [hidden.position, hidden.inventory, hidden.budget, hidden.far_tiles]
)
def test_the_partner_and_far_tiles_are_hidden(game_id, change):
    assert_hidden(game_id, change)


@both_games
def test_a_partner_in_the_window_is_not_drawn(game_id):
    def alongside(game, seat, state, other):
        return hidden.with_thief(state, 1 - seat, tile=state.thieves[seat].tile)

    assert_hidden(game_id, alongside)


@pytest.mark.xdist_group(TIMELOCK)
@pytest.mark.parametrize("change", [hidden.alarm, hidden.open_ticks])
def test_the_timelock_hides_the_partners_alarm_and_its_own_ticks(change):
    assert_hidden(TIMELOCK, change)


@pytest.mark.xdist_group(TIMELOCK)
@pytest.mark.parametrize("seat", [0, 1])
def test_a_thief_on_a_learns_the_preview_and_nothing_more(seat):
    game, state = heistjax.make(TIMELOCK), states(TIMELOCK)[0]
    state = hidden.with_thief(state, seat, tile=state.board.places[r.SWITCH_A])
    other = state._replace(seed=state.seed[::-1], extra_tick=state.extra_tick[::-1])
    views = [view(game, s, seat) for s in (state, other)]
    for s, seen in zip((state, other), views, strict=True):
        expected = [Timelock(int(x)).preview(int(t)) for x, t in zip(s.seed, s.tick, strict=True)]
        assert seen.obs.pop("timelock").tolist() == expected
        assert set(expected) == {-1, 0, 1, 2, 3}
    chex.assert_trees_all_equal(*views)


@pytest.mark.xdist_group(STANDARD)
def test_the_standard_game_shares_the_alarm():
    game, state = heistjax.make(STANDARD), states(STANDARD)[0]
    louder = hidden.with_thief(state, 1, press_alarm=state.thieves[1].press_alarm + 5)
    assert (view(game, louder, 0).obs["alarm"] == view(game, state, 0).obs["alarm"] + 5).all()
