"""The games in plain Python, on the standard library alone.

Each package here is written from its game's rules page and shares no logic with the JAX engine,
so that agreement between the two is evidence. Only the readers of text boards serve both.
Each exports `Engine(seed, **settings)`, and
`POLICIES`: by policy name, reference versions of scripted policies, which parity checks too.
"""

from typing import Any, Protocol

Plain = dict[str, Any]


class Engine(Protocol):
    """One episode. Results are fresh lists and numbers, shaped like the JAX engine's arrays."""

    def board(self) -> Plain:
        """Returns the board: all that the seed fixed."""

    def snapshot(self) -> Plain:
        """Returns the state that changes from tick to tick."""

    def observe(self) -> Plain:
        """Returns by role `obs` by feature, `legal` by head and `active`, with seat axes first."""

    def metrics(self) -> Plain:
        """Returns the episode's totals so far."""

    def step(self, actions: Plain) -> Plain:
        """Play `{role: {head: [choice for each seat]}}`. A choice out of range idles.

        Returns `reward` by role, `terminated`, `truncated` and `metrics`.
        """


class Policy(Protocol):
    """One seat's player for one episode, built with no arguments."""

    def act(self, view: Plain) -> dict[str, int]:
        """Returns a choice for each head, given this seat's `obs`, `legal` and `active`."""
