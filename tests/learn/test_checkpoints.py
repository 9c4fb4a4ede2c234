"""A checkpoint that was saved can be opened, and one that cannot be saved says why."""

import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import absl.logging
import chex
import jax
import numpy as np
import pytest

import heistjax
from heistjax import InputError
from heistjax.learn import checkpoints, recipes
from heistjax.learn.folder import claimed
from heistjax.learn.trainer import Trainer

RECIPE = {"game": "rendezvous", "steps": 64, "lanes": 8, "horizon": 4, "optimiser": "adam"}
NAMES = [
    "job[1]/run",
    "a*b?c",
    "50%20 #2",
    "été 日本",
    "a\\b",
    "x.__lock/run",
    os.fsdecode(b"\xff"),
]

pytestmark = pytest.mark.xdist_group("checkpoints")


@functools.cache
def shapes():
    return Trainer(recipes.load(RECIPE)).state_shapes()


def filled(value):
    return jax.tree.map(lambda x: np.full(x.shape, value, x.dtype), shapes())


def opened(folder):
    return claimed(folder, Trainer(recipes.load(RECIPE)), resume=True)


def kept(folder):
    return [path.name for path in (folder / "checkpoints").iterdir()]


@pytest.mark.parametrize("name", NAMES, ids=ascii)
def test_any_folder_gives_back_its_latest_checkpoint(name, tmp_path):
    with opened(tmp_path / name) as folder:
        folder.checkpoints.save(1, filled(0))
        folder.checkpoints.save(2, filled(1))
    with opened(tmp_path / name) as folder:
        chex.assert_trees_all_equal(folder.checkpoints.restore(filled(0)), filled(1))
    assert kept(tmp_path / name) == ["2"]


def test_what_version_0_1_saved_under_brackets_is_recovered(tmp_path):
    run = tmp_path / "job[1]"
    with opened(run) as folder, checkpoints._manager(run / "checkpoints") as manager:
        manager.save(
            1,
            args=checkpoints.ocp.args.StandardSave(
                checkpoints._arrays(checkpoints.unpacked(filled(1)))
            ),
        )
    # What Orbax does there, unless it has been mended since.
    (run / "checkpoints/1/default/manifest.ocdbt").unlink(missing_ok=True)
    with opened(run) as folder:
        chex.assert_trees_all_equal(folder.checkpoints.restore(filled(0)), filled(1))


def test_a_folder_whose_checkpoints_would_not_open_is_refused_before_training(
    tmp_path, monkeypatch
):
    def restore(*arguments, **options):
        raise KeyError("no such array")

    monkeypatch.setattr(checkpoints.ocp.CheckpointManager, "restore", restore)
    with pytest.raises(InputError, match=r"no such array.* Choose another folder"):
        heistjax.train(RECIPE, tmp_path)
    assert (kept(tmp_path), (tmp_path / "metrics.jsonl").exists()) == ([], False)


@pytest.mark.parametrize(
    ("raised", "message"),
    [
        (f"{'in a long path ' * 40}No space left on device", r"on device\. Make room"),
        ("Disk quota exceeded", r"quota exceeded\. Make room"),
        ("[os_error: Permission denied]", r": Permission denied\. Mend that"),
        ("a shape is wrong", r"a shape is wrong as Orbax logs'\. Mend that"),
    ],
)
def test_a_failed_save_names_its_cause_and_keeps_the_older_checkpoint(
    raised, message, tmp_path, monkeypatch, caplog
):
    def save(*arguments, **options):
        absl.logging.exception("as Orbax logs")
        raise ValueError(raised)

    with opened(tmp_path) as folder:
        folder.checkpoints.save(1, filled(1))
        monkeypatch.setattr(checkpoints, "_SETTLING_SECONDS", 0)
        monkeypatch.setattr(checkpoints.ocp.CheckpointManager, "save", save)
        with pytest.raises(InputError, match=message):
            folder.checkpoints.save(2, filled(0))
    assert (kept(tmp_path), caplog.records) == (["1"], [])


def test_a_nearly_full_disk_is_not_filled(tmp_path, monkeypatch):
    nearly_full = shutil.disk_usage(tmp_path)._replace(free=1000)
    with opened(tmp_path) as folder:
        monkeypatch.setattr(shutil, "disk_usage", lambda path: nearly_full)
        with pytest.raises(InputError, match="No space left on device"):
            folder.checkpoints.save(1, filled(1))
    assert kept(tmp_path) == []


SMALL_FILES = """
import resource, sys
from tests.learn.test_checkpoints import InputError, filled, jax, np, opened

noise = np.random.default_rng(0)
state = jax.tree.map(lambda x: noise.normal(size=x.shape).astype(x.dtype), filled(0))
with opened(sys.argv[1]) as folder:
    resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999))
    try:
        folder.checkpoints.save(1, state)
    except InputError as error:
        sys.exit(str(error))
"""


@pytest.mark.medium
def test_a_write_that_really_fails_prints_one_line(tmp_path):
    command = [sys.executable, "-W", "ignore", "-c", SMALL_FILES, tmp_path]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.stderr.endswith(": File too large. Mend that, and go on with --resume\n")
    assert (done.stderr.count("\n"), kept(tmp_path)) == (1, [])
