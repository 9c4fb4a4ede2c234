import numpy as np

from tests.conformance.contract import Contract
from tests.games.heist32 import contract as usual


def sound(game, boards):
    extra = boards["extra_tick"]
    promised = (extra == -1) | ((extra >= 64) & (extra < 96))
    return promised & usual.sound(game, boards | {"extra_tick": np.full_like(extra, -1)})


CONTRACT = Contract(
    digests={"heist32-static-v0": "765282dd9404c1c2"},
    returns=usual.CONTRACT.returns,
    sound=sound,
    even_draw=usual.even_draw,
    other_size={"timelock": False},
    reorder="each seat has its own tips, and its own item to pick up",
)
