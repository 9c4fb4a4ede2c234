"""A walker must leave a field by the one safe side, which only a guide can see."""

from pathlib import Path
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

import heistjax
from heistjax import Feature, Head, Outcome, Role, View, rng, setting

MOVES = ("wait", "north", "east", "south", "west")
STEPS = ((0, 0), (0, -1), (1, 0), (0, 1), (-1, 0))
SIGNS = ("blank", "A", "B", "C", "D")  # they mean nothing until the team agrees on them


class Rules(heistjax.Node):
    step_cost: float = setting(0.01, "what each tick costs", low=0, high=1)
    max_ticks: int = setting(12, "the tick limit", low=1, high=100)


class State(NamedTuple):
    seed: Array
    tick: Array
    done: Array
    truncated: Array  # which the base class fills in
    safe: Array  # the move that leads to the safe side
    sign: Array  # what the guide showed last
    place: Array  # the walker's x and y, from the middle


class Signpost(heistjax.Game):
    reach: int = setting(2, "steps from the middle to a side", low=2, high=9, static=True)

    metric_names = ("success", "ticks")

    @property
    def roles(self) -> tuple[Role, ...]:
        safe = Feature("safe", (), 1, 4, "int32", categorical=True)
        sign = Feature("sign", (), 0, 4, "int32", categorical=True)
        place = Feature("place", (2,), -self.reach, self.reach, "int32")
        return (
            Role("guide", ("guide",), (Head("show", SIGNS, idle=0),), (safe,)),
            Role("walker", ("walker",), (Head("move", MOVES, idle=0),), (sign, place)),
        )

    def _reset(self, seed: Array, rules: Rules) -> State:
        safe = 1 + rng.below(rng.draw(seed, stream=0, counter=0), 4)
        zero, no = jnp.int32(0), jnp.bool(False)
        return State(seed, zero, no, no, safe, zero, jnp.zeros(2, "int32"))

    def _observe(self, state: State, rules: Rules) -> dict[str, Any]:
        every, active = jnp.ones(5, bool), ~state.done
        return {
            "guide": [View({"safe": state.safe}, {"show": every}, active)],
            "walker": [View({"sign": state.sign, "place": state.place}, {"move": every}, active)],
        }

    def _step(self, state: State, actions: dict[str, Any], rules: Rules) -> tuple[State, Outcome]:
        show, move = actions["guide"][0]["show"], actions["walker"][0]["move"]
        place = state.place + jnp.array(STEPS, "int32")[move]
        left, late = (abs(place) == self.reach).any(), state.tick + 1 >= rules.max_ticks
        after = state._replace(tick=state.tick + 1, done=left | late, sign=show, place=place)
        reward = self.metrics(after, rules)["success"] - rules.step_cost
        return after, Outcome({"guide": reward, "walker": reward}, left, late & ~left)

    def metrics(self, state: State, rules: Rules) -> dict[str, Array]:
        progress = state.place @ jnp.array(STEPS)[state.safe]
        return {"success": progress == self.reach, "ticks": state.tick}


GAME = Signpost(id="signpost-v0", rules=Rules())
RECIPE = """version = 1
game = "signpost:GAME"
steps = 1_000_000
horizon = 8
units = 32
entropy = 0.05  # with less, the team may settle for two signs
"""


def disguise(game: Signpost, seat: str, state: State, other: State) -> State:
    """`state`, with what the seat may not know taken from another episode."""
    hidden = "safe" if seat == "walker" else "place"
    return state._replace(seed=other.seed, **{hidden: getattr(other, hidden)})


if __name__ == "__main__":
    heistjax.testing.check_game(
        GAME,
        returns=lambda game, metrics: metrics["success"] - game.rules.step_cost * metrics["ticks"],
        disguise=disguise,
    )
    Path("signpost.toml").write_text(RECIPE)
    heistjax.train("signpost.toml", "runs/signpost")
    print(heistjax.compare(GAME, "runs/signpost", "random", seeds=10_000))
