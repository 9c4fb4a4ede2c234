"""An episode from a file, in any format."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from heistjax.core import Game, Plain
from heistjax.core.given import Given
from heistjax.replay.differences import ABSENT, Mismatch
from heistjax.replay.reading import JsonObject


class Recorded:
    """Enough to play an episode again, and what the file says happened."""

    game: Game
    seed: int
    team: str

    # Where its game is `Given`, these come from the file and not from the seed.
    board: Any
    dice: np.ndarray  # [ticks, ...]

    def __init__(self, entry: JsonObject) -> None:
        self.line, self.size = entry.line, entry.size  # where it starts, and its characters
        self.actions: list[Plain] = []  # one entry for each tick, every choice in range
        self.team_settings: Plain = {}
        self.notes: dict[int, Any] = {}  # by frame
        self.left_out: set[str] = set()  # fields that `check` has found the file not to hold
        self.cut: str | None = None  # a sentence, if it breaks off

    def check(
        self, board: Plain, before: Plain | None, frame: Plain, summed: float
    ) -> tuple[int, list[Mismatch]]:
        """Returns the file's own number for an engine's next frame, and where they disagree.

        `summed` is as for `mismatches`.
        """
        raise NotImplementedError

    def earlier(self, played: int, path: str) -> Any:
        """Returns what the file had a tick before frame `played`, for a path of a mismatch."""
        return ABSENT

    def given_engine(self) -> Any:
        """Returns the reference engine at its start, or None if its seed gives that."""
        return self.game.engine(self.board, self.dice) if isinstance(self.game, Given) else None


def dice_of(group: Sequence[Recorded], tick: int, lanes: int) -> np.ndarray:
    """Returns each lane's dice for a tick, with zeros where it has none."""
    dice = np.zeros((lanes, *group[0].dice.shape[1:]), np.uint32)
    for lane, episode in enumerate(group):
        if tick < len(episode.dice):
            dice[lane] = episode.dice[tick]
    return dice
