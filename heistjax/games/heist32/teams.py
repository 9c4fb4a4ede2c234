"""HEIST/32's scripted teams. They walk alike, and differ in how they settle on a tick."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from heistjax._util.settings import setting
from heistjax._xla.bitboards import any_of
from heistjax._xla.trees import tree_where
from heistjax.core import Action, Policy, Team, View
from heistjax.games.heist32 import navigation, radio, tiles
from heistjax.games.heist32 import rules as r
from heistjax.games.heist32.navigation import Chart, Obs

_SHARED = (r.SWITCH_A, r.SWITCH_B, r.CARD, r.LOOT, r.EXIT)  # the door and vault come with B and $


class _Mute(Policy):
    def start(self, view: View) -> Chart:
        return navigation.blank_chart()

    def act(self, memory: Chart, view: View, random: Array) -> tuple[Chart, Action]:
        chart, act, ready = navigation.walk(navigation.look(memory, view.obs), view.obs)
        return chart, radio.say() | {"act": jnp.where(ready & self.presses(view.obs), r.USE, act)}

    def presses(self, obs: Obs) -> Array:
        raise NotImplementedError


class Solo(_Mute):
    """No radio and no plan: presses its switch as soon as it gets there, and keeps on."""

    def presses(self, obs: Obs) -> Array:
        return jnp.bool(True)


class Convention(_Mute):
    """No radio: presses on ticks agreed beforehand.

    Under the timelock the thief on A holds back when the lock is shut, so a miss costs one press.
    """

    first_press: int = setting(130, "the first tick to press on", low=0, high=r.MOST_TICKS)
    press_every: int = setting(25, "ticks between presses", low=1, high=r.MOST_TICKS)

    def presses(self, obs: Obs) -> Array:
        since = obs["tick"].astype(jnp.int32) - self.first_press
        agreed = (since >= 0) & (since % self.press_every == 0)
        return agreed & ((obs["has_card"] == 1) | (obs.get("timelock", 0) == 0))


class Talk(NamedTuple):
    """What has been said, by either thief."""

    facts: tuple[Array, ...]  # for each place
    card: Array
    ready: Array  # by this thief
    partner_ready: Array
    press_at: Array  # or -1


class Planner(Policy):
    """Shares what it finds, and agrees on a tick by radio: `R` from each, then one `P`.

    It takes each token that it chooses as sent, even as a teacher whose pupil sends another.
    """

    reserve: int = setting(24, "characters kept back from facts", low=0, high=r.MOST_BUDGET)

    def start(self, view: View) -> tuple[Chart, Talk]:
        no = jnp.bool(False)
        return navigation.blank_chart(), Talk((no,) * len(r.PLACES), no, no, no, jnp.int32(-1))

    def act(
        self, memory: tuple[Chart, Talk], view: View, random: Array
    ) -> tuple[tuple[Chart, Talk], Action]:
        obs = view.obs
        chart, talk = _listen(*memory, obs)
        chart, act, ready = navigation.walk(navigation.look(chart, obs), obs)
        act = jnp.where(ready & (obs["tick"] == talk.press_at), r.USE, act)
        talk, speech = self._speak(chart, talk, obs, ready)
        return (chart, talk), speech | {"act": act}

    def _speak(self, chart: Chart, talk: Talk, obs: Obs, ready: Array) -> tuple[Talk, Action]:
        """Each offer that applies displaces the ones before it."""
        tick, holder = obs["tick"].astype(jnp.int32), obs["has_card"] == 1
        chosen = (talk, radio.say())

        def offer(wanted: Array, keep: Array | int, speech: Action, **said: Any) -> None:
            nonlocal chosen
            affordable = obs["budget"] - radio.compose(speech, tick).cost >= keep
            chosen = tree_where(wanted & affordable, (talk._replace(**said), speech), chosen)

        stale = {r.CARD: chart.card_gone, r.SWITCH_B: holder, r.LOOT: chart.loot_gone}
        for place in reversed(_SHARED):
            column, row = tiles.coordinates(chart.places[place])
            news = ~any_of([column < 0, talk.facts[place], stale.get(place, jnp.bool(False))])
            facts = tuple(told | (other == place) for other, told in enumerate(talk.facts))
            fact = radio.say(r.FIRST_FACT + place, column=column, row=row)
            offer(news, self.reserve, fact, facts=facts)

        yes = jnp.bool(True)
        offer(holder & ~talk.card, 1, radio.say(r.HAVE_CARD), card=yes)  # keeps one for `R`
        offer(ready & ~talk.ready, 0, radio.say(r.READY), ready=yes)
        delay = obs.get("timelock", jnp.int8(1)).astype(jnp.int32)
        both_ready = ready & talk.ready & talk.partner_ready
        due = both_ready & ~holder & (talk.press_at < tick) & (delay > 0)
        offer(due, 0, radio.say(r.PRESS_AT, delay=delay), press_at=tick + delay)
        return chosen


def _listen(chart: Chart, talk: Talk, obs: Obs) -> tuple[Chart, Talk]:
    kind = obs["heard"]
    tile = obs["heard_row"].astype(jnp.int32) * r.WIDTH + obs["heard_column"]
    about = [kind == r.FIRST_FACT + place for place in range(len(r.PLACES))]
    places = tuple(
        jnp.where(news & (old < 0), tile, old)
        for news, old in zip(about, chart.places, strict=True)
    )
    talk = talk._replace(
        facts=tuple(map(jnp.logical_or, talk.facts, about)),
        partner_ready=talk.partner_ready | (kind == r.READY),
        press_at=jnp.where(kind == r.PRESS_AT, obs["heard_tick"], talk.press_at),
    )
    return chart._replace(places=places, card_gone=chart.card_gone | (kind == r.HAVE_CARD)), talk


def teams() -> dict[str, Team]:
    return {p.name: Team(p.name, {"thief": p}) for p in (Planner(), Solo(), Convention())}
