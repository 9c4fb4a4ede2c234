import copy
import errno
import fcntl
import json
import logging
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import heistjax
from heistjax import InputError
from heistjax.agents import policy_file
from heistjax.cli import main
from heistjax.learn import runs
from heistjax.learn.folder import claimed
from heistjax.learn.options import EARLIER_DEFAULTS
from heistjax.learn.trainer import Trainer
from tests.support import puzzles
from tests.support.dice import DICE

pytestmark = [pytest.mark.xdist_group("training"), pytest.mark.medium]

STAGES = [
    {"steps": 1024, "settings": {"puzzle": 2}, "anneal": {"prize": [3, 1]}},
    {"steps": 1024},
]
SAMPLE = Path(__file__).parent / "samples" / "run-v1"


def recipe(**changes):
    """It has the defaults that `SAMPLE` began with."""
    table = {"game": "puzzles", "stages": STAGES, "lanes": 32, "horizon": 4, "units": 4, "runs": 2}
    table |= {
        "minibatches": 2,
        "reports": 4,
        "eval_seeds": 64,
        "learner": "qmix",
        "buffer": 3,
    } | changes
    return puzzles.recipes.parse(table, None, lambda name: puzzles.PUZZLES, EARLIER_DEFAULTS)


def arrays(folder, run):
    with np.load(folder / f"policy-{run}.npz") as stored:
        return {name: stored[name].tolist() for name in stored if name != "header"}


def reports(folder):
    rows = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    return [{k: v for k, v in row.items() if k not in ("seconds", "steps_per_s")} for row in rows]


@pytest.fixture(scope="module", autouse=True)
def one_trainer():
    """Every run here has one recipe, so one trainer serves all. QMIX has most to restore."""
    trainer = runs.Trainer(recipe())
    usual, build = trainer.recipe, runs.Trainer
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "heistjax.learn.api.Trainer", lambda x, **_: trainer if x == usual else build(x)
        )
        patch.setattr(runs, "CHECKPOINT_SECONDS", 0)
        yield trainer


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "première run"
    heistjax.train(recipe(), folder, tensorboard=True)
    return folder


def test_a_run_leaves_its_reports_its_plot_and_different_teams(unbroken):
    rows = reports(unbroken)
    expected = [(0, 512), (0, 1024), (1, 1536), (1, 2048)]
    assert [(row["stage"], row["steps"]) for row in rows if row["run"] == 1] == expected
    assert [row["metrics"]["ticks"] == 1 for row in rows[::2]] == [True, True, False, False]
    assert (unbroken / "curves.png").read_bytes().startswith(b"\x89PNG")
    (events,) = (unbroken / "tensorboard" / "run-1").iterdir()
    assert events.read_bytes().count(b"game/success") == 4
    assert arrays(unbroken, 0) != arrays(unbroken, 1)


def test_annealing_reaches_both_ends(one_trainer):
    assert [
        one_trainer.config(interval).game.rules.prize for interval in one_trainer.intervals
    ] == [
        3,
        1,
        1,
        1,
    ]


def test_a_folder_is_the_team_that_was_judged(unbroken):
    judged = json.loads((unbroken / "evaluation.json").read_text())["runs"]
    assert list(judged[0]["checks"]) == ["muted", "delayed", "shuffled", "cross-play"]
    for run, team in enumerate(sorted(unbroken.glob("policy-*.npz"))):
        result = heistjax.sweep(puzzles.PUZZLES, str(team), 64, chunk=64)
        assert result.to_dict()["rows"][0]["metrics"] == judged[run]["metrics"]
    mixed = heistjax.make_team(puzzles.PUZZLES, f"doer={unbroken}")
    assert [policy.name for policy in mixed.policies.values()] == ["idle", "learned"]


def test_a_run_stopped_after_every_report_ends_as_an_unbroken_one(unbroken, tmp_path):
    def stop(rows, total):
        raise KeyboardInterrupt

    for _ in range(4):
        with pytest.raises(KeyboardInterrupt):
            heistjax.train(recipe(), tmp_path, resume=True, on_report=stop)
        # What a kill in the middle of the next save would leave.
        (tmp_path / "checkpoints" / "9.orbax-checkpoint-tmp").mkdir(exist_ok=True)
        # And the reports that it would leave ahead of the checkpoint.
        shutil.copy(unbroken / "metrics.jsonl", tmp_path)
    heistjax.train(recipe(), tmp_path, resume=True)
    assert [arrays(tmp_path, run) for run in (0, 1)] == [arrays(unbroken, run) for run in (0, 1)]
    assert reports(tmp_path) == reports(unbroken)


