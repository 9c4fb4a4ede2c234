"""Seats in plain Python, against the JAX policies that they copy."""

import importlib.util
import os
import subprocess
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest

import heistjax
from heistjax import InputError, PythonPolicy
from heistjax.cli import main
from heistjax.reference import rng
from heistjax.reference.lighthouse.teams import Wallhug
from heistjax.replay import check_parity
from heistjax.viewer.play.table import Table
from tests.support.errand import ERRAND
from tests.support.puzzles import PUZZLES, Honest

pytestmark = pytest.mark.xdist_group("host loop")


class Moody(heistjax.Policy):
    """It uses its memory, its random word, its setting and what it hears."""

    odds: float = heistjax.setting(0.25)

    def start(self, view):
        return view.obs["cue"].astype("i4")

    def act(self, memory, view, random):
        stray = heistjax.rng.chance(heistjax.rng.split(random, 1), self.odds)
        return memory, {"pick": (memory + view.obs["heard"] + stray) % 2}


class Copy(PythonPolicy):
    odds: float = heistjax.setting(0.25)

    def start(self, view):
        return {"cue": int(view.obs["cue"]), "anything": object()}

    def act(self, memory, view, random):
        assert isinstance(view.legal["pick"], np.ndarray)
        if os.environ.get("FAIL_ON") == str(random):
            raise KeyError("planted")
        stray = (rng.draw(int(random), 0, 1) >> 8) < self.odds * 2**24
        return memory, {"pick": (memory["cue"] + view.obs["heard"] + stray) % 2}


def rows(folder):
    table = pq.read_table(folder)
    return table.drop_columns(["team"] if "team" in table.column_names else []).to_pylist()


def test_a_copy_gives_the_same_rows_in_any_mix(tmp_path):
    given = {"seeds": 150, "grid": {"odds": [0, 0.5]}}
    usual = heistjax.sweep(PUZZLES, Moody(), **given, out=tmp_path / "jax")
    for name, team in {"all": Copy(), "mix": {"teller": Moody(), "doer": Copy()}}.items():
        assert heistjax.sweep(PUZZLES, team, **given, out=tmp_path / name).rows == usual.rows
        assert rows(tmp_path / name) == rows(tmp_path / "jax")
    (paired,) = heistjax.compare(PUZZLES, Copy(), Moody(), 70, chunk=3).rows
    assert (paired.a, paired.difference["success"].se) == (paired.b, 0)


@pytest.mark.medium
def test_a_copy_is_evaluated_watched_and_exported_alike(tmp_path):
    def results(policy, out):
        judged = heistjax.evaluate(PUZZLES, policy, 100, partners=[Honest()])
        heistjax.export(PUZZLES, policy, 100, out=out)
        frames = heistjax.watch(PUZZLES, policy, 4).traces[0].frames
        return list(judged.metrics.items()), judged.checks, judged.talk, rows(out), frames

    assert results(Copy(), tmp_path / "a") == results(Moody(), tmp_path / "b")


def test_a_copy_plays_beside_a_person_and_under_credit():
    def played(policy):
        table = Table(PUZZLES.configure(puzzle=0), 3, heistjax.make_team(PUZZLES, policy))
        while not table.ended:
            table.step({0: {"pick": 1}})
        return table.trace.frames

    class Keen(PythonPolicy):
        def act(self, memory, view, random):
            return memory, {"do": True}

    assert played(Copy()) == played(Moody())
    assert heistjax.credit(ERRAND, Keen(), 200).roles == heistjax.credit(ERRAND, "eager", 200).roles


@pytest.mark.slow
def test_wallhug_in_python_scores_as_wallhug():
    class Runner(PythonPolicy):
        def start(self, view):
            return Wallhug()

        def act(self, memory, view, random):
            return memory, memory.act({"obs": {k: x.tolist() for k, x in view.obs.items()}})

    (row,) = heistjax.compare("lighthouse", {"runner": Runner()}, "lantern", 100).rows
    assert row.a.metrics == row.b.metrics
    assert check_parity("lighthouse", {"runner": Runner()}, 3).difference is None


