"""HEIST with an alarm meter, on the public interface for games."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from heistjax import Feature, Game, Outcome, Role, Team, View, setting
from heistjax._xla.rounding import rounded
from heistjax.core import Action, Duty, Event, Plain, Senses, Standing, returns
from heistjax.games.heist import grids
from heistjax.games.heist.rules import AGENTS, STRIDE
from heistjax.games.heist_alarm import drawing, hidden, narration, sources, teams, ticks, views
from heistjax.games.heist_alarm import rules as r
from heistjax.games.heist_alarm.boards import make_board
from heistjax.games.heist_alarm.rules import Rules
from heistjax.games.heist_alarm.senses import ScentSenses
from heistjax.games.heist_alarm.state import Ledger, State
from heistjax.games.heist_alarm.wording import AlarmWording


class HeistAlarm(Game):
    side: int = setting(50, "columns and rows, border included", low=11, high=STRIDE, static=True)
    guards: int = setting(4, "guards on the board", low=0, high=12, static=True)
    cameras: int = setting(3, "cameras on the board", low=0, high=8, static=True)
    doors: int = setting(4, "most doors on the board", low=0, high=8, static=True)
    compass: bool = setting(True, "whether each view has a compass", static=True)

    summary = "Four specialists race an alarm meter, past cameras, doors and hunting guards"
    legend, view_legend = drawing.LEGEND, drawing.VIEW_LEGEND
    wording = AlarmWording()
    _disguise = staticmethod(hidden.disguise)
    _reports_returns = True
    draw, draw_view = staticmethod(drawing.draw), staticmethod(drawing.draw_view)
    draw_pieces = staticmethod(drawing.pieces)
    metric_names = (
        *("success", "alarm", "timeout", "scouted", "disabled", "secured", "knockouts"),
        *("doors_opened", "meter", "ticks", *(f"return_{agent}" for agent in AGENTS)),
    )

    @property
    def roles(self) -> tuple[Role, ...]:
        return r.roles(self.compass)

    @property
    def teams(self) -> dict[str, Team]:
        return teams.teams(self.side)

    @property
    def senses(self) -> dict[str, Senses]:
        return {"scent": ScentSenses(self.side)}

    @property
    def duties(self) -> dict[str, Duty]:
        """Each agent's duty. As in HEIST, the muscle's is what is lost without its blows."""
        rules = self.rules
        final = {"success": rules.win_reward, "alarm": -rules.alarm_penalty}
        tasks = {"scout": ("scouted", 2 + self.cameras), "hacker": ("disabled", 3)}
        duties = {
            agent: Duty(f"return_{agent}", final, task, pay * rules.task_reward)
            for agent, (task, pay) in (tasks | {"extractor": ("secured", 2)}).items()
        }
        duties["muscle"] = Duty("return_muscle", final, ability=("action", "interact"))
        return {agent: duties[agent] for agent in AGENTS}

    @property
    def state_features(self) -> tuple[Feature, ...]:
        return r.state_features(self.side, self.guards, self.cameras, self.doors)

    def _reset(self, seed: Array, rules: Rules) -> State:
        return ticks.begin(seed, make_board(seed, self.side, self.guards, self.cameras, self.doors))

    def _observe(self, state: State, rules: Rules) -> dict[str, Sequence[View]]:
        return views.observe(state, self.compass)

    def _step(
        self, state: State, actions: dict[str, Sequence[Action]], rules: Rules
    ) -> tuple[State, Outcome]:
        chosen = jnp.stack([actions[agent][0]["action"] for agent in AGENTS])
        after = ticks.play(state, chosen, rules)
        terminated = (after.ending == r.WON) | (after.ending == r.ALARM)
        change = jax.tree.map(jnp.subtract, after.ledger, state.ledger)
        rewards = _earnings(change, 1, after.ending, rules)
        reward = {agent: rewards[seat] for seat, agent in enumerate(AGENTS)}
        return after, Outcome(reward, terminated, after.ending == r.TIMEOUT)

    def metrics(self, state: State, rules: Rules) -> dict[str, Array]:
        earned = _earnings(state.ledger, state.tick, state.ending, rules)
        own = {f"return_{agent}": earned[seat] for seat, agent in enumerate(AGENTS)}
        return {
            "success": state.ending == r.WON,
            "alarm": state.ending == r.ALARM,
            "timeout": state.ending == r.TIMEOUT,
            "scouted": state.scouted,
            "disabled": state.disabled,
            "secured": state.secured,
            "knockouts": state.guards.down.sum(dtype=jnp.int32),
            "doors_opened": (~state.shut & (state.board.doors != r.ABSENT)).sum(dtype=jnp.int32),
            "meter": state.alarm,
            "ticks": state.tick,
            **(own | returns.metrics(self.roles, state)),
        }

    def describe_board(self, state: State) -> dict[str, Array]:
        board = state.board
        return {
            "floor": grids.unpack(board.floor).astype(jnp.int8),
            **dict(zip(("terminal", "loot", "exit"), _pairs(board.things), strict=True)),
            "cameras": _pairs(board.cameras),
            "doors": jnp.where(board.doors[:, None] == r.ABSENT, r.ABSENT, _pairs(board.doors)),
            "starts": _pairs(board.starts),
            "guard_starts": _pairs(board.posts),
        }

    def snapshot(self, state: State, rules: Rules) -> dict[str, Array]:
        plain = ("tick", "alarm", "hacks", "secured", "tagged", "shut", "ending")
        return {name: getattr(state, name) for name in plain} | {
            "positions": _pairs(state.agents),
            "anchor": state.anchors,
            "guards": _pairs(state.guards.tile),
            "target": _pairs(state.guards.target),
            **{x: getattr(state.guards, x) for x in ("down", "mode", "patience", "contact")},
            "countdown": state.countdown(rules),
            "revealed": grids.without_margin(state.revealed),
        }

    def narrate(self, board: Plain, frames: Sequence[Plain]) -> list[Event]:
        return narration.narrate(board, frames, sources.of_alarm(board, frames, self.settings))

    def narrate_meters(self, board: Plain, frames: Sequence[Plain]) -> dict[str, Any]:
        return {"alarm": sources.of_alarm(board, frames, self.settings)}

    def standing(self, frame: Plain) -> Standing:
        return drawing.standing(frame, self.rules.alarm_limit)


def _pairs(tiles: Array) -> Array:
    return jnp.stack(grids.coordinates(tiles), axis=1)


def _earnings(ledger: Ledger, ticks: Any, ending: Array, rules: Rules) -> Array:
    """Returns float32[4]: what `ticks` ticks paid, the last of which brought this `ending`."""
    won, lost = ending == r.WON, ending == r.ALARM
    # XLA would multiply by the reciprocal only for some batches and in some versions.
    cost, share = rounded(
        ((ticks - (won | lost).astype(jnp.int32)) * rules.time_cost, 1 / rules.max_ticks)
    )
    time = cost * share
    final = jnp.where(won, rules.win_reward, jnp.where(lost, -rules.alarm_penalty, 0))
    own = ledger.work * rules.task_reward / 2, ledger.homing * rules.homing_reward
    work, homing, time, alarm = rounded((*own, time, ledger.alarm * rules.alarm_cost))
    return (work + homing + (final - time - alarm)).astype(jnp.float32)
