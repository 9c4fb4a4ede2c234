"""Every game behind other libraries' interfaces. Each library is an extra.

`heistjax.adapters.pettingzoo` and `heistjax.adapters.jaxmarl` take any registered game. Each id is
also a module here in PettingZoo's usual form: `heist_tiny_v0.parallel_env()`.
"""

import functools
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from types import ModuleType
from typing import TYPE_CHECKING, Any

from heistjax.registry import GAMES

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...


def _build(form: str, game_id: str, /, **options: Any) -> Any:
    return getattr(import_module(f"{__name__}.pettingzoo"), form)(game_id, **options)


def _module(name: str, game_id: str) -> ModuleType:
    module = module_from_spec(ModuleSpec(f"{__name__}.{name}", None))
    module.__doc__ = f"{game_id} for PettingZoo: `parallel_env`, `env` and `raw_env`."
    for form in ("parallel_env", "env", "raw_env"):
        setattr(module, form, functools.partial(_build, form, game_id))
    sys.modules[module.__name__] = module  # where `import heistjax.adapters.NAME` looks first
    return module


_IDS = {game_id.replace("-", "_"): game_id for game_id in GAMES}
globals().update({name: _module(name, game_id) for name, game_id in _IDS.items()})
__all__ = list(_IDS)
