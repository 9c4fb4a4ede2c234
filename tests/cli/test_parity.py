import json

import pytest

from heistjax.cli import main
from heistjax.reference.lighthouse import Engine


def test_a_run_says_what_it_compared(capsys):
    assert main(["parity", "lighthouse", "--seeds", "2", "--first-seed", "7"]) == 0
    out = capsys.readouterr().out
    assert "seeds 7 to 8" in out
    assert "agree on 6 episodes" in out


def test_json_counts_endings_under_the_given_settings(capsys):
    assert main(["parity", "lighthouse", "--seeds", "3", "--set", "max_ticks=4", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["equal"], report["episodes"], report["ticks"]) == (True, 9, 45)
    assert [play["truncated"] for play in report["plays"].values()] == [3, 3, 3]


def test_a_difference_exits_with_1(capsys, monkeypatch):
    monkeypatch.setattr(Engine, "_advance_clock", lambda self, message: None)
    assert main(["parity", "lighthouse", "--seeds", "1"]) == 1
    assert "seed 1, tick 1: state.clock is 2 in the JAX engine, 0 in" in capsys.readouterr().out
    assert main(["parity", "lighthouse", "--seeds", "1", "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["difference"]["field"] == "state.clock"


@pytest.mark.parametrize(
    "arguments", [["--seeds", "0"], ["--first-seed", "4294967295"], ["--team", "nobody"]]
)
def test_bad_input_exits_with_2(capsys, arguments):
    assert main(["parity", "lighthouse", *arguments]) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1
