import jax
import numpy as np

from heistjax._xla.bitboards import Bits
from tests.conformance.contract import Contract


def sound(game, boards):
    """A tree that holds the exit, the starts and distinct keys. Not every runner can escape."""
    floor = boards["floor"].astype(bool)
    edges = (floor[:, 1:] & floor[:, :-1]).sum((1, 2))
    edges += (floor[:, :, 1:] & floor[:, :, :-1]).sum((1, 2))
    rooms = (game.width // 2) * (game.height // 2)
    tree = (floor.sum((1, 2)) == 2 * rooms) & (edges == 2 * rooms - 1)

    places = np.concatenate([boards["exit"][:, None], boards["keys"], boards["starts"]], 1)
    tiles = places[..., 1].astype(int) * game.width + places[..., 0]
    on_floor = np.take_along_axis(floor.reshape(len(floor), -1), tiles, 1).all(1)
    return tree & floor[:, 1::2, 1::2].all((1, 2)) & on_floor & (np.diff(tiles) > 0).all(1)


def disguise(game, seat, state, other):
    if seat == "keeper":
        return state._replace(seed=other.seed)
    index = game.roles[1].seats.index(seat)
    centre = state.runners[index].tile

    def seen(tile):
        dy, dx = (
            (tile // game.width - centre // game.width),
            tile % game.width - centre % game.width,
        )
        return (centre >= 0) & (tile >= 0) & (abs(dx) <= 1) & (abs(dy) <= 1)

    def swap(mine, theirs):
        return np.where(seen(mine) | seen(theirs), mine, theirs)

    window = np.stack([seen(tile) for tile in range(game.width * game.height)], 1)
    window = jax.vmap(Bits.pack)(window)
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


CONTRACT = Contract(
    digests={
        "lighthouse-v0": "90d8449f1e2ff8fb",
        "lighthouse-spring-tide-v0": "d8c8bce244a22406",
        "lighthouse-large-v0": "0022a7a801b26cb4",
    },
    returns=lambda game, metrics: metrics["score"],
    sound=sound,
    even_draw=lambda game, boards: (boards["exit"][:, 0] // 2, game.width // 2),
    disguise=disguise,
    other_size={"width": 25, "height": 15, "key_count": 5},
    reorder="runners may swap and share tiles, and the lower seat takes a contested key",
)
