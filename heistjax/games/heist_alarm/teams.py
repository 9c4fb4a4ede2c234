"""The scripted teams."""

import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from heistjax import InputError, Policy, PrivilegedPolicy, Team, View, rng
from heistjax._xla.bitboards import lowest_bit
from heistjax._xla.lanes import lanewise
from heistjax.agents.networks import gumbel
from heistjax.core import Action, Memory
from heistjax.games.heist import grids
from heistjax.games.heist.rules import AGENTS, EXTRACTOR, HACKER, INTERACT, MUSCLE, WAIT
from heistjax.games.heist_alarm import floods
from heistjax.games.heist_alarm.bearings import MOVES
from heistjax.games.heist_alarm.careful import Careful
from heistjax.games.heist_alarm.rules import Rules
from heistjax.games.heist_alarm.state import State

_PULL = 1.5


class Compass(Policy):
    """Has no memory and never reads its window. It works, or else drifts along its compass."""

    def act(self, memory: Memory, view: View, random: Array) -> tuple[Memory, Action]:
        if "compass" not in view.obs:
            raise InputError("the team compass needs one: leave out compass=false, or play careful")
        (dx, dy), legal = view.obs["compass"], view.legal["action"]
        noise = gumbel(rng.split(random, np.arange(WAIT, dtype=np.int32)))
        scores = _PULL * (dx * MOVES[:, 0] + dy * MOVES[:, 1]) + noise
        move = jnp.where(legal[:WAIT], scores, -jnp.inf).argmax().astype(jnp.int32)
        move = jnp.where((dx == 0) & (dy == 0) | ~legal[:WAIT].any(), WAIT, move)
        return memory, {"action": jnp.where(legal[INTERACT], INTERACT, move)}


class Oracle(PrivilegedPolicy):
    """Reads the board and every position, and takes the shortest way to its next goal.

    The hacker walks through doors to the terminal, the loot and the exit, which opens the others'
    way. The muscle goes for the guards, and the scout keeps with it.
    """

    seat: int = struct.field(pytree_node=False)

    def act_with(
        self, memory: Memory, view: View, random: Array, state: State, rules: Rules
    ) -> tuple[Memory, Action]:
        (terminal, loot, way_out), guards = state.board.things, state.guards
        goals = jnp.where(state.disabled | (self.seat == EXTRACTOR), loot, terminal)[None]
        leaves = state.secured
        if self.seat not in (HACKER, EXTRACTOR):
            goals, leaves = state.agents[MUSCLE, None], leaves | guards.down.all()
        if self.seat == MUSCLE and len(guards.tile):
            goals = jnp.where(
                guards.down, guards.tile.max(where=~guards.down, initial=0), guards.tile
            )
        goals = jnp.where(leaves, way_out, goals)

        grid = state.board.floor if self.seat == HACKER else state.clear
        tile, works = state.agents[self.seat], view.legal["action"][INTERACT]
        ways = jnp.where(works, 0, grids.ways(*grids.read(grid, tile, 1)).astype(jnp.int32))
        nearer = lanewise(floods.nearer_ways, grid, tile[None], ways[None], list(goals[:, None]))[0]
        move = jnp.minimum(lowest_bit(nearer.astype(jnp.uint32)), WAIT)
        return memory, {"action": jnp.where(works, INTERACT, move)}


def teams(side: int) -> dict[str, Team]:
    seats = list(enumerate(AGENTS))
    return {
        "careful": Team("careful", {name: Careful(seat, side) for seat, name in seats}),
        "compass": Team("compass", {name: Compass() for name in AGENTS}),
        "oracle": Team("oracle", {name: Oracle(seat) for seat, name in seats}),
    }
