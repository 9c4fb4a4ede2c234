"""Finding and naming the first place where two pieces of plain data disagree."""

import dataclasses
import json
import math
from typing import Any, NamedTuple

from heistjax.errors import quote

TOLERANCE = 1e-5
_FLOAT32_ROUNDING = 2**-22  # it exceeds the tolerance only for values above 42

ABSENT = ...  # stands for a field or entry that one side lacks


class Mismatch(NamedTuple):
    field: str
    found: Any
    expected: Any


@dataclasses.dataclass(frozen=True)
class Difference:
    """A disagreement in one episode."""

    seed: int
    tick: int
    field: str  # a path, like `state.positions[1][0]`
    values: dict[str, Any]  # by who gave them; a side that lacks the field has `...`
    source: str  # the kind of play, or the file and line

    def __str__(self) -> str:
        sides = ", ".join(f"{_shown(value)} in {side}" for side, value in self.values.items())
        return f"{self.source}, seed {self.seed}, tick {self.tick}: {self.field} is {sides}"

    def as_json(self) -> dict[str, Any]:
        values = {side: value for side, value in self.values.items() if value is not ABSENT}
        # A file's 1e999 reads as infinity, which JSON cannot hold.
        return vars(self) | {"values": json.loads(json.dumps(values), parse_constant=str)}


def _shown(value: Any) -> str:
    text = "absent" if value is ABSENT else json.dumps(value)  # escapes all but ASCII
    return (text if len(text) <= 120 else text[:117] + "...").replace("\x7f", "\\u007f")


def rewards_size(outcome: Any) -> float:
    """Returns the size of the largest reward in a plain outcome."""
    return max((abs(x) for own in outcome["reward"].values() for x in own), default=0.0)


def mismatch(
    found: Any, expected: Any, field: str = "", *, partial: bool = False, summed: float = 0.0
) -> Mismatch | None:
    """Returns the first disagreement, or None. With `partial`, `found` may omit keys but add none.

    Values must be equal, except where `expected` is a float. True and false equal 1 and 0.
    An outcome's floats may be what is left of a sum of larger terms, whose sizes are `summed`.
    """
    if found == expected:
        return None
    if isinstance(found, dict) and isinstance(expected, dict):
        keys = [key for key in expected if key in found or not partial]
        keys += [key for key in found if key not in expected]
        parts = [(_path(field, k), found.get(k, ABSENT), expected.get(k, ABSENT)) for k in keys]
    elif isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        parts = [(f"{field}[{i}]", item, expected[i]) for i, item in enumerate(found)]
    else:
        size = summed if field.startswith("outcome.") else 0.0
        return None if _close(found, expected, size) else Mismatch(field, found, expected)
    for path, one, other in parts:
        if wrong := mismatch(one, other, path, partial=partial, summed=summed):
            return wrong
    return None


def _path(field: str, key: str) -> str:
    if not (key.isascii() and key.isidentifier() and len(key) <= 60):
        return f"{field}[{quote(key)}]"
    return f"{field}.{key}" if field else key


def _close(found: Any, expected: Any, summed: float) -> bool:
    if not (isinstance(expected, float) and isinstance(found, int | float) and abs(found) < 1e300):
        return False
    least = max(TOLERANCE, summed * _FLOAT32_ROUNDING)
    return math.isclose(found, expected, rel_tol=_FLOAT32_ROUNDING, abs_tol=least)
