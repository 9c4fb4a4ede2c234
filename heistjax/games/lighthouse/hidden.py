"""What a seat may not know, for the check `leaks`. Arrays are NumPy's, by episode."""

from typing import Any

import jax
import numpy as np

from heistjax._xla.bitboards import Bits


def disguise(game: Any, seat: str, state: Any, other: Any) -> Any:
    if seat == "keeper":
        return state._replace(seed=other.seed)
    index = game.roles[1].seats.index(seat)
    centre = state.runners[index].tile

    def seen(tile: Any) -> Any:
        dy, dx = (
            (tile // game.width - centre // game.width),
            tile % game.width - centre % game.width,
        )
        return (centre >= 0) & (tile >= 0) & (abs(dx) <= 1) & (abs(dy) <= 1)

    def swap(mine: Any, theirs: Any) -> Any:
        return np.where(seen(mine) | seen(theirs), mine, theirs)

    tiles: Any = np.stack([seen(tile) for tile in range(game.width * game.height)], 1)
    window = jax.vmap(Bits.pack)(tiles)
    board = state.board._replace(
        floor=(state.board.floor & window) | (other.board.floor - window),
        exit=swap(state.board.exit, other.board.exit),
        starts=other.board.starts,
        keys=tuple(map(swap, state.board.keys, other.board.keys)),
    )
    runners = tuple(
        mine
        if i == index
        else theirs._replace(tile=swap(mine.tile, theirs.tile), keys_held=mine.keys_held)
        for i, (mine, theirs) in enumerate(zip(state.runners, other.runners, strict=True))
    )
    dry = np.minimum(state.waterline, other.waterline) > centre // game.width + 1
    waterline = np.where(dry, other.waterline, state.waterline)
    hidden = {"seed": other.seed, "clock": other.clock, "messages": other.messages}
    return state._replace(board=board, runners=runners, waterline=waterline, **hidden)
