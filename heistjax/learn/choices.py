"""The learner and the networks that a recipe names: ours, or a user's with options of their own."""

import dataclasses
import inspect
from collections.abc import Mapping
from typing import Any

from heistjax._util import importing, settings
from heistjax._util.settings import Setting, Value
from heistjax.agents.networks import Network, Shape
from heistjax.agents.own_networks import OwnNetwork
from heistjax.errors import InputError, quote, unknown
from heistjax.learn.algorithm import Algorithm
from heistjax.learn.coma import COMA
from heistjax.learn.counterfactual import Counterfactual
from heistjax.learn.exploring import ExploringPPO
from heistjax.learn.ppo import PPO
from heistjax.learn.pqn import PQN
from heistjax.learn.qmix import QMIX
from heistjax.learn.talk import TalkingPPO

LEARNERS: dict[str, type[Algorithm]] = {
    "ppo": PPO,
    "qmix": QMIX,
    "pqn": PQN,
    "coma": COMA,
    "counterfactual": Counterfactual,
    "talk": TalkingPPO,
    "exploring": ExploringPPO,
}
STANDARD = "standard"  # our network


@dataclasses.dataclass(frozen=True)
class Learner:
    name: str
    kind: type[Algorithm]
    options: tuple[tuple[str, Value], ...] = ()  # its own

    @property
    def declared(self) -> dict[str, Setting]:
        return settings.options_of(self.kind, ())

    def with_options(self, given: Mapping[str, Any]) -> "Learner":
        return Learner(self.name, self.kind, tuple(settings.picked(self.declared, given).items()))


def learner(given: Any) -> Learner:
    if _is_ours("learner", given, LEARNERS):
        return Learner(given, LEARNERS[given])
    name, kind = importing.load_class(given, "learner", Algorithm, "heistjax.learn.Algorithm")
    if inspect.isabstract(kind):
        raise InputError(f"the learner {quote(name)} has no update method: define one")
    return Learner(name, kind)


def network(given: Any, options: Mapping[str, Any]) -> Network:
    """Returns the network that `given` names, with those of `options` that it declares."""
    if _is_ours("network", given, [STANDARD]):
        return settings.changed(Shape(), options)
    return OwnNetwork.of(given, options)


def _is_ours(kind: str, given: Any, names: Any) -> bool:
    if not isinstance(given, str | type):
        raise InputError(f"{kind} is {quote(given)}: make it text in quotes, or in Python a class")
    if isinstance(given, type) or ":" in given:
        return False
    if given not in names:
        raise unknown(kind, given, [*names, "module:attribute"])
    return True
