import numpy as np

from tests.conformance.contract import Contract


def disguise(game, seat, state, other):
    """The partner's `heard` goes too, since it tells whether the spy's own token arrived."""
    own = np.array(game.roles[0].seats) == seat
    fields = ("watched", "spent", "sent", "heard", "went")
    mixed = {name: np.where(own, getattr(state, name), getattr(other, name)) for name in fields}
    return state._replace(seed=other.seed, **mixed)


def even_draw(game, boards):
    first, second = boards["watched"].T
    return 2 * first + (second - first - 1) % 3, 6


CONTRACT = Contract(
    digests={"rendezvous-v0": "3eb60f41f10450c1"},
    returns=lambda game, metrics: metrics["success"],
    sound=lambda game, boards: boards["watched"][:, 0] != boards["watched"][:, 1],
    even_draw=even_draw,
    disguise=disguise,
    other_size={},  # no setting changes a shape
    reorder="each seat has its own stream of static",
)
