from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats as scipy_stats

from heistjax.sweeps.statistics import Estimate, Moments, Totals, paired_difference


def moments(*batches):
    return sum((Moments.of(np.asarray(batch)) for batch in batches), Moments())


@settings(deadline=None, derandomize=True, max_examples=60)
@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2)
    | st.lists(st.integers(-(2**32), 2**32), min_size=2)
)
def test_totals_are_exact(values):
    result = moments(values[:1], values[1:])
    assert result.total == sum(map(Fraction, values))
    assert result.squares == sum(Fraction(value) ** 2 for value in values)


@pytest.mark.parametrize("value", [1 - 2**-53, -(1 - 2**-53), 2**18 - 1, 2**31 - 1])
def test_the_largest_limbs_do_not_overflow_in_a_long_batch(value):
    result = moments(np.full(300_001, value))
    assert result.squares == 300_001 * Fraction(value) ** 2
    heavy = Moments.of(np.array([value]), np.array([2**24], np.int32))
    assert (heavy.count, heavy.squares) == (2**24, 2**24 * Fraction(value) ** 2)
    assert result.estimate() == Estimate(value, 0.0, value, value)


def test_a_mean_has_students_interval():
    values = np.random.default_rng(0).normal(1e6, 3, size=7)
    estimate = moments(values).estimate()
    interval = scipy_stats.ttest_1samp(values, 0).confidence_interval()
    assert estimate.se == pytest.approx(scipy_stats.sem(values), rel=1e-9)
    assert (estimate.low, estimate.high) == pytest.approx(interval, rel=1e-12)


@pytest.mark.parametrize(("hits", "count"), [(0, 10), (3, 10), (10, 10), (1, 1), (337, 1000)])
def test_a_rate_has_wilsons_interval(hits, count):
    estimate = moments(np.arange(count) < hits).estimate()
    interval = scipy_stats.binomtest(hits, count).proportion_ci(method="wilson")
    assert (estimate.rate, estimate.mean) == (True, hits / count)
    assert (estimate.low, estimate.high) == pytest.approx(interval, abs=1e-14)


def test_one_value_has_no_standard_error():
    assert moments([2.5]).estimate() == Estimate(2.5, None, None, None)


@pytest.mark.parametrize("kind", [np.uint32, np.int64, float])
def test_a_paired_difference_has_the_paired_t_interval(kind):
    a, b = np.random.default_rng(0).integers(0, 9, (2, 40)).astype(kind)
    estimate, x, y = paired_difference(a, b).estimate(), a.astype(float), b.astype(float)
    assert (estimate.mean, estimate.rate) == (pytest.approx((x - y).mean()), False)
    interval = scipy_stats.ttest_rel(x, y).confidence_interval()
    assert (estimate.low, estimate.high) == pytest.approx(interval, rel=1e-12)


def test_totals_do_not_drift_over_a_trillion_episodes():
    totals, values = Totals(), np.array([0.1, 1e9, -1e9, 0.7])
    totals.add("group", {"score": values})
    for _ in range(38):
        totals.add_plain(totals.to_plain())
    assert totals.to_plain()[0][:3] == [("group",), "score", 2**40]
    assert totals.estimates("group")["score"].mean == moments(values).estimate().mean
