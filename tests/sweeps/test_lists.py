"""Sweeps of listed seeds."""

import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import heistjax
from heistjax import InputError
from heistjax._util.seed_lists import count_or_list
from heistjax.cli import main
from heistjax.sweeps import scheduler
from tests.support.dice import DICE, expected

pytestmark = pytest.mark.xdist_group("dice")

SEEDS = [99, 3, 2**32 - 1, 17, 0]
TOTAL = pytest.approx(np.mean([expected(seed)["total"] for seed in SEEDS]))


def test_just_those_seeds_are_played_saved_and_resumed(tmp_path, monkeypatch):
    monkeypatch.setattr(scheduler, "PART_SEEDS", 2)
    plain, saved = (heistjax.sweep(DICE, "greedy", SEEDS, out=x) for x in (None, tmp_path))
    assert plain.rows[0].metrics["total"].mean == saved.rows[0].metrics["total"].mean == TOTAL
    assert {x.seed for x in plain.highlights + saved.highlights} <= set(SEEDS)
    assert "5 listed seeds" in repr(plain)
    sorted(tmp_path.glob("*.parquet"))[1].unlink()
    again = heistjax.sweep(DICE, "greedy", np.array(SEEDS[::-1]), out=tmp_path)
    assert (again.episodes_played, again.rows) == (2, saved.rows)
    assert pq.read_table(tmp_path)["seed"].to_pylist() == sorted(SEEDS)
    for other in ([0, 1, 2, 3, 5], 5):
        with pytest.raises(InputError, match="holds a different sweep"):
            heistjax.sweep(DICE, "greedy", other, out=tmp_path)


@pytest.mark.parametrize("command", ["sweep --team greedy", "evaluate --team greedy"])
def test_a_command_takes_a_file(command, tmp_path, capsys):
    (path := tmp_path / "lost.csv").write_text("seed\n" + "\n".join(map(str, SEEDS)))
    words = [*command.split(), "tests.support.dice:DICE", "--seeds", f"@{path}", "--json"]
    assert main(words) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["seeds"], found["listed"]) == (5, True)
    assert found.get("rows", [found])[0]["metrics"]["total"]["mean"] == TOTAL


@pytest.mark.parametrize(
    "text", ["3 17 99", "[17, 3, 99]", '"seed"\r\n3.0\r\n17.0\r\n99.0\r\n', "# lost\n3,17;99 # 5"]
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_is_read_as_people_save_it(text, encoding, tmp_path):
    (path := tmp_path / "seeds").write_bytes(text.encode(encoding))
    assert count_or_list(path).tolist() == [3, 17, 99]


@pytest.mark.parametrize(
    ("seeds", "message"),
    [
        ([], "is empty"),
        ([3, 4, 3], "seed 3 is listed twice"),
        ([2**32], "a seed must be a whole number from 0"),
        ("3,-1", "a seed must be a whole number from 0"),
        ([1.5], "a seed must be a whole number"),
        ("10,000", r"write 10000 or \[10,000\]"),
        ("@absent.txt", "cannot read"),
        (range(10**12), "a list may have"),
    ],
)
def test_a_bad_list_is_refused(seeds, message):
    with pytest.raises(InputError, match=message):
        heistjax.sweep(DICE, "greedy", seeds)


def test_a_stored_sweep_of_version_3_resumes(tmp_path):
    out = shutil.copytree(Path(__file__).parent / "samples/sweep-v3", tmp_path / "sweep")
    found = heistjax.sweep("rendezvous", "optimal", [3, 17, 99], out=out)
    assert (found.episodes_played, found.episodes_read) == (0, 3)
    assert found.rows[0].metrics["ticks"].mean == 3
