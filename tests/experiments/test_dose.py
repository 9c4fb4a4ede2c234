import math

import numpy as np
import pytest

from experiments.dose import design, findings
from experiments.dose.statistics import Response, drowns, geometric, slower
from heistjax import InputError
from heistjax.learn import recipes
from heistjax.report.manual import Manual
from heistjax.sweeps.statistics import Estimate
from tests.report.test_report import ROOT

NEVER = math.inf


def response(steps, wins=(1, 1, 1, 1)):
    """Six runs, which differ by a factor."""
    steps = np.outer([1, 1.1, 1.2, 1.3, 1.4, 1.5], steps)
    return Response(steps, np.full(steps.shape, 100), np.tile(wins, (6, 1)))


def test_a_task_is_learnt_at_the_first_report_that_reaches_the_mark():
    shares = {10: None, 20: 0.79, 30: 0.8, 40: 0.1, 50: 1}
    reports = [{"steps": k, "metrics": {"tagged": x}} for k, x in shares.items()]
    assert design.steps_to_learn(reports, "tagged") == 30
    assert design.steps_to_learn(reports[:2], "tagged") == NEVER


def test_a_rise_in_every_run_has_the_least_p():
    rising = response([10, 20, 30, 40])
    assert rising.trend == pytest.approx(24.0**-6)
    assert geometric(rising.slowing).mean == pytest.approx(4)


@pytest.mark.parametrize(
    ("steps", "wins", "verdicts"),
    [
        ([10, 10, 10, 10], [1, 1, 1, 1], ("refuted", "refuted")),
        ([10, 11, 12, 13], [1, 1, 1, 0.6], ("refuted", "undecided")),
        ([10, 20, 30, 40], [1, 1, 1, 0.9], ("holds", "refuted")),
        ([10, 20, NEVER, NEVER], [1, 1, 0, 0], ("holds", "holds")),
        ([20, 60, 10, 50], [1, 1, 1, 1], ("undecided", "refuted")),
    ],
)
def test_verdicts_follow_the_criteria(steps, wins, verdicts):
    found = response(steps, wins)
    assert (found.slows, found.stops) == verdicts


def test_a_run_that_never_learns_counts_as_its_budget():
    stuck = response([10, 10, 10, NEVER])
    assert stuck.never.tolist() == [0, 0, 0, 6]
    assert np.exp(stuck.logs[:, -1]) == pytest.approx([100] * 6)
    flat = response([10, 10, 10, 10])
    assert [slower(stuck, flat)[1], slower(flat, stuck)[1]] == ["holds", "refuted"]


def test_a_gradient_is_drowned_only_if_the_intervals_are_apart():
    clean = Estimate(10, 1, 8, 12)
    dosed = Estimate(1, 1, 0, 2), Estimate(4, 2, 0, 9), Estimate(6, 0, 6, 6)
    assert [drowns(clean, x) for x in dosed] == ["holds", "undecided", "refuted"]


def test_the_table_survives_writing_and_a_damaged_one_is_refused(tmp_path):
    path = tmp_path / "runs.csv"
    design.write(path, design.read())
    assert design.read(path) == design.read()
    path.write_text(path.read_text()[:-20])
    with pytest.raises(InputError, match="damaged"):
        design.read(path)


@pytest.mark.parametrize("name", design.ARMS.values())
def test_each_recipe_has_its_tuned_rate_and_the_same_budget(name):
    runs, recipe = design.read(), recipes.load(name)
    own = [x for x in runs if x.recipe == name]
    rates = {x.learning_rate for x in own if x.kind != "tuning"}
    assert rates == {design.best_rate(runs, name)} == {recipe.options.learning_rate}
    assert {x.steps for x in runs} == {recipe.value("steps")}
    tried = [(x.learning_rate, x.dose) for x in own if x.kind == "tuning" and x.run == 0]
    assert tried == [(rate, dose) for rate in design.RATES for dose in design.TUNING_DOSES]
    assert recipe.options.seed != design.TUNING_SEED


def test_the_page_says_what_the_table_of_runs_gives():
    published = Manual(ROOT).recorded("dilution", "texts")
    assert findings.learning(design.read()).items() <= published.items()
