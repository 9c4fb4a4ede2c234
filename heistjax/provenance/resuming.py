"""Telling whether stored work was played by the code that would play the rest of it.

The traced program decides, if it was traced with the same toolchain. After an upgrade it cannot,
nor for Python that is never traced. Then stored seeds are played again, and compared.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import jax
import numpy as np

from heistjax.core import Game, Team
from heistjax.core.policy import is_hosted
from heistjax.provenance import tracing
from heistjax.provenance.contents import contents_digest
from heistjax.provenance.fingerprints import digest

REPLAYED_SEEDS, REPLAYED_ON_HOST = 1024, 128
_ROUNDING = 0.01  # the share of a network's episodes that another processor may play otherwise

# As stored under `played_by`: digests of the `tools`, the traced `program` and any `python`.
Provenance = dict[str, str]
Episodes = Mapping[str, np.ndarray]  # by any name, a number for each


class CannotReplay(Exception):
    """The function that plays cannot do so. The message says why."""


def identify(hashed: str, game: Game, team: Team, python: Sequence[Any] = ()) -> Provenance:
    """Returns what to store beside work, given the trace hash and any `python` that shapes it."""
    traced = {k: x for k, x in team.policies.items() if not is_hosted(x)}
    fields = contents_digest([type(game).refine, jax.tree.leaves((game, traced))]) if hashed else ""
    found = {}
    if tracing.is_known(hashed) and (fields or not hashed):
        found = {"tools": tracing.toolchain_hash(), "program": hashed and digest([hashed, fields])}
    if untraced := [*team._hosted, *python]:
        found["python"] = contents_digest(untraced)
    return found


def why_different(
    stored: Iterable[Any],
    now: Provenance,
    batches: Iterable[tuple[Any, Episodes]],
    play: Callable[[Any], Episodes],
    rounds: bool = False,
) -> str | None:
    """Compare stored work with the code that is here now.

    Args:
        stored, now: The provenance of each stored piece, in any state, and that of the code here.
        batches: The stored work, as seeds with their episodes. Usually only the first is read.
        play: From a batch's seeds to their episodes now. It may raise `CannotReplay`.
        rounds: Whether a network plays, whose choices another processor may round otherwise.
    Returns:
        Why the work must not go on, in words, or None if it may.
    """
    known = [x if isinstance(x, dict) else {} for x in stored]
    comparable = [x for x in known if "tools" in now and x.get("tools") == now["tools"]]
    if any(x.get("program") != now["program"] for x in comparable):
        return "its code or the constants in it differ"
    if comparable and "python" not in now:
        return None
    # Python may read what no digest shows, so even an equal one needs some seeds played again.
    alike = bool(now.get("python")) and all(x.get("python") == now["python"] for x in known)
    unlike = any(x.get("python") not in (None, "", now.get("python")) for x in known)
    try:
        for seeds, episodes in batches:
            if not _same_episodes(episodes, again := play(seeds), rounds):
                if "python" in now and not _same_episodes(again, play(seeds), rounds):
                    raise CannotReplay(
                        "it plays a seed differently each time, unlike one that draws from `random`"
                    )
                return "it now plays stored seeds differently"
            if not unlike:
                break
    except CannotReplay as reason:
        shown = alike and (comparable or now.get("program") == "")
        return None if shown else f"its code cannot be shown to be the same, and {reason}"
    return None


def has_network(team: Team) -> bool:
    return any(np.ndim(x) and np.asarray(x).dtype.kind == "f" for x in jax.tree.leaves(team))


def in_batches(seeds: Any, episodes: Episodes, team: Team) -> Iterable[tuple[Any, Episodes]]:
    """Yields batches for `why_different`, which are smaller where `team` is slow to play."""
    size = REPLAYED_ON_HOST if team._hosted else REPLAYED_SEEDS
    for start in range(0, len(seeds), size):
        some = slice(start, start + size)
        yield seeds[some], {name: values[some] for name, values in episodes.items()}


def _same_episodes(stored: Episodes, again: Episodes, rounds: bool) -> bool:
    if not stored.keys() <= again.keys():
        return False
    close = [np.isclose(x, again[k], rtol=1e-6 * (x.dtype.kind == "f")) for k, x in stored.items()]
    equal = np.all(close, 0)
    return bool((~equal).sum() <= rounds * np.ceil(_ROUNDING * len(equal)))
