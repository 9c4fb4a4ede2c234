"""Teams playing the same seeds, and their figures as Markdown."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from heistjax.analysis.evaluation import unseen_seeds
from heistjax.registry import make
from heistjax.runtime.jobs import Job, Metrics
from heistjax.runtime.runner import EpisodeRunner
from heistjax.sweeps.statistics import Estimate, Moments, paired_difference
from heistjax.teams import configure_both

CHUNK = 1024


class PairedSeeds:
    """Seeds 1 to `seeds` of one game, with every episode kept so that any two runs pair up."""

    def __init__(self, game: str, seeds: int, unseen: bool = False) -> None:
        """Choose the seeds: with `unseen`, the first `seeds` that training passes over."""
        self.game, self.seeds = game, seeds
        self._seeds = unseen_seeds(make(game), seeds) if unseen else range(1, seeds + 1)
        self._played: dict[str, Metrics] = {}

    def play(self, team: str, **changes: Any) -> Metrics:
        """Returns every metric, by seed. Each choice of team and settings is played once."""
        setup = configure_both(self.game, team, changes)
        if (key := f"{team} {setup.settings}") not in self._played:
            self._played[key] = EpisodeRunner(CHUNK).play_one(Job(*setup), self._seeds)
        return self._played[key]

    def wins(self, team: str, **changes: Any) -> np.ndarray:
        return self.play(team, **changes)["success"]


def estimate(values: np.ndarray) -> Estimate:
    return Moments.of(values).estimate()


def mean(values: np.ndarray, places: int = 2) -> str:
    """Returns the mean and its standard error as text, in percent if it is a rate."""
    x = estimate(100 * values if values.dtype == bool else values)
    return f"{x.mean:.{places}f} ± {x.se:.{places}f}"


def shown(x: Estimate) -> str:
    """Returns an estimate and its standard error as text, with a percent sign for a rate."""
    scale, unit = (100, "%") if x.rate else (1, "")
    return f"{scale * x.mean:.2f}{unit} ± {scale * (x.se or 0):.2f}"


def plain(x: Estimate) -> str:
    """Returns an estimate's mean alone, as text for a sentence."""
    return f"{x.mean:.1%}" if x.rate else f"{x.mean:.1f}"


def gap(a: np.ndarray, b: np.ndarray, *, places: int = 2) -> str:
    """Returns the paired difference a - b with its 95% interval, in points if they are rates."""
    scale = 100 if a.dtype == bool else 1
    x = paired_difference(a, b).estimate()
    figures = (f"{scale * (value or 0):+.{places}f}" for value in (x.mean, x.low, x.high))
    return "{} ({} to {})".format(*figures)


def span(values: Iterable[float], places: int = 0) -> str:
    """Returns the range of `values` as text, from the least to the greatest."""
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(f"{x:.{places}f}" for x in (ordered[0], ordered[-1])))
