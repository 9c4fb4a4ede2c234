"""One thief alone can never open the vault."""

import itertools

import jax
import numpy as np
import pytest

import heistjax
from heistjax.games.heist32 import rules as r
from heistjax.games.heist32.hidden import with_thief
from heistjax.reference.heist32.timelock import Timelock
from heistjax.replay.frames import LANES, JaxEpisodes, step_all
from tests.games.heist32.playing import STANDARD, action, batched, both_games, play_team


@both_games
def test_of_all_pairs_of_acts_only_a_press_on_each_switch_opens_it(game_id):
    game, lock = heistjax.make(game_id), Timelock(1)
    start = jax.device_get(JaxEpisodes(game, [1]).state)
    a, b, card, door, *_, way_out = (int(tile[0]) for tile in start.board.places)
    beside_a = next(a + step for step in r.STEPS if start.board.floor.has(np.int32(a + step))[0])
    spots, acts = (a, b, beside_a, door, card, way_out, -1), range(len(r.ACTS))
    ticks = [next(t for t in range(400) if lock.is_open(t) == wanted) for wanted in (True, False)]
    cases = np.int32(list(itertools.product(spots, spots, acts, acts, (0, 1), (0, 1), ticks)))

    opened = 0
    for at in range(0, len(cases), LANES):
        some = np.resize(cases[at : at + LANES], (LANES, cases.shape[1]))
        tiles, chosen, (holder, door_open, tick) = some[:, :2], some[:, 2:4], some[:, 4:].T
        state = start._replace(tick=tick, door_open=door_open == 1, card_taken=tick >= 0)
        for seat in (0, 1):
            state = with_thief(state, seat, tile=tiles[:, seat], has_card=holder == seat)
        after, _ = step_all(game, state, batched([action(act=pair) for pair in chosen]))

        unlocks = (tiles == b) & (holder[:, None] == [0, 1]) & (door_open[:, None] == 0)
        presses = np.isin(tiles, (a, b)) & (chosen == r.USE) & ~unlocks
        opens = presses.all(1) & (tiles[:, 0] != tiles[:, 1])
        opens &= (tick == ticks[0]) | (not game.timelock)
        np.testing.assert_array_equal(after.vault_open, opens)
        points = np.stack([thief.press_alarm for thief in after.thieves], 1)
        np.testing.assert_array_equal(points, 5 * (presses & ~opens[:, None]))
        opened += opens.sum()
    assert opened


@pytest.mark.xdist_group(STANDARD)
@pytest.mark.parametrize("frozen", [0, 1])
@pytest.mark.parametrize("team", ["planner", "solo"])
@pytest.mark.medium
def test_a_thief_beside_an_idle_partner_never_breaches(team, frozen):
    """With no alarm to stop it, `solo` presses on every tick until the time is up."""
    played = play_team(STANDARD, team, frozen=frozen, alarm_limit=1000, max_ticks=150)
    assert not played["breached"].any()
    assert (played["phase"] == 2).all()
    assert (played["press_alarm"] > 0).all() if team == "solo" else not played["press_alarm"].any()
