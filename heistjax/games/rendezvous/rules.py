"""The settings, the role and the state of the rendezvous game."""

from typing import NamedTuple

from jax import Array

from heistjax import Feature, Head, Node, Role, setting

PLACES = "ABC"
SEATS = ("spy_1", "spy_2")
TOKENS = ("silence", "x", "yy")
COSTS = (0, *map(len, TOKENS[1:]))
MOVES = ("wait", *PLACES)
SILENCE = WAIT = 0
LAST_TICK = 2  # the spies talk on the ticks before it, and go on this one
FULL_BUDGET = LAST_TICK * max(COSTS)

BOARD_STREAM, STATIC_STREAM = 0, 1  # the second spy's static has the stream after that


class Rules(Node):
    budget: int = setting(2, "characters that each spy may send", low=0, high=FULL_BUDGET)
    static: float = setting(0.5, "the chance that a token is billed and lost", low=0, high=1)
    max_ticks: int = setting(LAST_TICK + 1, "the tick limit; the game needs 3", low=1, high=100)


class State(NamedTuple):
    """After the first three, each field is int32[2], by spy."""

    seed: Array
    tick: Array
    done: Array
    watched: Array  # the place that it knows to be watched
    spent: Array  # characters
    sent: Array  # its token of the last tick
    heard: Array  # its partner's, if that arrived
    went: Array  # as on the head `go`

    @property
    def truncated(self) -> Array:
        return self.done & (self.tick <= LAST_TICK)


ROLE = Role(
    "spy",
    SEATS,
    (Head("go", MOVES, idle=WAIT), Head("token", TOKENS, idle=SILENCE)),
    (
        Feature("watched", (), 0, len(PLACES) - 1, categorical=True),
        Feature("seat", (), 0, len(SEATS) - 1, categorical=True),
        Feature("tick", (), 0, LAST_TICK + 1, categorical=True),
        Feature("budget", (), 0, FULL_BUDGET, categorical=True),
        Feature("heard", (), 0, len(TOKENS) - 1, categorical=True),
    ),
)

STATE_FEATURES = (
    Feature("watched", (2,), 0, len(PLACES) - 1, categorical=True),
    Feature("tick", (), 0, LAST_TICK + 1, categorical=True),
    Feature("budget", (2,), 0, FULL_BUDGET),
    Feature("sent", (2,), 0, len(TOKENS) - 1, categorical=True),
    Feature("heard", (2,), 0, len(TOKENS) - 1, categorical=True),
    Feature("went", (2,), 0, len(MOVES) - 1, categorical=True),
)
