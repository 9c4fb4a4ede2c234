"""Checks of what a game declares: its roles, metrics and rules, and its seats' knowledge."""

import dataclasses
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax.core.game import Game
from heistjax.core.specs import Feature, Head, Role, State, View
from heistjax.core.tracer_errors import tracer_errors_explained
from heistjax.core.validation import require, require_names
from heistjax.errors import error_context, quote

# Columns of a sweep's table, and totals of a training report.
_RESERVED = ("seed", "game", "team", "side", "episodes", "live_steps")


def check_declarations(game: Game) -> None:
    require(
        isinstance(game.id, str), f"its id is {quote(game.id)}: make it text, such as 'mine-v0'"
    )
    for field in dataclasses.fields(game):
        require(
            field.name not in ("roles", "metric_names", "summary", "legend"),
            f"{field.name} has a type annotation, which makes it a field: remove the annotation",
        )
    plain = (numbers.Number, np.ndarray, np.generic, jax.Array)
    require(
        hasattr(game.rules, "max_ticks")
        and all(isinstance(x, plain) for x in jax.tree.leaves(game.rules)),
        "its rules must be a heistjax.Node of numbers, with max_ticks among them",
    )
    require(
        all(isinstance(x, plain) for x in jax.tree.leaves(game)),
        "it has a field that is no number or array: declare it with setting(..., static=True)",
    )
    names = game.metric_names
    require(_all(names, str) and names, "metric_names must be a tuple of one or more names")
    _distinct("metrics and settings", [*names, *game.declared])
    for name in (*names, *game.declared.keys() - {"side"}):  # that one is saved as setting_side
        require(name not in _RESERVED, f"{name} names a column of results: rename it")
    require(_all(game.roles, Role) and game.roles, "roles must be a tuple of one or more Role")
    for role in game.roles:
        _check_role(role)
    seats = [seat for role in game.roles for seat in role.seats]
    _distinct("roles and seats", seats + [x.name for x in game.roles if x.seats != (x.name,)])


def _check_role(role: Role) -> None:
    for part, kind in {"seats": str, "heads": Head, "features": Feature}.items():
        given = getattr(role, part)
        require(
            _all(given, kind) and (given or part == "features"),
            f"the {part} of {role.name} must be a tuple of {kind.__name__}, not {quote(given)}",
        )
    _distinct(f"heads of {role.name}", [head.name for head in role.heads])
    _distinct(f"features of {role.name}", [feature.name for feature in role.features])
    for head in role.heads:
        require(
            _all(head.choices, str) and head.idle in range(len(head.choices)),
            f"the head {head.name} needs a tuple of names as its choices, and one's number as idle",
        )
    for x in role.features:
        require(_all(x.shape, int), f"the shape of {x.name} must be a tuple of whole numbers")
        require(
            np.dtype(x.dtype).kind in "iu" or (x.real and not x.categorical),
            f"the feature {x.name} is {x.dtype}: views hold whole numbers, or float32 if no code",
        )
        if x.real:
            require(-np.inf < x.low <= x.high < np.inf, f"{x.name} needs finite bounds, low first")
            continue
        limits = np.iinfo(x.dtype)
        require(
            limits.min <= x.low <= x.high <= limits.max,
            f"the feature {x.name} runs from {x.low} to {x.high}, which {x.dtype} cannot hold: "
            "put low before high, or give it a wider dtype",
        )


def knowledge(game: Game, state: State, seen: dict[str, View]) -> dict[str, dict[str, Array]]:
    """Returns the checked result of `game.knowledge`, or {} in a game with no messages."""
    if not game.silence:
        return {}
    with tracer_errors_explained(f"game {game.id}"), error_context(f"game {game.id}"):
        known = game.knowledge(state, seen)
        require_names("knowledge", known, list(game.silence))
        for role in (role for role in game.roles if role.name in known):
            own, seats = known[role.name], len(role.seats)
            require(
                isinstance(own, Mapping) and _all(tuple(own), str),
                f"the knowledge for {role.name} must be a dictionary of arrays, by name",
            )
            for name, x in own.items():
                require(
                    isinstance(x, Array | np.ndarray)
                    and x.shape[:1] == (seats,)
                    and x.dtype.kind in "biu",
                    f"the knowledge {name} for {role.name} must be an array of whole numbers, "
                    f"whose first axis has one entry for each of its {seats} seat(s)",
                )
    return {role: {k: jnp.asarray(x) for k, x in own.items()} for role, own in known.items()}


def _distinct(what: str, names: Sequence[str]) -> None:
    for name in names:
        require(names.count(name) == 1, f"two {what} are named {name}: rename one")


def _all(items: Any, kind: type) -> bool:
    return isinstance(items, tuple) and all(isinstance(item, kind) for item in items)
