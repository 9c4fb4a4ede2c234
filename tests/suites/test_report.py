"""From curves and teams to the report."""

import csv
import json
from pathlib import Path

import pytest

import heistjax
from heistjax import InputError
from heistjax.cli import main
from heistjax.suites import entries
from heistjax.suites.tasks import TASKS

TASK = TASKS["rendezvous"]
CSV = "task,run,steps,value\n" + "".join(
    f"rendezvous,{run},{steps},{value}\n"
    for run, values in enumerate([(0.2, 0.71875), (0.1, 0.0693), (0.3, 0.71875)])
    for steps, value in zip((1000, 2_000_000), values, strict=True)
)
ONE = {"tasks": ["rendezvous"]}

pytestmark = pytest.mark.xdist_group("rendezvous-v0")


@pytest.fixture
def curves(tmp_path):
    (path := tmp_path / "mine.csv").write_text(CSV)
    return path


def test_curves_give_every_table_and_figure_and_keep_a_name_as_text(curves, tmp_path, capsys):
    name, out = "=a_b & $c|,", tmp_path / "out"
    command = ["suite", "--curves", str(curves), "--only", "rendezvous", "--out", str(out)]
    assert main([*command, "--name", name, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["learners"][name]["tasks"]["rendezvous"]["scores"] == pytest.approx([1, 0, 1])
    assert (found["learners"][name]["iqm"], found["whole"]) == (pytest.approx(2 / 3), False)
    report = out / "report"
    assert r"=a\_b \& \$c\textbar{}," in (report / "summary.tex").read_text()
    assert r"=a\_b \& \$c\|," in (report / "summary.md").read_text()
    assert f"'{name}" in {x["learner"] for x in csv.DictReader((report / "statistics.csv").open())}
    (tasks,) = json.loads((report / "marl-eval.json").read_text()).values()
    run = tasks["rendezvous"][name.replace(",", ";")]["run_1"]
    assert run["step_20"] == {"step_count": TASK.steps, "score": run["absolute_metrics"]["score"]}
    for figure in ("aggregates", "profiles", "curves"):
        assert (report / f"{figure}.pdf").read_bytes().startswith(b"%PDF")
    assert name in heistjax.suite(against=[out], **ONE).learners
    with pytest.raises(InputError, match="holds another report"):
        heistjax.suite(out=out, curves=curves, **ONE)


@pytest.mark.parametrize(
    ("encoding", "between"), [("utf-8-sig", ", "), ("utf-8", ";"), ("utf-16", "\t")]
)
def test_a_spreadsheets_file_gives_the_same_runs(curves, encoding, between):
    clean = entries.read_curves(curves)
    curves.write_bytes((CSV + ",,,\n").replace(",", between).replace("\n", "\r\n").encode(encoding))
    assert entries.read_curves(curves) == clean


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",", "|", "must name the columns"),
        ("0.2\n", "0,2\n", "needs 4 values"),
        ("0.2\n", "20\n", "a share from 0 to 1"),
        ("0.2\n", "nan\n", "write a number"),
        ("2000000", "2000001", "steps of rendezvous"),
        ("0,1000,", "0,500,", "at different steps"),
        ("0,1000,", "0,2000000,", "twice"),
        ("rendezvous,2", "rendevous,2", "did you mean rendezvous"),
    ],
)
def test_a_mistake_in_the_curves_is_named(curves, old, new, message):
    curves.write_text(CSV.replace(old, new))
    with pytest.raises(InputError, match=message):
        heistjax.suite(curves=curves, **ONE)


def test_the_whole_suite_needs_every_task(curves):
    with pytest.raises(InputError, match="has no runs of heist-tiny"):
        heistjax.suite(curves=curves)


@pytest.mark.medium
def test_teams_are_scored_on_the_tasks_own_seeds():
    found = heistjax.suite(teams={"rendezvous": ["random", "optimal"]}, **ONE).learners["yours"]
    assert found.tasks["rendezvous"].scores == pytest.approx([0, 1], abs=0.02)


@pytest.mark.medium
def test_strangers_meet_the_first_seat_and_the_gap_is_paired_by_run(tmp_path):
    teams = {"rendezvous": ["optimal", "optimal"]}
    found = heistjax.suite(out=tmp_path, teams=teams, strangers=True, **ONE)
    mine = found.learners["yours"].tasks["rendezvous"]
    assert list(mine.partners) == ["optimal", "silent", "learned 1", "learned 2", "learned 3"]
    assert mine.partners["optimal"] == pytest.approx(mine.own.value)
    assert mine.strangers.value == pytest.approx(sum(mine.partners.values()) / 5)
    assert mine.gap.low == mine.gap.high == pytest.approx(mine.own.value - mine.strangers.value)
    assert mine.gap.value > 0.1
    assert (tmp_path / "report/strangers.png").exists()
    assert heistjax.suite(against=[tmp_path], strangers=True, **ONE).learners == found.learners


def test_stored_scores_of_version_1_open_and_a_centralised_learner_is_ranked_apart():
    sample = Path(__file__).parent / "samples/scores-v1"
    for strangers in (False, True):
        found = heistjax.suite(against=[sample], strangers=strangers, **ONE).learners
        name, last = list(found.items())[-1]
        assert (name, last.centralised, last.runs) == ("pooled (centralised)", True, 2)
    assert (last.own.value, last.gap.value) == pytest.approx((TASK.normalised(1.0), 0.25 / 0.64945))
