"""HEIST/32's scripted teams. They walk alike, and differ in how they settle on a tick."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from heistjax._util.settings import setting
from heistjax._xla.trees import stack
from heistjax.core import Action, Policy, Team, View
from heistjax.core.validation import checked_part, require_names
from heistjax.games.heist32 import navigation, radio, talking, tiles
from heistjax.games.heist32 import rules as r
from heistjax.games.heist32.navigation import Chart, Obs
from heistjax.games.heist32.protocol import Protocol
from heistjax.games.heist32.talking import Offers, RadioLog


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


class Planner(Policy):
    """Shares what it finds, and agrees on a tick by radio: `R` from each, then one `P`.

    It takes each token that it chooses as sent, even as a teacher whose pupil sends another.
    A subclass changes its talk with the two methods below, and keeps the rest.
    """

    reserve: int = setting(24, "characters kept back from facts", low=0, high=r.MOST_BUDGET)

    def say(self, view: View, places: Array, usual: Action) -> Action:
        """Choose what to send on this tick. The planner goes on as if it had sent `usual`.

        Args:
            view: The thief's.
            places: int32[7, 2]: the x and y of each of `ABk+V$E`, or -1 while it is unknown.
            usual: The planner's own `token`, `column`, `row` and `delay`, each int32[].
        Returns:
            A choice for each of those four heads.
        """
        return usual

    def hear(self, view: View, usual: Obs) -> Obs:
        """Say what the partner's last token means, in the planner's own terms.

        Args:
            view: The thief's.
            usual: Its `heard`, `heard_column`, `heard_row` and `heard_tick`, each int32[].
        Returns:
            The same four, as the planner is to take them.
        """
        return usual

    def start(self, view: View) -> tuple[Chart, RadioLog]:
        return navigation.blank_chart(), talking.blank_radio_log()

    def act(
        self, memory: tuple[Chart, RadioLog], view: View, random: Array
    ) -> tuple[tuple[Chart, RadioLog], Action]:
        obs = view.obs
        heard = {name: obs[name].astype(jnp.int32) for name in r.HEARD}
        chart, talk = talking.listen(*memory, _like("hear", self.hear(view, dict(heard)), heard))
        chart, act, ready = navigation.walk(navigation.look(chart, obs), obs)
        act = jnp.where(ready & (obs["tick"] == talk.press_at), r.USE, act)

        holder, offers = obs["has_card"] == 1, Offers(talk, obs)
        offers.facts(chart, self.reserve, useless={r.SWITCH_B: holder})
        offers.card(keep=1)  # for `R`
        offers.rendezvous(ready, takes_a=~holder)
        talk, speech = offers.chosen
        places = stack([stack(tiles.coordinates(tile)) for tile in chart.places])
        speech = _like("say", self.say(view, places, dict(speech)), speech)
        return (chart, talk), speech | {"act": act}


def _like(method: str, given: Any, usual: Obs) -> Obs:
    require_names(f"what {method} gives", given, list(usual))
    checked = {k: checked_part(f"{k} of {method}", given[k], (), "iu") for k in usual}
    return {name: x.astype(jnp.int32) for name, x in checked.items()}


def teams() -> dict[str, Team]:
    policies = (Planner(), Protocol(), Solo(), Convention())
    return {p.name: Team(p.name, {"thief": p}) for p in policies}
