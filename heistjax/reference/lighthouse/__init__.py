"""Lighthouse in plain Python. `engine` is the place to start reading."""

from heistjax.reference.lighthouse.engine import Engine
from heistjax.reference.lighthouse.teams import POLICIES

__all__ = ["POLICIES", "Engine"]
