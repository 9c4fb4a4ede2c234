import json

import pytest

from heistjax.cli import main
from heistjax.report import checkup
from tests.support.dice import DICE, expected


@pytest.mark.parametrize(("error", "code", "verdict"), [(0, 0, "yes"), (1, 1, "**no**")])
def test_one_tick_too_many_fails_the_table(monkeypatch, capsys, error, code, verdict):
    ticks = sum(expected(seed)["ticks"] for seed in range(1, checkup.SEEDS + 1))
    monkeypatch.setattr(checkup, "checks", lambda games: [(checkup._sweep, DICE)])
    monkeypatch.setitem(checkup.TICKS, DICE, ticks + error)
    assert main(["checkup", "--only", "lighthouse"]) == code
    assert capsys.readouterr().out.endswith(f"a CPU plays {ticks + error:,} | {verdict} |\n")


def test_the_best_count_of_lanes_leads_and_one_that_does_not_fit_is_left_out():
    def rate(lanes):
        if lanes == 4000:
            raise checkup.InputError("too many")
        return {1000: 5.0, 2000: 7.0}[lanes]

    found = checkup._best(rate, "steps/s", {True: (1000, 2000, 4000)})
    assert found == "7 steps/s with 2,000 lanes; 5 with 1,000"
    with pytest.raises(checkup.InputError):
        checkup._best(rate, "steps/s", {True: (4000,)})


def test_a_kernel_that_kills_its_process_is_a_failed_row(monkeypatch, tmp_path):
    (tmp_path / "heistjax.py").write_text("import os; os.abort()")
    monkeypatch.chdir(tmp_path)  # where the child finds this in place of the package
    found = checkup.attempt(checkup._fused_sweep, "rendezvous-v0")
    assert (found.passed, "ended with code" in found.result) == (False, True)


@pytest.mark.slow
@pytest.mark.optimised
def test_a_cpu_passes(capsys):
    code, report = main(["checkup", "--json"]), json.loads(capsys.readouterr().out)
    assert [x["passed"] for x in report["checks"]] == [True, True, True, None, None] * 5 + [
        True,
        None,
    ]
    assert code == 0
