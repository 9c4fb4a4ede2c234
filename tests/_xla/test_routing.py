import jax
import numpy as np
import pytest

from heistjax._xla.routing import routed


@pytest.mark.parametrize("share", [0.02, 0.2, 1])  # many rounds, one round, and copies
def test_each_lane_gets_its_own_member_of_the_stack(share):
    random = np.random.default_rng(0)
    stack, index, own = random.integers(9, size=(5, 3)), random.integers(5, size=64), np.arange(64)
    function = routed(lambda row, given: row * given[0] + given[1], share)
    found = jax.vmap(function, (None, 0, (0, None)))(stack, index, (own, 7))
    np.testing.assert_array_equal(found, stack[index] * own[:, None] + 7)
    np.testing.assert_array_equal(function(stack, 2, (3, 7)), stack[2] * 3 + 7)
