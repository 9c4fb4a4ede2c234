"""The static variant's scripted teams. They search alike, and differ in their code.

A talker first repeats its tips, with no word of whether they arrived. Thief 1 then repeats that it
is on B, and thief 2, on A, counts down to the next open tick.
"""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax._util.settings import setting
from heistjax._xla.bitboards import count_of, select
from heistjax._xla.hints import materialize
from heistjax._xla.trees import tree_where
from heistjax.core import Action, Policy, Team, View
from heistjax.games.heist32 import radio
from heistjax.games.heist32 import rules as r
from heistjax.games.heist32.navigation import Obs
from heistjax.games.heist32.static import codes, hints, searching
from heistjax.games.heist32.static.codes import click, word
from heistjax.games.heist32.static.rules import TIPS
from heistjax.games.heist32.static.searching import Search
from heistjax.games.heist32.teams import Convention

_MOST_CALLS = 10


class Talk(NamedTuple):
    budget: Array  # at the start
    calls: Array
    partner_ready: Array
    press_at: Array  # or -1


class Heard(NamedTuple):
    hints: list[Array]
    ready: Array
    press_at: Array  # or -1


class _Talker(Policy):
    reserve: int = setting(3, "characters kept back from facts", low=0, high=r.MOST_BUDGET)
    share: float = setting(0.75, "the most of the budget that facts may take", low=0, high=1)
    scout_until: int = setting(60, "the tick on which thief 2 makes for A", low=0, high=r.MOST_TICKS)
    patience: int = setting(80, "the tick from which thief 2 takes thief 1 to be on B", low=0, high=r.MOST_TICKS)

    def start(self, view: View) -> tuple[Search, Talk]:
        budget = view.obs["budget"].astype(jnp.int32)
        return searching.begin(view.obs), Talk(budget, jnp.int32(0), jnp.bool(False), jnp.int32(-1))

    def act(
        self, memory: tuple[Search, Talk], view: View, random: Array
    ) -> tuple[tuple[Search, Talk], Action]:
        (search, talk), obs = memory, view.obs
        tick, first = obs["tick"].astype(jnp.int32), obs["seat"] == 0
        heard = materialize(self._listen(talk, obs))
        talk = talk._replace(
            partner_ready=talk.partner_ready | (heard.ready & ~first),
            press_at=jnp.where(first & (heard.press_at >= 0), heard.press_at, talk.press_at),
        )
        search = search._replace(hints=materialize(tuple(map(jnp.bitwise_and, search.hints, heard.hints))))
        has_time = ~talk.partner_ready & (tick < self.scout_until)
        search, act, ready = searching.walk(search, obs, has_time)
        act = jnp.where(ready & (tick == talk.press_at), r.USE, act)

        wait = obs.get("timelock", -tick % (r.PREVIEW + 1)).astype(jnp.int32)
        calls = ready & first & (talk.calls < _MOST_CALLS)
        counts = ready & ~first & (wait > 0) & (talk.partner_ready | (tick >= self.patience))
        control = self._control(talk, obs, jnp.where(first, 0, wait))
        control, fact = materialize((control, self._tell(talk, obs)))
        urgent = (calls | counts) & (control["token"] != r.SILENCE) & (radio.compose(control, tick).cost <= obs["budget"])
        left = obs["budget"] - radio.compose(fact, tick).cost
        tells = view.active & ~talk.partner_ready & (left >= self.reserve)
        urgent, tells = materialize((urgent, tells))
        speech = tree_where(urgent, control, tree_where(tells, fact, radio.say()))
        talk = talk._replace(
            calls=talk.calls + (urgent & calls),
            press_at=jnp.where(urgent & counts, tick + wait, talk.press_at),
        )
        return (search, talk), speech | {"act": act}

    def _spare(self, talk: Talk, seat: Array) -> Array:
        share = jnp.where(seat == 0, talk.budget, (self.share * talk.budget).astype(jnp.int32))
        return jnp.minimum(talk.budget - self.reserve, share).clip(min=0)


class Plain(_Talker):
    def _tell(self, talk: Talk, obs: Obs) -> Action:
        tick, first = obs["tick"].astype(jnp.int32), obs["seat"] == 0
        turn = jnp.where(first, tick % 3, tick % 2)
        column, row = (select(turn, axis) for axis in zip(*searching.tips(obs), strict=True))
        place = jnp.where(first, select(turn, TIPS[0]), select(turn, TIPS[1]))
        fact = radio.say(r.FIRST_FACT + place, column=column, row=row)
        spent = talk.budget - obs["budget"] + radio.compose(fact, tick).cost
        return tree_where((spent <= self._spare(talk, obs["seat"])) & (tick < 30), fact, radio.say())

    def _control(self, talk: Talk, obs: Obs, wait: Array) -> Action:
        return radio.say(jnp.where(wait == 0, r.READY, r.PRESS_AT), delay=wait)

    def _listen(self, talk: Talk, obs: Obs) -> Heard:
        kind, column, row, tick = (obs[name].astype(jnp.int32) for name in r.HEARD)
        about = (jnp.where(obs["seat"] == 0, b, a) for a, b in zip(*TIPS, strict=True))
        found = [jnp.where(kind == r.FIRST_FACT + x, hints.at(column, row), hints.ANYWHERE) for x in about]
        return Heard(found, kind == r.READY, jnp.where(kind == r.PRESS_AT, tick, -1))


class _Coder(_Talker):
    def _slot(self, talk: Talk, seat: Array, tick: Array) -> codes.Slot:
        return codes.slot(self.tables, seat, tick)

    def _tell(self, talk: Talk, obs: Obs) -> Action:
        return codes.encode(self._slot(talk, obs["seat"], obs["tick"]), obs)

    def _control(self, talk: Talk, obs: Obs, wait: Array) -> Action:
        clicking = self._slot(talk, obs["seat"], obs["tick"]).price == 1
        last = jnp.where(clicking, r.HAVE_CARD, r.READY)
        token = select(wait, (last, last, r.ASK_DOOR, r.DOOR_DONE))
        return radio.say(jnp.where(obs["budget"] >= 2 * wait - 1, token, r.SILENCE))

    def _listen(self, talk: Talk, obs: Obs) -> Heard:
        tick, kind = obs["tick"].astype(jnp.int32), obs["heard"]
        then = self._slot(talk, 1 - obs["seat"], tick - 1)
        now = (kind == r.HAVE_CARD) | ((kind == r.READY) & (then.price != 1))
        later = select(kind - r.ASK_DOOR, (tick + 1, tick + 2), -1)
        return Heard(codes.decode(then, obs), now, jnp.where(now, tick, later))


def teams() -> dict[str, Team]:
    return {p.name: Team(p.name, {"thief": p}) for p in (Plain(),)}
