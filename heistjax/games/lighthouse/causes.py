"""Why each runner did what it did, and why it was lost. `docs/pilot.md` defines the columns."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax._xla.bitboards import select
from heistjax.core import Explainer, Feature, View
from heistjax.games.lighthouse import rules as r
from heistjax.games.lighthouse.chart import Chart, Obs, survey, tiles_of
from heistjax.games.lighthouse.maze import offsets

CAUSES = ("no safe route", "route flooded", "late order", "old order", "time")
NO_SAFE_ROUTE, ROUTE_FLOODED, LATE_ORDER, OLD_ORDER, TIME = range(5)


def explainer(key_count: int) -> Explainer:
    columns = {
        "x": None,
        "y": None,
        "destination": (*(f"key {key + 1}" for key in range(key_count)), "exit"),
        "route": r.MOVES,
        "sent": r.ORDERS,
        "order": r.ORDERS,
        "message_age": None,
        "obstruction": ("wall", "water"),
        "step": (*r.MOVES, "blocked"),
        "cause": CAUSES,
    }
    target, obeying = Feature("target", (r.RUNNERS,), 0, key_count), Feature("obeying", (), 0, 1)
    return Explainer("runner", columns, _rows, {"keeper": (target,), "runner": (obeying,)})


def _rows(views: dict[str, View], intents: dict[str, dict[str, Array]]) -> dict[str, Array]:
    seen = jax.tree.map(lambda x: x[:, 0], views["keeper"].obs)
    chart = survey(jax.tree.map(lambda x: x[0], seen))
    seen = {name: x.astype(jnp.int32) for name, x in seen.items()}
    now, after = ({k: x[ticks] for k, x in seen.items()} for ticks in (slice(-1), slice(1, None)))
    tiles, orders = tiles_of(now["positions"], chart.width), now["orders"]
    age = jnp.broadcast_to(now["message_age"][:, None], orders.shape)

    known = "target" in intents["keeper"]
    target = intents["keeper"].get("target", jnp.full_like(tiles, chart.key_count)).astype("i4")
    spot = chart.at(target, tiles)
    obeying = [
        intents[f"runner_{i + 1}"].get("obeying", orders[:, i] != r.NO_ORDER)
        for i in range(r.RUNNERS)
    ]
    in_force = jnp.stack(obeying, 1).astype(bool)

    ahead = tiles + select(orders - 1, offsets(chart.width))
    is_floor = (orders - 1 == r.WAIT) | (spot.sides >> (orders - 1 & 3) & 1 == 1)
    is_wet = ahead >= now["waterline"][:, None] * chart.width
    step = jnp.where(after["blocked"] == 1, len(r.MOVES), after["last_move"])
    blame = jnp.where(in_force & (age > 1), OLD_ORDER, LATE_ORDER)
    return {
        "x": now["positions"][..., 0],
        "y": now["positions"][..., 1],
        "destination": jnp.where(known, target, -1),
        "route": jnp.where(known, spot.way, -1),
        "sent": jnp.where(after["message_age"][:, None] == 1, after["orders"], -1),
        "order": jnp.where(in_force, orders, -1),
        "message_age": age,
        "obstruction": jnp.where(in_force & (~is_floor | is_wet), is_floor, -1),
        "step": step,
        "cause": _causes(chart, now, after, target, jnp.where(step == spot.way, -1, blame)),
    }


def _spare(chart: Chart, target: Array, tile: Array, clock: Array | int) -> Array:
    """Returns the clock units to spare on the way to `target`, and from there to the exit."""
    there, onward = chart.at(target, tile), chart.at(chart.key_count, chart.targets[target])
    return jnp.minimum(there.latest, onward.latest - there.distance) - clock


def _causes(chart: Chart, now: Obs, after: Obs, target: Array, blame: Array) -> Array:
    """Returns a cause on each lost runner's last tick. `blame` marks the ticks of wrong steps."""
    tiles, ticks = tiles_of(now["positions"], chart.width), np.arange(len(target))[:, None]
    present = (now["status"] == r.ACTIVE) & (after["tick"] > now["tick"])[:, None]

    def last(flags: Array) -> Array:
        return jnp.where(flags, ticks, -1).max(0)

    def on(tick: Array, values: Array) -> Array:
        return jnp.where(ticks == tick, values, 0).sum(0)

    end = last(present)
    safe = last(present & (_spare(chart, target, tiles, now["clock"][:, None]) >= 0))
    turn = jnp.minimum(safe + 1, end)  # the first tick after which it was never safe again
    slip = on(safe, blame)
    slipped = (safe >= 0) & (slip >= 0) & (on(safe, target) == on(turn, target))
    cause = jnp.where(slipped, slip, ROUTE_FLOODED)

    # As things stood at the start: for each target, whether any runner could fetch it and leave.
    possible = _spare(chart, jnp.arange(chart.key_count + 1)[:, None], tiles[:1], 0) >= 0
    hopeless = ~possible[-1] | ~possible.any(1)[on(turn, target)]
    cause = jnp.where(hopeless, NO_SAFE_ROUTE, cause)

    fate = after["status"][-1]
    waited = (fate == r.ACTIVE) | (on(end, after["waterline"][:, None]) == 0)
    cause = jnp.where(waited, TIME, cause)
    return jnp.where((ticks == end) & (fate != r.ESCAPED), cause, -1)
