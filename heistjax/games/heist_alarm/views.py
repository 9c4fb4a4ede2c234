"""What an agent sees. Below `observe`, every array has a last axis of lanes."""

import functools
from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax import View
from heistjax._xla.hints import materialize
from heistjax._xla.lanes import lanewise, numbers
from heistjax.games.heist import grids
from heistjax.games.heist.routes import WAYS
from heistjax.games.heist.rules import AGENTS, EXTRACTOR, HACKER, MUSCLE, SCOUT, STRIDE, WAIT
from heistjax.games.heist_alarm import rules as r
from heistjax.games.heist_alarm.rules import SIGHT, WINDOW
from heistjax.games.heist_alarm.state import State, least, picked, some, squares

_NOWHERE = -5000
_ACROSS = np.arange(-SIGHT, SIGHT + 1, dtype=np.int32)
_CELLS = np.add.outer(_ACROSS * STRIDE, _ACROSS).astype(np.int16)[..., None]  # their offsets
_BITS = (1 << np.arange(WINDOW)).astype(np.int8)[:, None]


def observe(state: State, compass: bool) -> dict[str, Sequence[View]]:
    views: dict[str, Sequence[View]] = {}
    for seat, (window, legal, needle) in enumerate(lanewise(_observe, state)):
        obs = {"observation": window, "action_mask": legal.astype(jnp.int8)}
        obs |= {"role": jnp.eye(len(AGENTS), dtype=jnp.int8)[seat]}
        obs |= {"compass": needle} if compass else {}
        views[AGENTS[seat]] = [View(obs, {"action": legal}, jnp.bool(True))]
    return views


def _observe(state: State) -> list[tuple[Array, Array, Array]]:
    state = state.laid_out()
    hacks = state.can_hack | some(state.door_ways < WAIT)
    jobs = materialize([some(state.to_tag), hacks, some(state.to_strike), state.can_secure])
    dx, dy = (x.astype(jnp.float32) for x in _offsets(state.agents, _goals(state)))
    needles = materialize(
        jnp.stack([dx, dy], 1) / (jnp.sqrt(dx**2 + dy**2) + np.float32(1e-5))[:, None]
    )
    seen = []
    for window, job, needle in zip(_windows(state), jobs, needles, strict=True):
        ways = [window[SIGHT + y, SIGHT + x] for x, y in WAYS]  # a neighbour is never in fog
        legal = jnp.stack([*((x != r.WALL) & (x != r.DOOR) for x in ways), job])
        seen.append((window, materialize(legal), needle))
    return seen


def _offsets(tiles: Array, to: Array) -> tuple[Array, Array]:
    (x, y), (to_x, to_y) = grids.coordinates(tiles), grids.coordinates(to)
    return to_x - x, to_y - y


def _goals(state: State) -> Array:
    board, (terminal, loot, way_out) = state.board, state.board.things

    def nearest(seat: int, tiles: Array, wanted: Array) -> Array:
        return picked(tiles, least(grids.distance(tiles, state.agents[seat]), wanted), way_out)

    sites = jnp.concatenate([board.things, board.cameras])
    goals = [
        nearest(SCOUT, sites, ~state.tagged[: len(sites)] & (numbers(sites) != 2)),
        jnp.where(state.disabled, way_out, terminal),
        nearest(MUSCLE, state.guards.tile, ~state.guards.down),
        jnp.where(state.secured, way_out, loot),
    ]
    return materialize(jnp.stack(goals))


def _markers(state: State) -> Array:
    """Returns the offset of each agent's marker, or `_NOWHERE`."""
    seats, (terminal, loot, way_out) = numbers(state.agents), state.board.things
    hacks = (seats == HACKER) & state.tagged[0] & ~state.disabled
    fetches = (seats == EXTRACTOR) & state.tagged[1] & state.disabled
    x, y = _offsets(
        state.agents, jnp.where(state.secured, way_out, jnp.where(hacks, terminal, loot))
    )
    shown = (state.secured | hacks | fetches) & ((abs(x) > SIGHT) | (abs(y) > SIGHT))
    return jnp.where(shown, y.clip(-SIGHT, SIGHT) * STRIDE + x.clip(-SIGHT, SIGHT), _NOWHERE)


def _windows(state: State) -> list[Array]:
    board, side = state.board, len(grids.without_margin(state.clear))
    floor, revealed = (squares(x, state.agents, SIGHT) for x in (board.floor, state.revealed))
    x, y = grids.coordinates(state.agents)
    rows = y + _ACROSS[:, None, None]
    on_board = jnp.where((rows >= 0) & (rows < side), grids.run(SIGHT - x, side - 1 + SIGHT - x), 0)
    floor, fog = materialize([x.astype(jnp.int8) for x in (floor, on_board & ~revealed)])

    doors = jnp.where(state.shut, board.doors, _NOWHERE)
    guards = jnp.where(state.guards.down, _NOWHERE, state.guards.tile)
    given = board.things, board.cameras, doors, guards, state.agents, _markers(state)
    things, cameras, doors, guards, agents, markers = materialize(
        [x.astype(jnp.int16) for x in given]
    )

    def window(seat: int) -> Array:
        places = agents[seat] + _CELLS

        def covered(under: Array, layer: tuple[Array, int]) -> Array:
            return jnp.where(places == layer[0], layer[1], under)

        ground = [*zip(things, (r.TERMINAL, r.LOOT, r.EXIT), strict=True)]
        ground += [(x, r.CAMERA) for x in cameras] + [(x, r.DOOR) for x in doors]
        people = [(x, r.GUARD) for x in guards] + [(x, r.ALLY) for x in agents]
        bare = functools.reduce(covered, ground, jnp.int8(r.FLOOR))
        drawn = jnp.where(_CELLS == 0, bare, functools.reduce(covered, people, bare))
        drawn = jnp.where(floor[:, seat, None] & _BITS != 0, drawn, r.WALL)
        drawn = jnp.where(fog[:, seat, None] & _BITS != 0, r.FOG, drawn)
        return jnp.where(markers[seat] == _CELLS, r.MARKER, drawn)

    return materialize(list(map(window, range(len(AGENTS)))))
