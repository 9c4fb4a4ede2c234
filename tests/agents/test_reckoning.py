"""The senses for any game keep their place, on a made-up board that only the test knows."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from heistjax import Feature, Head, Role, View
from heistjax.agents.reckoning import Reckoning, routes

MOVES = {"wait": (0, 0), "N": (0, -1), "E": (1, 0), "S": (0, 1), "W": (-1, 0)}
WINDOW = Feature("tiles", (5, 5), 0, 3, categorical=True)
ROLE = Role("walker", ("walker",), (Head("move", tuple(MOVES), 0),), (WINDOW,))
WALL, MARK = 1, 3


def walker(board, masks):
    """Returns a function from a place and the last move to the features, and the free moves."""
    senses = Reckoning()
    memories, sense = [senses.start(ROLE)], jax.jit(senses.sense, static_argnums=0)

    def look(x, y, last):
        free = np.array([board[y + dy, x + dx] != WALL for dx, dy in MOVES.values()])
        tiles = board[y - 2 : y + 3, x - 2 : x + 3].astype("i1")
        view = View({"tiles": tiles}, {"move": free | (not masks)}, jnp.bool(True))
        memories[0], obs, _ = sense(ROLE, memories[0], view, {"move": last})
        return view._replace(obs=obs), free

    return look


@pytest.mark.parametrize("masks", [True, False])
def test_it_counts_visits_and_keeps_a_landmarks_distance(masks):
    random = np.random.default_rng(0)
    board = np.pad(random.choice(3, (11, 11), p=[0.5, 0.15, 0.35]), 3, constant_values=WALL)
    board[8, 8], board[8, 9] = 0, MARK
    visits, (x, y), last, bumps, look = np.zeros_like(board), (8, 8), -1, 0, walker(board, masks)
    for _ in range(150):
        view, free = look(x, y, last)
        assert view.obs["reckoning.visits"] == min(visits[y, x], 3)
        band = np.digitize(abs(9 - x) + abs(8 - y), [1, 2, 3, 5, 9])
        assert view.obs["reckoning.distances"][MARK] == band
        visits[y, x] += 1
        dx, dy = list(MOVES.values())[last := random.integers(5)]
        x, y, bumps = x + dx * free[last], y + dy * free[last], bumps + ~free[last]
    assert bumps > 5


def test_a_route_goes_round_a_wall_and_ends_on_its_landmark():
    rows = ["#########", "#.......#", "#.#####.#", "#.#*###.#", "#.#.....#", "#########"]
    board = np.pad([["#*".find(c) * 2 + 1 for c in row] for row in rows], 2, constant_values=WALL)
    look, (x, y), last, steps = walker(board.clip(min=0), True), (3, 5), -1, 0
    while True:
        ways = routes(ROLE, look(x, y, last)[0])["move"][:, 1 + MARK]
        if not (last := int(ways.argmax())) or steps > 40:
            break
        dx, dy = list(MOVES.values())[last]
        x, y, steps = x + dx, y + dy, steps + 1
    assert (board[y, x], ways.tolist(), steps <= 18) == (MARK, [True] + [False] * 4, True)


def test_a_role_that_does_not_move_gets_only_its_view():
    role = Role("teller", ("teller",), (Head("say", ("a", "b"), 0),), (WINDOW,))
    assert Reckoning().features(role) == role.features
