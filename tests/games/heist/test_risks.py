"""The filter against chances that can be counted by hand, in an open room."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from heistjax.games.heist import risks
from heistjax.games.heist.charts import Sight
from heistjax.games.heist.rules import DOWN, LEFT, RIGHT, UP, WAIT
from heistjax.games.heist.state import cell


@jax.jit
def follow(belief, move, guards, walls, afar):
    sight = Sight(*[jnp.int32(0)] * 8)._replace(guards=guards, wall=walls)
    belief = risks.follow(belief, move, sight, afar)
    return belief, risks.by_way(belief) / risks.CERTAIN


def after(*ticks, walls=(), afar=(0.0, 0.0)):
    """Each tick is a move and the guards then seen. No other guard is about, unless `afar`."""
    belief, wall = risks.start().at[1].multiply(any(afar)), sum(1 << cell(*x) for x in walls)
    for move, guards in ticks:
        belief, found = follow(belief, move, sum(1 << cell(*x) for x in guards), wall, afar)
    return np.asarray(found)


def test_a_guard_in_view_is_met_on_so_many_of_its_four_steps():
    found = after((WAIT, [(1, -1)]))
    np.testing.assert_allclose(found[[UP, RIGHT, WAIT, DOWN, LEFT]], [0.25, 0.25, 0.5, 0, 0])


def test_a_guard_with_walls_beside_it_has_fewer_steps_to_choose_from():
    assert after((WAIT, [(1, -1)]), walls=[(2, -1), (1, -2)])[WAIT] == pytest.approx(1)


def test_a_guard_that_has_left_the_view_is_a_risk_only_at_an_odd_distance():
    assert after((WAIT, [(2, 0)]), (WAIT, []))[RIGHT] > 0.05
    assert not after((WAIT, [(2, 0)]), (LEFT, [])).any()


def test_waiting_is_safe_from_unseen_guards_and_makes_the_next_step_safer():
    soon, later = (after(*[(WAIT, [])] * ticks, afar=(1.0, 1.0)) for ticks in (1, 8))
    assert soon[WAIT] == later[WAIT] == 0
    assert 0 < later[UP] < 0.8 * soon[UP]
