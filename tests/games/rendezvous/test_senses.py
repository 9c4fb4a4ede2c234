import numpy as np
import pytest

from tests.support import sensing


@pytest.mark.slow
def test_turned_senses_recall_the_opening_and_count_places_from_the_spys_own():
    recipe = {"game": "rendezvous", "senses": "turned", "settings": {"budget": 4}}
    sensed, _, ticks = sensing.play(recipe, "random", 64)
    sensing.check_ranges(sensed, ticks)
    obs, tokens = ticks.views["spy"].obs, ticks.actions["spy"]["token"]
    opening = np.stack([tokens[:, 0], obs["heard"][:, 1]], -1)
    np.testing.assert_array_equal(obs["earlier"][:, 2], opening)
    assert opening.any()
    assert not obs["earlier"][:, :2].any()
    orders = np.array([[0, 1, 2, 3], [0, 3, 1, 2], [0, 2, 3, 1]])
    np.testing.assert_array_equal(obs["order.go"], orders[obs["watched"]])
