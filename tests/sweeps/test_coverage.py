"""Every published 95% interval holds the truth about that often, at the sizes that we publish."""

import functools
import itertools

import numpy as np
import pytest
from scipy import stats

from heistjax.learn.summary import across_runs
from heistjax.sweeps.statistics import Moments, paired_difference, wilson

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


@pytest.mark.parametrize("runs", [2, 3, 4, 5, 8, 20])
@pytest.mark.parametrize("spread", [stats.norm(), stats.beta(2, 5)], ids=["normal", "skewed"])
def test_the_interquartile_mean_of_few_runs(runs, spread):
    draws = spread.rvs((TRIALS, runs), random_state=0)
    truth = stats.trim_mean(draws, 0.25, axis=1).mean()
    intervals = ((x["low"], x["high"]) for x in map(across_runs, draws))
    assert 0.905 < coverage(intervals, truth) < 0.975
