"""The tasks of `heist-suite-v0`. Nothing here may change: another suite takes another version."""

import dataclasses
from typing import Any

from heistjax._util.settings import Value
from heistjax.core import Game
from heistjax.registry import make

SUITE = "heist-suite-v0"
RUNS, EVALUATIONS = 10, 20
CURVE_SEEDS, SEEDS = 128, 1024  # the first that `evaluate` plays: along the way, and at the end


@dataclasses.dataclass(frozen=True)
class Task:
    """A game to learn from its raw views and its own reward, within a budget."""

    name: str
    tests: str  #: what makes it hard
    game: str
    settings: dict[str, Value]
    steps: int  #: the budget, in ticks of one episode
    metric: str
    random: float  #: the metric of random play, which scores 0
    reference: float  #: and the one that scores 1
    reference_is: str  #: the scripted team that reaches it, or "optimum"

    def make(self) -> Game:
        """Returns the game, with the task's settings."""
        return make(self.game, **self.settings)

    def normalised(self, metric: Any) -> Any:
        """Returns the score for a mean of the metric, or for an array of them."""
        return (metric - self.random) / (self.reference - self.random)


_VAULT: dict[str, Value] = {"head_start": 3, "escape_reward": 0.0, "vault_bonus": 1.0}
_VAULT |= {"open_chance": 0.25, "static": 0.0}
_TINY, _MEDIUM, _LARGE = "heist-tiny-v0", "heist-alarm-medium-v0", "heist-alarm-large-v0"
# The scripts' and random play's figures are their means on the same `SEEDS`.
_ALL = (
    Task("heist-tiny", "credit", _TINY, {}, 5_000_000, "success", 0, 0.998, "crew"),
    Task("heist-guard", "dilution", _TINY, {"guards": 1}, 5_000_000, "success", 0, 0.8916, "crew"),
    Task(
        "heist-small", "exploration", "heist-small-v0", {}, 5_000_000, "success", 0, 0.8389, "crew"
    ),
    Task("alarm-medium", "efficiency", _MEDIUM, {}, 500_000, "success", 0, 0.9912, "careful"),
    Task("alarm-large", "memory", _LARGE, {}, 900_000, "success", 0, 0.9336, "careful"),
    Task(
        "vault",
        "timing",
        "heist32-static-v0",
        _VAULT,
        2_000_000,
        "breached",
        0.0469,
        1.0,
        "cipher",
    ),
    Task(
        "rendezvous", "talk", "rendezvous-v0", {}, 2_000_000, "success", 0.0693, 23 / 32, "optimum"
    ),
    Task(
        "lighthouse", "guidance", "lighthouse-v0", {}, 5_000_000, "score", 1.3867, 38.0782, "bound"
    ),
)
TASKS = {task.name: task for task in _ALL}

QUICK_TASKS, QUICK_RUNS = ("heist-tiny", "alarm-medium", "rendezvous"), 3

# The strangers track's tasks, with their scripted partners. Its learned ones are shipped.
SCRIPTED_STRANGERS = {
    "vault": ("cipher", "convention"),
    "rendezvous": ("optimal", "silent"),
    "lighthouse": ("lantern",),
}
