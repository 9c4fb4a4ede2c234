"""What a seat may not know, for the check `leaks`. Arrays are NumPy's, by episode."""

from typing import Any

import jax
import numpy as np

from heistjax.games.heist import grids
from heistjax.games.heist.rules import SIGHT
from heistjax.games.heist.state import window_bits


@jax.jit
@jax.vmap
def _floor_around(floor: Any, tile: Any) -> Any:
    return window_bits(grids.read(floor, tile, SIGHT))


def disguise(game: Any, seat: str, state: Any, other: Any) -> Any:
    def in_fog(tile: Any) -> Any:
        x, y = grids.coordinates(tile)
        return state.revealed[np.arange(len(tile)), y + grids.MARGIN, x // 32] >> x % 32 & 1 == 0

    def swap(mine: Any, theirs: Any, tile: Any = lambda thing: thing) -> Any:
        hidden = in_fog(tile(mine)) & in_fog(tile(theirs))
        return jax.tree.map(lambda a, b: np.where(hidden, b, a), mine, theirs)

    board = other.board._replace(
        floor=state.board.floor & state.revealed | other.board.floor & ~state.revealed,
        terminal=swap(state.board.terminal, other.board.terminal),
        loot=swap(state.board.loot, other.board.loot),
        exit=swap(state.board.exit, other.board.exit),
    )
    # Views are drawn from each agent's copy of the floor around it, so the copies change too.
    agents = tuple(
        agent._replace(floor=np.asarray(_floor_around(board.floor, agent.tile)))
        for agent in state.agents
    )
    pairs = zip(state.guards, other.guards, strict=True)
    guards = tuple(swap(mine, theirs, lambda guard: guard.tile) for mine, theirs in pairs)
    hidden = {"seed": other.seed, "knockouts": other.knockouts}
    return state._replace(board=board, agents=agents, guards=guards, **hidden)
