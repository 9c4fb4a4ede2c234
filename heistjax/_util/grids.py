"""A grid of settings, checked and expanded alike for sweeps, pages and training."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from heistjax.errors import InputError, quote

Grid = Mapping[str, Iterable[Any]] | None
Axes = dict[str, list[Any]]


def by_name(given: Any) -> Mapping[str, Any]:
    """Returns a grid or a dictionary of settings, which is empty for None."""
    if not isinstance(given, Mapping | None):
        raise InputError(f"settings and grids are dictionaries by name, not {quote(given)}")
    return given or {}


def axes(grid: Mapping[str, Any], fixed: Iterable[str], most: int) -> Axes:
    """Returns each setting's values as a list, if they make at most `most` points."""
    for name in fixed:
        if name in grid:
            raise InputError(f"{name} is both set and in the grid: keep one")
    found = {}
    for name, given in grid.items():
        listed = isinstance(given, Iterable) and not isinstance(given, str)
        if not listed or getattr(given, "ndim", 1) == 0:
            raise InputError(f"the grid needs a list of values for {name}, not {quote(given)}")
        found[name] = list(itertools.islice(given, most + 1))
        if not found[name]:
            raise InputError(f"the grid has no values for {name}: give at least one")
    if math.prod(map(len, found.values())) > most:
        raise InputError(f"this grid may have at most {most:,} points: split it")
    return found


def checked(given: Axes, check: Callable[[str, Any], Any]) -> Axes:
    """Returns `given` with `check(name, value)` in place of each value. None may come twice."""
    found: dict[str, dict[Any, None]] = {name: {} for name in given}
    for name, values in given.items():
        for value in (check(name, x) for x in values):
            if value in found[name]:
                raise InputError(f"the grid has {name}={quote(value)} twice: keep one")
            found[name][value] = None
    return {name: list(values) for name, values in found.items()}


def points(given: Axes) -> list[dict[str, Any]]:
    """Returns every combination, with the last setting changing fastest."""
    return [dict(zip(given, x, strict=True)) for x in itertools.product(*given.values())]
