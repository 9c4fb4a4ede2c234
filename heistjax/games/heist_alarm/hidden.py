"""What a seat may not know, for the check `leaks`. Arrays are NumPy's, by episode."""

from typing import Any

import jax
import numpy as np

from heistjax.games.heist import grids


def disguise(game: Any, seat: str, state: Any, other: Any) -> Any:
    def in_fog(tiles: Any) -> Any:
        x, y = grids.coordinates(tiles)
        lanes = np.arange(len(tiles))[:, None]
        return state.revealed[lanes, y + grids.MARGIN, x // 32] >> x % 32 & 1 == 0

    def mixed(mine: Any, theirs: Any) -> Any:
        return mine & state.revealed | theirs & ~state.revealed

    # The muscle's compass follows guards through the fog.
    hidden = in_fog(state.guards.tile) & in_fog(other.guards.tile) & (seat != "muscle")
    tiles = np.where(hidden, other.guards.tile, state.guards.tile)
    unseen = ("seed", "tick", "alarm", "held", "anchors", "ledger")
    disguised = state._replace(
        board=state.board._replace(floor=mixed(state.board.floor, other.board.floor)),
        clear=mixed(state.clear, other.clear),
        guards=other.guards._replace(tile=tiles, down=state.guards.down),
        **{name: getattr(other, name) for name in unseen},
    )
    return jax.tree.map(np.asarray, disguised)
