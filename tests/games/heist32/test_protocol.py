"""The team that uses all five control tokens."""

import itertools

import numpy as np
import pytest

import heistjax
from heistjax.games.heist32 import rules as r
from heistjax.replay.frames import LANES, JaxEpisodes
from tests.games.heist32.playing import STANDARD, both_games, play_team

pytestmark = pytest.mark.medium


@both_games
def test_it_wins_and_never_presses_alone_at_any_budget(game_id):
    played = [play_team(game_id, "protocol", budget=x, max_ticks=250) for x in (0, 4, 32)]
    poor, middling, rich = (x["success"].mean() for x in played)
    assert poor == 0 < middling < 0.9 < rich
    assert not any(x["press_alarm"].any() for x in played)


@pytest.mark.xdist_group(STANDARD)
def test_a_thief_who_is_stuck_asks_and_the_one_with_the_keycard_opens_and_answers():
    game = heistjax.make(STANDARD)
    batch, team = JaxEpisodes(game, range(1, LANES + 1)), heistjax.make_team(game, "protocol")
    kinds, states = [], []
    while batch.tick < 200:
        states.append(batch.snapshot)
        batch.step(batch.decide(team))
        kinds.append(
            np.asarray(batch.snapshot["sent"])[..., 0] * ~np.asarray(batch.state.done)[:, None]
        )
    kinds = np.stack(kinds)  # [ticks, lanes, seats]
    assert set(range(r.FIRST_FACT)) <= set(kinds.flat)

    asked, answered = (np.argwhere(kinds == kind) for kind in (r.ASK_DOOR, r.DOOR_DONE))
    assert len(answered) >= 0.9 * len(asked) > 10
    for tick, lane, seat in asked:
        state, door = states[tick], batch.boards[lane]["places"][r.DOOR]
        assert abs(np.asarray(state["positions"])[lane, seat] - door).sum() <= 2
        assert np.asarray(state["has_card"])[lane].tolist() == [True, False]
        assert not state["door_open"][lane]
    for (tick, lane, seat), (before, other, _) in itertools.product(answered, asked):
        if lane == other:
            assert (seat, before < tick, bool(states[tick]["door_open"][lane])) == (0, True, True)
    assert set(answered[:, 1]) <= set(asked[:, 1])
