"""The senses `search`: the next step of a thief's search, and what it has lately heard.

The search is the scripted teams', and deaf: no token has a meaning, and nothing says when to press.
A shipped team depends on every feature, so a change needs a new name.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from heistjax._xla.trees import tree_where
from heistjax.core import Action, Feature, Role, Senses, View
from heistjax.games.heist32 import rules as r
from heistjax.games.heist32.static import searching
from heistjax.games.heist32.static.searching import Search

_SCOUT_UNTIL = 56  # the tick on which thief 2 makes for A
_RECALLED = 2  # ticks before this one
_MOST = 32  # of a count

_KEPT = ("seat", "vault_open", "timelock", "heard")
_ADDED = (
    Feature("step", (), 0, r.USE, categorical=True),
    Feature("on_switch", (r.THIEVES,), 0, 1),  # its own, at its seat's place
    Feature("earlier", (_RECALLED,), 0, len(r.TOKENS) - 1, categorical=True),
    Feature("tokens_heard", (), 0, 3, categorical=True),
    Feature("counts", (3,), 0, _MOST),  # the tick in fours, the budget, and its alarm points
)


class _Memory(NamedTuple):
    search: Search
    heard: tuple[Array, ...]  # the latest first
    tokens_heard: Array
    scouts: Array  # false for a thief who began on A
    ready: Array
    step: Array
    budget: Array
    alarm: Array


class SearchSenses(Senses):
    """`docs/heist32-static.md` says what the features and the bonuses are."""

    bonuses = ("progress", "thrift", "hush", "caution")

    def features(self, role: Role) -> tuple[Feature, ...]:
        return *(feature for feature in role.features if feature.name in _KEPT), *_ADDED

    def start(self, role: Role) -> _Memory:
        zero, no = jnp.int32(0), jnp.bool(False)
        return _Memory(searching.blank(), (zero,) * _RECALLED, zero, no, no, zero, zero, zero)

    def sense(
        self, role: Role, memory: _Memory, view: View, previous: Action
    ) -> tuple[_Memory, dict[str, Array], dict[str, Array]]:
        tick, budget, alarm, heard = (
            view.obs[name].astype(jnp.int32) for name in ("tick", "budget", "alarm", "heard")
        )
        begun = previous["act"] >= 0
        search = tree_where(begun, memory.search, searching.begin(view.obs))
        underfoot = view.obs["window"][r.SIGHT, r.SIGHT]
        scouts = jnp.where(begun, memory.scouts, underfoot != r.FIRST_PLACE + r.SWITCH_A)
        search, step, ready = searching.walk(search, view.obs, scouts & (tick < _SCOUT_UNTIL))
        after = _Memory(
            search,
            (heard, *memory.heard[:-1]),
            memory.tokens_heard + (heard != r.SILENCE),
            scouts,
            ready,
            step,
            budget,
            alarm,
        )
        obs = view.obs | {
            "step": step,
            "on_switch": ready & (view.obs["seat"] == jnp.arange(r.THIEVES)),
            "earlier": jnp.stack(memory.heard),
            "tokens_heard": after.tokens_heard.clip(max=3),
            "counts": jnp.stack([tick // 4, budget, alarm]).clip(max=_MOST),
        }
        pressed = memory.ready & (previous["act"] == r.USE)
        strayed = begun & view.active & (previous["act"] != memory.step) & ~pressed
        spent = begun * (memory.budget - budget)
        costs = strayed, spent, spent * ~memory.ready, alarm - memory.alarm
        bonuses = {k: -x.astype(jnp.float32) for k, x in zip(self.bonuses, costs, strict=True)}
        return after, {x.name: obs[x.name].astype(x.dtype) for x in self.features(role)}, bonuses
