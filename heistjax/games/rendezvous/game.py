"""The rendezvous game: the rules of a tick, in the order that `docs/rendezvous.md` gives them."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import jax.numpy as jnp
from jax import Array

from heistjax import Game, Outcome, Team, View, rng
from heistjax.core import Channel, Event, Senses, Speech, Standing
from heistjax.games.rendezvous import drawing, hidden, narration, search, teams, wording
from heistjax.games.rendezvous import rules as r
from heistjax.games.rendezvous.rules import Rules, State
from heistjax.games.rendezvous.senses import TurnedSenses


class Rendezvous(Game):
    summary = "Two spies have two ticks of lossy radio to find the one safe place to meet"
    roles = (r.ROLE,)
    metric_names = ("success", "caught", "chars", "ticks")
    state_features = r.STATE_FEATURES
    legend, view_legend = drawing.LEGEND, drawing.VIEW_LEGEND
    draw, draw_view = staticmethod(drawing.draw), staticmethod(drawing.draw_view)
    draw_pieces = staticmethod(drawing.pieces)
    wording = wording.RendezvousWording()
    _disguise = staticmethod(hidden.disguise)

    @property
    def teams(self) -> dict[str, Team]:
        policies = teams.Optimal(assumed_static=float(self.rules.static)), teams.Silent()
        return {policy.name: Team(policy.name, {"spy": policy}) for policy in policies}

    @property
    def senses(self) -> dict[str, Senses]:
        return {"turned": TurnedSenses()}

    @property
    def silence(self) -> dict[str, dict[str, int]]:
        return {"spy": {"heard": r.SILENCE}}

    @property
    def channels(self) -> tuple[Channel, ...]:
        return tuple(Channel(a, "token", b, "heard") for a, b in (r.SEATS, r.SEATS[::-1]))

    @property
    def speech(self) -> dict[str, Speech]:
        return {"spy": Speech(wording.HINT, wording.parse)}

    def optimum(self) -> Fraction:
        if self.rules.max_ticks <= r.LAST_TICK:
            return Fraction(0)
        return search.solve(search.affordable(int(self.rules.budget)), self.rules.static).success

    def _reset(self, seed: Array, rules: Rules) -> State:
        places = len(r.PLACES)
        first = rng.below(rng.draw(seed, r.BOARD_STREAM, 0), places)
        second = (first + 1 + rng.below(rng.draw(seed, r.BOARD_STREAM, 1), places - 1)) % places
        blank = [jnp.zeros(len(r.SEATS), jnp.int32)] * 4
        return State(seed, jnp.int32(0), jnp.bool(False), jnp.stack([first, second]), *blank)

    def _observe(self, state: State, rules: Rules) -> dict[str, Sequence[View]]:
        def view(seat: int) -> View:
            obs = {
                "watched": state.watched[seat],
                "seat": jnp.int32(seat),
                "tick": state.tick,
                "budget": _left(state, rules)[seat],
                "heard": state.heard[seat],
            }
            narrow = {name: value.astype(jnp.int8) for name, value in obs.items()}
            return View(narrow, _legal(state, rules, seat), jnp.bool(True))

        return {"spy": [view(seat) for seat in range(len(r.SEATS))]}

    def _step(
        self, state: State, actions: dict[str, Sequence[dict[str, Array]]], rules: Rules
    ) -> tuple[State, Outcome]:
        def played(head: str, idle: int) -> Array:
            choices = (action[head] for action in actions["spy"])
            own = [
                jnp.where(_legal(state, rules, i)[head][x], x, idle) for i, x in enumerate(choices)
            ]
            return jnp.stack(own)

        sent, streams = played("token", r.SILENCE), r.STATIC_STREAM + jnp.arange(len(r.SEATS))
        lost = rng.chance(rng.draw(state.seed, streams, state.tick), rules.static)
        # The second term keeps an episode that was cut off just before the last tick truncated.
        over = (state.tick >= r.LAST_TICK) & (rules.max_ticks > r.LAST_TICK)
        late = state.tick + 1 >= rules.max_ticks
        after = state._replace(
            tick=state.tick + 1,
            done=over | late,
            spent=state.spent + jnp.array(r.COSTS, jnp.int32)[sent],
            sent=sent,
            heard=jnp.where(lost, r.SILENCE, sent)[::-1],
            went=played("go", r.WAIT),
        )
        return after, Outcome({"spy": self.metrics(after, rules)["success"]}, over, late & ~over)

    def metrics(self, state: State, rules: Rules) -> dict[str, Array]:
        caught = (state.went[:, None] == 1 + state.watched).any()
        return {
            "success": (state.went != r.WAIT).all() & ~caught,
            "caught": caught,
            "chars": state.spent.sum(dtype=jnp.int32),
            "ticks": state.tick,
        }

    def describe_board(self, state: State) -> dict[str, Array]:
        return {"watched": state.watched}

    def snapshot(self, state: State, rules: Rules) -> dict[str, Array]:
        changing = {name: getattr(state, name) for name in ("tick", "sent", "heard", "went")}
        return changing | {"budget": _left(state, rules)}

    def narrate(self, board: dict[str, Any], frames: Sequence[dict[str, Any]]) -> list[Event]:
        return narration.narrate(board, frames)

    def narrate_seats(self, board: dict[str, Any], frames: Sequence[Any]) -> list[dict[str, Any]]:
        return narration.by_frame(board, frames)

    def standing(self, frame: dict[str, Any]) -> Standing:
        return drawing.standing(frame, self.rules.budget)


def _left(state: State, rules: Rules) -> Array:
    """Returns each spy's characters left: 0 if a curriculum cut the budget below those spent."""
    return jnp.maximum(rules.budget - state.spent, 0).astype(jnp.int32)


def _legal(state: State, rules: Rules, seat: int) -> dict[str, Array]:
    spendable = jnp.where(state.tick < r.LAST_TICK, _left(state, rules)[seat], 0)
    return {
        "go": (jnp.arange(len(r.MOVES)) == r.WAIT) | (state.tick == r.LAST_TICK),
        "token": jnp.array(r.COSTS) <= spendable,
    }
