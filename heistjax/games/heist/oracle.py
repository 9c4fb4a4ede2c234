"""The privileged team: the muscle gathers the others, then leads them from task to task.

The tile that the muscle stands on is safe from any one guard that it can see: the guard is either
too far to reach it, or near enough to be hit. So the others just make for that tile.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from heistjax._xla.bitboards import any_of, select
from heistjax._xla.hints import lanes_last, materialize
from heistjax._xla.trees import unstack
from heistjax.core import Action, PrivilegedPolicy, View
from heistjax.games.heist import grids, routes
from heistjax.games.heist import rules as r
from heistjax.games.heist.rules import Rules
from heistjax.games.heist.state import State, cell

_CLOSE = 2  # an agent this near the muscle has joined it
_CHASE = 3  # the errand of going to other agents; 0 to 2 are the terminal, the loot and the exit
_ROUTE_LIFE = 4  # a way to an agent is kept for this many times the ticks that it took to find


class _Memory(NamedTuple):
    route: Array
    errand: Array
    life: Array  # ticks until a chase is searched again


class Oracle(PrivilegedPolicy):
    """Reads the board and every position, but not the seed: it cannot foresee a guard's step."""

    seat: int = struct.field(pytree_node=False)

    def start_with(self, view: View, state: State, rules: Rules) -> _Memory:
        side = len(grids.without_margin(state.board.floor))
        return _Memory(routes.blank(4, side), jnp.int32(-1), jnp.int32(0))

    def act_with(
        self, memory: _Memory, view: View, random: Array, state: State, rules: Rules
    ) -> tuple[_Memory, Action]:
        me, legal = state.agents[self.seat], view.legal["action"]
        errand, goals = self._errand(state)
        restart = (errand != memory.errand) | (errand == _CHASE) & (memory.life <= 0)
        route = routes.search(memory.route, restart, grids.without_margin(state.board.floor), goals)
        found, slopes = routes.slopes(route, me.tile)
        life = jnp.where(restart, 0, memory.life) + jnp.where(found, -1, _ROUTE_LIFE)

        risks = _risks(state, me.tile, legal[r.INTERACT] if self.seat == r.MUSCLE else True)
        alone = grids.distance(me.tile, state.agents[r.MUSCLE].tile) > _CLOSE
        wary = alone & any_of(
            [jnp.bool(False), *(grids.distance(g.tile, me.tile) <= 4 for g in state.guards)]
        )
        costs = [
            16 * risk + 2 * slope - wary * _room(me.floor, *way)
            for risk, slope, way in zip(risks, slopes, routes.WAYS, strict=True)
        ]
        works = legal[r.INTERACT] & ((self.seat == r.MUSCLE) | (risks[r.WAIT] == 0))
        action = jnp.where(works, r.INTERACT, routes.cheapest(costs, legal, random))
        return _Memory(route, errand, life), {"action": action}

    def _errand(self, state: State) -> tuple[Array, list[Array]]:
        muscle, board = state.agents[r.MUSCLE].tile, state.board
        if self.seat != r.MUSCLE:
            return jnp.int32(_CHASE), [muscle]
        others = [agent.tile for seat, agent in enumerate(state.agents) if seat != r.MUSCLE]
        strays = [jnp.where(grids.distance(x, muscle) > _CLOSE, x, routes.NOWHERE) for x in others]
        stage = state.disabled.astype(jnp.int32) + state.secured
        errand = jnp.where(any_of(tile >= 0 for tile in strays), _CHASE, stage)
        place = select(errand, (board.terminal, board.loot, board.exit), routes.NOWHERE)
        return errand, [place, *strays]


def _room(floor: Array, dx: int, dy: int) -> Array:
    """Returns how many ways lead on from a tile beside the agent, since corners are risky."""
    return jax.lax.population_count(floor & sum(1 << cell(dx + x, dy + y) for x, y in routes.WAYS))


def _risks(state: State, tile: Array, strikes: Array | bool) -> list[Array]:
    """Returns each way's chance in twelfths that a guard reaches its end, summed over guards."""
    if not state.guards:
        return [jnp.int32(0)] * len(routes.WAYS)
    muscle = state.agents[r.MUSCLE].tile
    tiles = jnp.stack([guard.tile for guard in state.guards])
    ranks = jnp.where(jnp.stack(state.targets), grids.distance(tiles, muscle), 99)
    hit = strikes & (ranks < 99) & (jnp.arange(len(ranks)) == ranks.argmin())
    moving = jnp.stack([guard.stun == 0 for guard in state.guards]) & ~hit
    above, level, below = jax.vmap(lambda at: grids.read(state.board.floor, at, 1), 0, 1)(tiles)
    exits = grids.ways(above, level, below).astype(jnp.int32)

    def chances(tiles: Array, exits: Array, ends: Array) -> Array:
        reaching = sum(
            exits >> way & (grids.distance(tiles + step, ends[:, None]) <= 1)
            for way, step in enumerate(r.STEPS)
        )
        return (reaching * select(jax.lax.population_count(exits) - 1, (12, 6, 4, 3))).sum(1)

    ends = tile + routes.DY * r.STRIDE + routes.DX
    return materialize(unstack(lanes_last(chances, tiles, exits * moving, ends), len(routes.WAYS)))
