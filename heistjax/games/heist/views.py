"""What an agent sees."""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax._xla.hints import lanes_last, materialize
from heistjax._xla.trees import stack
from heistjax.core import View
from heistjax.games.heist import grids
from heistjax.games.heist import rules as r
from heistjax.games.heist.rules import SIGHT, STRIDE, WINDOW
from heistjax.games.heist.state import State

_NOWHERE = -1000
_ACROSS = np.arange(-SIGHT, SIGHT + 1)
_OFFSETS = np.add.outer(_ACROSS * STRIDE, _ACROSS).astype(np.int16)
_BITS = (1 << np.arange(WINDOW**2, dtype=np.int32)).reshape(WINDOW, WINDOW)


def _on_board(tile: Array, side: int) -> Array:
    """Returns the cells of the window around `tile` that lie on the board."""
    x, y = grids.coordinates(tile)
    columns = grids.run(SIGHT - x, (side - 1 + SIGHT - x).clip(max=WINDOW - 1))
    rows = grids.run(WINDOW * (SIGHT - y), WINDOW * (side + SIGHT - y) - 1)
    return (columns * np.uint32(_BITS[:, 0].sum()) & rows).astype(jnp.int32)


def _window(state: State, seat: int, spots: Any, side: int) -> Array:
    things, asleep, agents, awake = spots
    layers = [
        *zip(things, (r.TERMINAL, r.LOOT, r.EXIT), strict=True),
        *((tile, r.KNOCKED_OUT) for tile in asleep),
        *((tile, r.ALLY) for other, tile in enumerate(agents) if other != seat),
        *((tile, r.GUARD) for tile in awake),
    ]

    codes = [code for _, code in layers]  # `colour` outlives the trace, so it must hold no array

    def colour(cells: Array, bits: Array, floor: Array, fog: Array, marks: list[Array]) -> Array:
        *marks, centre = marks
        drawn = jnp.int8(r.FLOOR)
        for tile, code in zip(marks, codes, strict=True):  # later layers cover earlier ones
            drawn = jnp.where(centre + cells == tile, code, drawn)
        return jnp.where(fog & bits != 0, r.FOG, jnp.where(floor & bits != 0, drawn, r.WALL))

    agent = state.agents[seat]
    fog = materialize(_on_board(agent.tile, side) & ~agent.revealed)
    marks = [*(tile for tile, _ in layers), agents[seat]]
    return lanes_last(colour, _OFFSETS, _BITS, agent.floor, fog, marks)


def _spots(state: State) -> Any:
    """Returns the tiles of the things, the stunned guards, the agents and the awake guards."""

    def spot(tile: Array, present: Array | bool = True) -> Array:
        return jnp.where(present, tile, _NOWHERE).astype(jnp.int16)

    board = state.board
    things = [spot(board.terminal), spot(board.loot, ~state.secured), spot(board.exit)]
    asleep = [spot(guard.tile, guard.stun > 0) for guard in state.guards]
    awake = [spot(guard.tile, guard.stun == 0) for guard in state.guards]
    return materialize((things, asleep, [spot(agent.tile) for agent in state.agents], awake))


def observe(state: State, side: int) -> dict[str, Sequence[View]]:
    terminal = state.tagged.astype(jnp.int16) + state.disabled
    news = (terminal, state.secured, state.ending == r.ALARM, state.tick)
    global_state = stack([item.astype(jnp.int16) for item in news])
    spots, views = _spots(state), {}
    for seat, name in enumerate(r.AGENTS):
        *moves, wait, interacts = state.legal(seat)
        legal = stack([*moves, wait, materialize(interacts)])
        obs = {
            "observation": _window(state, seat, spots, side),
            "action_mask": legal.astype(jnp.int8),
            "global_state": global_state,
        }
        views[name] = (View(obs, {"action": legal}, jnp.bool(True)),)
    return dict(views)
