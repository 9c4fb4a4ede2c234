"""The dose experiment's runs, summed up and held against its criteria."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from experiments.dose.design import DOSES, Run
from heistjax.report.measuring import estimate
from heistjax.sweeps.statistics import Estimate

MUCH = 2  # the least factor that counts as an effect

Setup = tuple[str, str]  # the extractor, and the kind of dose


@dataclasses.dataclass(frozen=True)
class Response:
    """One arm in one setup, as [runs, doses]. A run has one seed at every dose."""

    steps: np.ndarray  # to learn: `inf` if it never did
    budget: np.ndarray
    wins: np.ndarray

    @classmethod
    def of(cls, runs: Sequence[Run], recipe: str, setup: Setup) -> "Response":
        extractor, kind = setup
        own = sorted(x for x in runs if (x.recipe, x.extractor) == (recipe, extractor))
        columns = [
            [x for x in own if (x.dose, x.kind) == (dose, kind if dose else "compensated")]
            for dose in DOSES
        ]
        names = ("disable_steps", "steps", "success")
        return cls(*(np.array([[getattr(x, k) for x in c] for c in columns]).T for k in names))

    @property
    def never(self) -> np.ndarray:
        """How many runs, at each dose."""
        return np.isinf(self.steps).sum(0)

    @property
    def logs(self) -> np.ndarray:
        """Of the steps. A run that never learnt counts as its budget, which is too little."""
        return np.log(np.minimum(self.steps, self.budget))

    @property
    def slowing(self) -> np.ndarray:
        """Each run's log of the steps at the highest dose over those at dose 0."""
        return self.logs[:, -1] - self.logs[:, 0]

    @property
    def trend(self) -> float:
        """Page's one-sided p. Runs that never learnt tie for last, and ties raise it."""
        from scipy.stats import page_trend_test  # it costs start-up time

        ordered = np.minimum(self.steps, self.budget + 1)
        return float(page_trend_test(ordered, method="exact").pvalue)

    @property
    def slows(self) -> str:
        factor = geometric(self.slowing)
        return _verdict(self.trend < 0.01 and factor.mean >= MUCH, (factor.high or 0) < MUCH)

    @property
    def stops(self) -> str:
        share, (first, *_, last) = self.never[-1] / len(self.steps), self.wins.mean(0)
        return _verdict(share > 0.5 and last < first / 2, share < 0.5 and last >= 0.8 * first)


def geometric(logs: np.ndarray) -> Estimate:
    """The geometric mean, with Student's interval on the logs."""
    x = estimate(logs)
    return Estimate(math.exp(x.mean), None, math.exp(x.low or 0), math.exp(x.high or 0))


def slower(first: Response, second: Response) -> tuple[Estimate, str]:
    """One arm's slowdown over another's, and whether the dose hurts the first one more."""
    x = geometric(first.slowing - second.slowing)
    return x, _verdict((x.low or 0) > 1, (x.high or 0) < MUCH)


def drowns(clean: Estimate, dosed: Estimate) -> str:
    """From a role's signal-to-noise ratio at dose 0 and at the highest."""
    halved = dosed.mean < clean.mean / MUCH
    return _verdict(halved and (dosed.high or 0) < (clean.low or 0), not halved)


def _verdict(holds: bool, refuted: bool) -> str:
    return "holds" if holds else "refuted" if refuted else "undecided"