@pytest.mark.parametrize("command", ["sweep", "export"])
def test_an_exception_is_placed_and_loses_no_finished_episode(
    command, tmp_path, monkeypatch, capsys
):
    line = [
        command,
        "tests.support.puzzles:PUZZLES",
        "--team",
        f"{__name__}:Copy",
        "--seeds",
        "100",
    ]
    line += ["--first-seed", "1", "--set", "puzzle=0", "--out"]
    assert main([*line, str(tmp_path / "whole")]) == 0
    monkeypatch.setenv("FAIL_ON", str(rng.draw(80, 1001, 2)))
    assert main([*line, str(tmp_path / "broken")]) == 2
    error = capsys.readouterr().err
    assert 'raise KeyError("planted")' in error
    assert error.endswith("policy copy, as doer on seed 80, tick 2, raised KeyError('planted')\n")
    assert rows(tmp_path / "broken") == [x for x in rows(tmp_path / "whole") if x["seed"] < 80]
    monkeypatch.delenv("FAIL_ON")
    for _ in range(2):
        assert main([*line, str(tmp_path / "broken")]) == 0
        assert rows(tmp_path / "broken") == rows(tmp_path / "whole")


class Weighted(PythonPolicy):
    lean: int = heistjax.setting(0)

    def __init__(self, weights):
        self.weights = weights

    def act(self, memory, view, random):
        return memory, {"pick": self.weights.argmax() + self.lean}


def test_a_policy_may_have_its_own_init_and_a_folder_knows_its_weights(tmp_path):
    given = {"seeds": 4, "out": tmp_path, "settings": {"lean": 1}}
    heistjax.sweep(PUZZLES, Weighted(np.array([1.0, 0])), **given)
    assert heistjax.sweep(PUZZLES, Weighted(np.array([1.0, 0])), **given).episodes_read == 4
    with pytest.raises(InputError, match="parameters differ"):
        heistjax.sweep(PUZZLES, Weighted(np.array([0.0, 1])), **given)


@pytest.mark.slow
@pytest.mark.xdist_group("libraries")
def test_a_torch_network_plays_and_a_folder_knows_its_weights(tmp_path):
    code = """if True:
        import sys, pytest, torch, heistjax
        from tests.support.puzzles import PUZZLES
        class Torch(heistjax.PythonPolicy):
            def __init__(self, seed):
                torch.manual_seed(seed)
                self.net = torch.nn.Linear(1, 2)
            def act(self, memory, view, random):
                return memory, {"pick": self.net(torch.tensor([float(view.obs["cue"])])).argmax()}
        for read in (0, 9):
            assert heistjax.sweep(PUZZLES, Torch(0), 9, out=sys.argv[1]).episodes_read == read
        with pytest.raises(heistjax.InputError, match="parameters differ"):
            heistjax.sweep(PUZZLES, Torch(1), 9, out=sys.argv[1])
    """
    if not importlib.util.find_spec("torch"):
        pytest.skip("needs the libraries extra, which make test-all installs")
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True)


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ({"pick": 1}, "act must return its memory, and then"),
        ((0, {"pik": 1}), "a whole number for each of pick"),
        ((0, {"pick": 3}), "as teller on seed 1, tick 0: pick must be a whole number from 0 to 2"),
    ],
)
def test_a_slip_is_named(result, message):
    class Slip(PythonPolicy):
        def act(self, memory, view, random):
            return result

    with pytest.raises(InputError, match=message):
        heistjax.sweep(PUZZLES, Slip(), 3)


def test_it_is_refused_where_it_would_be_compiled():
    with pytest.raises(InputError, match="plays in Python, so it cannot be compiled"):
        heistjax.rollout(PUZZLES, heistjax.make_team(PUZZLES, Copy()), 1)


@pytest.mark.medium
@pytest.mark.parametrize("target", [[0, 1, 2], [0, 1]])
def test_explain_reads_its_intent_and_refuses_one_that_does_not_fit(target):
    class Aiming(PythonPolicy):
        def act(self, memory, view, random):
            return memory, dict.fromkeys(view.legal, 0)

        def intent(self, memory, view):
            return {"target": np.array(target)}

    def rows():
        return heistjax.explain("lighthouse", {"keeper": Aiming()}, 2).read_all()

    if len(target) < 3:
        with pytest.raises(heistjax.InputError, match="target"):
            rows()
    else:
        assert rows()["destination"].null_count == 0
