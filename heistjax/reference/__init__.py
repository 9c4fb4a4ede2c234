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
        """What the seed fixed."""

    def snapshot(self) -> Plain:
        """What changes from tick to tick."""

    def observe(self) -> Plain:
        """By role: `obs` by feature, `legal` by head, and `active`, each with a seat axis first."""

    def metrics(self) -> Plain:
        """The episode's totals so far."""

    def step(self, actions: Plain) -> Plain:
        """Play `{role: {head: [choice for each seat]}}`. A choice out of range idles.

        Returns `reward` by role, `terminated`, `truncated` and `metrics`.
        """


class Policy(Protocol):
    """One seat's player for one episode, built with no arguments."""

    def act(self, view: Plain) -> dict[str, int]:
        """A choice for each head, given this seat's `obs`, `legal` and `active`."""
