"""Names from a lower layer, since `lazy_loader` exports only from within a package."""

from heistjax.agents.encoding import encode
from heistjax.agents.networks import dense, take_action

__all__ = ["dense", "encode", "take_action"]
