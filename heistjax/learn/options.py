"""The options that every recipe has. Run folders hold their names."""

import dataclasses

from heistjax._util.settings import choice, setting


@dataclasses.dataclass(frozen=True)
class Options:
    """Everything about a learner. `docs/training.md` has the meanings."""

    learner: str = setting("ppo")
    seed: int = setting(0, low=0, high=2**31 - 1)
    start: str = setting("")
    runs: int = setting(1, low=1, high=256)
    lanes: int = setting(256, low=1, high=2**20)
    horizon: int = setting(32, low=1, high=4096)
    senses: str = setting("")
    shared: bool = setting(False)
    optimiser: str = choice("optimiser", "muon", "adam")
    learning_rate: float = setting(3e-3, low=0, high=1e9)
    max_grad_norm: float = setting(0.5, low=1e-6, high=1e9)
    discount: float = setting(0.99, low=0, high=1)
    trace_decay: float = setting(0.95, low=0, high=1)
    limit: str = choice("limit", "bootstrap", "end")
    reward_scale: float = setting(1.0, low=1e-6, high=1e6)
    minibatches: int = setting(8, low=1, high=2**20)
    critic: str = choice("critic", "own", "central")
    epochs: int = setting(1, low=1, high=100)
    clip: float = setting(0.2, low=0, high=10)
    entropy: float = setting(0.01, low=0, high=1)
    value_weight: float = setting(0.5, low=0, high=100)
    buffer: int = setting(16, low=1, high=10**6)
    target_rate: float = setting(0.02, low=0, high=1)
    exploration: float = setting(0.05, low=0, high=1)
    exploration_share: float = setting(0.3, low=1e-6, high=1)
    reports: int = setting(100, low=1, high=10**4)
    eval_seeds: int = setting(10_000, low=1, high=10**7)


# Those that only some learners read. Setting one that has no effect is refused.
OF_LEARNERS = (
    *("optimiser", "learning_rate", "max_grad_norm", "discount", "trace_decay", "reward_scale"),
    *("epochs", "critic", "clip", "entropy", "value_weight"),
    *("buffer", "target_rate", "exploration", "exploration_share"),
)
