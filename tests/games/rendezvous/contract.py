from tests.conformance.contract import Contract


def even_draw(game, boards):
    first, second = boards["watched"].T
    return 2 * first + (second - first - 1) % 3, 6


CONTRACT = Contract(
    digests={"rendezvous-v0": "3eb60f41f10450c1"},
    returns=lambda game, metrics: metrics["success"],
    sound=lambda game, boards: boards["watched"][:, 0] != boards["watched"][:, 1],
    even_draw=even_draw,
    other_size={},  # no setting changes a shape
    reorder="each seat has its own stream of static",
)
