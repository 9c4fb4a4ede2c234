"""HEIST: the rules of a tick, in the order that `docs/heist.md` gives them."""

import functools
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax import rng
from heistjax._util.settings import Value, canonical, setting
from heistjax._xla.bitboards import all_of, any_of, nth_bit, select
from heistjax._xla.hints import materialize
from heistjax._xla.trees import tree_where, unstack
from heistjax.core import Action, Feature, Game, Outcome, Role, Senses, Team, View, returns
from heistjax.core.hooks import Duty
from heistjax.errors import InputError
from heistjax.games.heist import drawing, fog, grids, hidden, narration, teams, views
from heistjax.games.heist import rules as r
from heistjax.games.heist.boards import Board, Size, make_board, plots_across, written_board
from heistjax.games.heist.rewards import duties, earnings
from heistjax.games.heist.rules import AGENTS, Rules
from heistjax.games.heist.senses import MapSenses
from heistjax.games.heist.state import Agent, Guard, State, field_bounds, window_bits
from heistjax.games.heist.wording import HeistWording
from heistjax.reference.heist import notation
from heistjax.reference.text_boards import check_sizes

_WALKS = 20  # guard g draws from this stream plus g


class Heist(Game):
    side: int = setting(50, "columns and rows, border included", low=11, high=r.STRIDE, static=True)
    min_rooms: int = setting(8, "fewest rooms", low=1, high=25, static=True)
    max_rooms: int = setting(12, "most rooms", low=1, high=25, static=True)
    guards: int = setting(4, "guards on the board", low=0, high=8, static=True)
    board: str = setting("", "a board as text, or @FILE; none draws one", tidy=notation.normalise)

    summary = "Four specialists with chained tasks, fog and guards, and one reward between them"
    legend = drawing.LEGEND
    wording = HeistWording()
    _disguise = staticmethod(hidden.disguise)
    _reports_returns = True
    view_legend = drawing.VIEW_LEGEND
    draw, draw_view = staticmethod(drawing.draw), staticmethod(drawing.draw_view)
    standing = staticmethod(drawing.standing)
    draw_pieces, narrate = staticmethod(drawing.pieces), staticmethod(narration.narrate)
    metric_names = (
        *("success", "alarm", "timeout", "tagged", "disabled", "secured", "knockouts", "ticks"),
        *(f"{kind}_{agent}" for kind in ("caught", "return") for agent in AGENTS),
    )

    def configure(self, **changes: Any) -> Self:
        game = super().configure(**changes)
        if game.board:
            return game._fitted(canonical(changes, self.declared))
        if game.min_rooms > game.max_rooms:
            raise InputError(
                f"min_rooms is {game.min_rooms}, above max_rooms, {game.max_rooms}: set both"
            )
        if game.side < (needed := 5 * plots_across(game.max_rooms) + 1):
            raise InputError(
                f"{game.max_rooms} rooms need a side of {needed}, not {game.side}: "
                f"raise side, or keep min_rooms and max_rooms to {((game.side - 1) // 5) ** 2}"
            )
        return game

    def _fitted(self, given: Container[str]) -> Self:
        """Returns the game with its board's side.

        A new board has the guards that it shows, unless more are set.
        """
        layout = notation.parse(self.board)
        check_sizes({"side": layout.side}, {"side": self.side} if "side" in given else {})
        guards = len(layout.posts) if "board" in given and "guards" not in given else self.guards
        layout.spare_posts(guards)
        return self.replace(side=layout.side, guards=guards)

    @property
    def settings(self) -> dict[str, Value]:
        """The settings, less an empty `board`, so that stored work on seeded boards matches."""
        return {name: value for name, value in super().settings.items() if value != ""}

    @property
    def roles(self) -> tuple[Role, ...]:
        return r.ROLES

    @property
    def teams(self) -> dict[str, Team]:
        return teams.teams(self.side)

    @property
    def senses(self) -> dict[str, Senses]:
        return {"map": MapSenses(self.side, self.guards)}

    @property
    def duties(self) -> dict[str, Duty]:
        return duties(self.rules)

    @property
    def field_bounds(self) -> State:
        return field_bounds(self.guards)

    @property
    def state_features(self) -> tuple[Feature, ...]:
        return r.state_features(self.side, self.max_rooms, self.guards)

    def _board(self, seed: Array) -> Board:
        if self.board:
            return written_board(seed, notation.parse(self.board), self.guards)
        return make_board(seed, Size(self.side, self.min_rooms, self.max_rooms, self.guards))

    def _ended(self, state: State, rules: Any) -> State:
        return _end(state, rules)

    def _earnings(self, events: Mapping[str, Any], rules: Any) -> dict[str, Any]:
        return earnings(events, rules)

    def _reset(self, seed: Array, rules: Rules) -> State:
        board, zero, no = self._board(seed), jnp.int32(0), jnp.bool(False)
        state = State(
            seed=seed,
            board=board,
            revealed=jnp.zeros_like(board.floor),
            agents=tuple(Agent(tile, no, zero, zero) for tile in board.starts),
            guards=tuple(Guard(tile, zero) for tile in board.guard_starts),
            tagged=no,
            hacks=zero,
            secured=no,
            knockouts=zero,
            tick=zero,
            ending=jnp.int32(r.RUNNING),
        )
        return lift_fog(state)

    def _observe(self, state: State, rules: Rules) -> dict[str, Sequence[View]]:
        return views.observe(state, self.side)

    def _step(
        self, state: State, actions: dict[str, Sequence[Action]], rules: Rules
    ) -> tuple[State, Outcome]:
        after = _act(state, [actions[agent][0]["action"] for agent in AGENTS])
        after = lift_fog(self._ended(_patrol(after), rules))

        old, new = _events(state), _events(after)
        reward = self._earnings({k: new[k].astype(jnp.int32) - old[k] for k in new}, rules)
        return after, Outcome(reward, after.done & ~after.truncated, after.truncated)

    def metrics(self, state: State, rules: Rules) -> dict[str, Array]:
        events = _events(state)
        earned = self._earnings(events, rules)
        own = {f"return_{agent}": earned[agent].astype(jnp.float32) for agent in AGENTS}
        return events | own | returns.metrics(self.roles, state)

    def refine(self, metrics: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        if self._sums_rewards:
            return metrics
        return metrics | {f"return_{k}": v for k, v in self._earnings(metrics, self.rules).items()}

    def describe_board(self, state: State) -> dict[str, Array]:
        board = state.board
        terminal, loot, way_out = _pairs([board.terminal, board.loot, board.exit])
        return {
            "floor": grids.unpack(board.floor).astype(jnp.int8),
            "terminal": terminal,
            "loot": loot,
            "exit": way_out,
            "starts": _pairs(board.starts),
            "guard_starts": _pairs(board.guard_starts),
            "rooms": board.rooms,
        }

    def snapshot(self, state: State, rules: Rules) -> dict[str, Array]:
        plain = ("tick", "tagged", "hacks", "secured", "knockouts", "ending")
        return {name: getattr(state, name) for name in plain} | {
            "positions": _pairs(agent.tile for agent in state.agents),
            "guards": _pairs(guard.tile for guard in state.guards),
            "stun": jnp.array([guard.stun for guard in state.guards], jnp.int32),
            "caught": jnp.stack([agent.caught for agent in state.agents]),
            "revealed": grids.without_margin(state.revealed),
        }


def _pairs(tiles: Iterable[Array]) -> Array:
    return jnp.stack(grids.coordinates(jnp.array(list(tiles), jnp.int32)), axis=1)


def _events(state: State) -> dict[str, Array]:
    return {
        "success": state.ending == r.WON,
        "alarm": state.ending == r.ALARM,
        "timeout": state.ending == r.TIMEOUT,
        "tagged": state.tagged,
        "disabled": state.disabled,
        "secured": state.secured,
        "knockouts": state.knockouts,
        "ticks": state.tick,
    } | {f"caught_{name}": agent.caught for name, agent in zip(AGENTS, state.agents, strict=True)}


def _act(state: State, chosen: Sequence[Array]) -> State:
    """Play the four actions. Each goes by the mask that it was shown, so order cannot matter."""
    acts = materialize(
        [jnp.where(select(a, state.legal(i), False), a, r.WAIT) for i, a in enumerate(chosen)]
    )
    works = [act == r.INTERACT for act in acts]
    moves = zip(state.agents, acts, strict=True)
    return state._replace(
        agents=tuple(
            agent._replace(tile=agent.tile + select(act, r.STEPS)) for agent, act in moves
        ),
        tagged=state.tagged | works[r.SCOUT],
        hacks=state.hacks + works[r.HACKER],
        secured=state.secured | works[r.EXTRACTOR],
        guards=_knock_out(state, works[r.MUSCLE]),
        knockouts=state.knockouts + works[r.MUSCLE],
    )


def _knock_out(state: State, strikes: Array) -> tuple[Guard, ...]:
    """Returns the guards, with the nearest target stunned. The lowest number settles a tie."""
    ranks = [
        jnp.where(target, grids.distance(guard.tile, state.agents[r.MUSCLE].tile) << 3 | number, 99)
        for number, (guard, target) in enumerate(zip(state.guards, state.targets, strict=True))
    ]
    nearest = functools.reduce(jnp.minimum, ranks, jnp.int32(99)) & 7
    hit = materialize(jnp.where(strikes, nearest, -1))
    return tuple(
        g._replace(stun=jnp.where(hit == i, r.STUN, g.stun)) for i, g in enumerate(state.guards)
    )


def _patrol(state: State) -> State:
    """Move each awake guard one random step, and catch the agents beside it."""

    def walk(number: int, guard: Guard) -> Guard:
        ways = materialize(grids.ways(*unstack(grids.read(state.board.floor, guard.tile, 1), 3)))
        random = rng.draw(state.seed, _WALKS + number, state.tick)
        random = random if state.dice is None else state.dice[number]
        way = nth_bit(ways, rng.below(random, jax.lax.population_count(ways)))
        moved = Guard(guard.tile + select(way, r.STEPS), guard.stun)
        return tree_where(guard.stun == 0, moved, guard._replace(stun=guard.stun - 1))

    guards = materialize(tuple(walk(number, guard) for number, guard in enumerate(state.guards)))

    def reach(agent: Agent) -> Agent:
        pairs = zip(state.guards, guards, strict=True)
        near = [(old.stun == 0) & (grids.distance(new.tile, agent.tile) <= 1) for old, new in pairs]
        return agent._replace(caught=any_of([agent.caught, *near]))

    return state._replace(guards=guards, agents=materialize(tuple(map(reach, state.agents))))


def _end(state: State, rules: Rules) -> State:
    tick = state.tick + 1
    won = state.secured & all_of(agent.tile == state.board.exit for agent in state.agents)
    ending = jnp.where(won, r.WON, jnp.where(tick >= rules.max_ticks, r.TIMEOUT, r.RUNNING))
    ending = jnp.where(any_of(agent.caught for agent in state.agents), r.ALARM, ending)
    return state._replace(tick=tick, ending=ending.astype(jnp.int32))


def lift_fog(state: State) -> State:
    """Reveal what each agent's rays reach, and note what its window now holds."""
    spots = materialize([agent.tile for agent in state.agents])
    revealed, floors = state.revealed, []
    for seat, tile in enumerate(spots):
        floor = grids.read(state.board.floor, tile, r.SCOUT_SIGHT if seat == r.SCOUT else r.SIGHT)
        revealed = grids.add(revealed, tile, fog.revealed(floor))
        floors.append(window_bits(floor))
    agents = tuple(
        agent._replace(floor=floor, revealed=window_bits(grids.read(revealed, tile, r.SIGHT)))
        for agent, tile, floor in zip(state.agents, spots, floors, strict=True)
    )
    return state._replace(agents=agents, revealed=revealed)
