"""Every published 95% interval holds the truth about that often, at the sizes that we publish."""

import functools
import itertools

import numpy as np
import pytest
from scipy import stats

from heistjax.sweeps.statistics import Moments, Totals, over_runs, paired_difference, wilson

TRIALS = 2000  # so that a coverage has a standard error of 0.005


def coverage(intervals, truth):
    return np.mean([low <= truth <= high for low, high in intervals])


@functools.cache
def paired_rates(gains, losses, count):
    x = paired_difference(np.arange(count) < gains, np.arange(count)[::-1] < losses).estimate()
    return x.low, x.high


@pytest.mark.parametrize(
    ("count", "gain", "loss"),
    [
        (100, 0.01, 0),
        (1000, 0.001, 0),
        (10_000, 1e-4, 0),
        (1000, 0.002, 0.001),
        (30, 0.3, 0.1),
        (20, 0.95, 0),
    ],
)
def test_a_difference_of_paired_rates(count, gain, loss):
    draws = np.random.default_rng(0).multinomial(count, [gain, loss, 1 - gain - loss], TRIALS)
    assert 0.905 < coverage((paired_rates(a, b, count) for a, b, _ in draws), gain - loss) < 0.999


def test_tangos_interval_agrees_with_mcnemars_test_and_keeps_its_bounds():
    for gains, losses in itertools.product(range(1, 15), range(15)):
        significant = (gains - losses) / np.sqrt(gains + losses) > stats.norm.ppf(0.975)
        assert (paired_rates(gains, losses, 40)[0] > 0) == significant
    assert paired_rates(0, 0, 98) == pytest.approx((-wilson(0, 98)[1], wilson(0, 98)[1]))
    assert (paired_rates(3, 0, 3)[1], paired_rates(0, 3, 3)[0]) == (1, -1)
    assert paired_rates(0, 1, 1)[1] > 0


@pytest.mark.parametrize(("count", "rate"), [(20, 0.5), (100, 0.01), (2000, 0.002), (500, 0.997)])
def test_a_rate(count, rate):
    hits = np.random.default_rng(0).binomial(count, rate, TRIALS)
    assert 0.905 < coverage((wilson(x, count) for x in hits), rate) < 0.995


@pytest.mark.parametrize("paired", [False, True])
def test_a_mean_of_skewed_counts(paired):
    a, b = np.random.default_rng(0).geometric([[[0.1]], [[0.5]]], (2, TRIALS, 200))
    found = map(paired_difference, a, b) if paired else map(Moments.of, a)
    intervals = ((x.low, x.high) for x in map(Moments.estimate, found))
    assert 0.93 < coverage(intervals, 10 - 2 * paired) < 0.97


def estimate(runs, trimmed=False):
    """From [runs, seeds]."""
    totals = Totals()
    totals.add("", over_runs("team", [{"x": x} for x in runs]))
    return totals.estimates("", trimmed)["x"]


def test_the_interquartile_mean_ignores_the_extremes():
    x = estimate(np.repeat([[-100.0], [1], [3], [100]], 5, 1), trimmed=True)
    assert x.low < x.mean == 2 < x.high


def test_runs_that_play_alike_have_the_interval_of_their_seeds():
    wins = np.arange(300) < 210
    x = estimate([wins, wins])
    assert (x.low, x.high) == pytest.approx(wilson(210, 300), abs=2e-4)


@pytest.mark.medium
@pytest.mark.parametrize("runs", [2, 3, 10])
@pytest.mark.parametrize(
    ("between", "shared", "within", "rate"),
    [(0.5, 1, 1, False), (0.03, 1, 0.5, False), (0.15, 1, 1, False), (0.3, 1, 1, True)],
    ids=["runs differ", "seeds differ", "both", "a rate"],
)
def test_the_mean_over_runs_and_their_shared_seeds(runs, between, shared, within, rate):
    random, seeds, intervals = np.random.default_rng(runs), 100, []
    for _ in range(1500):
        x = random.normal(0, between, (runs, 1)) + random.normal(0, shared, seeds)
        x += random.normal(0, within, x.shape)
        found = estimate(x > 0 if rate else x, trimmed=True)
        intervals.append((found.low, found.high))
    assert 0.93 <= coverage(intervals, rate / 2) <= 0.98
