"""Teams playing the same HEIST/32 seeds."""

from typing import Any

import numpy as np

import heistjax
from heistjax.reference.heist32 import Engine
from heistjax.reference.heist32.plans import winning_plan
from heistjax.report import measuring
from heistjax.report.measuring import estimate
from heistjax.sweeps.statistics import Estimate


class PairedHeists(measuring.PairedSeeds):
    def wins(self, team: str = "planner", **changes: int) -> np.ndarray:
        return self.play(team, **changes)["success"]

    def success(self, team: str = "planner", **changes: int) -> Estimate:
        return estimate(self.wins(team, **changes))

    def lost_seeds(self) -> list[int]:
        """Where the planner's own win cannot show that the board can be won."""
        return (np.flatnonzero(~self.wins()) + 1).tolist()

    def has_plan(self, seed: int) -> bool:
        settings: dict[str, Any] = heistjax.make(self.game).settings
        return winning_plan(Engine(seed, **settings)) is not None
