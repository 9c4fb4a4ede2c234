import jax
import numpy as np
import pytest

import heistjax
from heistjax.games.heist_alarm import bearings
from tests.support import sensing

GAME = "heist-alarm-medium"


def wins(team, **settings):
    return heistjax.sweep(GAME, team, 512, settings=settings, chunk=128).rows[0].metrics["success"]


@pytest.mark.slow
@pytest.mark.optimised
def test_compass_wins_as_in_the_original_and_the_other_teams_do_better():
    compass = wins("compass")
    assert compass.low < 0.811 < compass.high < wins("careful").low
    assert wins("oracle").mean > 0.99
    assert wins("careful", compass=False).mean > 0.7


def test_the_setting_takes_the_compass_out_of_the_view():
    game = heistjax.make(GAME, compass=False)
    assert [x.name for x in game.roles[0].features] == ["observation", "action_mask", "role"]
    view = heistjax.View({}, {}, True)
    with pytest.raises(heistjax.InputError, match="leave out compass=false"):
        heistjax.make_team(game, "compass").policies["scout"].act((), view, 0)
    with pytest.raises(heistjax.InputError, match="unknown team"):
        heistjax.make_team(game, f"{GAME}-scratch")


def test_a_mark_is_followed_after_its_marker_has_gone():
    bearing, follow = bearings.start(), jax.jit(bearings.follow, static_argnums=1)
    for move, cell, mark in [(-1, (4, 6), [3, 1]), (3, None, [3, 1]), (1, None, [3, 0])]:
        window = np.zeros((7, 7), np.int8)
        if cell:
            window[cell] = 9
        view = heistjax.View({"observation": window}, {"action": np.ones(6, bool)}, True)
        bearing = follow(bearing, 0, view, move)
        assert (bearing.mark.tolist(), bool(bearing.marked)) == (mark, True)


@pytest.mark.slow
def test_the_senses_face_the_goal_and_show_the_moves_that_are_open():
    recipe = {"game": GAME, "senses": "scent", "settings": {"max_ticks": 60}}
    sensed, _, ticks = sensing.play(recipe, "compass", 16)
    sensing.check_ranges(sensed, ticks)
    obs = ticks.views["hacker"].obs
    right, down = np.moveaxis(obs["amounts"][..., :2], -1, 0)
    assert ((right >= 0) & (right <= -down)).all()
    blocked = obs["ground"][..., [2, 4, 3, 3], [3, 3, 2, 4]] == 2
    turned = np.take_along_axis(blocked, obs["order.action"][..., :4], -1)
    np.testing.assert_array_equal(turned, obs["action_mask"][..., :4] == 0)
    assert not obs["scent"][:, 0].any()
    assert obs["scent"][:, 1:].any()
