"""The statistics, beside figures worked by hand and SciPy's own."""

import numpy as np
import pytest
from scipy import stats

from heistjax.suites import statistics

SCORES = np.array([[0.0, 0.2, 0.4, 1.6], [0.5, 0.5, 0.9, 1.0]])


def test_the_aggregates_pool_every_run_of_every_task():
    assert statistics.iqm(SCORES) == pytest.approx((0.4 + 0.5 + 0.5 + 0.9) / 4)
    assert statistics.optimality_gap(SCORES) == pytest.approx(1 - 4.5 / 8)
    assert statistics.profile(SCORES, np.array([0, 0.5, 1])).tolist() == [7 / 8, 3 / 8, 1 / 8]


def test_improvement_is_the_mann_whitney_statistic_of_each_task():
    other = np.array([[0.2, 0.2, 0.3], [0.5, 1.0, 0.1]])
    each = [stats.mannwhitneyu(x, y).statistic / 12 for x, y in zip(SCORES, other, strict=True)]
    assert statistics.improvement(SCORES, other) == pytest.approx(np.mean(each))
    assert statistics.improvement(SCORES, SCORES) == 0.5


def test_the_bootstrap_draws_runs_within_each_task():
    apart = np.array([[0.0] * 5, [1.0] * 5])
    assert statistics.estimate(statistics.mean, apart) == (0.5, 0.5, 0.5)
    scores = np.random.default_rng(0).normal(size=(8, 50))
    _, low, high = statistics.estimate(statistics.mean, scores)
    assert high - low == pytest.approx(2 * 1.96 * np.sqrt(scores.var(1).mean() / 400), rel=0.05)
    assert statistics.estimate(statistics.iqm, scores[:, :1])[1:] == (None, None)
