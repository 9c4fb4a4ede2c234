"""Teams playing the same HEIST/32 seeds, with each episode kept so that any two runs pair up."""

import dataclasses
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet

import heistjax
from heistjax.reference.heist32 import Engine
from heistjax.reference.heist32.plans import winning_plan
from heistjax.stats import Estimate, Tally
from heistjax.teams import configure_both


def estimate(values: np.ndarray) -> Estimate:
    tally = Tally()
    tally.add(values)
    return tally.estimate()


@dataclasses.dataclass(frozen=True)
class Runs:
    """Seeds 1 to `seeds` of one game. Each choice of team and settings is played once."""

    game: str
    seeds: int
    folder: Path
    _played: dict[str, dict[str, np.ndarray]] = dataclasses.field(default_factory=dict)

    def play(self, team: str, **changes: int) -> dict[str, np.ndarray]:
        """Every metric, by seed."""
        game, players = configure_both(self.game, team, changes)
        values = {"budget": game.rules.budget} | players.settings | changes
        name = ",".join([game.id, team, *(f"{key}={value}" for key, value in values.items())])
        if name not in self._played:
            print(name, file=sys.stderr)
            out = self.folder / str(self.seeds) / name
            heistjax.sweep(game, players, self.seeds, out=out)
            table = pyarrow.parquet.read_table(out).sort_by("seed")
            self._played[name] = {key: table[key].to_numpy() for key in game.metric_names}
        return self._played[name]

    def wins(self, team: str = "planner", **changes: int) -> np.ndarray:
        return self.play(team, **changes)["success"]

    def success(self, team: str = "planner", **changes: int) -> Estimate:
        return estimate(self.wins(team, **changes))

    def lost_seeds(self) -> list[int]:
        """Where the planner's own win cannot show that the board can be won."""
        return (np.flatnonzero(~self.wins()) + 1).tolist()

    def has_plan(self, seed: int) -> bool:
        return winning_plan(Engine(seed, **heistjax.make(self.game).settings)) is not None
