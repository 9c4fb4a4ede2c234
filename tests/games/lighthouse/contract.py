import numpy as np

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


CONTRACT = Contract(
    digests={
        "lighthouse-v0": "90d8449f1e2ff8fb",
        "lighthouse-spring-tide-v0": "d8c8bce244a22406",
        "lighthouse-large-v0": "0022a7a801b26cb4",
    },
    returns=lambda game, metrics: metrics["score"],
    sound=sound,
    even_draw=lambda game, boards: (boards["exit"][:, 0] // 2, game.width // 2),
    other_size={"width": 25, "height": 15, "key_count": 5},
    reorder="runners may swap and share tiles, and the lower seat takes a contested key",
)
