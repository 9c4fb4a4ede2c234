"""What PPO and QMIX have in common: their parameters, and a step of the optimiser."""

import dataclasses
from typing import Any, ClassVar, NamedTuple

import jax
import optax
from jax import Array
from jax.flatten_util import ravel_pytree

from heistjax import devices
from heistjax.core import Action
from heistjax.learn.experience import Extras, Setup, Stretch
from heistjax.learn.recipes import Options
from heistjax.learn.squad import Hidden, Judgement, Seen, Squad

Losses = dict[str, Array]


class Learning(NamedTuple):
    """The same on every device."""

    params: dict[str, Any]  # "actors" by network, and the critic or the mixer
    optimiser: Any
    target: Any = ()  # QMIX's slow copy of `params`


class Round(NamedTuple):
    """What one device has just played."""

    setup: Setup
    stretch: Stretch
    extras: Extras
    before: Hidden  # the networks' memories at the stretch's two ends
    after: Hidden


@dataclasses.dataclass(frozen=True)
class Learner:
    squad: Squad
    options: Options
    rounds: int  # in the whole run

    greedy: ClassVar[bool]  # how its policies play once trained

    def init(self, key: Array, hidden: Hidden, seen: Seen) -> tuple[Learning, Any]:
        """The learning, and one device's empty store of past play."""
        raise NotImplementedError

    def behave(
        self, params: Any, share: Array, key: Array, judgement: Judgement, seen: Seen
    ) -> tuple[dict[str, Action], Any]:
        """A `Behaviour`, when `share` of the run is done."""
        raise NotImplementedError

    def learn(
        self, learning: Learning, replay: Any, key: Array, played: Round
    ) -> tuple[Learning, Any, Losses]:
        raise NotImplementedError

    @property
    def updates(self) -> int:
        """Steps of the optimiser in a round."""
        return self.options.epochs * self.options.minibatches

    @property
    def optimiser(self) -> optax.GradientTransformation:
        options = self.options
        rate = optax.linear_schedule(options.learning_rate, 0, self.rounds * self.updates)
        rule = optax.adam(rate, eps=1e-5)
        if options.optimiser == "muon":
            rule = optax.contrib.muon(
                rate, beta=0.9, consistent_rms=0.2, muon_weight_dimension_numbers=_inner_matrices
            )
        return optax.chain(optax.clip_by_global_norm(options.max_grad_norm), rule)

    def descend(self, learning: Learning, gradient: Any) -> Learning:
        """One step along the mean of every device's gradient."""
        flat, restore = ravel_pytree(gradient)  # so that the devices meet once, not once a leaf
        gradient = restore(jax.lax.pmean(flat, devices.AXIS))
        change, optimiser = self.optimiser.update(gradient, learning.optimiser, learning.params)
        params = optax.apply_updates(learning.params, change)
        return learning._replace(params=params, optimiser=optimiser)


def _inner_matrices(params: Any) -> Any:
    """Muon's share of the parameters. Biases and output layers are left to Adam."""

    def label(path: Any, leaf: Array) -> Any:
        inner = leaf.ndim == 2 and "out_" not in jax.tree_util.keystr(path)
        return optax.contrib.MuonDimensionNumbers() if inner else None

    return jax.tree.map_with_path(label, params)
