"""The rendezvous game in plain Python."""

from heistjax.reference import Policy
from heistjax.reference.rendezvous.engine import Engine

POLICIES: dict[str, type[Policy]] = {}

__all__ = ["POLICIES", "Engine"]
