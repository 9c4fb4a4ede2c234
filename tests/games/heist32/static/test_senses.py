"""The search senses, while thieves babble and press at random from the switches."""

import numpy as np
import pytest

from heistjax.learn import recipes
from tests.support import sensing

WEIGHTS = {"progress": 1, "thrift": 2**-4, "hush": 2**-8, "caution": 2**-12}
RECIPE = {"game": "heist32-static", "senses": "search", "bonus": WEIGHTS}
RECIPE["settings"] = {"head_start": 3, "max_ticks": 10, "alarm_limit": 1000}


def test_only_the_message_that_they_pass_on_is_a_channel():
    recipe = recipes.parse(RECIPE | {"steps": 1})
    sensed = recipe.played(recipe.stages[0], 0)
    assert [(x.sender, x.head) for x in sensed.channels] == [
        (seat, "token") for seat in ("thief_1", "thief_2")
    ]
    assert sensed.silence == {"thief": {"heard": 0}}


@pytest.mark.slow
def test_they_recall_what_was_heard_and_charge_for_what_was_done():
    sensed, boards, ticks = sensing.play(RECIPE, "random", 64)
    sensing.check_ranges(sensed, ticks)
    obs, acts = ticks.views["thief"].obs, ticks.actions["thief"]["act"]
    for back in (1, 2):
        earlier = obs["earlier"][:, back:, :, back - 1]
        np.testing.assert_array_equal(earlier, obs["heard"][:, :-back])
    np.testing.assert_array_equal(obs["tokens_heard"], (obs["heard"] > 0).cumsum(1).clip(max=3))

    ready = obs["on_switch"].any(-1)
    on_own = (obs["position"] == boards["places"][:, None, 1::-1]).all(-1)
    np.testing.assert_array_equal(ready, on_own & (obs["vault_open"] == 0))
    assert (obs["step"][ready] != 5).all()  # nothing says when to press

    spent, points = -np.diff(obs["budget"], axis=1), np.diff(obs["alarm"], axis=1)
    strayed = ((acts != obs["step"]) & ~(ready & (acts == 5)))[:, :-1]
    costs = strayed, spent, spent * ~ready[:, :-1], points
    assert all(x.any() for x in costs)
    expected = -sum(weight * x for weight, x in zip(WEIGHTS.values(), costs, strict=True))
    np.testing.assert_array_equal(ticks.outcome.reward["thief"][:, :-1], expected)
