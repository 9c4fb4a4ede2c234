"""The manual's game with each optional hook, and with faults to plant in it."""

from typing import ClassVar

import jax.numpy as jnp

import heistjax
from examples.signpost import STEPS, Rules, Signpost
from heistjax import Feature, Policy, Scene, Team, setting
from heistjax.core import Duty, Explainer
from heistjax.reference import rng


class Engine:
    def __init__(self, seed, reach, step_cost, max_ticks):
        self.reach, self.step_cost, self.max_ticks = reach, step_cost, max_ticks
        self.safe, self.sign, self.place = 1 + (rng.draw(seed, 0, 0) * 4 >> 32), 0, [0, 0]
        self.tick, self.done = 0, False

    def observe(self):
        def view(head, **obs):
            return {"obs": obs, "legal": {head: [[True] * 5]}, "active": [not self.done]}

        walker = view("move", sign=[self.sign], place=[self.place])
        return {"guide": view("show", safe=[self.safe]), "walker": walker}

    def step(self, actions):
        (self.sign,), (move,) = actions["guide"]["show"], actions["walker"]["move"]
        self.place = [x + step for x, step in zip(self.place, STEPS[move], strict=True)]
        self.tick += 1
        left, won = max(map(abs, self.place)) == self.reach, move == self.safe
        self.done = left or self.tick == self.max_ticks
        return {
            "reward": {role: [(left and won) - self.step_cost] for role in actions},
            "terminated": left,
            "truncated": self.done and not left,
            "metrics": {"success": left and won, "ticks": self.tick},
        }


class Twinned(Signpost):
    reference_engine = Engine

    @property
    def duties(self):
        return {"walker": Duty("success", {"success": 1})}

    @property
    def explainer(self):
        def rows(views, intents):
            seen = views["walker"]
            sign = jnp.where(seen.active[:-1], seen.obs["sign"][:-1], -1)
            return {"sign": sign, "cause": jnp.full_like(sign, -1)}

        return Explainer("walker", {"sign": None, "cause": ("lost",)}, rows)


class Drawn(Signpost):
    legend: ClassVar = {"_": "grass", "🚶": "walker", "<é": "</script> a side"}

    @property
    def state_features(self):
        return (Feature("safe", (), 1, 4), Feature("place", (2,), -self.reach, self.reach))

    def describe_board(self, state):
        return {"safe": state.safe}

    def snapshot(self, state, rules):
        return {"place": state.place}

    def draw(self, board, frame):
        line = range(-self.reach, self.reach + 1)
        walker = frame["state"]["place"]
        rows = ["".join("🚶" if [x, y] == walker else "_" for x in line) for y in line]
        return Scene([f"<{row}é" for row in rows], {"safe": str(board["safe"])}, [])


class Scrawled(Drawn):
    """With no legend, rows of unequal length, and a gauge that is no text."""

    legend: ClassVar = {}

    def draw(self, board, frame):
        return Scene([*super().draw(board, frame).board, "#."], board, [])


TWINNED, DRAWN, SCRAWLED = (kind("signpost-v0", Rules()) for kind in (Twinned, Drawn, Scrawled))


def planted(base=Signpost, rules=None, reset=None, observe=None, step=None, **members):
    """The game, with a function applied to what a hook returns."""

    class Planted(base):
        def _reset(self, seed, rules):
            state = super()._reset(seed, rules)
            return reset(state) if reset else state

        def _observe(self, state, rules):
            views = super()._observe(state, rules)
            return observe(state, views) if observe else views

        def _step(self, state, actions, rules):
            after, outcome = super()._step(state, actions, rules)
            return step(state, after, outcome) if step else (after, outcome)

    return type("Faulty", (Planted,), members)("faulty-v0", rules or Rules())


def in_state(change):
    """For `planted`'s `step`: `change` gives fields from the states before and after."""
    return lambda state, after, outcome: (after._replace(**change(state, after)), outcome)


def in_outcome(change):
    return lambda state, after, outcome: (after, outcome._replace(**change(after, outcome)))


def in_view(part, change):
    """For `planted`'s `observe`: `change` gives entries of the walker's view from the state."""

    def observe(state, views):
        (view,) = views["walker"]
        return views | {"walker": [view._replace(**{part: getattr(view, part) | change(state)})]}

    return observe


class Talking(Signpost):
    silence: ClassVar = {"walker": {"sign": 0}}


class Guide(Policy):
    signs: int = setting(4, "how many it uses for the four sides", low=1, high=4)
    shift: int = setting(0, "turns its code", low=0, high=3)
    babbles: bool = setting(False, "shows any sign")

    def act(self, memory, view, random):
        side = jnp.where(self.babbles, heistjax.rng.below(random, 4), view.obs["safe"] - 1)
        return memory, {"show": 1 + (side % self.signs + self.shift) % 4}


class Walker(Policy):
    shift: int = setting(0, "turns its code", low=0, high=3)
    deaf: bool = setting(False, "walks at random")

    def act(self, memory, view, random):
        sign = view.obs["sign"]
        side = jnp.where(self.deaf, heistjax.rng.below(random, 4), (sign - 1 - self.shift) % 4)
        return memory, {"move": jnp.where(sign == 0, 0, 1 + side)}


TALKING = Talking("talking-v0", Rules())
PLAIN, TURNED = (
    Team(name, {"guide": Guide(shift=shift), "walker": Walker(shift=shift)})
    for shift, name in enumerate(["plain", "turned"])
)
