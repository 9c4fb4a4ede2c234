"""Teams of a user's own: parts of `planner`, their tables, and why they lose."""

import jax.numpy as jnp
import numpy as np
import pytest

import heistjax
from heistjax import setting
from heistjax.cli import main
from heistjax.games.heist32 import Planner
from tests.support import pages

Terse = pages.module("change-a-team", 0, 2).Terse
NORTH, SOUTH, WAIT = 0, 1, 4
BOARD = """
###############
#$#.....#.....#
#V#.#####...#.#
#k#.....#E#.#.#
#.#.#.#.###.#.#
#.#.#.#.....#.#
#.###.#.###.#.#
#2......#..1#.#
###.###.#.#.#.#
#B.+....#A#...#
###############
patrol 13,5 13,6 13,7
patrol none
"""

pytestmark = [pytest.mark.xdist_group("heist32-v0"), pytest.mark.medium]


class Misheard(Terse):
    hear = Planner.hear


def test_a_code_saves_characters_only_if_it_is_heard_as_it_is_meant():
    def played(team):
        return heistjax.compare("heist32", team, "planner", 64, settings={"budget": 400}).rows[0]

    coded, misheard = played(Terse()).difference, played(Misheard()).difference
    assert coded["fact_chars"].high < 0 == coded["ticks"].mean == coded["ticks"].se
    assert misheard["success"].high < 0


@pytest.mark.slow
def test_the_tables_of_a_team_are_beside_the_planners(capsys):
    assert main(["report", "--team", "change_a_team:Terse", "--seeds", "64"]) == 0
    rows = [line.split(" | ") for line in capsys.readouterr().out.splitlines()]
    (none,), (plenty,) = ([x for x in rows if x[0] == f"| {n}"] for n in (0, 400))
    assert (none[1], plenty[1]) == ("0.00 ± 0.00", plenty[2])
    assert ["| `change_a_team:Terse`, budget 16"] in [x[:1] for x in rows]


class Pacing(heistjax.Policy):
    """Steps north and back, once in each `period` ticks."""

    period: int = setting(4, "ticks in a cycle, or 0 to stand", low=0, high=400)

    def start(self, view):
        return ()

    def act(self, memory, view, random):
        step = jnp.where(self.period > 0, view.obs["tick"] % jnp.maximum(self.period, 1), 2)
        act = jnp.array([NORTH, SOUTH, WAIT])[step.clip(max=2)]
        return memory, dict.fromkeys(("token", "column", "row", "delay"), 0) | {"act": act}


@pytest.mark.parametrize(
    ("period", "near", "far"),
    [
        (0, ("waiting", 1, 4), ("waiting", 1, None)),
        (4, ("held by a patrol", 4, 4), ("own cycle", 4, None)),
        (3, ("own cycle", 3, 4), ("own cycle", 3, None)),
        (45, ("time", None, None), ("time", None, None)),
    ],
)
def test_explain_tells_waiting_from_a_cycle_that_keeps_time_with_a_patrol(period, near, far):
    settings = {"board": BOARD, "max_ticks": 100, "period": period}
    rows = heistjax.explain("heist32", Pacing(), 1, settings=settings).read_all().to_pylist()
    lost = [(x["cause"], x["period"], x["patrol_period"]) for x in rows if x["cause"]]
    assert lost == [near, far]
    assert np.sum([x["step"] == "north" for x in rows]) == 2 * (period and -(-100 // period))
