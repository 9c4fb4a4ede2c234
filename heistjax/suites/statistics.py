"""The statistics of Agarwal et al. (2021), over scores with a row for each run of each task."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

RESAMPLES = 5000

Scores = np.ndarray  # [..., tasks, runs]


class Interval(NamedTuple):
    """A statistic, and its 95% interval. With one run of each task, the ends are None."""

    value: float
    low: float | None
    high: float | None


def iqm(scores: Scores) -> np.ndarray:
    """Returns the mean of the middle half of all runs of all tasks."""
    return stats.trim_mean(scores.reshape(*scores.shape[:-2], -1), 0.25, -1)


def mean(scores: Scores) -> np.ndarray:
    return scores.mean((-2, -1))


def optimality_gap(scores: Scores) -> np.ndarray:
    """Returns how far a run falls short of 1, on average."""
    return 1 - mean(np.minimum(scores, 1))


def improvement(first: Scores, second: Scores) -> np.ndarray:
    """Returns the chance that a run of `first` beats one of `second`, on a task picked at random.

    A tie counts as half.
    """
    return (np.sign(first[..., None] - second[..., None, :]).mean((-3, -2, -1)) + 1) / 2


def profile(scores: Scores, thresholds: np.ndarray) -> np.ndarray:
    """Returns [..., thresholds]: the share of runs that score above each."""
    return (scores[..., None] > thresholds).mean((-3, -2))


def bootstrap(statistic: Callable[..., np.ndarray], samples: Sequence[Scores]) -> np.ndarray:
    """Returns the ends of a 95% percentile interval, from drawing each task's runs again."""
    random = np.random.default_rng(0)

    def resampled(scores: Scores) -> Scores:
        runs = random.integers(scores.shape[1], size=(RESAMPLES, *scores.shape))
        return np.take_along_axis(scores[None], runs, -1)

    return np.percentile(statistic(*map(resampled, samples)), (2.5, 97.5), axis=0)


def estimate(statistic: Callable[..., np.ndarray], *samples: Scores) -> Interval:
    if any(x.shape[1] < 2 for x in samples):
        return Interval(float(statistic(*samples)), None, None)
    return Interval(float(statistic(*samples)), *bootstrap(statistic, samples).tolist())
