"""Interrupts, damaged caches, full disks, URLs and stray files."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import heistjax
from heistjax import teams
from heistjax.agents import policy_file
from heistjax.cli import common, main, train
from heistjax.learn import recipes
from heistjax.runtime import devices
from heistjax.sweeps import scheduler
from tests.support import puzzles
from tests.support.dice import DICE

ROOT = Path(__file__).parents[2]


def start(*arguments, cache, stdout=subprocess.PIPE, **variables):
    """With the command's own cache, in `cache`."""
    usual = {k: v for k, v in os.environ.items() if k != "JAX_COMPILATION_CACHE_DIR"}
    usual |= {"XDG_CACHE_HOME": str(cache), "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
    command = [sys.executable, "-m", "tests.support.toys", *arguments]
    return subprocess.Popen(
        command, cwd=ROOT, env=usual | variables, stdout=stdout, stderr=subprocess.PIPE, text=True
    )


def errors(process):
    return process.communicate(timeout=120)[1], process.returncode


@pytest.mark.parametrize(
    "command",
    [
        "sweep lighthouse --out gs://bucket/run",
        "compare lighthouse --a lantern --b silent --out s3://bucket",
        "train heist-tiny-mappo --out gs://bucket/run",
        "watch lighthouse --out https://host/a.html",
        "play lighthouse --terminal --out gs://a.jsonl",
        "credit heist-tiny --out gs://bucket/a.png",
        "explain lighthouse --out file:///a.parquet",
        "export lighthouse --out gs://bucket/rows",
        "report --out az://bucket/report",
    ],
)
def test_a_url_is_refused_and_nothing_is_made(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(command.split()) == 2
    assert "://' begins a URL" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_so_it_is_in_python(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    episodes = heistjax.watch(ROOT / "tests/replay/samples/version_1.jsonl")
    for save in (episodes.save, lambda url: heistjax.train(puzzles.recipe(), url)):
        with pytest.raises(heistjax.InputError, match="begins a URL"):
            save("gs://bucket/a.html")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    ["sweep heist32 --seeds 1B", "sweep heist32 --seeds 1B --engine xla", "bench heist32"],
)
@pytest.mark.parametrize("seconds", [0.8, 9])  # while importing, and while compiling or playing
def test_ctrl_c_ends_it_promptly_and_quietly(command, seconds, tmp_path):
    process = start(*command.split(), cache=tmp_path)
    time.sleep(seconds)
    process.send_signal(signal.SIGINT)
    assert (process.communicate(timeout=5)[1], process.returncode) == ("", 130)


@pytest.mark.medium
def test_a_damaged_entry_of_the_cache_is_made_again(tmp_path):
    """We learn of one from the words of JAX's warning. This fails if they change."""
    command = ("sweep", "dice", "--seeds", "9", "--engine", "xla")
    assert errors(start(*command, cache=tmp_path)) == ("", 0)
    entries = list(tmp_path.glob("heistjax/*-cache"))
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:40])
    assert errors(start(*command, cache=tmp_path)) == ("", 0)
    assert entries
    assert all(entry.stat().st_size > 40 for entry in tmp_path.glob("heistjax/*-cache"))
    assert any(entry.exists() for entry in entries)


@pytest.mark.medium
def test_a_kept_program_runs_on_several_devices_cold_and_warm(tmp_path):
    command = ("sweep", "rendezvous", "--seeds", "99", "--chunk", "8", "--engine", "xla")
    for _ in range(2):
        assert errors(start(*command, cache=tmp_path, JAX_NUM_CPU_DEVICES="2")) == ("", 0)
        assert len(list(tmp_path.glob("heistjax/*.program"))) == 3


@pytest.mark.medium
def test_caching_can_be_turned_off(tmp_path):
    off = {"JAX_ENABLE_COMPILATION_CACHE": "false"}
    assert errors(start("sweep", "dice", "--seeds", "9", cache=tmp_path, **off)) == ("", 0)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("argument", ["--version", "--help"])
def test_a_full_disk_under_standard_output_gets_one_line(argument, tmp_path):
    with Path("/dev/full").open("w") as full:
        said, code = errors(start(argument, cache=tmp_path, stdout=full))
    assert (said.count("\n"), "No space left" in said, code) == (1, True, 2)


def test_a_resumed_sweep_says_what_is_left_and_a_log_gets_lines(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(teams, "make", lambda game: DICE)
    monkeypatch.setattr(scheduler, "PART_SEEDS", 40)
    command = ["sweep", "dice", "--seeds", "100", "--out", str(tmp_path)]
    assert (main(command), capsys.readouterr().err) == (0, "")
    max(tmp_path.iterdir()).unlink()
    monkeypatch.setattr(common, "LINE_SECONDS", 0)
    assert main(command) == 0
    notice, *lines = capsys.readouterr().err.splitlines()
    assert notice == "heistjax: found 80 of 100 episodes saved; 20 are left"
    assert lines[0].startswith("Sweeping: 40 of 100 (40%) after ")


def test_a_files_name_for_a_board_suggests_the_at_sign(capsys):
    assert main(["sweep", "heist32", "--set", "board=vault.txt"]) == 2
    assert "write 'board=@vault.txt'" in capsys.readouterr().err


def test_what_macos_leaves_beside_a_copy_is_ignored(tmp_path, monkeypatch):
    for name in ("heist-tiny-mappo.npz", "heist-tiny-mappo.toml"):
        shutil.copy(policy_file.SHIPPED / name, tmp_path)
        (tmp_path / f"._{name}").write_bytes(b"\0\5\x16\7")
    for module in (policy_file, recipes):
        monkeypatch.setattr(module, "SHIPPED", tmp_path)
    assert main(["games"]) == 0
    assert [*recipes.shipped(), *policy_file.shipped_teams(heistjax.make("heist"))] == [
        "heist-tiny-mappo"
    ] * 2


def test_train_says_how_to_fill_an_accelerator(monkeypatch):
    assert train._advice("heist-tiny-mappo", {}) is None
    monkeypatch.setattr(devices, "on_cpu", lambda: False)
    assert "add --set lanes=4096" in train._advice("heist-tiny-mappo", {})
    assert train._advice("heist-tiny-mappo", {"lanes": 4096}) is None
