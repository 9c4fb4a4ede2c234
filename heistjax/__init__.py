"""Cooperative games about what coordination costs, simulated in JAX.

Names load on first use, so that `--help` and the reference engines start without JAX.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from heistjax.autoreset import AutoReset as AutoReset
    from heistjax.core import Game as Game
    from heistjax.core import Outcome as Outcome
    from heistjax.core import Policy as Policy
    from heistjax.core import PrivilegedPolicy as PrivilegedPolicy
    from heistjax.core import Team as Team
    from heistjax.core import View as View
    from heistjax.dilution import credit as credit
    from heistjax.errors import InputError as InputError
    from heistjax.evaluation import evaluate as evaluate
    from heistjax.explanations import explain as explain
    from heistjax.learn.training import train as train
    from heistjax.registry import game_ids as game_ids
    from heistjax.registry import make as make
    from heistjax.rollouts import rollout as rollout
    from heistjax.settings import setting as setting
    from heistjax.sweeps import compare as compare
    from heistjax.sweeps import sweep as sweep
    from heistjax.teams import make_team as make_team
    from heistjax.viewer.watching import watch as watch

_HOMES = {
    "AutoReset": "autoreset",
    "Game": "core",
    "InputError": "errors",
    "Outcome": "core",
    "Policy": "core",
    "PrivilegedPolicy": "core",
    "Team": "core",
    "View": "core",
    "compare": "sweeps",
    "credit": "dilution",
    "evaluate": "evaluation",
    "explain": "explanations",
    "game_ids": "registry",
    "make": "registry",
    "make_team": "teams",
    "rollout": "rollouts",
    "setting": "settings",
    "sweep": "sweeps",
    "train": "learn.training",
    "watch": "viewer.watching",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'heistjax' has no attribute {name!r}")
    return getattr(import_module(f"heistjax.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
