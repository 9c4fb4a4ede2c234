"""The static variant in plain Python, from `docs/heist32-static.md`."""

import math
from typing import Any

from heistjax.errors import whole_number
from heistjax.reference import Plain, Policy, checks
from heistjax.reference.heist32 import codes, engine
from heistjax.reference.heist32.engine import Picture, Thief
from heistjax.reference.heist32.radio import Token
from heistjax.reference.heist32.timelock import Timelock
from heistjax.reference.rng import draw

POLICIES: dict[str, type[Policy]] = {}

LOSSES = (11, 12)  # streams of the seed, by sender
PROMISED = range(64, 96)


def _below(chance: float) -> float:
    """Returns the bound under which a draw's top 24 bits are below `chance * 2**24`."""
    return math.ceil(chance * 2**24) * 2**8


class Engine(engine.Engine):
    def __init__(
        self,
        seed: int,
        *,
        static: float = 0.5,
        sight: int = 1,
        open_chance: float = 1 / 16,
        head_start: int = 0,
        max_ticks: int = 128,
        timelock: bool = True,
        **usual: Any,
    ) -> None:
        super().__init__(seed, max_ticks=max_ticks, timelock=timelock, **usual)
        self.lost_below = _below(checks.chance("static", static))
        self.sight = whole_number("sight", sight, 1, codes.SIGHT)
        open_below = _below(checks.chance("open_chance", open_chance))
        self.timelock = Timelock(self.seed, open_below, PROMISED) if timelock else None

        first, second = self.thieves
        head_start = whole_number("head_start", head_start, 0, 4)
        first.has_card = self.card_taken = head_start >= 1
        self.door_open = head_start >= 2
        if head_start >= 3:
            first.position, second.position = self.places.switch_b, self.places.switch_a
        self.vault_open = head_start >= 4

    def _pick_up(self) -> None:
        first, second = self.thieves
        if first.position == self.places.card:
            first.has_card = self.card_taken = True
        if second.position == self.places.loot:
            second.has_loot = self.loot_taken = True

    def _features(self, seat: int) -> Plain:
        places = self.places
        first = places.switch_a, places.loot, places.exit
        second = places.card, places.switch_b, places.door
        return super()._features(seat) | {"tips": [list(x) for x in (first, second)[seat]]}

    def _heard(self, seat: int) -> Token:
        lost = self.tick > 0 and draw(self.seed, LOSSES[1 - seat], self.tick - 1) < self.lost_below
        return Token() if lost else super()._heard(seat)

    def _window(self, thief: Thief) -> Picture:
        window = super()._window(thief)
        for y, row in enumerate(window):
            for x, code in enumerate(row):
                far = max(abs(x - codes.SIGHT), abs(y - codes.SIGHT)) > self.sight
                if far and code not in (codes.WALL, codes.PATROL):
                    row[x] = codes.FLOOR
        return window
