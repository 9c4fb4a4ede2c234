"""Cooperative games about what coordination costs, simulated in JAX.

Names load on first use, so that `--help` and the reference engines start without JAX.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from heistjax._version import __version__ as __version__

if TYPE_CHECKING:
    from heistjax._util.settings import setting as setting
    from heistjax.analysis.credit import credit as credit
    from heistjax.analysis.evaluation import evaluate as evaluate
    from heistjax.analysis.explanations import explain as explain
    from heistjax.core import Game as Game
    from heistjax.core import Outcome as Outcome
    from heistjax.core import Policy as Policy
    from heistjax.core import PrivilegedPolicy as PrivilegedPolicy
    from heistjax.core import Team as Team
    from heistjax.core import View as View
    from heistjax.errors import InputError as InputError
    from heistjax.learn.training import train as train
    from heistjax.registry import game_ids as game_ids
    from heistjax.registry import make as make
    from heistjax.runtime.autoreset import AutoReset as AutoReset
    from heistjax.runtime.rollouts import rollout as rollout
    from heistjax.runtime.teams import make_team as make_team
    from heistjax.sweeps.api import compare as compare
    from heistjax.sweeps.api import sweep as sweep
    from heistjax.viewer.watching import watch as watch

_EXPORTS = {
    "analysis.credit": "credit",
    "analysis.evaluation": "evaluate",
    "analysis.explanations": "explain",
    "core": "Game Outcome Policy PrivilegedPolicy Team View",
    "errors": "InputError",
    "learn.training": "train",
    "registry": "game_ids make",
    "runtime.autoreset": "AutoReset",
    "runtime.rollouts": "rollout",
    "runtime.teams": "make_team",
    "sweeps.api": "compare sweep",
    "viewer.watching": "watch",
    "_util.settings": "setting",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'heistjax' has no attribute {name!r}")
    return getattr(import_module(f"heistjax.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
