"""The error that bad input raises, and the checks that every entry point shares."""

import difflib
import operator
from collections.abc import Callable, Iterable
from typing import Any

LAST_SEED = 2**32 - 1

Progress = Callable[[int, int], object] | None  # called with the work done and its total


class InputError(ValueError):
    """Input that cannot be used. The message is one line that names the cause and the fix."""


class LostHostError(InputError):
    def __init__(self) -> None:
        super().__init__(
            "another host was lost, or never joined. What was saved is whole: check that host's "
            "log, and start the same command again on all (train needs --resume)"
        )


def missing_extra(feature: str, extra: str) -> InputError:
    return InputError(
        f'{feature} needs an extra: run pip install ".[{extra}]" in the source folder'
    )


def quote(value: object, limit: int = 60) -> str:
    """A user's value for a message: on one short line, with control characters escaped."""
    text = repr(value)
    return text if len(text) <= limit else text[: limit - 3] + "..."


def unknown(kind: str, name: object, valid: Iterable[str]) -> InputError:
    """The error for a name that is not among `valid`, with the nearest ones first."""
    names = list(valid)
    typed = str(name)[:100].lower()
    near = difflib.get_close_matches(typed, names, n=3, cutoff=0.6)
    near = near or [known for known in names if typed and typed in known][:3]
    hint = f": did you mean {' or '.join(near)}? " if near else ". "
    choices = f"Choose from: {', '.join(names)}" if names else "There are none to choose from"
    return InputError(f"unknown {kind} {quote(name)}{hint}{choices}")


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    """`value` as an int from `low` to `high`. A float is accepted if it is whole, like 1e6."""
    try:
        whole = isinstance(value, float) and value.is_integer()
        number = int(value) if whole else operator.index(value)
    except TypeError:
        number = None
    if number is None or isinstance(value, bool) or not low <= number <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high}, not {quote(value)}")
    return number


def seed_range(first_seed: Any, seeds: Any) -> range:
    """`seeds` consecutive seeds from `first_seed`, all of them valid."""
    first = whole_number("the first seed", first_seed, 0, LAST_SEED)
    count = whole_number("the number of seeds", seeds, 1, LAST_SEED + 1)
    if first + count - 1 > LAST_SEED:
        raise InputError(
            f"{count} seeds from {first} run past the last seed, {LAST_SEED}: "
            "ask for fewer or start lower"
        )
    return range(first, first + count)


def checked_progress(progress: Any) -> Callable[[Any, int], object]:
    """`progress`, or for None a function that does nothing."""
    if progress is not None and not callable(progress):
        raise InputError(f"progress must be a function of (done, total), not {quote(progress)}")
    return progress or (lambda done, total: None)
