"""Means with their uncertainty, from totals that are exact however the values were batched."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

_QUANTILE = 0.975  # the upper end of a two-sided 95% interval

# A product of two limbs, summed over a batch or over weights that add up to 2**26, fits an int64.
_LIMB_BITS = 18
_BATCH = 2**20

Metrics = Mapping[str, Any]  # by name, an array with a value for each seed
Weights = np.ndarray | None  # how often each value occurs, unless that is once


@dataclasses.dataclass(frozen=True)
class Estimate:
    """A mean, its standard error and its 95% interval. What one episode cannot give is None."""

    mean: float
    se: float | None
    low: float | None
    high: float | None
    rate: bool = False  #: a share of episodes, or the difference of two


@dataclasses.dataclass(frozen=True)
class Moments:
    """The count, sum and sum of squares of finite values, with no rounding."""

    count: int = 0
    total: Fraction = Fraction(0)
    squares: Fraction = Fraction(0)
    rate: bool = False
    paired: bool = False  # the values are differences
    averaged: bool = False  # the values are means over runs or teams

    @classmethod
    def of(cls, values: np.ndarray, weights: Weights = None) -> "Moments":
        if weights is not None:
            sums = _sums(values, weights.astype(np.int64))
            return cls(int(weights.sum()), *sums, values.dtype.kind == "b")
        batches = (_distinct(values[at : at + _BATCH]) for at in range(0, len(values), _BATCH))
        return sum((cls.of(*batch) for batch in batches), cls())

    def __add__(self, other: "Moments") -> "Moments":
        sums = self.count + other.count, self.total + other.total, self.squares + other.squares
        return Moments(*sums, other.rate, other.paired, other.averaged)

    def as_kind(self, rate: bool, paired: bool, averaged: bool) -> "Moments":
        return Moments(self.count, self.total, self.squares, rate, paired, averaged)

    def estimate(self) -> Estimate:
        """Returns the mean with its interval.

        That is Wilson's for a rate, Tango's for paired rates, and Student's otherwise.
        """
        count, mean = self.count, float(self.total / self.count)
        se = low = high = None
        if count > 1:
            se = math.sqrt((self.squares - self.total**2 / count) / (count * (count - 1)))
            margin = student_margin(se, count)
            low, high = mean - margin, mean + margin
        if self.rate and not self.paired:
            low, high = wilson(int(self.total), count)
        elif self.rate:
            gains, losses = (int(self.squares + sign * self.total) // 2 for sign in (1, -1))
            low, high = 0.0 - _tango(losses, gains, count), _tango(gains, losses, count)
        return Estimate(mean, se, low, high, self.rate)


def student_margin(se: Any, count: int) -> Any:
    """Returns half the 95% interval for a mean of `count` values with that standard error."""
    return se * float(stdtrit(count - 1, _QUANTILE))


def paired_difference(a: np.ndarray, b: np.ndarray, weights: Weights = None) -> Moments:
    """Returns the moments of a - b, where both hold one metric of the same seeds."""
    moments = Moments.of(np.subtract(a, b, dtype=np.result_type(a, b, np.int64)), weights)
    return dataclasses.replace(moments, rate=a.dtype.kind == "b", paired=True)


class OverRuns(NamedTuple):
    """Metrics of the same seeds, as a mean over the runs of one or more trained teams."""

    mean: Metrics
    deviations: dict[str, list[Metrics]]  # by team: how far from that each of its runs lies
    rates: frozenset[str]  # the metrics that are shares of episodes


Played = Metrics | OverRuns


def over_runs(team: str, runs: Sequence[Played]) -> Played:
    """Returns the mean of `runs`, which are those of `team`. One run is returned as it is."""
    if len(runs) == 1:
        return runs[0]
    mean = weighted_sum([(1 / len(runs), x) for x in runs])
    own = [weighted_sum([(1, x), (-1, mean)]).mean for x in runs]
    return mean._replace(deviations=mean.deviations | {team: own})


def weighted_sum(terms: Sequence[tuple[float, Played]]) -> OverRuns:
    """Returns the sum, seed by seed. The runs of one team stay paired from term to term."""

    def summed(parts: list[tuple[float, Metrics]]) -> Metrics:
        return {
            name: sum(weight * x[name].astype(float) for weight, x in parts) for name in parts[0][1]
        }

    whole = [(weight, _as_over_runs(x)) for weight, x in terms]
    deviations = {}
    for team in dict.fromkeys(team for _, x in whole for team in x.deviations):
        own = [
            [(weight, run) for run in x.deviations[team]]
            for weight, x in whole
            if team in x.deviations
        ]
        deviations[team] = [summed(list(parts)) for parts in zip(*own, strict=True)]
    return OverRuns(
        summed([(weight, x.mean) for weight, x in whole]), deviations, whole[0][1].rates
    )


def _as_over_runs(played: Played) -> OverRuns:
    if isinstance(played, OverRuns):
        return played
    return OverRuns(played, {}, frozenset(k for k, x in played.items() if x.dtype.kind == "b"))


class Totals:
    """The moments of every metric, for any number of named groups of episodes."""

    def __init__(self) -> None:
        # By group, and for a run's deviations also by team and run.
        self._groups: dict[tuple[Any, ...], dict[str, Moments]] = defaultdict(
            lambda: defaultdict(Moments)
        )

    def add(
        self, group: str, metrics: Played, minus: Played | None = None, weights: Weights = None
    ) -> None:
        """Add `metrics`, or with `minus` their paired differences from those."""
        if not isinstance(metrics, OverRuns) and not isinstance(minus, OverRuns):
            for name, x in metrics.items():
                found = (
                    paired_difference(x, minus[name], weights) if minus else Moments.of(x, weights)
                )
                self._groups[group,][name] += found
            return
        whole = weighted_sum([(1, metrics), *([(-1, minus)] if minus else [])])
        for name, x in whole.mean.items():
            kind = name in whole.rates, minus is not None, True
            self._groups[group,][name] += Moments.of(x, weights).as_kind(*kind)
            for team, runs in whole.deviations.items():
                for run, deviation in enumerate(runs):
                    self._groups[group, team, run][name] += Moments.of(deviation[name], weights)

    def estimates(self, group: str, trimmed: bool = False) -> dict[str, Estimate]:
        """Returns each metric's estimate. Over runs, `trimmed` gives the interquartile mean."""
        teams: dict[str, list[dict[str, Moments]]] = defaultdict(list)
        if any(x.averaged for x in self._groups[group,].values()):
            for key in sorted(key for key in self._groups if key[0] == group and key[1:]):
                teams[key[1]].append(self._groups[key])
        return {
            name: _across_runs(x, [[run[name] for run in runs] for runs in teams.values()], trimmed)
            if x.averaged
            else x.estimate()
            for name, x in self._groups[group,].items()
        }

    def to_plain(self) -> list[list[Any]]:
        """Returns the totals as data for JSON, with nothing rounded."""
        return [
            [group, name, x.count, str(x.total), str(x.squares), x.rate, x.paired, x.averaged]
            for group, metrics in self._groups.items()
            for name, x in metrics.items()
        ]

    def add_plain(self, plain: list[list[Any]]) -> None:
        for group, name, count, total, squares, *kind in plain:
            found = Moments(count, Fraction(total), Fraction(squares), *kind)
            self._groups[tuple(group)][name] += found


