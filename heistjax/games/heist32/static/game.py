"""The static variant: HEIST/32 with the changes that `docs/heist32-static.md` lists."""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
from jax import Array

from heistjax.core import Channel, Role, Senses, Team, View, Word
from heistjax.games.heist32 import narration
from heistjax.games.heist32 import rules as r
from heistjax.games.heist32.game import Heist32
from heistjax.games.heist32.state import State
from heistjax.games.heist32.static import drawing, hidden, teams, views
from heistjax.games.heist32.static import rules as own
from heistjax.games.heist32.static.senses import SearchSenses
from heistjax.games.heist32.static.wording import StaticWording


class Heist32Static(Heist32):
    summary = "Our variant of HEIST/32: each thief knows the other's way, and the radio loses half"
    wording = StaticWording()
    _disguise = staticmethod(hidden.disguise)
    draw_view = staticmethod(drawing.draw_view)
    _takes = ((True, False), (False, True))

    @property
    def roles(self) -> tuple[Role, ...]:
        return (own.role(self.timelock),)

    @property
    def teams(self) -> dict[str, Team]:
        return teams.teams()

    @property
    def senses(self) -> dict[str, Senses]:
        return {"search": SearchSenses()}

    @property
    def channels(self) -> tuple[Channel, ...]:
        return tuple(
            channel._replace(head=head, feature=feature)
            for channel in super().channels
            for head, feature in own.SPOKEN.items()
        )

    def knowledge(self, state: State, views: dict[str, View]) -> dict[str, dict[str, Array]]:
        partners = views["thief"].obs["tips"][::-1]
        tips = {f"tip_{i + 1}": partners[:, i] for i in range(own.TIP_COUNT)}
        return {"thief": super().knowledge(state, views)["thief"] | tips}

    def vocabulary(self, role: Role) -> list[Word]:
        return own.words()

    @property
    def _variant(self) -> narration.Variant:
        """Its best teams give tokens other meanings."""
        return super()._variant._replace(tips=own.TIPS, conventional=False)

    @property
    def _sharp_sight(self) -> int:
        return int(self.rules.sight)

    def _reset(self, seed: Array, rules: Any) -> State:
        state, done = super()._reset(seed, rules), jnp.asarray(rules.head_start, jnp.int32)
        first, second = (
            thief._replace(
                tile=jnp.where(done >= own.ON_SWITCHES, state.board.places[x], thief.tile)
            )
            for thief, x in zip(state.thieves, (r.SWITCH_B, r.SWITCH_A), strict=True)
        )
        return state._replace(
            thieves=(first._replace(has_card=done >= own.CARD_IN_HAND), second),
            card_taken=done >= own.CARD_IN_HAND,
            door_open=done >= own.DOOR_OPENED,
            vault_open=done >= own.VAULT_OPENED,
        )

    def _observe(self, state: State, rules: Any) -> dict[str, Sequence[View]]:
        usual = super()._observe(state, rules)["thief"]
        return {"thief": [views.restrict(usual[i], i, state, rules) for i in range(r.THIEVES)]}
