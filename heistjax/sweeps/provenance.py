"""Telling whether saved work was played by the code that would play the rest of it.

A fingerprint reads source, and so cannot be complete. Here the traced program decides, if it was
traced with the same tools. After an upgrade it cannot, and saved seeds are played again.
"""

from typing import Any

import jax
import numpy as np

from heistjax.core import Game, Team
from heistjax.core.digests import code_digest
from heistjax.runtime import editions, stand_ins
from heistjax.runtime.jobs import Metrics

REPLAYED_SEEDS = 1024
_ROUNDING = 0.01  # the share of a network's episodes that another processor may play otherwise


def stamp(edition: str, game: Game, team: Team) -> dict[str, str]:
    """What to save beside the work. Our own games and teams need no digest of their program."""
    if edition.startswith(editions.UNKNOWN):
        return {}
    parts = [edition, type(game).refine, jax.tree.leaves((game, stand_ins.puppets(game, team)))]
    return {"tools": editions.tools(), "program": code_digest(parts) if edition else ""}


def same_program(saved: Any, now: dict[str, str]) -> bool | None:
    """None if only a replay can tell."""
    if not now or not isinstance(saved, dict) or saved.get("tools") != now["tools"]:
        return None
    return bool(saved.get("program") == now["program"])


def same_episodes(saved: Metrics, replayed: Metrics, team: Team) -> bool:
    pairs = ((x[: len(replayed[name])], replayed[name]) for name, x in saved.items())
    equal = np.all([np.isclose(*pair, rtol=1e-6 * (pair[0].dtype == float)) for pair in pairs], 0)
    network = any(np.ndim(x) and x.dtype.kind == "f" for x in jax.tree.leaves(team))
    return bool((~equal).sum() <= network * np.ceil(_ROUNDING * len(equal)))
