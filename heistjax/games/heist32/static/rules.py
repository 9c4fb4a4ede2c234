"""What the static variant adds to HEIST/32's settings and role."""

import dataclasses

from jax import Array

from heistjax import rng
from heistjax._util.settings import setting
from heistjax.core import Feature, Role
from heistjax.games.heist32 import rules as r

# By seat: the places that it is told of, which are those that its partner needs.
TIPS = ((r.SWITCH_A, r.LOOT, r.EXIT), (r.CARD, r.SWITCH_B, r.DOOR))
TIP_COUNT = len(TIPS[0])

STATIC_STREAM = 11  # of thief 1's tokens; thief 2's have the next


class Rules(r.Rules):
    """The traced settings."""

    static: float = setting(0.5, "the chance that a token is billed and lost", low=0, high=1)
    sight: int = setting(1, "how many tiles away a place can be made out", low=1, high=r.SIGHT)
    open_chance: float = setting(1 / 32, "the chance that the timelock opens", low=0, high=1)

    @property
    def promised(self) -> tuple[int, int]:
        return 64, 32

    def opens(self, draw: Array) -> Array:
        return rng.chance(draw, self.open_chance)


def role(timelock: bool) -> Role:
    usual = r.role(timelock)
    tips = Feature("tips", (TIP_COUNT, 2), 0, r.WIDTH - 2)
    return dataclasses.replace(usual, features=(*usual.features, tips))
