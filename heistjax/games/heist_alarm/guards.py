"""How the guards patrol, search and hunt."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax import rng
from heistjax._xla.bitboards import all_of, lowest_bit, nth_bit
from heistjax._xla.hints import materialize
from heistjax._xla.lanes import Items, where_needed
from heistjax._xla.trees import tree_where
from heistjax.games.heist import grids
from heistjax.games.heist.rules import STRIDE
from heistjax.games.heist_alarm import floods
from heistjax.games.heist_alarm import rules as r
from heistjax.games.heist_alarm.state import Guards, RecordedDice, State, squares, step_of

_STREAMS = 20
_ROAMING = 5  # the radius of the square in which a guard draws a new target


def _dice(state: State) -> Array:
    """Returns uint32[guards, 2, lanes]: each guard's draws this tick, for a target and a step."""
    streams = _STREAMS + np.arange(2 * len(state.guards.tile), dtype=np.int32).reshape(-1, 2, 1)
    return rng.draw(state.seed, streams, state.tick)


def move(state: State, seen: Array) -> State:
    """Move the guards, given `seen` as bool[guards, agents]. Lanes are every array's last axis."""
    tile, down, mode, target, patience, contact, cut_off = state.guards
    dice = materialize(_dice(state) if state.tape is None else state.tape.dice)
    for seat in reversed(range(len(state.agents))):
        spotted: Any = r.SEARCH, state.agents[seat], r.PATIENCE
        mode, target, patience = tree_where(seen[:, seat], spotted, (mode, target, patience))
    calm = jnp.where((mode == r.SEARCH) & (patience == 0), r.PATROL, mode)
    mode = jnp.where(down, mode, jnp.where(state.alarm >= r.HUNTING_ALARM, r.HUNT, calm))
    ways = jnp.where(down, 0, grids.ways(*squares(state.clear, tile, 1)).astype(jnp.int32))
    mode, target, patience, ways = materialize((mode, target, patience, ways))

    def new_targets(guards: Items) -> Array:
        clear = jnp.moveaxis(state.clear, -1, 0)[guards.lane]
        return jax.vmap(_new_target)(clear, guards.of(tile), guards.of(dice[:, 0]))

    searching = (mode == r.SEARCH) & (ways != 0)
    drawn = where_needed(new_targets, [searching & (tile == target)], width=16)
    target = jnp.where(drawn != 0, drawn >> 7, target)
    goals = materialize([jnp.where(mode == r.HUNT, agent, target) for agent in state.agents])
    seeking = jnp.where((mode == r.PATROL) | cut_off, 0, ways)
    nearer = floods.nearer_ways(state.clear, tile, seeking, goals)
    cut_off |= (mode == r.HUNT) & (nearer == 0) & all_of(tile != goal for goal in goals)

    count = materialize(jnp.where(nearer == 0, jax.lax.population_count(ways), 0))
    stray = nth_bit(ways.astype(jnp.uint32), rng.below(dice[:, 1], count))
    way = materialize(jnp.where(count > 0, stray, lowest_bit(nearer.astype(jnp.uint32))))
    tile, patience = materialize(tile + step_of(way)), patience - searching
    tape = state.tape and RecordedDice(dice, jnp.stack([drawn & 127, count], 1))
    moved = Guards(tile, down, mode, target, patience, contact, cut_off)
    return state._replace(guards=moved, tape=tape)


def _new_target(clear: Array, tile: Array, random: Array) -> Array:
    """Returns a guard's new target, above 7 bits that count the tiles that it was drawn from."""
    rows = grids.read(clear, tile, _ROAMING)
    row, column, count = grids.drawn(rows, random)
    return (tile + (row - _ROAMING) * STRIDE + column - _ROAMING) << 7 | count
