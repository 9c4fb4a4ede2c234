"""Lighthouse: the rules of a tick, in the order that `docs/lighthouse.md` gives them."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax import rng
from heistjax._util.settings import Value, canonical, setting
from heistjax._xla.bitboards import any_of, count_of, select
from heistjax._xla.hints import materialize
from heistjax._xla.trees import stack, tree_where
from heistjax.core import Action, Feature, Game, Outcome, Role, Senses, Team, View
from heistjax.core.hooks import Channel, Event, Explainer, Plain, Speech, Standing, Word
from heistjax.games.lighthouse import (
    causes,
    drawing,
    hidden,
    knowledge,
    narration,
    speech,
    teams,
    views,
)
from heistjax.games.lighthouse import rules as r
from heistjax.games.lighthouse.boards import make_board, written_board
from heistjax.games.lighthouse.maze import offsets
from heistjax.games.lighthouse.rules import Rules
from heistjax.games.lighthouse.senses import RouteSenses
from heistjax.games.lighthouse.state import Runner, State, field_bounds, score, waterline
from heistjax.games.lighthouse.wording import LighthouseWording
from heistjax.reference.lighthouse import notation
from heistjax.reference.text_boards import check_sizes


class Lighthouse(Game):
    width: int = setting(11, "columns, border included", low=9, high=25, odd=True, static=True)
    height: int = setting(9, "rows, border included", low=9, high=15, odd=True, static=True)
    key_count: int = setting(3, "keys on the board", low=1, high=5, static=True)
    board: str = setting("", "a board as text, or @FILE; none draws one", tidy=notation.normalise)

    summary = "A keeper guides three near-blind runners, and every message speeds the tide"
    legend = drawing.LEGEND
    wording = LighthouseWording()
    _disguise = staticmethod(hidden.disguise)
    view_legend = drawing.VIEW_LEGEND
    draw, draw_view = staticmethod(drawing.draw), staticmethod(drawing.draw_view)
    draw_pieces = staticmethod(drawing.pieces)
    metric_names = ("score", "success", "keys", "escaped", "drowned", "messages", "ticks", "clock")

    def configure(self, **changes: Any) -> Self:
        game = super().configure(**changes)
        if not game.board:
            return game
        sizes, given = notation.sizes(game.board), canonical(changes, self.declared)
        check_sizes(sizes, {name: getattr(game, name) for name in sizes if name in given})
        return game.replace(**sizes)

    @property
    def settings(self) -> dict[str, Value]:
        """The settings, less an empty `board`, so that stored work on seeded boards matches."""
        return {name: value for name, value in super().settings.items() if value != ""}

    @property
    def roles(self) -> tuple[Role, ...]:
        return r.roles(self.width, self.height, self.key_count)

    @property
    def teams(self) -> dict[str, Team]:
        return teams.teams(self.roles[0], self.width, self.height)

    @property
    def senses(self) -> dict[str, Senses]:
        return {"routes": RouteSenses()}

    @property
    def explainer(self) -> Explainer:
        return causes.explainer(self.key_count)

    @property
    def silence(self) -> dict[str, dict[str, int]]:
        return {"runner": {"orders": r.NO_ORDER, "message_age": -1}}

    @property
    def channels(self) -> tuple[Channel, ...]:
        return tuple(
            Channel("keeper", head, seat, "orders", place, gate="transmit")
            for place, head in enumerate(r.ORDER_HEADS)
            for seat in self.roles[1].seats
        )

    def knowledge(self, state: State, views: dict[str, View]) -> dict[str, dict[str, Array]]:
        return {"runner": {"route": knowledge.routes(state, self.width, self.height)}}

    def held_out(self, state: State) -> Array:
        """Returns true for one maze in eight, by a hash of its floor without the exit.

        A text board is the only maze that there is, so one seed in eight is held out instead.
        """
        floor, digest = state.board.floor, jnp.uint32(0)
        for word in [state.seed] if self.board else (floor - floor.only(state.board.exit)).words:
            digest = rng.draw(digest, 0, word)
        return digest >> 29 == 0

    @property
    def speech(self) -> dict[str, Speech]:
        return {"keeper": Speech(speech.HINT, speech.parse)}

    @property
    def field_bounds(self) -> State:
        return field_bounds(self.width, self.height)

    @property
    def state_features(self) -> tuple[Feature, ...]:
        return r.state_features(self.width, self.height, self.key_count)

    def vocabulary(self, role: Role) -> list[Word]:
        return r.keeper_words() if role.name == "keeper" else super().vocabulary(role)

    def _reset(self, seed: Array, rules: Rules) -> State:
        if self.board:
            board = written_board(self.board, self.width, self.height)
        else:
            board = make_board(seed, self.width, self.height, self.key_count)
        zero = jnp.int32(0)
        return State(
            seed=seed,
            board=board,
            runners=tuple(
                Runner(tile, jnp.int32(r.ACTIVE), jnp.int32(r.WAIT), jnp.bool(False), zero)
                for tile in board.starts
            ),
            keys_left=(jnp.bool(True),) * self.key_count,
            tick=zero,
            clock=zero,
            waterline=jnp.int32(self.height),
            orders=(jnp.int32(r.NO_ORDER),) * r.RUNNERS,
            sent_at=jnp.int32(-1),
            messages=zero,
            ending=jnp.int32(r.RUNNING),
        )

    def _observe(self, state: State, rules: Rules) -> dict[str, Sequence[View]]:
        return views.observe(state, rules, self.width, self.height)

    def _step(
        self, state: State, actions: dict[str, Sequence[Action]], rules: Rules
    ) -> tuple[State, Outcome]:
        (keeper,) = actions["keeper"]
        after = _move(state, [runner["move"] for runner in actions["runner"]], self.width)
        after = _escape(_take_keys(after))
        after = _drown(_advance_clock(after, keeper, self.height, rules), self.width)
        after = _end(_deliver(after, keeper), rules)

        gain = self.metrics(after, rules)["score"] - self.metrics(state, rules)["score"]
        reward = {"keeper": gain, "runner": gain}
        return after, Outcome(reward, after.ending == r.COMPLETE, after.truncated)

    def metrics(self, state: State, rules: Rules) -> dict[str, Array]:
        escaped = count_of(runner.status == r.ESCAPED for runner in state.runners)
        flood_clock = r.flood_clock(self.height, rules)
        points = score(state.keys_taken, self.key_count, escaped, state.clock, flood_clock)
        return {
            "score": points.astype(jnp.float32),
            "success": escaped == r.RUNNERS,
            "keys": state.keys_taken,
            "escaped": escaped,
            "drowned": count_of(runner.status == r.DROWNED for runner in state.runners),
            "messages": state.messages,
            "ticks": state.tick,
            "clock": state.clock,
        }

    def refine(self, metrics: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        keys, escaped, clock = (np.asarray(metrics[name]) for name in ("keys", "escaped", "clock"))
        flood_clock = r.flood_clock(self.height, self.rules)
        return metrics | {"score": score(keys, self.key_count, escaped, clock, flood_clock)}

    def describe_board(self, state: State) -> dict[str, Array]:
        board = state.board
        floor = board.floor.unpack(self.width * self.height).astype(jnp.int8)
        return {
            "floor": floor.reshape(self.height, self.width),
            "exit": views.coordinates([board.exit], self.width)[0],
            "starts": views.coordinates(board.starts, self.width),
            "keys": views.coordinates(board.keys, self.width),
        }

    def snapshot(self, state: State, rules: Rules) -> dict[str, Array]:
        runners = stack(state.runners)
        return {
            "tick": state.tick,
            "clock": state.clock,
            "waterline": state.waterline,
            "positions": views.coordinates(runners.tile, self.width),
            "status": runners.status,
            "last_move": runners.last_move,
            "blocked": runners.blocked,
            "keys_held": runners.keys_held,
            "keys_left": jnp.stack(state.keys_left),
            "gate_open": state.gate_open,
            "orders": jnp.stack(state.orders),
            "message_age": state.message_age,
            "messages": state.messages,
            "ending": state.ending,
        }

    def narrate(self, board: Plain, frames: Sequence[Plain]) -> list[Event]:
        return narration.narrate(board, frames, r.flood_clock(self.height, self.rules))

    def narrate_meters(self, board: Plain, frames: Sequence[Plain]) -> dict[str, Any]:
        return {"tide": narration.sources(frames, r.flood_clock(self.height, self.rules))}

    def standing(self, frame: Plain) -> Standing:
        return drawing.standing(frame, r.flood_clock(self.height, self.rules))


def _move(state: State, moves: Sequence[Array], width: int) -> State:
    """Move each active runner one step, unless wall or water blocks it."""

    def step(runner: Runner, chosen: Array) -> Runner:
        move = jnp.where(runner.status == r.ACTIVE, chosen, r.WAIT)
        goal = runner.tile + select(move, offsets(width))
        is_open = state.board.floor.has(goal) & (goal < state.waterline * width)
        tile = materialize(jnp.where(is_open, goal, runner.tile))
        blocked = (move != r.WAIT) & (tile == runner.tile)
        return runner._replace(tile=tile, last_move=move, blocked=blocked)

    return state._replace(runners=tuple(map(step, state.runners, moves)))


def _take_keys(state: State) -> State:
    """Let the runners pick up keys, in seat order. The gate is open once none is left."""
    runners, left = [], state.keys_left
    for runner in state.runners:
        found = [a & (runner.tile == key) for a, key in zip(left, state.board.keys, strict=True)]
        left = tuple(there & ~taken for there, taken in zip(left, found, strict=True))
        runners.append(runner._replace(keys_held=runner.keys_held + any_of(found)))
    return state._replace(runners=tuple(runners), keys_left=left)


def _leave(runners: Sequence[Runner], leaves: Callable, status: int) -> tuple[Runner, ...]:
    gone = {"tile": jnp.int32(-1), "status": jnp.int32(status)}
    return tuple(tree_where(leaves(x.tile), x._replace(**gone), x) for x in runners)


def _escape(state: State) -> State:
    way_out = jnp.where(state.gate_open, state.board.exit, -2)
    return state._replace(runners=_leave(state.runners, lambda tile: tile == way_out, r.ESCAPED))


def _advance_clock(state: State, keeper: Action, height: int, rules: Rules) -> State:
    clock = state.clock + 1 + keeper["transmit"]
    return state._replace(clock=clock, waterline=materialize(waterline(clock, height, rules)))


def _drown(state: State, width: int) -> State:
    water = state.waterline * width
    return state._replace(runners=_leave(state.runners, lambda tile: tile >= water, r.DROWNED))


def _deliver(state: State, keeper: Action) -> State:
    """Replace the whole standing message with a transmission, which is heard on the next tick."""
    orders = tuple(keeper[head] for head in r.ORDER_HEADS)
    sent = state._replace(orders=orders, sent_at=state.tick, messages=state.messages + 1)
    return tree_where(keeper["transmit"] == 1, sent, state)._replace(tick=state.tick + 1)


def _end(state: State, rules: Rules) -> State:
    # The flood clock needs no test of its own: when it comes, every runner left has just drowned.
    anyone_left = any_of(runner.status == r.ACTIVE for runner in state.runners)
    ending = jnp.where(state.tick >= rules.max_ticks, r.TIMEUP, r.RUNNING)
    return state._replace(ending=jnp.where(anyone_left, ending, r.COMPLETE).astype(jnp.int32))
