"""Keepers that change a part of `lantern`."""

import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path

import heistjax
from heistjax import InputError
from heistjax.cli import main
from heistjax.games.lighthouse import Lantern, distance_fields, flood_times
from heistjax.replay import record
from tests.support import pages

MINE = pages.module("change-a-team", 0, 2)
GAME = heistjax.make("lighthouse")


def keepers_view(seed):
    return jax.tree.map(lambda x: x[0], GAME.observe(GAME.reset(seed))["keeper"])


def test_distance_fields_are_the_shortest_routes():
    board = record(GAME, seed=7).board
    tiles = np.argwhere(board["floor"])
    steps = shortest_path(abs(tiles[:, None] - tiles).sum(-1) == 1)
    expected = np.full((4, GAME.height, GAME.width), 255)
    for field, (x, y) in zip(expected, [*board["keys"], board["exit"]], strict=True):
        field[*tiles.T] = steps[tiles.tolist().index([y, x])]
    assert jax.jit(distance_fields)(keepers_view(7)).tolist() == expected.tolist()


def test_flood_times_are_when_the_waterline_passes():
    floods = np.asarray(flood_times(keepers_view(1)))
    states = [frame["state"] for frame in record(GAME, "idle").frames]
    assert len({state["waterline"] for state in states}) > 2
    for state in states:
        under = np.arange(GAME.height)[:, None] >= state["waterline"]
        assert ((floods <= state["clock"]) == under).all()


@pytest.mark.medium
def test_the_flood_aware_keeper_scores_more():
    (row,) = heistjax.compare(GAME, {"keeper": MINE.FloodAware()}, "lantern", 4096).rows
    assert row.difference["score"].low > 0


@pytest.mark.medium
def test_a_grid_varies_a_setting_of_one_side_and_resumes(tmp_path, capsys):
    line = "compare lighthouse --a keeper=change_a_team:Quiet --b lantern --grid refresh=2,4"
    found = []
    for _ in range(2):
        assert main([*line.split(), "--seeds", "64", "--json", "--out", str(tmp_path / "a")]) == 0
        found.append(json.loads(capsys.readouterr().out))
    same, rarer = found[0]["rows"]
    assert (found[1]["rows"], found[1]["episodes_played"]) == ([same, rarer], 0)
    assert same["b"] == rarer["b"]
    assert (rarer["a"]["settings"]["refresh"], "refresh" in rarer["b"]["settings"]) == (4, False)
    assert same["difference"]["messages"]["mean"] == 0 > rarer["difference"]["messages"]["mean"]
    with pytest.raises(InputError, match="did you mean refresh"):
        heistjax.compare(GAME, "lantern", {"keeper": MINE.Quiet()}, grid={"refres": [2]})


@pytest.mark.parametrize(
    ("method", "given"), [("assign", jnp.zeros(2, int)), ("assign", None), ("speaks", 0.5)]
)
def test_a_part_that_gives_the_wrong_thing_is_named(method, given):
    keeper, view = type("Mine", (Lantern,), {method: lambda *_: given})(), keepers_view(1)
    with pytest.raises(InputError, match=method):
        jax.eval_shape(lambda: keeper.act(keeper.start(view), view, jnp.uint32(0)))
