"""A folder of several runs is one team, whose runs all play."""

import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import heistjax
from heistjax.analysis import evaluation
from tests.support.puzzles import PUZZLES, Honest

pytestmark = pytest.mark.xdist_group("several runs")

SAMPLES = Path(__file__).parent / "samples"
RUNS = SAMPLES / "three-runs"


def success(result):
    return getattr(result, "rows", [result])[0].metrics["success"]


@pytest.mark.parametrize("play", [heistjax.sweep, heistjax.evaluate])
def test_the_figure_is_the_mean_of_the_runs(play):
    alone = [success(play(PUZZLES, RUNS / f"policy-{run}.npz", 200)).mean for run in range(3)]
    whole = play(PUZZLES, RUNS, 200)
    assert len(set(alone)) > 1
    assert success(whole).mean == pytest.approx(np.mean(alone))
    assert "mean of 3 runs" in " ".join(str(whole).split())


def test_compare_and_crossplay_play_them_all_too():
    mean = success(heistjax.sweep(PUZZLES, RUNS, 200)).mean
    (row,) = heistjax.compare(PUZZLES, RUNS, "honest", 200).rows
    crossed = heistjax.crossplay(PUZZLES, [RUNS, "honest"], 200)
    assert [row.a.metrics["success"].mean, crossed.matrix[0][0]["success"].mean] == pytest.approx(
        [mean] * 2
    )


def test_any_other_use_says_which_run_it_took():
    assert heistjax.make_team(PUZZLES, RUNS).name.endswith("(run 0 of 3)")


def test_saved_rows_say_which_run_played_and_the_sample_resumes(tmp_path, monkeypatch):
    monkeypatch.chdir(SAMPLES)
    out = shutil.copytree("sweep-v2", tmp_path / "out")
    stored = pq.read_table(out)
    assert stored["run"].to_pylist() == [run for run in range(3) for _ in range(20)]
    max(out.iterdir()).unlink()
    assert heistjax.sweep(PUZZLES, "three-runs", 20, out=out).episodes_read == 40
    assert pq.read_table(out).to_pylist() == stored.to_pylist()


def test_cross_play_among_runs_has_every_pair_on_one_budget():
    runs = [heistjax.make_team(PUZZLES, Honest(swap=swap)) for swap in (False, False, True)]
    trial = evaluation.Trial(PUZZLES.configure(puzzle=1), runs, 200, {}, among_runs=True)
    wins = [trial.result(run).checks["cross-play"].metrics["success"].mean for run in range(3)]
    assert wins == [0.5, 0.5, 0]
