"""A game of one tick whose credit can be worked out by hand.

The seed says whether the worker's task can be done, whether there is a danger that the guard must
block, and whether luck fails the team anyway.
"""

from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from flax import struct

from heistjax._util.settings import setting
from heistjax.core import Duty, Game, Head, Outcome, Policy, PrivilegedPolicy, Role, Team, View


class Rules(struct.PyTreeNode):
    bonus: float = setting(2.0, "paid for the task")
    odds: int = setting(4, "the task fails on multiples of this", low=1)
    max_ticks: int = setting(1, "most ticks", low=1, high=1)


class State(NamedTuple):
    seed: jax.Array
    tick: jax.Array
    finished: jax.Array
    won: jax.Array

    @property
    def done(self):
        return self.tick > 0


class Eager(Policy):
    choice: int = setting(1, "what it always does", low=0, high=1)

    def act(self, memory, view, random):
        return memory, {"do": self.choice}


class Seer(PrivilegedPolicy):
    """Works only where the task can be done, which no view shows."""

    def start_with(self, view, state, rules):
        return state.seed

    def act_with(self, memory, view, random, state, rules):
        return memory, {"do": (memory == state.seed) & (state.seed % rules.odds != 0)}


class Errand(Game):
    summary: ClassVar = "Do one task."
    metric_names: ClassVar = ("success", "failure", "ticks", "finished", "pay")

    @property
    def roles(self):
        verbs = {"worker": "work", "guard": "block"}
        return tuple(Role(k, (k,), (Head("do", ("rest", v), 0),), ()) for k, v in verbs.items())

    @property
    def teams(self):
        return {
            "eager": Team("eager", {"worker": Eager(), "guard": Eager()}),
            "seers": Team("seers", {"worker": Seer(), "guard": Eager()}),
        }

    @property
    def duties(self):
        paid = Duty("pay", {"success": 10, "failure": -10})
        return {
            "worker": paid._replace(task="finished", bonus=self.rules.bonus),
            "guard": paid._replace(ability=("do", "block")),
        }

    def _reset(self, seed, rules):
        return State(seed, jnp.uint32(0), jnp.bool(False), jnp.bool(False))

    def _observe(self, state, rules):
        view = View({}, {"do": jnp.ones(2, bool)}, ~state.done)
        return {"worker": [view], "guard": [view]}

    def _step(self, state, actions, rules):
        works, blocks = (actions[role][0]["do"] == 1 for role in ("worker", "guard"))
        finished = works & (state.seed % rules.odds != 0)
        won = finished & (blocks | (state.seed % 3 != 0)) & (state.seed % 5 != 0)
        after = State(state.seed, jnp.uint32(1), finished, won)
        after = jax.tree.map(lambda old, new: jnp.where(state.done, old, new), state, after)
        return after, Outcome({"worker": 0, "guard": 0}, after.done, ~after.done)

    def metrics(self, state, rules):
        return {
            "success": state.won,
            "failure": ~state.won,
            "ticks": state.tick,
            "finished": state.finished,
            "pay": state.finished * rules.bonus + jnp.where(state.won, 10, -10),
        }


ERRAND = Errand(id="errand-v0", rules=Rules())
