"""Means with their uncertainty, from totals that are exact however the values were batched."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit

_QUANTILE = 0.975  # the upper end of a two-sided 95% interval

# A product of two limbs, summed over a batch or over weights that add up to 2**26, fits an int64.
_LIMB_BITS = 18
_BATCH = 2**20

Weights = np.ndarray | None  # how often each value occurs, unless that is once


@dataclasses.dataclass(frozen=True)
class Estimate:
    """A mean, its standard error and its 95% interval. What one episode cannot give is None."""

    mean: float
    se: float | None
    low: float | None
    high: float | None
    rate: bool = False  # a share of episodes, or the difference of two


@dataclasses.dataclass(frozen=True)
class Moments:
    """The count, sum and sum of squares of finite values, with no rounding."""

    count: int = 0
    total: Fraction = Fraction(0)
    squares: Fraction = Fraction(0)
    rate: bool = False
    paired: bool = False  # the values are differences

    @classmethod
    def of(cls, values: np.ndarray, weights: Weights = None) -> "Moments":
        if weights is not None:
            sums = _sums(values, weights.astype(np.int64))
            return cls(int(weights.sum()), *sums, values.dtype.kind == "b")
        batches = (_distinct(values[at : at + _BATCH]) for at in range(0, len(values), _BATCH))
        return sum((cls.of(*batch) for batch in batches), cls())

    def __add__(self, other: "Moments") -> "Moments":
        sums = self.count + other.count, self.total + other.total, self.squares + other.squares
        return Moments(*sums, other.rate, other.paired)

    def estimate(self) -> Estimate:
        """With Wilson's interval for a rate, Tango's for paired rates, and Student's otherwise."""
        count, mean = self.count, float(self.total / self.count)
        se = low = high = None
        if count > 1:
            se = math.sqrt((self.squares - self.total**2 / count) / (count * (count - 1)))
            margin = se * float(stdtrit(count - 1, _QUANTILE))
            low, high = mean - margin, mean + margin
        if self.rate and not self.paired:
            low, high = wilson(int(self.total), count)
        elif self.rate:
            gains, losses = (int(self.squares + sign * self.total) // 2 for sign in (1, -1))
            low, high = 0.0 - _tango(losses, gains, count), _tango(gains, losses, count)
        return Estimate(mean, se, low, high, self.rate)


def paired_difference(a: np.ndarray, b: np.ndarray, weights: Weights = None) -> Moments:
    """Of a - b, where both hold one metric of the same seeds."""
    moments = Moments.of(np.subtract(a, b, dtype=np.result_type(a, b, np.int64)), weights)
    return dataclasses.replace(moments, rate=a.dtype.kind == "b", paired=True)


class Totals:
    """The moments of every metric, for any number of named groups of episodes."""

    def __init__(self) -> None:
        self._groups: dict[str, dict[str, Moments]] = defaultdict(lambda: defaultdict(Moments))

    def add(
        self, group: str, metrics: Mapping[str, Any], minus: Any = None, weights: Weights = None
    ) -> None:
        """`metrics`, or with `minus` their paired differences from those."""
        for name, x in metrics.items():
            self._groups[group][name] += (
                paired_difference(x, minus[name], weights) if minus else Moments.of(x, weights)
            )

    def estimates(self, group: str) -> dict[str, Estimate]:
        return {name: moments.estimate() for name, moments in self._groups[group].items()}

    def to_plain(self) -> list[list[Any]]:
        """For JSON, with nothing rounded."""
        return [
            [group, name, x.count, str(x.total), str(x.squares), x.rate, x.paired]
            for group, metrics in self._groups.items()
            for name, x in metrics.items()
        ]

    def add_plain(self, plain: list[list[Any]]) -> None:
        for group, name, count, total, squares, *kind in plain:
            self._groups[group][name] += Moments(count, Fraction(total), Fraction(squares), *kind)


def wilson(hits: int, count: int) -> tuple[float, float]:
    """Wilson's 95% score interval for a rate."""
    z = float(ndtri(_QUANTILE))
    centre = (hits + z * z / 2) / (count + z * z)
    margin = z * math.sqrt(hits * (count - hits) / count + z * z / 4) / (count + z * z)
    return 0.0 if hits == 0 else centre - margin, 1.0 if hits == count else centre + margin


def _tango(gains: int, losses: int, count: int) -> float:
    """The upper end of Tango's (1998) 95% score interval for a difference of paired rates."""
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


def interquartile_mean(values: Sequence[float]) -> Estimate:
    """With Yuen's t interval. Under four values none is trimmed, and that is Student's."""
    ordered, cut = np.sort(values), len(values) // 4
    kept = ordered[cut : len(values) - cut]
    mean, size = float(kept.mean()), len(kept)
    if size < 2:
        return Estimate(mean, None, None, None)
    se = math.sqrt(len(values) * ordered.clip(kept[0], kept[-1]).var() / (size * (size - 1)))
    margin = se * float(stdtrit(size - 1, _QUANTILE))
    return Estimate(mean, se, mean - margin, mean + margin)


def correlation(counts: Mapping[tuple[float, float], int]) -> tuple[float, float, float]:
    """Pearson's r over counted pairs, both of whose members vary, and its 95% interval.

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
    """The values that occur, and how often."""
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
