"""The seeds that an export plays."""

import logging
from typing import Any, NamedTuple

import numpy as np

from heistjax.core import Game
from heistjax.errors import seed_range
from heistjax.runtime import seeds as training
from heistjax.runtime.runner import EpisodeRunner

_MARK = "skips_held_out"  # in an export's identity


class Seeds(NamedTuple):
    """`size` of those in `span`: all, or those whose boards are not held out."""

    game: Game
    span: range
    size: int
    skips: bool

    @classmethod
    def choose(cls, game: Game, count: int, first: int | None, stored: Any) -> "Seeds":
        """With no `first`, seeds for training, unless a `stored` identity began with others."""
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

    def among(self, seeds: Any) -> np.ndarray:
        """Returns those of `seeds` that are played."""
        seeds = np.asarray(seeds, np.uint32)
        return training.not_held_out(self.game, seeds, EpisodeRunner()) if self.skips else seeds
