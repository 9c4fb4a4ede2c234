"""The static variant's scripted teams. They search alike, and differ in their code.

A talker first repeats its tips, with no word of whether they arrived. Thief 1 then calls that it is
on B, and thief 2, on A, counts down to the next open tick.
"""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax._util.settings import setting
from heistjax._xla.bitboards import select
from heistjax._xla.hints import materialize
from heistjax._xla.trees import tree_where
from heistjax.core import Action, Policy, Team, View
from heistjax.games.heist32 import radio
from heistjax.games.heist32 import rules as r
from heistjax.games.heist32.navigation import Obs
from heistjax.games.heist32.static import codebooks, codes, hints, searching
from heistjax.games.heist32.static.rules import TIPS
from heistjax.games.heist32.static.searching import Search

_MOST_CALLS = 10
_LAST_LITERAL_FACT = 24  # a tick


def _tick(default: int, meaning: str) -> int:
    value: int = setting(default, meaning, low=0, high=r.MOST_TICKS)
    return value


class RadioState(NamedTuple):
    spare: tuple[Array, ...]  # by seat: the characters that it had for facts at the start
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
    share: float = setting(0.625, "the most of thief 2's budget for facts", low=0, high=1)
    scout_until: int = _tick(60, "the tick on which thief 2 makes for A")
    patience: int = _tick(65, "the tick from which thief 2 takes thief 1 to be on B")

    def start(self, view: View) -> tuple[Search, RadioState]:
        budget = view.obs["budget"].astype(jnp.int32)
        spare = (budget - self.reserve).clip(min=0)
        spares = (spare, jnp.minimum(spare, (self.share * budget).astype(jnp.int32)))
        talk = RadioState(spares, budget, jnp.int32(0), jnp.bool(False), jnp.int32(-1))
        return searching.begin(view.obs), talk

    def act(
        self, memory: tuple[Search, RadioState], view: View, random: Array
    ) -> tuple[tuple[Search, RadioState], Action]:
        (search, talk), obs = memory, view.obs
        tick, first = obs["tick"].astype(jnp.int32), obs["seat"] == 0
        heard = materialize(self._listen(talk, obs))
        talk = talk._replace(
            partner_ready=talk.partner_ready | (heard.ready & ~first),
            press_at=jnp.where(first & (heard.press_at >= 0), heard.press_at, talk.press_at),
        )
        narrowed = materialize(tuple(map(jnp.bitwise_and, search.hints, heard.hints)))
        has_time = ~talk.partner_ready & (tick < self.scout_until)
        search, act, ready = searching.walk(search._replace(hints=narrowed), obs, has_time)
        act = jnp.where(ready & (tick == talk.press_at), r.USE, act)
        talk, speech = self._speak(talk, view, ready)
        return (search, talk), speech | {"act": act}

    def _speak(self, talk: RadioState, view: View, ready: Array) -> tuple[RadioState, Action]:
        obs = view.obs
        tick, first = obs["tick"].astype(jnp.int32), obs["seat"] == 0
        wait = obs.get("timelock", -tick % (r.PREVIEW + 1)).astype(jnp.int32)
        calls = ready & first & (talk.calls < _MOST_CALLS)
        counts = ready & ~first & (wait > 0) & (talk.partner_ready | (tick >= self.patience))
        control = self._control(talk, obs, jnp.where(first, 0, wait))
        control, fact = materialize((control, self._tell(talk, obs)))

        price = radio.compose(control, tick).cost
        urgent = (calls | counts) & (price > 0) & (price <= obs["budget"])
        spent = talk.budget - obs["budget"] + radio.compose(fact, tick).cost
        tells = view.active & ~talk.partner_ready & (spent <= select(obs["seat"], talk.spare))
        urgent, tells = materialize((urgent, tells))
        talk = talk._replace(
            calls=talk.calls + (urgent & calls),
            press_at=jnp.where(urgent & counts, tick + wait, talk.press_at),
        )
        return talk, tree_where(urgent, control, tree_where(tells, fact, radio.say()))

    def _tell(self, talk: RadioState, obs: Obs) -> Action:
        """Returns what the thief would say of its tips on this tick."""
        raise NotImplementedError

    def _control(self, talk: RadioState, obs: Obs, wait: Array) -> Action:
        """Returns the token for a press in `wait` ticks, or for thief 1's call if that is 0."""
        raise NotImplementedError

    def _listen(self, talk: RadioState, obs: Obs) -> Heard:
        raise NotImplementedError


