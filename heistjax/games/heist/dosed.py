"""HEIST with a late failure whose chance can be set, for `docs/results/dilution.md`."""

from collections.abc import Mapping
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax import rng
from heistjax._util.settings import setting
from heistjax._xla.trees import unstack
from heistjax.core.hooks import Duty
from heistjax.core.wording import Wording
from heistjax.errors import InputError
from heistjax.games.heist import rules as r
from heistjax.games.heist.boards import Board
from heistjax.games.heist.game import Heist
from heistjax.games.heist.state import State
from heistjax.reference.heist import notation

_STARTS, _GETAWAY = 30, 31  # streams

_ROOM = """
#######
#T...$#
#.....#
#..E..#
#.....#
#..&..#
#######
"""


class DosedRules(r.Rules):
    dose: float = setting(0.0, "the chance that taking the loot sounds the alarm", low=0, high=0.99)
    compensated: bool = setting(True, "if true, a win pays what the alarms take on average")


class DosedHeist(Heist):
    """The heist ends when the loot is taken: in an alarm with chance `dose`, and else in a win.

    If `compensated`, a win pays more as the dose rises, so that the ending is worth `win_reward` on
    average and every policy's expected return is the same at every dose. Without `shared_reward`,
    the ending is the extractor's alone, whether it is a win or an alarm.
    """

    summary = "HEIST in one room, where taking the loot sounds the alarm by chance"
    # HEIST's would tell a language model the wrong rules.
    wording = Wording()  # type: ignore[assignment]

    def configure(self, **changes: Any) -> Self:
        if changes.get("board") == "" or (game := super().configure(**changes)).guards:
            raise InputError("the dose stands in for guards: give a board, with no guards on it")
        return game

    @property
    def duties(self) -> dict[str, Duty]:
        return {}

    def returns_if(self, metrics: Mapping[str, Any], alarm: bool) -> dict[str, Any]:
        """Returns each agent's return for `metrics`, had the loot sounded the alarm or not."""
        caught, won = (metrics["secured"] * x for x in (alarm, not alarm))
        ending = {"success": won, "alarm": caught, "caught_extractor": caught}
        return self._earnings({**metrics, **ending}, self.rules)

    def _board(self, seed: Array) -> Board:
        """Returns the text's board, with each agent's start drawn from all its floor tiles."""
        floor = sorted(y * r.STRIDE + x for x, y in notation.parse(self.board).floor)
        draws = rng.draw(seed, _STARTS, np.arange(len(r.AGENTS), dtype=np.int32))
        starts = jnp.array(floor, jnp.int32)[rng.below(draws, len(floor))]
        return super()._board(seed)._replace(starts=tuple(unstack(starts, len(r.AGENTS))))

    def _ended(self, state: State, rules: DosedRules) -> State:
        state = super()._ended(state, rules)
        caught = state.secured & rng.chance(rng.draw(state.seed, _GETAWAY, 0), rules.dose)
        ending = jnp.where(caught, r.ALARM, jnp.where(state.secured, r.WON, state.ending))
        agents = list(state.agents)
        agents[r.EXTRACTOR] = agents[r.EXTRACTOR]._replace(caught=caught)
        return state._replace(agents=tuple(agents), ending=ending.astype(jnp.int32))

    def _earnings(self, events: Mapping[str, Any], rules: Any) -> dict[str, Any]:
        odds = rules.compensated * rules.dose / (1 - rules.dose)
        prize = rules.win_reward + odds * (rules.win_reward + rules.alarm_penalty)
        won = events["success"] * prize
        rest = super()._earnings({**events, "success": 0}, rules)
        return {k: x + won * (k == "extractor" or rules.shared_reward) for k, x in rest.items()}


# Its id is the name that imports it, so that a run's folder can say which game it played.
GAME = DosedHeist(f"{__name__}:GAME", DosedRules()).configure(board=_ROOM, max_ticks=20)
