"""The static variant: HEIST/32 with the changes that `docs/heist32-static.md` lists."""

from collections.abc import Sequence
from typing import Any

from jax import Array

from heistjax.core import Role, Team, View
from heistjax.games.heist32 import rules as r
from heistjax.games.heist32.game import Heist32
from heistjax.games.heist32.state import State
from heistjax.games.heist32.static import rules as own
from heistjax.games.heist32.static import teams, views


class Heist32Static(Heist32):
    summary = "Our variant of HEIST/32: each thief knows the other's way, and the radio loses half"
    _takes = ((True, False), (False, True))

    @property
    def roles(self) -> tuple[Role, ...]:
        return (own.role(self.timelock),)

    @property
    def teams(self) -> dict[str, Team]:
        return teams.teams()

    def knowledge(self, state: State, views: dict[str, View]) -> dict[str, dict[str, Array]]:
        partners = views["thief"].obs["tips"][::-1]
        tips = {f"tip_{i + 1}": partners[:, i] for i in range(own.TIP_COUNT)}
        return {"thief": super().knowledge(state, views)["thief"] | tips}

    def _observe(self, state: State, rules: Any) -> dict[str, Sequence[View]]:
        usual = super()._observe(state, rules)["thief"]
        return {"thief": [views.restrict(usual[i], i, state, rules) for i in range(r.THIEVES)]}
