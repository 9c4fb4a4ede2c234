"""The conformance suite, for any game. Ours go through it too."""

from heistjax.testing.suite import check_game

__all__ = ["check_game"]
