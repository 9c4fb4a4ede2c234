"""The errors that the package raises, and the checks that every entry point shares."""

import difflib
import errno
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

LAST_SEED = 2**32 - 1
NO_ROOM = (errno.ENOSPC, errno.EDQUOT)  # the system's errors for a full disk

Progress = Callable[[int, Any], object] | None  # called with the work done, and its total or None


class InputError(ValueError):
    """Input that cannot be used. The message is one line that names the cause and the fix."""


class TransientError(InputError):
    """A failure that is no fault of the input, so the same call may work later.

    It means that a server is down or busy, a host was lost, a folder is in use, or a disk is full.
    """


class DivergedError(InputError):
    """Training's loss turned NaN. The same recipe and seed would do so again."""


class LostHostError(TransientError):
    def __init__(self, cause: str) -> None:
        super().__init__(
            "another host was lost, or cannot be reached. What was saved is whole: check that host "
            "and the network, and start the same command again on all (train needs --resume). "
            f"JAX said: {quote(cause, 300)}"
        )


class PolicyError(InputError):
    """A user's `PythonPolicy` raised its `__cause__`, whose traceback the command line shows."""


@contextmanager
def error_context(place: str) -> Iterator[None]:
    """Put `place` before the message of an `InputError`, which keeps its class."""
    try:
        yield
    except InputError as error:
        error.args = (f"{place}: {error}",)
        raise


def from_os(error: OSError, action: str, remedy: str) -> InputError:
    """Returns the error to raise for `error`: a `TransientError` if it means a full disk."""
    full = error.errno in NO_ROOM
    message = f"cannot {action}: {error.strerror or error}. {remedy}"
    return (TransientError if full else InputError)(message)


def missing_extra(feature: str, extra: str) -> InputError:
    return InputError(
        f'{feature} needs an extra: run pip install ".[{extra}]" in the source folder'
    )


def quote(value: object, limit: int = 60) -> str:
    """Returns a user's value for a message: on one short line, with controls escaped."""
    text = repr(value)
    return text if len(text) <= limit else text[: limit - 3] + "..."


def unknown(kind: str, name: object, valid: Iterable[str]) -> InputError:
    """Returns the error for a name that is not among `valid`, with the nearest ones first."""
    names = list(valid)
    typed = str(name)[:100].lower()
    near = difflib.get_close_matches(typed, names, n=3, cutoff=0.6)
    near = near or [known for known in names if typed and typed in known][:3]
    hint = f": did you mean {' or '.join(near)}? " if near else ". "
    choices = f"Choose from: {', '.join(names)}" if names else "There are none to choose from"
    return InputError(f"unknown {kind} {quote(name)}{hint}{choices}")


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    """Returns `value` as an int from `low` to `high`. It may be a whole float, like 1e6."""
    try:
        whole = isinstance(value, float) and value.is_integer()
        number = int(value) if whole else operator.index(value)
    except TypeError:
        number = None
    if number is None or isinstance(value, bool) or not low <= number <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high}, not {quote(value)}")
    return number


def seed_range(first_seed: Any, seeds: Any) -> range:
    """Returns `seeds` consecutive seeds from `first_seed`, all of them valid."""
    first = whole_number("the first seed", first_seed, 0, LAST_SEED)
    count = whole_number("the number of seeds", seeds, 1, LAST_SEED + 1)
    if first + count - 1 > LAST_SEED:
        raise InputError(
            f"{count} seeds from {first} run past the last seed, {LAST_SEED}: "
            "ask for fewer or start lower"
        )
    return range(first, first + count)


def checked_progress(progress: Any, name: str = "progress") -> Callable[[Any, Any], object]:
    """Returns `progress`, or for None a function that does nothing."""
    if progress is not None and not callable(progress):
        raise InputError(f"{name} must be a function of two arguments, not {quote(progress)}")
    return progress or (lambda done, total: None)


def require_keys(kind: str, given: Any, names: Sequence[str]) -> None:
    if not isinstance(given, Mapping):
        raise InputError(f"actions need a dictionary by {kind}, with {', '.join(names)}")
    for name in given:
        if name not in names:
            raise unknown(kind, name, names)
    for name in names:
        if name not in given:
            raise InputError(f"the actions lack the {kind} {name}: give {', '.join(names)}")