def test_nan_stops_the_run_and_keeps_the_last_good_checkpoint(one_trainer, tmp_path, monkeypatch):
    def config(interval, usual=one_trainer.config):
        game = usual(interval).game
        return usual(interval)._replace(game=game.configure(prize=1e38) if interval.stage else game)

    monkeypatch.setattr(one_trainer, "config", config)
    with pytest.raises(heistjax.DivergedError, match="NaN after 1,024 steps"):
        heistjax.train(recipe(), tmp_path)
    with claimed(tmp_path, Trainer(recipe()), resume=True) as folder:
        assert folder.checkpoints.reports_done == 2
    assert all(np.isfinite(array).all() for array in arrays(tmp_path, 0).values())


def test_nothing_is_overwritten(unbroken, tmp_path):
    before = reports(unbroken)
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="add --resume"):
        heistjax.train(recipe(), unbroken)
    with pytest.raises(InputError, match="seed is 0 there and 1 here"):
        heistjax.train(recipe(seed=1), unbroken, resume=True)
    with pytest.raises(InputError, match="not an empty folder"):
        heistjax.train(recipe(), tmp_path, resume=True)
    assert reports(unbroken) == before


def test_a_folder_that_is_busy_emptied_or_impossible_is_refused(unbroken, tmp_path):
    folder = shutil.copytree(unbroken, tmp_path / "run")
    with (
        claimed(folder, Trainer(recipe()), resume=True),
        pytest.raises(InputError, match="another process"),
    ):
        heistjax.train(recipe(), folder, resume=True)
    shutil.rmtree(folder / "checkpoints")
    with pytest.raises(InputError, match="no checkpoint to go on from"):
        heistjax.train(recipe(), folder, resume=True)
    assert arrays(folder, 0) == arrays(unbroken, 0)
    for path in (tmp_path / ("x" * 300), folder / "run.json" / "below"):
        with pytest.raises(InputError, match="Choose another folder"):
            heistjax.train(recipe(), path)


def test_a_frozen_partner_may_not_change(unbroken, tmp_path):
    partner = shutil.copy(unbroken / "policy-0.npz", tmp_path / "partner.npz")
    beside = recipe(fixed={"teller": str(partner)})
    for _ in range(2):
        with claimed(tmp_path / "run", Trainer(beside), resume=True):
            pass
    shutil.copy(unbroken / "policy-1.npz", partner)
    with pytest.raises(InputError, match="learns beside has changed"):
        claimed(tmp_path / "run", Trainer(beside), resume=True).__enter__()


