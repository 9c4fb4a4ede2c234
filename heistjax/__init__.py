"""Cooperative games about what coordination costs, simulated in JAX.

Names load on first use, so that `--help` and the reference engines start without JAX.
"""

import lazy_loader

from heistjax._version import __version__ as __version__

__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
