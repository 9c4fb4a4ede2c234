"""The seeds that an export plays."""

import dataclasses
import functools
import logging
from typing import Any

import numpy as np

from heistjax.core import Game
from heistjax.errors import seed_range
from heistjax.runtime import seeds as training
from heistjax.runtime.runner import EpisodeRunner

_MARK = "skips_held_out"  # in an export's identity


@dataclasses.dataclass(frozen=True)
class Seeds:
    """`size` of those in `span`: all, or those whose boards are not held out."""

    game: Game
    span: range
    size: int
    skips: bool
    _found: dict[range, np.ndarray] = dataclasses.field(default_factory=dict, repr=False)

    @classmethod
    def choose(cls, game: Game, count: int, first: int | None, stored: Any) -> "Seeds":
        """Returns `count` seeds from `first`, or with no `first`, seeds for training.

        An export that is begun, whose identity is `stored`, keeps the seeds that it began with.
        """
        own = stored if isinstance(stored, dict) and not stored.get(_MARK) else {}
        if first is None and type(own.get("first_seed")) is int:
            first = own["first_seed"]
            if first < training.FIRST_TRAINING_SEED:
                logging.getLogger("heistjax").warning(
                    f"this export began at seed {first:,}, so it may hold boards that evaluate "
                    "plays: export to a new folder for data to train on"
                )
        span = seed_range(training.FIRST_TRAINING_SEED if first is None else first, count)
        if first is None and training.holds_out(game):
            return cls(game, training.training_span(game, len(span)), len(span), True)
        return cls(game, span, len(span), False)

    @property
    def identity(self) -> dict[str, Any]:
        about = {"first_seed": self.span.start, "seeds": self.size}
        return about | ({_MARK: True} if self.skips else {})

    def among(self, seeds: range) -> np.ndarray:
        """Returns those of `seeds` that are played. Each range's boards are drawn only once."""
        if not self.skips:
            return np.asarray(seeds, np.uint32)
        if seeds not in self._found:
            self._found[seeds] = training.not_held_out(self.game, seeds, self._runner)
        return self._found[seeds]

    @functools.cached_property
    def _runner(self) -> EpisodeRunner:
        return EpisodeRunner()
