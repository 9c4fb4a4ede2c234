"""A game that compiles at once, with answers that `expected` works out in plain Python.

A thrower adds up dice until the total reaches the target, and passes on any that is too low.
The stored sample in samples/sweep-v1 was made with these rules and with `Picky` as it is.
"""

from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from flax import struct

from heistjax._util.settings import setting
from heistjax._xla.trees import tree_where
from heistjax.core import Feature, Game, Head, Outcome, Policy, Role, Team, View


class Rules(struct.PyTreeNode):
    target: int = setting(12, "the total that wins", low=1, high=99)
    max_ticks: int = setting(5, "most throws", low=1, high=20)


class State(NamedTuple):
    seed: jax.Array
    tick: jax.Array
    total: jax.Array
    done: jax.Array


class Picky(Policy):
    least: int = setting(1, "the lowest die to take", low=1, high=9)

    def act(self, memory, view, random):
        return memory, {"take": view.obs["die"] >= self.least}


class Dice(Game):
    faces: int = setting(6, "faces on the die", low=2, high=9, static=True)

    summary: ClassVar = "Add up dice."
    metric_names: ClassVar = ("score", "success", "ticks", "total")
    traces: ClassVar = []

    @property
    def roles(self):
        head, die = Head("take", ("no", "yes"), idle=0), Feature("die", (), 1, self.faces)
        return (Role("thrower", ("thrower",), (head,), (die,)),)

    @property
    def teams(self):
        return {
            "greedy": Team("greedy", {"thrower": Picky()}),
            "choosy": Team("choosy", {"thrower": Picky(least=3)}),
        }

    def _die(self, state):
        return ((state.seed % 1009 * (state.tick + 7) // 5) % self.faces + 1).astype(jnp.int32)

    def _reset(self, seed, rules):
        return State(seed, jnp.uint32(0), jnp.int32(0), jnp.bool_(False))

    def _observe(self, state, rules):
        view = View({"die": self._die(state)}, {"take": jnp.ones(2, bool)}, ~state.done)
        return {"thrower": [view]}

    def _step(self, state, actions, rules):
        total = state.total + self._die(state) * actions["thrower"][0]["take"]
        won, late = total >= rules.target, state.tick + 1 >= rules.max_ticks
        after = tree_where(state.done, state, State(state.seed, state.tick + 1, total, won | late))
        return after, Outcome({"thrower": jnp.zeros(1)}, won, late & ~won, {})

    def metrics(self, state, rules):
        self.traces.append(self.faces)
        return {
            "score": state.total / state.tick,
            "success": state.total >= rules.target,
            "ticks": state.tick,
            "total": state.total,
        }

    def refine(self, metrics):
        return metrics | {"score": metrics["total"] / metrics["ticks"]}


DICE = Dice(id="dice-v0", rules=Rules())


def expected(seed, faces=6, target=12, max_ticks=5, least=1):
    total = ticks = 0
    while total < target and ticks < max_ticks:
        die = (seed % 1009 * (ticks + 7) // 5) % faces + 1
        total += die if die >= least else 0
        ticks += 1
    return {"score": total / ticks, "success": total >= target, "ticks": ticks, "total": total}
