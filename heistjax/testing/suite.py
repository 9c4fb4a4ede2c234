"""`check_game`, and the order of its checks. Each yields what is wrong, and the first stops it."""

import logging
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from heistjax import registry
from heistjax._util import settings
from heistjax.core import Game
from heistjax.errors import LAST_SEED, InputError, quote, unknown, whole_number
from heistjax.provenance.tracing import cache_scope, trace_hash
from heistjax.testing import seeds as seeding
from heistjax.testing import ticks, tracing, views
from heistjax.testing.recording import Recording

Check = Callable[[Recording], Iterator[str]]


def check_game(
    game: str | Game,
    *,
    returns: Callable[..., Any] | None = None,
    disguise: Callable[..., Any] | None = None,
    sound: Callable[..., Any] | None = None,
    reorder: Callable[..., Any] | None = None,
    digest: str | None = None,
    seeds: int = 100_000,
    skip: str | Iterable[str] = (),
    only: str | Iterable[str] | None = None,
) -> None:
    """Check a game for faults that simulators often have.

    The manual's page on writing your own game lists the checks.
    It logs a warning that names those which it had to skip.
    The functions that you give are called with NumPy arrays, whose first axis is the episode.

    Args:
        game: As `make` takes it.
        returns: From the game and the final metrics, what each seat's rewards must add up to:
            [episodes], or by role [episodes] or [episodes, seats].
        disguise: From the game, a seat's name, a state and another episode's, the first state with
            all that the seat may not know taken from the other. Our games have their own, and so
            do those that `derive` makes of them.
        sound: From the game and `describe_board`'s result, or without that hook the first state,
            bool[episodes]: whether each board keeps the rules' promises.
        reorder: From the game, a state and actions, both with the seats in another order, and a
            function that orders the next state back.
        digest: That of its episodes, which must never change. Give "" to be told it.
        seeds: How many first states to check.
        skip, only: Names of checks to leave out, or the only ones to run.
    Raises:
        AssertionError: At the first fault, with where it shows and how to mend it.
        InputError: For an unknown game or check, or one in `only` that lacks what it needs.
    """
    count = whole_number("the number of seeds", seeds, 1, LAST_SEED)
    given = {"returns": returns, "disguise": disguise, "sound": sound, "reorder": reorder}
    for name, function in given.items():
        if function is not None and not callable(function):
            raise InputError(f"{name} must be a function, not {quote(function)}")
    game = registry.find(game)
    reference = game.reference_engine or registry.reference_of(game)
    checks: dict[str, Check | str] = {  # text names what a check lacks, if it cannot run
        "types": tracing.types,
        "randomness": tracing.randomness,
        "retracing": tracing.retracing,
        "starts": lambda play: seeding.starts(play, count, sound),
        "endings": ticks.endings,
        "limit": ticks.limit,
        "finite": ticks.finite,
        "frozen": ticks.frozen,
        "ranges": views.ranges,
        "masks": ticks.masks,
        "returns": _optional(ticks.returns, returns, "returns="),
        "leaks": _optional(views.leaks, disguise or game._disguise, "disguise="),
        "order": _optional(ticks.order, reorder, "reorder="),
        "state_features": views.state_features,
        "drawing": views.drawing,
        "packing": ticks.packing,
        "neighbours": seeding.neighbours,
        "batches": seeding.batches,
        "x64": seeding.x64,
        "sizes": _sizes,
        "parity": "a reference_engine" if reference is None else seeding.parity,
        "digest": _optional(seeding.digest, digest, "digest="),
    }
    wanted = _names(checks if only is None else only, checks) - _names(skip, checks)
    lacking = {name: x for name, x in checks.items() if name in wanted and isinstance(x, str)}
    if lacking and only is not None:
        name, need = next(iter(lacking.items()))
        raise InputError(f"the check {name} cannot run without {need}: add that")
    chosen = {name: x for name, x in checks.items() if name in wanted and not isinstance(x, str)}
    for name, fault in _faults(game, chosen):
        raise AssertionError(f"{game.id} fails the check {name}: {fault}")
    if lacking:
        skipped = ", ".join(f"{name} (it needs {need})" for name, need in lacking.items())
        logging.getLogger("heistjax").warning(f"{game.id} passes, but check_game skipped {skipped}")


def _optional(check: Callable[..., Iterator[str]], argument: Any, need: str) -> Check | str:
    """Returns `check` with its `argument` bound, or `need` if that was not given."""
    return need if argument is None else lambda play: check(play, argument)


def _names(given: str | Iterable[str], known: dict[str, Check | str]) -> set[str]:
    names = [given] if isinstance(given, str) else list(given)
    for name in names:
        if name not in known:
            raise unknown("check", name, known)
    return set(names)


def _faults(game: Game, checks: dict[str, Check]) -> list[tuple[str, str]]:
    """Returns a list of the first fault, after its check's name, or an empty list."""
    name = "types"  # what `make` and the base class refuse by themselves
    try:
        play = Recording(game := registry.make(game))
        with cache_scope(trace_hash(game)):
            for name, check in checks.items():
                for fault in check(play):
                    return [(name, fault)]
    except InputError as error:
        return [(name, str(error).removeprefix(f"game {game.id}: "))]
    return []


def _sizes(play: Recording) -> Iterator[str]:
    checks: dict[str, Check] = {"types": tracing.types, "ranges": views.ranges}
    checks |= {"state_features": views.state_features}
    for name in settings.declared(play.game):
        if play.game.declared[name].static and (other := tracing.varied(play.game, name)):
            for _, fault in _faults(other, checks):
                yield f"with {name}={other.settings[name]}, {fault}"
