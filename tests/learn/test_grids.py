import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import heistjax
from heistjax import InputError
from heistjax.cli import main
from heistjax.learn import PPO, recipes
from tests.support import puzzles

pytestmark = pytest.mark.xdist_group("grids")

TRACED = []


class Counted(PPO):
    pull: float = 0.0

    def loss(self, params, output, batch, config):
        TRACED.append(1)
        total, parts = super().loss(params, output, batch, config)
        return total + self.pull * output.values.mean(), parts


RECIPE = {"game": puzzles.PUZZLES, "steps": 512, "lanes": 16, "horizon": 4, "minibatches": 2}
RECIPE |= {"reports": 2, "eval_seeds": 32, "optimiser": "adam", "units": 4, "runs": 2}
RECIPE |= {"learner": Counted}
GRID = {"learning_rate": np.array([1e-3, 3e-2]), "pull": [0, 1], "entropy": [0.1], "prize": [2]}
GRID |= {"steps": [512], "clip": [0.25], "seed": [3]}


def weights(folder):
    with np.load(folder / "policy-1.npz") as file:
        return np.concatenate([file[name].ravel() for name in sorted(file) if name != "header"])


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    """Stopped in its second point, and resumed."""
    out, points = tmp_path_factory.mktemp("grid") / "g", []

    def stop(rows, total):
        if rows[0]["point"] == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        heistjax.train(RECIPE, out, grid=GRID, on_report=stop)
    TRACED.clear()
    note = {"on_report": lambda rows, total: points.append((rows[0]["point"], len(TRACED)))}
    result = heistjax.train(RECIPE, out, grid=GRID, resume=True, **note)
    TRACED.clear()  # it is part of the learner's digest
    return out, result, *zip(*points, strict=True)


@pytest.mark.slow
def test_a_grid_traces_once_resumes_and_leaves_a_team_for_each_point(searched):
    out, result, points, traces = searched
    assert (points, len(set(traces))) == ((1, 2, 2, 3, 3), 1)
    assert json.loads((out / "grid.json").read_text()) == result
    rows = result["rows"]
    assert [(x["settings"]["learning_rate"], x["settings"]["pull"]) for x in rows] == [
        *((1e-3, 0), (1e-3, 1), (3e-2, 0), (3e-2, 1))
    ]
    assert len({weights(out / row["folder"]).tobytes() for row in rows}) == 4
    assert all(x["low"] <= x["iqm"] <= x["high"] for x in rows[0]["metrics"].values())
    team = heistjax.make_team(puzzles.PUZZLES, f"doer={out / rows[3]['folder']}")
    assert team.policies["doer"].name == "learned"
    with pytest.raises(InputError, match=r"holds a grid: give one of its points, such as .*0_"):
        heistjax.make_team(puzzles.PUZZLES, out)
    assert (out / "curves.png").read_bytes().startswith(b"\x89PNG")
    old = json.loads((Path(__file__).parent / "samples/grid-v1.json").read_text())
    assert old.keys() <= result.keys()
    assert old["rows"][0].keys() <= rows[0].keys()


@pytest.mark.slow
def test_a_point_is_what_training_it_alone_gives(searched, tmp_path):
    out, row = searched[0], searched[1]["rows"][1]
    heistjax.train(RECIPE, tmp_path, settings=row["settings"])
    np.testing.assert_allclose(weights(tmp_path), weights(out / row["folder"]), atol=1e-5)


@pytest.mark.slow
def test_the_command_prints_a_table_and_refuses_another_grid(
    searched, tmp_path, monkeypatch, capsys
):
    out = shutil.copytree(searched[0], tmp_path / "g")
    TRACED.clear()
    monkeypatch.setattr(recipes, "read", lambda name: RECIPE)
    axes = [x for k, v in GRID.items() for x in ("--grid", f"{k}={','.join(map(str, v))}")]
    command = ["train", "any", "--out", str(out), *axes]
    assert main([*command, "--resume"]) == 0
    printed = capsys.readouterr().out
    assert (printed.count(" to "), "IQM of 2 runs" in printed) == (4, True)
    for more, message in {
        (): "add --resume",
        ("--resume", "--grid", "epochs=1"): "another grid",
    }.items():
        assert main([*command, *more]) == 2
        assert message in capsys.readouterr().err
    assert main([*command, "--resume", "--set", "discount=0.5"]) == 2
    assert "another recipe" in capsys.readouterr().err


@pytest.mark.slow
def test_a_point_that_diverges_is_a_row_like_any_other(tmp_path):
    rows = heistjax.train(RECIPE | {"runs": 1}, tmp_path, grid={"prize": [1e38, 1]})["rows"]
    assert ("NaN" in rows[0]["error"], rows[0]["metrics"]) == (True, {})
    assert rows[1]["metrics"]["success"]["low"] < rows[1]["metrics"]["success"]["mean"]


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"learning_rate": [1e-3, "0.001"]}, "learning_rate=0.001 twice"),
        ({"lerning_rate": [1]}, "did you mean learning_rate"),
        ({"entropy": [0, 2]}, "entropy must be a number from 0 to 1"),
        ({"entropy": 0.1}, "needs a list of values"),
        ({"lanes": [16, 17]}, "must divide lanes"),
        ({"discount": [0.5]}, "both set and in the grid"),
        ({"seed": range(40), "epochs": range(1, 41)}, "at most 1,000 points"),
    ],
)
def test_a_bad_grid_is_refused_before_anything_is_written(grid, message, tmp_path):
    with pytest.raises(InputError, match=message):
        heistjax.train(RECIPE, tmp_path / "g", settings={"discount": 0.9}, grid=grid)
    assert not (tmp_path / "g").exists()