class Literal(_Talker):
    """Every token means what it says: true facts in turn, then `R`, then `P`."""

    def _tell(self, talk: RadioState, obs: Obs) -> Action:
        tick, first = obs["tick"].astype(jnp.int32), obs["seat"] == 0
        turn = jnp.where(first, tick % 3, tick % 2)  # the door comes with B
        column, row = (select(turn, axis) for axis in zip(*searching.tips(obs), strict=True))
        place = jnp.where(first, select(turn, TIPS[0]), select(turn, TIPS[1]))
        fact = radio.say(r.FIRST_FACT + place, column=column, row=row)
        return tree_where(tick <= _LAST_LITERAL_FACT, fact, radio.say())

    def _control(self, talk: RadioState, obs: Obs, wait: Array) -> Action:
        return radio.say(jnp.where(wait == 0, r.READY, r.PRESS_AT), delay=wait)

    def _listen(self, talk: RadioState, obs: Obs) -> Heard:
        kind, column, row, tick = (obs[name].astype(jnp.int32) for name in r.HEARD)
        about = (jnp.where(obs["seat"] == 0, b, a) for a, b in zip(*TIPS, strict=True))
        room = hints.at(column, row)
        found = [jnp.where(kind == r.FIRST_FACT + x, room, hints.ANYWHERE) for x in about]
        return Heard(found, kind == r.READY, jnp.where(kind == r.PRESS_AT, tick, -1))


class _Coder(_Talker):
    """Counts down with `!d`, `?d`, `R`. Where an `R` would be read as a click, `!k` stands in."""

    _timetables: ClassVar[np.ndarray]

    def _slot(self, talk: RadioState, seat: Array, tick: Array) -> codes.Slot:
        return codes.slot(self._timetables, seat, select(seat, talk.spare), tick)

    def _tell(self, talk: RadioState, obs: Obs) -> Action:
        return codes.encode(self._slot(talk, obs["seat"], obs["tick"]), obs)

    def _control(self, talk: RadioState, obs: Obs, wait: Array) -> Action:
        clicking = self._slot(talk, obs["seat"], obs["tick"]).price == 1
        last = jnp.where(clicking, r.HAVE_CARD, r.READY)
        token = select(wait, (last, last, r.ASK_DOOR, r.DOOR_DONE))
        # The later tokens are the cheaper, so an early one is sent only if they can follow it.
        return radio.say(jnp.where(obs["budget"] >= 2 * wait - 1, token, r.SILENCE))

    def _listen(self, talk: RadioState, obs: Obs) -> Heard:
        tick, kind = obs["tick"].astype(jnp.int32), obs["heard"]
        then = self._slot(talk, 1 - obs["seat"], tick - 1)
        now = (kind == r.HAVE_CARD) | ((kind == r.READY) & (then.price != 1))
        later = select(kind - r.ASK_DOOR, (tick + 1, tick + 2), -1)
        return Heard(codes.decode(then, obs), now, jnp.where(now, tick, later))


class Cipher(_Coder):
    """Clicks while characters are few. With more, it packs all its tips into each fact."""

    _timetables = codes.timetables(codebooks.CIPHER)


class Clicker(_Coder):
    """Tells its tips by when it sends `R`, the cheapest token, and never sends a fact."""

    _timetables = codes.timetables(codebooks.CLICKER)


class Convention(Policy):
    """No radio: thief 1 presses on ticks agreed beforehand, and thief 2 on those that are open."""

    first_press: int = _tick(82, "the first tick to press on")
    press_every: int = setting(1, "ticks between presses", low=1, high=r.MOST_TICKS)
    scout_until: int = _tick(66, "the tick on which thief 2 makes for A")

    def start(self, view: View) -> Search:
        return searching.begin(view.obs)

    def act(self, memory: Search, view: View, random: Array) -> tuple[Search, Action]:
        obs, tick = view.obs, view.obs["tick"].astype(jnp.int32)
        search, act, ready = searching.walk(memory, obs, tick < self.scout_until)
        agreed = (tick >= self.first_press) & ((tick - self.first_press) % self.press_every == 0)
        presses = ready & agreed & ((obs["seat"] == 0) | (obs.get("timelock", 0) == 0))
        return search, radio.say() | {"act": jnp.where(presses, r.USE, act)}


def teams() -> dict[str, Team]:
    policies = (Cipher(), Clicker(), Literal(), Convention())
    return {p.name: Team(p.name, {"thief": p}) for p in policies}
