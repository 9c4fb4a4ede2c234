"""Finding and naming the places where two pieces of plain data disagree."""

import dataclasses
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from heistjax._util.tables import printable
from heistjax.errors import InputError, quote

TOLERANCE = 1e-5
_FLOAT32_ROUNDING = 2**-22  # it exceeds the tolerance only for values above 42

ABSENT = ...  # stands for a field or entry that one side lacks


class Mismatch(NamedTuple):
    field: str
    found: Any
    expected: Any


@dataclasses.dataclass(frozen=True)
class Field:
    """One field that differs, by its first entry that does."""

    field: str  #: that entry's path, like `state.positions[1][0]`
    values: dict[str, Any]  #: by who gave them; a side that lacks the field has `...`
    before: Any  #: its value one tick earlier, or `...` if it had none
    entries: int  #: how many of the field's entries differ

    def __str__(self) -> str:
        sides = ", ".join(f"{_shown(value)} in {side}" for side, value in self.values.items())
        before = "" if self.before is ABSENT else f"; it was {_shown(self.before)}"
        more = f"; {self.entries - 1:,} more of its entries differ" * (self.entries > 1)
        return f"{self.field} is {sides}{before}{more}"


@dataclasses.dataclass(frozen=True)
class Difference:
    """The first disagreement in one episode."""

    seed: int
    tick: int
    field: str  #: the first that differs, as a path
    values: dict[str, Any]  #: by who gave them; a side that lacks the field has `...`
    source: str  #: the kind of play, or the file and line
    fields: tuple[Field, ...] = ()  #: in a file, every field that differs on that tick
    actions: dict[str, Any] | None = None  #: by seat and head, the names of what led there

    def __str__(self) -> str:
        first = Field(self.field, self.values, ABSENT, 1)
        return f"{self.source}, seed {self.seed}, tick {self.tick}: {first}"

    def lines(self) -> list[str]:
        """Returns all that is known of it, as printable lines."""
        chosen = (
            f"{seat} " + ", ".join(f"{head}={name}" for head, name in own.items())
            for seat, own in (self.actions or {}).items()
        )
        more = [printable(f"after {'; '.join(chosen)}")] * bool(self.actions)
        return [str(self), *(f"  {x}" for x in (*more, *self.fields))]

    def as_json(self) -> dict[str, Any]:
        def present(node: Any) -> Any:
            if isinstance(node, dict):
                return {name: present(x) for name, x in node.items() if x is not ABSENT}
            return list(map(present, node)) if isinstance(node, tuple) else node

        # A file's 1e999 reads as infinity, which JSON cannot hold.
        return dict(json.loads(json.dumps(present(dataclasses.asdict(self))), parse_constant=str))


def name_of(path: str) -> str:
    """Returns the field that holds the entry at `path`, with no indices."""
    return re.sub(r"\[\d+\]", "", path)


class Ignored:
    """Fields that are not to count, by any run of the words in their paths."""

    def __init__(self, names: str | Iterable[str]) -> None:
        self.names = [names] if isinstance(names, str) else list(names)
        for name in self.names:
            if not isinstance(name, str) or not all(name.split(".")) or name != name_of(name):
                raise InputError(f"cannot ignore {quote(name)}: name a field, like state.clock")

    def kept(self, found: Iterable[Mismatch]) -> list[Mismatch]:
        def counts(path: str) -> bool:
            words = re.sub(r"\['(.*?)'\]", r".\1", name_of(path))
            return not any(f".{name}." in f".{words}." for name in self.names)

        return [x for x in found if counts(x.field)]


def by_field(found: Iterable[Mismatch], side: str, before: Callable[[str], Any]) -> list[Field]:
    """Returns a file's mismatches with `side` by field. `before` gives a path's earlier value."""
    fields: dict[str, list[Mismatch]] = {}
    for wrong in found:
        fields.setdefault(name_of(wrong.field), []).append(wrong)
    return [
        Field(path, {"the file": theirs, side: ours}, before(path), 1 + len(rest))
        for (path, theirs, ours), *rest in fields.values()
    ]


def at(data: Any, path: str) -> Any:
    """Returns the value at `path`, or `ABSENT`."""
    try:
        for key in re.findall(r"[^.[\]]+", path):
            data = data[int(key) if isinstance(data, list) else key]
    except (LookupError, TypeError, ValueError):
        return ABSENT
    return data


def _shown(value: Any) -> str:
    text = "absent" if value is ABSENT else json.dumps(value)  # escapes all but ASCII
    return (text if len(text) <= 120 else text[:117] + "...").replace("\x7f", "\\u007f")


def rewards_size(outcome: Any) -> float:
    """Returns the size of the largest reward in a plain outcome."""
    return max((abs(x) for own in outcome["reward"].values() for x in own), default=0.0)


def mismatch(found: Any, expected: Any, field: str = "", **options: Any) -> Mismatch | None:
    """Returns the first of the `mismatches`, or None."""
    return None if found == expected else next(mismatches(found, expected, field, **options), None)


def mismatches(
    found: Any, expected: Any, field: str = "", *, partial: bool = False, summed: float = 0.0
) -> Iterator[Mismatch]:
    """Yields each disagreement. With `partial`, `found` may omit keys but add none.

    Values must be equal, except where `expected` is a float. True and false equal 1 and 0.
    An outcome's floats may be what is left of a sum of larger terms, whose sizes are `summed`.
    """
    if found == expected:
        return
    if isinstance(found, dict) and isinstance(expected, dict):
        keys = [key for key in expected if key in found or not partial]
        keys += [key for key in found if key not in expected]
        parts = [(_path(field, k), found.get(k, ABSENT), expected.get(k, ABSENT)) for k in keys]
    elif isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        parts = [(f"{field}[{i}]", item, expected[i]) for i, item in enumerate(found)]
    else:
        if not _close(found, expected, summed if field.startswith("outcome.") else 0.0):
            yield Mismatch(field, found, expected)
        return
    for path, one, other in parts:
        if one != other:
            yield from mismatches(one, other, path, partial=partial, summed=summed)


def _path(field: str, key: str) -> str:
    if not (key.isascii() and key.isidentifier() and len(key) <= 60):
        return f"{field}[{quote(key)}]"
    return f"{field}.{key}" if field else key


def _close(found: Any, expected: Any, summed: float) -> bool:
    if not (isinstance(expected, float) and isinstance(found, int | float) and abs(found) < 1e300):
        return False
    least = max(TOLERANCE, summed * _FLOAT32_ROUNDING)
    return math.isclose(found, expected, rel_tol=_FLOAT32_ROUNDING, abs_tol=least)
