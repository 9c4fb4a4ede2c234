"""A recipe's options, grouped by what reads them. Run folders hold their names.

`docs/training.md` has their meanings.
"""

import dataclasses

from heistjax._util.settings import Value, choice, declared, setting


@dataclasses.dataclass(frozen=True)
class RunOptions:
    """The trainer reads these, whatever the learner."""

    learner: str = setting("ppo")
    seed: int = setting(0, low=0, high=2**31 - 1)
    start: str = setting("")
    runs: int = setting(1, low=1, high=256)
    boards: int = setting(0, low=0, high=2**16)
    population: int = setting(0, low=0, high=64)
    snapshots: int = setting(0, low=0, high=100)
    lanes: int = setting(256, low=1, high=2**20)
    horizon: int = setting(32, low=1, high=4096)
    minibatches: int = setting(4, low=1, high=2**20)
    senses: str = setting("")
    shared: bool = setting(False)
    limit: str = choice("limit", "bootstrap", "end")
    reports: int = setting(100, low=1, high=10**4)
    evaluations: int = setting(20, low=0, high=10**4)
    curve_seeds: int = setting(64, low=1, high=2**16)
    eval_seeds: int = setting(10_000, low=1, high=10**7)


@dataclasses.dataclass(frozen=True)
class UpdateOptions:
    """`Algorithm`'s optimiser and returns read these."""

    optimiser: str = choice("optimiser", "muon", "adam")
    learning_rate: float = setting(6e-3, low=0, high=1e9)
    max_grad_norm: float = setting(0.5, low=1e-6, high=1e9)
    epochs: int = setting(1, low=1, high=100)
    discount: float = setting(0.99, low=0, high=1)
    trace_decay: float = setting(0.85, low=0, high=1)
    reward_scale: float = setting(1.0, low=1e-6, high=1e6)


@dataclasses.dataclass(frozen=True)
class PPOOptions(UpdateOptions):
    critic: str = choice("critic", "own", "central")
    critic_units: int = setting(64, low=1, high=4096)
    clip: float = setting(0.2, low=0, high=10)
    entropy: float = setting(0.01, low=0, high=1)
    value_weight: float = setting(0.5, low=0, high=100)


@dataclasses.dataclass(frozen=True)
class PQNOptions(UpdateOptions):
    exploration: float = setting(0.05, low=0, high=1)
    exploration_share: float = setting(0.3, low=1e-6, high=1)


@dataclasses.dataclass(frozen=True)
class QMIXOptions(PQNOptions):
    buffer: int = setting(16, low=1, high=10**6)
    target_rate: float = setting(0.02, low=0, high=1)


@dataclasses.dataclass(frozen=True)
class Options(QMIXOptions, PPOOptions, RunOptions):
    """All of a recipe's options, of which a learner of your own may read any."""


# Setting one of these is refused unless the learner reads it.
OF_LEARNERS = tuple(declared(PPOOptions) | declared(QMIXOptions))

# `Shape`'s own default is what a policy file without a `cell` means.
DEFAULTS: dict[str, Value] = {"cell": "mingru"}
# The defaults of runs that were begun before `curve_seeds` was an option.
EARLIER_DEFAULTS: dict[str, Value] = {"cell": "gru", "evaluations": 0}
EARLIER_DEFAULTS |= {"minibatches": 8, "learning_rate": 3e-3, "trace_decay": 0.95}
# Options that came after those runs. A user's own option of the same name takes their place.
ADDED = {"cell", "layer_norm", "critic_units", "evaluations", "curve_seeds"}
ADDED |= {"boards", "population", "snapshots"}