def _across_runs(mean: Moments, teams: list[list[Moments]], trimmed: bool) -> Estimate:
    """Returns an estimate for runs and seeds that are both drawn at random.

    The variance of the mean is that of the runs' own means, plus what the seeds share. Each gets
    its own margin, and the two add as squares. The noise that is left within runs belongs to both.
    How it is shared between them, and the fourth power for two runs, were set by simulation.
    """
    plain = mean.as_kind(False, False, False).estimate()
    seeds, centre = (plain.se or 0) ** 2, plain.mean
    shared, variance, margins, power = seeds, 0.0, [], 2
    for runs in teams:
        count, deviations = len(runs), [run.estimate() for run in runs]
        means = [x.mean for x in deviations]
        shift, spread, freedom = _trimmed_mean(means, count // 4 * trimmed)
        within = sum((x.se or 0) ** 2 for x in deviations) / (count * (count - 1))
        share, power = (0.2, 4) if freedom == 1 else (0.5, power)
        centre, shared = centre + shift * trimmed, shared - (1 - share) * within
        margins.append(
            float(stdtrit(freedom, _QUANTILE)) * math.sqrt(max(spread - share * within, 0))
        )
        variance += max(spread - within, 0)
    if plain.low is None:
        return Estimate(centre, None, None, None, mean.rate)

    def end(sign: int) -> float:
        alone = _seed_margin(mean, plain, sign)
        own = alone * math.sqrt(max(shared, 0) / seeds) if seeds else alone
        found = centre + sign * max(sum(x**power for x in (own, *margins)) ** (1 / power), alone)
        return min(max(found, -1.0 * mean.paired), 1.0) if mean.rate else found

    return Estimate(centre, math.sqrt(seeds + variance), end(-1), end(1), mean.rate)


def _seed_margin(moments: Moments, plain: Estimate, sign: int) -> float:
    """Returns the margin on one side for the seeds alone. A rate's has Wilson's form."""
    margin = (plain.high or 0) - plain.mean
    if not moments.rate or (moments.paired and plain.se):
        return margin
    if moments.paired:
        return wilson(0, moments.count)[1]
    rate = min(max(plain.mean, 0), 1)
    count = rate * (1 - rate) / plain.se**2 if plain.se else moments.count
    return abs(wilson(rate * count, count)[sign > 0] - rate)


def wilson(hits: float, count: float) -> tuple[float, float]:
    """Returns Wilson's 95% score interval for a rate."""
    z = float(ndtri(_QUANTILE))
    centre = (hits + z * z / 2) / (count + z * z)
    margin = z * math.sqrt(hits * (count - hits) / count + z * z / 4) / (count + z * z)
    return 0.0 if hits == 0 else centre - margin, 1.0 if hits == count else centre + margin


def _tango(gains: int, losses: int, count: int) -> float:
    """Returns the upper end of Tango's (1998) 95% score interval for a paired difference."""
    from scipy.optimize import brentq  # it costs start-up time

    def excess(gap: float) -> float:
        # The most likely chance of a loss, if the true difference is `gap`.
        linear = (2 * count - gains + losses) * gap - gains - losses
        root = math.sqrt(max(linear**2 + 8 * count * losses * gap * (1 - gap), 0))
        variance = count * ((root - linear) / (2 * count) + gap * (1 - gap))
        return count * gap - gains + losses - float(ndtri(_QUANTILE)) * math.sqrt(max(variance, 0))

    if gains == count:
        return 1.0
    # From just above the estimate, where the variance is 0 if every pair is alike.
    return float(brentq(excess, (gains - losses + 1e-3) / count, 1, xtol=1e-15))


def _trimmed_mean(values: Sequence[float], cut: int) -> tuple[float, float, int]:
    """Returns the mean less `cut` values at each end, its variance, and its degrees of freedom."""
    ordered = np.sort(values)
    kept = ordered[cut : len(values) - cut]
    variance = len(values) * ordered.clip(kept[0], kept[-1]).var() / (len(kept) * (len(kept) - 1))
    return float(kept.mean()), float(variance), len(kept) - 1


def correlation(counts: Mapping[tuple[float, float], int]) -> tuple[float, float, float]:
    """Returns Pearson's r and its 95% interval, for counted pairs whose members both vary.

    The interval is the delta method's on Fisher's scale. Fisher's own variance holds only for
    normal values.
    """
    total = sum(counts.values())
    weights = np.array(list(counts.values())) / total
    centred = np.array(list(counts), float).T
    centred -= (centred @ weights)[:, None]
    x, y = centred / np.sqrt(centred**2 @ weights)[:, None]
    r = float(x * y @ weights)
    if abs(r) > 1 - 1e-12:
        return (math.copysign(1, r),) * 3
    se = math.sqrt((x * y - r * (x**2 + y**2) / 2) ** 2 @ weights / total)
    margin = float(ndtri(_QUANTILE)) * se / (1 - r * r)
    return r, math.tanh(math.atanh(r) - margin), math.tanh(math.atanh(r) + margin)


def _distinct(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the values that occur, and how often."""
    if values.dtype.kind == "b":
        hits = np.count_nonzero(values)
        return np.array([False, True]), np.array([len(values) - hits, hits])
    if values.dtype.kind == "i" and 0 <= values.min() <= values.max() < len(values):
        counts = np.bincount(values)
        return np.arange(len(counts)), counts
    return np.unique(values, return_counts=True)


def _sums(values: np.ndarray, weights: np.ndarray) -> tuple[Fraction, Fraction]:
    if values.dtype.kind != "f" and max(int(values.max()), -int(values.min())) < 2**_LIMB_BITS:
        whole = values.astype(np.int64)
        return Fraction(int(whole @ weights)), Fraction(int(whole * whole @ weights))

    # A float is a 53-bit whole number times a power of two. Those that share the power add up as
    # whole numbers, a limb at a time.
    fractions, exponents = np.frexp(values.astype(np.float64))
    mantissas = (fractions * 2.0**53).astype(np.int64)
    mask = 2**_LIMB_BITS - 1
    limbs = [mantissas & mask, (mantissas >> _LIMB_BITS) & mask, mantissas >> 2 * _LIMB_BITS]
    lowest = int(exponents.min())
    bins = (exponents - lowest).astype(np.intp)

    def summed(terms: np.ndarray, power: int) -> int:
        by_bin = np.zeros(bins.max() + 1, np.int64)
        np.add.at(by_bin, bins, terms * weights)
        return sum(part << (power * shift) for shift, part in enumerate(by_bin.tolist()))

    total = squares = 0
    for i, limb in enumerate(limbs):
        total += summed(limb, 1) << (_LIMB_BITS * i)
        for j in range(i + 1):
            twice = i != j
            squares += summed(limb * limbs[j], 2) << (_LIMB_BITS * (i + j) + twice)
    unit = Fraction(2) ** (lowest - 53)
    return total * unit, squares * unit**2
