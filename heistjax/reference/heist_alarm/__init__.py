"""HEIST with an alarm meter, in plain Python. `engine` is the place to start reading."""

from heistjax.reference import Policy
from heistjax.reference.heist_alarm.engine import Engine

POLICIES: dict[str, type[Policy]] = {}

__all__ = ["POLICIES", "Engine"]
