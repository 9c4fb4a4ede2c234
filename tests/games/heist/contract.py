import numpy as np
from scipy import ndimage

from tests.conformance.contract import Contract


def returns(game, metrics):
    rules = game.rules
    amounts = {
        "ticks": -rules.step_cost,
        "tagged": rules.tag_bonus,
        "disabled": rules.disable_bonus,
        "secured": rules.secure_bonus,
        "success": rules.win_reward,
        "alarm": -rules.alarm_penalty,
    }
    return sum(metrics[name] * amount for name, amount in amounts.items())


def _things(boards):
    places = np.stack([boards[name] for name in ("terminal", "loot", "exit")], 1)
    return np.concatenate([places, boards["starts"]], 1).astype(int)


def sound(game, boards):
    """One walled-in piece of floor that holds distinct things, and guards who start far away."""
    floor, things, guards = boards["floor"], _things(boards), boards["guard_starts"].astype(int)
    edges = [0, -1]
    walled = ~(floor[:, edges].any((1, 2)) | floor[:, :, edges].any((1, 2)))
    # The boards are stacked into one picture, whose pieces are numbered from the top.
    pieces = ndimage.label(floor.reshape(-1, game.side))[0].reshape(len(floor), -1).max(1)
    connected = np.diff(pieces, prepend=0) == 1

    x, y = np.concatenate([things, guards], 1).T
    on_floor = floor[np.arange(len(floor)), y, x].all(0)
    distinct = np.diff(np.sort(things @ [1, game.side])).all(1)
    # On the first tick each side takes a step and a guard reaches 1 further, so 4 is safe.
    gaps = abs(guards[:, :, None] - boards["starts"][:, None]).sum(-1)
    far = (gaps >= max(4, min(6, game.side // 3))).all((1, 2))
    rooms = (game.min_rooms <= boards["rooms"]) & (boards["rooms"] <= game.max_rooms)
    return walled & connected & on_floor & distinct & far & rooms


def even_draw(game, boards):
    """The side of the diagonal that the first thing off it lies on.

    Boards that are drawn again skew the number of rooms, but a board is as likely as its transpose.
    """
    lean = _things(boards) @ [1, -1]
    return lean[np.arange(len(lean)), (lean != 0).argmax(1)] > 0, 2


CONTRACT = Contract(
    digests={
        "heist-tiny-v0": "73202fc01cdac36a",
        "heist-small-v0": "34e394aeb0438ebe",
        "heist-medium-v0": "119f434a296b6e5c",
        "heist-large-v0": "625da6e17ccf5aa1",
        "heist-v0": "9c96be0cfb6601a0",
    },
    returns=returns,
    sound=sound,
    even_draw=even_draw,
    other_size={"side": 64, "min_rooms": 20, "max_rooms": 25, "guards": 8},
    reorder="no two roles are alike, and test_game.py shows that all act on the masks shown",
)
