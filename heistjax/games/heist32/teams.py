"""HEIST/32's scripted teams. They walk alike, and differ in how they settle on a tick."""

import jax.numpy as jnp
from jax import Array

from heistjax._util.settings import setting
from heistjax.core import Action, Policy, Team, View
from heistjax.games.heist32 import navigation, radio, talking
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
    """

    reserve: int = setting(24, "characters kept back from facts", low=0, high=r.MOST_BUDGET)

    def start(self, view: View) -> tuple[Chart, RadioLog]:
        return navigation.blank_chart(), talking.blank_radio_log()

    def act(
        self, memory: tuple[Chart, RadioLog], view: View, random: Array
    ) -> tuple[tuple[Chart, RadioLog], Action]:
        obs = view.obs
        chart, talk = talking.listen(*memory, obs)
        chart, act, ready = navigation.walk(navigation.look(chart, obs), obs)
        act = jnp.where(ready & (obs["tick"] == talk.press_at), r.USE, act)

        holder, offers = obs["has_card"] == 1, Offers(talk, obs)
        offers.facts(chart, self.reserve, useless={r.SWITCH_B: holder})
        offers.card(keep=1)  # for `R`
        offers.rendezvous(ready, takes_a=~holder)
        talk, speech = offers.chosen
        return (chart, talk), speech | {"act": act}


def teams() -> dict[str, Team]:
    policies = (Planner(), Protocol(), Solo(), Convention())
    return {p.name: Team(p.name, {"thief": p}) for p in policies}
