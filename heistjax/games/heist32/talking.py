"""What the talking teams share: a record of what was said, and the choice of the next token."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from heistjax._xla.bitboards import any_of
from heistjax._xla.trees import tree_where
from heistjax.core import Action
from heistjax.games.heist32 import radio, tiles
from heistjax.games.heist32 import rules as r
from heistjax.games.heist32.navigation import Chart, Obs

_SHARED = (r.SWITCH_A, r.SWITCH_B, r.CARD, r.LOOT, r.EXIT)  # the door and vault come with B and $


class RadioLog(NamedTuple):
    """What has been said, by either thief."""

    facts: tuple[Array, ...]  # for each place
    card: Array
    ready: Array  # by this thief
    partner_ready: Array
    press_at: Array  # or -1


def blank_radio_log() -> RadioLog:
    no = jnp.bool(False)
    return RadioLog((no,) * len(r.PLACES), no, no, no, jnp.int32(-1))


def listen(chart: Chart, talk: RadioLog, obs: Obs) -> tuple[Chart, RadioLog]:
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


class Offers:
    """One tick's choice of a token. Each offer that applies displaces the ones before it."""

    def __init__(self, talk: RadioLog, obs: Obs) -> None:
        self._talk, self._obs, self._tick = talk, obs, obs["tick"].astype(jnp.int32)
        self.chosen: tuple[RadioLog, Action] = (talk, radio.say())

    def offer(self, wanted: Array, keep: Array | int, speech: Action, **said: Any) -> None:
        """Choose `speech` if it is `wanted` and leaves `keep` characters."""
        affordable = self._obs["budget"] - radio.compose(speech, self._tick).cost >= keep
        offered = (self._talk._replace(**said), speech)
        self.chosen = tree_where(wanted & affordable, offered, self.chosen)

    def facts(self, chart: Chart, reserve: int, useless: dict[int, Array]) -> None:
        """Offer each place that is news, unless it is gone or the partner has no use for it."""
        stale = {r.CARD: chart.card_gone, r.LOOT: chart.loot_gone} | useless
        for place in reversed(_SHARED):
            column, row = tiles.coordinates(chart.places[place])
            known = self._talk.facts
            news = ~any_of([column < 0, known[place], stale.get(place, jnp.bool(False))])
            facts = tuple(told | (other == place) for other, told in enumerate(known))
            fact = radio.say(r.FIRST_FACT + place, column=column, row=row)
            self.offer(news, reserve, fact, facts=facts)

    def card(self, keep: int) -> None:
        wanted = (self._obs["has_card"] == 1) & ~self._talk.card
        self.offer(wanted, keep, radio.say(r.HAVE_CARD), card=jnp.bool(True))

    def rendezvous(self, ready: Array, takes_a: Array) -> None:
        """Offer `R` from each thief, and then `P` from the one on A."""
        talk, tick = self._talk, self._tick
        self.offer(ready & ~talk.ready, 0, radio.say(r.READY), ready=jnp.bool(True))
        delay = self._obs.get("timelock", jnp.int8(1)).astype(jnp.int32)
        both_ready = ready & talk.ready & talk.partner_ready
        due = both_ready & takes_a & (talk.press_at < tick) & (delay > 0)
        self.offer(due, 0, radio.say(r.PRESS_AT, delay=delay), press_at=tick + delay)
