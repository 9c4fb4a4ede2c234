"""One tiny game with four puzzles, each with a known best result. `puzzle` is a traced rule.

A teller and a doer each pick one of three choices on every tick. A coin is tossed for each episode.

memory   The doer sees the coin on tick 0 only, and must name it on tick 3.
message  Only the teller sees the coin, on tick 0. The doer hears its choice, and must then name it.
masks    Choice 2 would pay most, but is masked. The coin is shown, and naming it pays.
limit    Quitting pays 0.75 and ends it. Staying pays 0.25 a tick, until a limit of two ticks that
         no view shows. At a discount of 0.9, staying for ever is worth 2.5. A learner that takes
         the limit for an end gets under 0.5 from it, and quits.
"""

from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from flax import struct

from heistjax import rng
from heistjax._util.settings import setting
from heistjax._xla.trees import tree_where
from heistjax.agents.basic import Idle
from heistjax.core import Channel, Feature, Game, Head, Outcome, Policy, Role, Team, View
from heistjax.learn import recipes

NAMES = ("memory", "message", "masks", "limit")
MEMORY, MESSAGE, MASKS, LIMIT = range(4)
HEADS = (Head("pick", ("0", "1", "2"), idle=0),)
FEATURES = (
    Feature("puzzle", (), 0, 3, categorical=True),
    Feature("cue", (), 0, 3, categorical=True),
    Feature("heard", (), 0, 3, categorical=True),
    Feature("asked", (), 0, 1),
)


class Rules(struct.PyTreeNode):
    puzzle: int = setting(-1, "which puzzle, or -1 for one by the seed", low=-1, high=3)
    max_ticks: int = setting(4, "most ticks", low=4, high=4)
    prize: float = setting(1.0, "for naming the coin", low=0, high=1e38)


class State(NamedTuple):
    seed: jax.Array
    tick: jax.Array
    puzzle: jax.Array
    coin: jax.Array
    said: jax.Array
    success: jax.Array
    done: jax.Array


class Honest(Policy):
    """Names the coin if it is shown, and otherwise repeats what it heard."""

    swap: bool = setting(False, "use each word for the other side of the coin")

    def act(self, memory, view, random):
        cue, heard = view.obs["cue"], view.obs["heard"]
        return memory, {"pick": (jnp.where(cue < 2, cue, heard) & 1) ^ self.swap}


class Puzzles(Game):
    metric_names = ("success", "ticks")
    roles = tuple(Role(name, (name,), HEADS, FEATURES) for name in ("teller", "doer"))
    silence: ClassVar = {"doer": {"heard": 3}}
    channels = (Channel("teller", "pick", "doer", "heard"),)
    teams: ClassVar = {
        name: Team(name, {"teller": policy, "doer": policy})
        for name, policy in {"idle": Idle(HEADS), "honest": Honest()}.items()
    }

    def _reset(self, seed, rules):
        puzzle = jnp.where(rules.puzzle < 0, rng.below(rng.draw(seed, 0, 0), 4), rules.puzzle)
        coin, no = rng.below(rng.draw(seed, 1, 0), 2), jnp.bool(False)
        return State(seed, jnp.int32(0), puzzle.astype(jnp.int32), coin, jnp.int32(3), no, no)

    def _asked(self, state):
        return state.tick == jnp.array([3, 1, 0, -1])[state.puzzle]

    def _observe(self, state, rules):
        shown = jnp.where(state.tick == 0, state.coin, 3)
        seen = {
            "teller": {"cue": shown, "heard": 3},
            "doer": {
                "cue": jnp.array([shown, 3, state.coin, 3])[state.puzzle],
                "heard": jnp.where(state.puzzle == MESSAGE, state.said, 3),
            },
        }
        legal = {"pick": jnp.array([True, True, state.puzzle != MASKS])}
        common = {"puzzle": state.puzzle, "asked": self._asked(state)}
        return {
            role: [View(jax.tree.map(jnp.int8, common | own), legal, jnp.bool(True))]
            for role, own in seen.items()
        }

    def _step(self, state, actions, rules):
        pick, asked = actions["doer"][0]["pick"], self._asked(state)
        right, cheats = asked & (pick == state.coin), (state.puzzle == MASKS) & (pick == 2)
        quits = (state.puzzle == LIMIT) & (pick == 0)
        stays = (state.puzzle == LIMIT) & ~quits
        reward = rules.prize * right + 5.0 * cheats + 0.75 * quits + 0.25 * stays
        truncated = stays & (state.tick == 1)
        after = state._replace(
            tick=state.tick + 1,
            said=actions["teller"][0]["pick"],
            success=right | truncated,
            done=asked | quits | truncated,
        )
        after, reward = tree_where(state.done, (state, jnp.float32(0)), (after, reward))
        truncated = after.done & after.success & (after.puzzle == LIMIT)
        rewards = {"teller": reward[None], "doer": reward[None]}
        return after, Outcome(
            rewards, after.done & ~truncated, truncated, self.metrics(after, rules)
        )

    def metrics(self, state, rules):
        return {"success": state.success, "ticks": state.tick}


class HalfHeldOut(Puzzles):
    def held_out(self, state):
        return state.coin == 1


PUZZLES = Puzzles("puzzles-v0", Rules())
HALF_HELD_OUT = HalfHeldOut("half-v0", Rules())


def recipe(game=PUZZLES, **changes):
    table = {"game": "puzzles", "steps": 400_000, "lanes": 64, "horizon": 8, "units": 24}
    table |= {"minibatches": 2, "discount": 0.9, "learning_rate": 0.01, "eval_seeds": 256}
    return recipes.parse(
        table | {"reports": 4, "trace_decay": 0.95} | changes, find_game=lambda name: game
    )
