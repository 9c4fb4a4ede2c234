"""The team that uses all five of the original's control tokens.

Thief 1 takes switch A and the loot, thief 2 takes B, and the keycard goes to whoever gets there
first. So the thief who needs the door is often not the one who can open it.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from heistjax._util.settings import setting
from heistjax._xla.hints import materialize
from heistjax._xla.trees import tree_where
from heistjax.core import Action, Policy, View
from heistjax.games.heist32 import navigation, radio, talking, tiles
from heistjax.games.heist32 import rules as r
from heistjax.games.heist32.navigation import Chart, Obs
from heistjax.games.heist32.talking import Offers, RadioLog

_STAND_BY = -1  # an errand that is no place


class Door(NamedTuple):
    stuck: Array  # this thief has stood before it, knowing that the partner has the keycard
    asked: Array  # by either thief
    answered: Array


class Memory(NamedTuple):
    chart: Chart
    talk: RadioLog
    door: Door


class Protocol(Policy):
    """Says `!k`, asks with `?d`, answers with `!d`, and agrees on a tick with `R`, `R` and `P`.

    It sends each control token when it is due and can be paid for, with no thought for later ones.
    """

    reserve: int = setting(24, "characters kept back from facts", low=0, high=r.MOST_BUDGET)

    def start(self, view: View) -> Memory:
        no = jnp.bool(False)
        return Memory(navigation.blank_chart(), talking.blank_radio_log(), Door(no, no, no))

    def act(self, memory: Memory, view: View, random: Array) -> tuple[Memory, Action]:
        obs, door = view.obs, memory.door
        chart, talk = talking.listen(memory.chart, memory.talk, obs)
        chart = chart._replace(door_open=chart.door_open | (obs["heard"] == r.DOOR_DONE))
        chart, first = navigation.look(chart, obs), obs["seat"] == 0
        at_door = tiles.beside(navigation.position(obs), chart.places[r.DOOR])
        locked_out = ~first & (obs["has_card"] == 0) & chart.card_gone & ~chart.door_open
        door = door._replace(
            stuck=locked_out & (door.stuck | at_door),
            asked=door.asked | (obs["heard"] == r.ASK_DOOR),
        )
        chart, act, ready = _walk(chart, materialize(door), obs)
        act = jnp.where(ready & (obs["tick"] == talk.press_at), r.USE, act)

        offers = Offers(talk, obs)
        offers.facts(chart, self.reserve, useless={r.SWITCH_A: first})
        offers.card(keep=0)
        offers.offer(door.stuck & ~door.asked, 0, radio.say(r.ASK_DOOR))
        done = first & door.asked & chart.door_open & ~door.answered
        offers.offer(done, 0, radio.say(r.DOOR_DONE))
        offers.rendezvous(ready, takes_a=first)
        talk, speech = offers.chosen
        door = door._replace(
            asked=door.asked | (speech["token"] == r.ASK_DOOR),
            answered=door.answered | (speech["token"] == r.DOOR_DONE),
        )
        return Memory(chart, talk, door), speech | {"act": act}


def _errand(chart: Chart, door: Door, obs: Obs) -> Array:
    first, holder = obs["seat"] == 0, obs["has_card"] == 1
    opens = holder & ~chart.door_open & (door.asked | ~first)
    barred = ~first & (chart.places[r.DOOR] >= 0) & ~chart.door_open
    fetches = ~holder & ~chart.card_gone & (barred | (chart.places[r.CARD] >= 0))
    place = jnp.where(first, r.SWITCH_A, jnp.where(barred, r.DOOR, r.SWITCH_B))
    place = jnp.where(door.stuck, _STAND_BY, jnp.where(fetches, r.CARD, place))
    place = jnp.where(opens, navigation.way_to_b(chart), place)
    after = jnp.where(first & ~chart.loot_gone, r.LOOT, r.EXIT)
    return jnp.where(obs["vault_open"], after, place).astype(jnp.int32)


def _walk(chart: Chart, door: Door, obs: Obs) -> tuple[Chart, Array, Array]:
    """Do as `navigation.walk` does. A stuck thief waits on the nearest unwatched tile."""
    place = materialize(_errand(chart, door, obs))
    gates = tiles.only(chart.places[r.DOOR], chart.places[r.VAULT])
    quiet = materialize(chart.floor - gates - chart.patrols.beat.grow(r.WIDTH))
    waits = place == _STAND_BY
    guesses = tree_where(waits, quiet, navigation.unseen(chart))
    chart, act, ready = navigation.pursue(chart, obs, place, guesses)
    return chart, jnp.where(waits & quiet.has(navigation.position(obs)), r.WAIT, act), ready
