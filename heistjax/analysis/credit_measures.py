"""What `credit` finds of one role."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Measure:
    """A value and its 95% interval, or None for all three and the reason why."""

    value: float | None
    low: float | None
    high: float | None
    undefined: str | None = None


@dataclasses.dataclass(frozen=True)
class RoleCredit:
    """One role's measures, as `docs/heist.md` defines them. All but the last are shares of 1."""

    finished: Measure
    diluted: Measure
    importance: Measure
    ability: str | None  #: the choice that `ability_importance` takes away
    ability_importance: Measure
    attribution: Measure
