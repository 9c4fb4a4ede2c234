import numpy as np
from scipy import ndimage

from heistjax.games.heist.rules import AGENTS
from tests.conformance.contract import Contract


def returns(game, metrics):
    """The engine adds these up from whole numbers, and not from the rewards."""
    return {agent: metrics[f"return_{agent}"] for agent in AGENTS}


def sound(game, boards):
    """One walled-in piece of floor, with each thing on a tile of its own and the starts close."""
    floor, edges = boards["floor"], [0, -1]
    walled = ~(floor[:, edges].any((1, 2)) | floor[:, :, edges].any((1, 2)))
    pieces = ndimage.label(floor.reshape(-1, game.side))[0].reshape(len(floor), -1).max(1)
    things = np.stack([boards[name] for name in ("terminal", "loot", "exit")], 1)
    others = [boards[name] for name in ("cameras", "doors", "starts", "guard_starts")]
    x, y = np.concatenate([things, *others], 1).astype(int).T
    placed = ((floor[np.arange(len(floor)), y, x] == 1) | (x < 0)).all(0)
    codes = np.sort(x + game.side * y, 0)
    distinct = ((np.diff(codes, axis=0) > 0) | (codes[1:] < 0)).all(0)
    together = np.ptp(boards["starts"], 1).max(1) < 8
    return walled & (np.diff(pieces, prepend=0) == 1) & placed & distinct & together


def even_draw(game, boards):
    """The reading order of the terminal, the loot and the exit."""
    a, b, c = (boards[name] @ [1, game.side] for name in ("terminal", "loot", "exit"))
    return 2 * ((a > b).astype(int) + (a > c)) + (b > c), 6


CONTRACT = Contract(
    digests={
        "heist-alarm-tiny-v0": "d4e5b3c04ff599a9",
        "heist-alarm-small-v0": "948092eea4990d9f",
        "heist-alarm-medium-v0": "8c9d595fd01254f1",
        "heist-alarm-large-v0": "19bb6a18866fc92e",
        "heist-alarm-v0": "19afd617c5ed284d",
    },
    returns=returns,
    sound=sound,
    even_draw=even_draw,
    other_size={"side": 64, "guards": 12, "cameras": 8, "doors": 8, "compass": False},
    reorder="agents act one after another, as test_rules.py shows",
    skip=("masks",),  # for the same reason
)
