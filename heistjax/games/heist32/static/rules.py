"""What the static variant adds to HEIST/32's settings and role."""

import dataclasses

from jax import Array

from heistjax import rng
from heistjax._util.settings import setting
from heistjax.core import Feature, Role, Word
from heistjax.games.heist32 import rules as r

# By seat: the places that it is told of, which are those that its partner needs.
TIPS = ((r.SWITCH_A, r.LOOT, r.EXIT), (r.CARD, r.SWITCH_B, r.DOOR))
TIP_COUNT = len(TIPS[0])

STATIC_STREAM = 11  # of thief 1's tokens; thief 2's have the next

CARD_IN_HAND, DOOR_OPENED, ON_SWITCHES, VAULT_OPENED = range(1, 5)  # the head starts

SPOKEN = {"token": "heard", "column": "heard_column", "row": "heard_row"}  # a feature for each head


class Rules(r.Rules):
    """The traced settings."""

    static: float = setting(0.5, "the chance that a token is billed and lost", low=0, high=1)
    sight: int = setting(1, "how many tiles away a place can be made out", low=1, high=r.SIGHT)
    open_chance: float = setting(1 / 16, "the chance that the timelock opens", low=0, high=1)
    head_start: int = setting(0, "steps of the heist already done", low=0, high=VAULT_OPENED)

    @property
    def promised(self) -> tuple[int, int]:
        return 64, 32

    def opens(self, draw: Array) -> Array:
        return rng.chance(draw, self.open_chance)


def role(timelock: bool) -> Role:
    """Returns the role, with a fact's column and row categorical, as a code may redefine them."""
    usual = r.role(timelock)
    features = (
        dataclasses.replace(x, categorical=True) if x.name in SPOKEN.values() else x
        for x in usual.features
    )
    tips = Feature("tips", (TIP_COUNT, 2), 0, r.WIDTH - 2)
    return dataclasses.replace(usual, features=(*features, tips))


def words() -> list[Word]:
    """Returns HEIST/32's words, then each act with a fact for each room and tip but the door."""
    facts = [
        {"token": r.FIRST_FACT + place, "column": x, "row": y}
        for place in sorted({*TIPS[0], *TIPS[1]} - {r.DOOR})
        for y in range(1, r.HEIGHT, 2)
        for x in range(1, r.WIDTH, 2)
    ]
    return r.words() + [{"act": act, **fact} for fact in facts for act in range(len(r.ACTS))]
