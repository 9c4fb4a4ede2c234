"""HEIST in plain Python. `engine` is the place to start reading."""

from heistjax.reference import Policy
from heistjax.reference.heist.engine import Engine

POLICIES: dict[str, type[Policy]] = {}

__all__ = ["POLICIES", "Engine"]
