"""Lighthouse's settings, codes and roles."""

import itertools
from typing import Any

from heistjax._util.settings import setting
from heistjax._xla.nodes import Node
from heistjax.core import Feature, Head, Role, Word

RUNNERS = 3
MOST_TICKS = 100

MOVES = ("N", "E", "S", "W", "WAIT")  # turning right adds 1, modulo 4
NORTH, EAST, SOUTH, WEST, WAIT = range(5)

ORDERS = ("none", *MOVES)  # an order is its move plus 1
NO_ORDER = 0

STATUSES = ("active", "escaped", "drowned")
ACTIVE, ESCAPED, DROWNED = range(3)

ENDINGS = ("running", "complete", "timeup")
RUNNING, COMPLETE, TIMEUP = range(3)

GLYPHS = ".#~KEO123@"
FLOOR, WALL, WATER, KEY, EXIT_SHUT, EXIT_OPEN, FIRST_RUNNER = range(7)
SELF = 9

ORDER_HEADS = tuple(f"order_{runner + 1}" for runner in range(RUNNERS))


class Rules(Node):
    """The traced settings."""

    tide_delay: int = setting(10, "clock units before the tide starts counting", low=0, high=40)
    tide_period: int = setting(7, "clock units for each flooded row", low=1, high=12)
    max_ticks: int = setting(45, "most ticks in an episode", low=4, high=55)


class LongRules(Rules):
    """For the large board, which the original's longest episode is too short to finish."""

    max_ticks: int = setting(MOST_TICKS, "most ticks in an episode", low=4, high=MOST_TICKS)


def flood_clock(height: int, rules: Rules) -> Any:
    """Returns the clock at which the top row floods."""
    return rules.tide_delay + height * rules.tide_period


def roles(width: int, height: int, key_count: int) -> tuple[Role, Role]:
    side = max(width, height) - 1
    known_to_all = (
        Feature("tick", (), 0, MOST_TICKS),
        Feature("max_ticks", (), 4, MOST_TICKS),
        Feature("gate_open", (), 0, 1),
        Feature("orders", (RUNNERS,), 0, len(ORDERS) - 1, categorical=True),  # the standing message
        Feature("message_age", (), -1, MOST_TICKS),  # 1 while in the inbox; -1 before any message
    )
    keeper = Role(
        "keeper",
        seats=("keeper",),
        heads=(
            Head("transmit", ("no", "yes"), idle=0),
            *(Head(name, ORDERS, idle=NO_ORDER) for name in ORDER_HEADS),
        ),
        features=(
            Feature("map", (height, width), 0, SELF - 1, categorical=True),
            Feature("exit", (2,), 0, side),
            Feature("keys", (key_count, 2), -1, side),  # (-1, -1) once picked up
            Feature("positions", (RUNNERS, 2), -1, side),  # (-1, -1) once off the board
            Feature("status", (RUNNERS,), 0, DROWNED, categorical=True),
            Feature("keys_held", (RUNNERS,), 0, key_count),
            Feature("last_move", (RUNNERS,), 0, WAIT, categorical=True),
            Feature("blocked", (RUNNERS,), 0, 1),
            Feature("clock", (), 0, 2 * MOST_TICKS, "int16"),
            Feature("waterline", (), 0, height),
            Feature("tide_delay", (), 0, 40),
            Feature("tide_period", (), 1, 12),
            *known_to_all,
        ),
    )
    runner = Role(
        "runner",
        seats=tuple(f"runner_{runner + 1}" for runner in range(RUNNERS)),
        heads=(Head("move", MOVES, idle=WAIT),),
        features=(
            Feature("window", (3, 3), 0, SELF, categorical=True),
            Feature("seat", (), 0, RUNNERS - 1, categorical=True),
            Feature("keys_held", (), 0, key_count),
            Feature("team_keys", (), 0, key_count),
            Feature("key_count", (), 1, 5),
            Feature("last_move", (), 0, WAIT, categorical=True),
            Feature("blocked", (), 0, 1),
            *known_to_all,
        ),
    )
    return keeper, runner


def keeper_words() -> list[Word]:
    """Returns silence, then every message. Orders that are not transmitted mean nothing."""
    messages = itertools.product(range(len(ORDERS)), repeat=RUNNERS)
    return [{}, *(dict(zip(ORDER_HEADS, orders, strict=True), transmit=1) for orders in messages)]


def state_features(width: int, height: int, key_count: int) -> tuple[Feature, ...]:
    """Returns the state's features, most of which are the keeper's own."""
    side = max(width, height) - 1
    seen = {feature.name: feature for feature in roles(width, height, key_count)[0].features}
    return (
        Feature("floor", (height, width), 0, 1),
        seen["exit"],
        Feature("starts", (RUNNERS, 2), 0, side),
        Feature("keys", (key_count, 2), 0, side),
        *(seen[name] for name in ("tick", "clock", "waterline", "positions", "status")),
        *(seen[name] for name in ("last_move", "blocked", "keys_held")),
        Feature("keys_left", (key_count,), 0, 1),
        *(seen[name] for name in ("gate_open", "orders", "message_age")),
        Feature("messages", (), 0, MOST_TICKS),
        Feature("ending", (), 0, TIMEUP, categorical=True),
    )
