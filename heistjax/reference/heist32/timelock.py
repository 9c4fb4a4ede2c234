"""The ticks on which the timelock lets the vault open."""

from heistjax.reference.heist32.board import pick
from heistjax.reference.rng import draw

OPEN_TICKS, EXTRA_TICK = 9, 10  # streams of the seed
OPEN_BELOW = 2**27  # one draw in 32
PROMISED = range(128, 288)  # at least one of these ticks is open
PREVIEW = 3  # in ticks


class Timelock:
    def __init__(self, seed: int, below: float = OPEN_BELOW, promised: range = PROMISED) -> None:
        self.seed, self.below = seed, below
        self.extra_tick = -1
        if not any(self.is_open(tick) for tick in promised):
            self.extra_tick = promised[pick(seed, EXTRA_TICK, 0, len(promised))]

    def is_open(self, tick: int) -> bool:
        return tick == self.extra_tick or draw(self.seed, OPEN_TICKS, tick) < self.below

    def preview(self, tick: int) -> int:
        """Returns the ticks from `tick` to the next open one, or -1 if that is too far to see."""
        return next((wait for wait in range(PREVIEW + 1) if self.is_open(tick + wait)), -1)
