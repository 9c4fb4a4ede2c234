"""The senses for any game keep their place, on a made-up board that only the test knows."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from heistjax import Feature, Head, Role, View
from heistjax.agents.reckoning import Reckoning

MOVES = {"wait": (0, 0), "N": (0, -1), "E": (1, 0), "S": (0, 1), "W": (-1, 0)}
WINDOW = Feature("tiles", (5, 5), 0, 3, categorical=True)
ROLE = Role("walker", ("walker",), (Head("move", tuple(MOVES), 0),), (WINDOW,))
WALL, MARK = 1, 3


@pytest.mark.parametrize("masks", [True, False])
def test_it_counts_visits_and_points_back_to_a_landmark(masks):
    random, senses = np.random.default_rng(0), Reckoning()
    board = np.pad(random.choice(3, (11, 11), p=[0.5, 0.15, 0.35]), 3, constant_values=WALL)
    board[8, 8], board[8, 9] = 0, MARK
    visits, (x, y), last = np.zeros_like(board), (8, 8), -1
    memory, sense, bumps = senses.start(ROLE), jax.jit(senses.sense, static_argnums=0), 0
    for _ in range(150):
        near = np.s_[y - 2 : y + 3, x - 2 : x + 3]
        free = np.array([board[y + dy, x + dx] != WALL for dx, dy in MOVES.values()])
        view = View(
            {"tiles": board[near].astype("i1")}, {"move": free | (not masks)}, jnp.bool(True)
        )
        memory, obs, _ = sense(ROLE, memory, view, {"move": last})
        np.testing.assert_array_equal(obs["reckoning.visits"], visits[near].clip(max=3))
        assert obs["reckoning.distances"][MARK] == abs(9 - x) + abs(8 - y)
        assert obs["reckoning.bearings"][MARK] == 3 * np.sign(8 - y) + np.sign(9 - x) + 4
        visits[y, x] += 1
        dx, dy = list(MOVES.values())[last := random.integers(5)]
        x, y, bumps = x + dx * free[last], y + dy * free[last], bumps + ~free[last]
    assert bumps > 5


def test_a_role_that_does_not_move_gets_only_its_view():
    role = Role("teller", ("teller",), (Head("say", ("a", "b"), 0),), (WINDOW,))
    assert Reckoning().features(role) == role.features