def test_the_command_prints_its_figures_and_a_team_that_is_its_own(
    unbroken, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("heistjax.learn.stored_recipes.parse", lambda *_: [recipe()])
    shutil.copytree(unbroken, "honest")
    assert main(["train", "any", "--out", "honest", "--resume"]) == 0
    out = capsys.readouterr().out
    assert all(text in out for text in ("IQM of 2 runs", "success lost: muted", "--team ./honest"))
    assert heistjax.make_team(puzzles.PUZZLES, "./honest").policies["doer"].name == "learned"
    with pytest.raises(InputError, match=r"write \./honest for the folder"):
        heistjax.make_team(puzzles.PUZZLES, "honest")


def test_a_policy_for_another_game_or_a_damaged_one_is_refused(unbroken, tmp_path):
    with pytest.raises(InputError, match="trained on 'puzzles-v0'"):
        heistjax.make_team(DICE, str(unbroken))
    with pytest.raises(InputError, match="trained run's folder"):
        heistjax.make_team(puzzles.PUZZLES, str(tmp_path))
    (tmp_path / "cut.npz").write_bytes((unbroken / policy_file.FIRST_RUN).read_bytes()[:-40])
    np.savez(tmp_path / "pickled.npz", header=np.array([{}], object))
    for name in ("cut.npz", "pickled.npz"):
        with pytest.raises(InputError, match="damaged, or is no policy"):
            heistjax.make_team(puzzles.PUZZLES, str(tmp_path / name))


def test_a_folder_of_version_1_still_resumes_and_plays(tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "run")
    assert heistjax.make_team(puzzles.PUZZLES, str(folder)).policies["doer"].shape.units == 4
    stored = reports(folder)
    heistjax.train(recipe(), folder, resume=True)
    assert (len(stored), len(reports(folder))) == (4, 8)
    assert reports(folder)[:4] == stored


def test_an_evaluation_still_has_every_key_of_version_1(unbroken):
    old = json.loads((SAMPLE.parent / "evaluation-v1.json").read_text())
    new = json.loads((unbroken / "evaluation.json").read_text())
    assert (new["format"], new["version"]) == (old["format"], 1)
    for then, now in ((old, new), (old["runs"][0], new["runs"][0])):
        assert then.keys() <= now.keys()
        assert then["metrics"]["success"].keys() <= now["metrics"]["success"].keys()


ON_TWO_DEVICES = """
import sys, jax, numpy
from heistjax.learn import runs
from tests.learn.test_training import recipe

trainer = runs.Trainer(recipe())
with runs.claimed(sys.argv[1], runs.Trainer(recipe()), resume=True) as folder:
    state = folder.checkpoints.restore(trainer.all_gather(trainer.start(trainer.intervals[1])))
state = runs.devices.shard(state, trainer.mesh)
for run in (0, 1):
    path = folder.path / f"policy-{run}.npz"
    runs.policy_file.save(path, recipe().game, trainer.policies(state, run), {})
after, sums = trainer.train(state, trainer.intervals[2])
assert trainer.mesh.size == 2 and sums["totals"]["episodes"].min() > 0
assert all(numpy.array_equal(*leaf) for leaf in jax.tree.leaves(after.train_state))
assert not numpy.array_equal(*after.env_state.pool.next_seed)
"""


@pytest.mark.slow
def test_a_checkpoint_opens_on_two_devices_which_then_keep_the_same_parameters(tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "run")
    flags = os.environ | {"JAX_NUM_CPU_DEVICES": "2", "JAX_DISABLE_MOST_OPTIMIZATIONS": "1"}
    root = Path(__file__).parents[2]
    subprocess.run([sys.executable, "-c", ON_TWO_DEVICES, folder], env=flags, cwd=root, check=True)
    assert [arrays(folder, run) for run in (0, 1)] == [arrays(SAMPLE, run) for run in (0, 1)]


def test_a_damaged_byte_anywhere_in_a_checkpoint_is_refused(unbroken, tmp_path, capfd):
    run = shutil.copytree(unbroken, tmp_path / "run")
    files = sorted(x for x in run.glob("checkpoints/**/*") if x.is_file())
    for path in files:
        data = path.read_bytes()
        place = np.random.default_rng(0).integers(len(data))
        path.write_bytes(data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :])
        with pytest.raises(InputError, match=r"checkpoint in .* is damaged"):
            heistjax.train(recipe(), run, resume=True)
        path.write_bytes(data)
    assert (len(files) > 4, capfd.readouterr().err) == (True, "")


def test_a_run_resumes_among_hidden_files_with_no_flock_and_says_from_where(
    unbroken, tmp_path, monkeypatch, caplog
):
    def flock(*arguments):
        raise OSError(errno.ENOSYS, "as on Lustre")

    run = shutil.copytree(unbroken, tmp_path / "run")
    for path in list(run.rglob("*")):
        path.with_name(f"._{path.name}").write_bytes(b"\0\5\x16\7")
    monkeypatch.setattr(fcntl, "flock", flock)
    with caplog.at_level(logging.INFO, "heistjax"):
        heistjax.train(recipe(), run, resume=True)
    assert "going on from step 2,048 of 2,048" in caplog.messages
    assert arrays(run, 0) == arrays(unbroken, 0)


def test_the_root_logger_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    heistjax.train(recipe(), tmp_path, tensorboard=True)
    heistjax.train(recipe(), tmp_path, resume=True)
    assert (logging.root.handlers, logging.root.manager.disable) == ([], 0)


def test_a_run_may_start_from_a_trained_team(unbroken, one_trainer):
    trainer = copy.copy(one_trainer)
    trainer.recipe = recipe(start=str(unbroken / "policy-1.npz"))
    state = trainer.start(trainer.intervals[0]).train_state
    wanted = arrays(unbroken, 1)["doer/memory"]
    for params in (state.params, state.target_params):
        assert np.asarray(params["actors"]["doer"]["memory"])[0].tolist() == [wanted, wanted]
