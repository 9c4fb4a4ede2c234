"""What the base class repairs in a user's game, and what it refuses in words."""

import dataclasses

import chex
import jax
import jax.numpy as jnp
import pytest

import heistjax
from examples.signpost import GAME, Rules, Signpost
from heistjax import Feature, Head, InputError
from heistjax.testing.recording import idle_actions
from tests.support.dice import DICE
from tests.support.signposts import in_outcome, in_state, in_view, planted

GUIDE, WALKER = GAME.roles


def walker(**changes):
    return {"roles": (GUIDE, dataclasses.replace(WALKER, **changes))}


def tick(game):
    state = game.reset(1, game.rules)
    return game.observe(state, game.rules), game.step(state, idle_actions(game), game.rules)


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ({"rules": (1, 2)}, "with max_ticks among them"),
        ({"__annotations__": {"summary": str}, "summary": ""}, "summary has a type annotation"),
        ({"__annotations__": {"word": str}, "word": "x"}, "a field that is no number"),
        ({"metric_names": "success"}, "metric_names must be a tuple"),
        ({"metric_names": ("reach",)}, "two metrics and settings are named reach"),
        ({"metric_names": ("seed",)}, "seed names a column of results"),
        ({"roles": ()}, "roles must be a tuple of one or more Role"),
        (walker(seats="walker"), "the seats of walker must be a tuple of str"),
        (walker(seats=("guide",)), "two roles and seats are named guide"),
        (walker(heads=(Head("move", ("a",), 1),)), "the head move needs"),
        (walker(features=(Feature("x", 2, 0, 1),)), "the shape of x must be a tuple"),
        (walker(features=(Feature("x", (), 0, 1, "float64"),)), "views hold whole numbers"),
        (walker(features=(Feature("x", (), 0, 1, "float32", True),)), "float32 if no code"),
        (walker(features=(Feature("x", (), 0, float("inf"), "f4"),)), "x needs finite bounds"),
        (walker(features=(Feature("x", (), 0, 200),)), "which int8 cannot hold"),
        ({"reset": lambda x: x._asdict()}, "the state from _reset has no seed"),
        ({"reset": lambda x: x._replace(done=0)}, r"done as int32\[\]: make it False"),
        ({"reset": lambda x: x._replace(sign="A")}, "of arrays alone"),
        ({"reset": lambda x: x._replace(sign=int(x.safe))}, "a traced array's value in Python"),
        ({"observe": lambda *_: {}}, "_observe must be a dictionary with guide, walker"),
        ({"observe": lambda _, x: x | {"guide": x["guide"][0]}}, "give guide a list of 1 View"),
        ({"observe": in_view("obs", lambda x: {"more": 1})}, "obs of walker must be a dictionary"),
        ({"observe": in_view("obs", lambda x: {"sign": 0.5})}, "make it whole numbers"),
        ({"observe": in_view("legal", lambda x: {"move": True})}, r"make it bool of shape \(5,\)"),
        ({"step": lambda _, after, __: after}, "the next state, and then an Outcome"),
        ({"step": lambda _, x, y: (tuple(x), y)}, "the same fields as _reset"),
        ({"step": in_state(lambda _, x: {"sign": x.place})}, "the state's type drifts: sign"),
        ({"step": in_outcome(lambda *_: {"terminated": 1})}, "the Outcome has terminated as"),
        ({"step": in_outcome(lambda *_: {"reward": 1.0})}, "the reward must be a dictionary"),
        (
            {"step": in_outcome(lambda x, y: {"reward": y.reward | {"guide": x.place}})},
            "the reward of guide is .* give one number, or one for each seat",
        ),
        ({"metric_names": ("success", "score")}, "metrics must be a dictionary with success, s"),
    ],
)
def test_a_slip_is_named(fault, said):
    with pytest.raises(InputError, match=f"^game faulty-v0.*{said}"):
        jax.eval_shape(tick, heistjax.make(planted(**fault)))


def test_a_class_or_a_missing_part_is_named():
    with pytest.raises(InputError, match=r"give Signpost\(id, rules\)"):
        heistjax.make(Signpost)
    with pytest.raises(InputError, match="its id is 3"):
        heistjax.make(Signpost(3, Rules()))
    with pytest.raises(TypeError, match=r"_observe.*_reset.*_step.*metric_names.*metrics.*roles"):
        type("Empty", (heistjax.Game,), {})("empty-v0", Rules())


def test_a_game_that_never_ends_is_cut_off_and_then_frozen():
    def careless(state, after, outcome):
        after = after._replace(tick=0, done=False, sign=state.sign + 1)
        return after, outcome._replace(truncated=jnp.bool(False))

    game = planted(step=careless, rules=Rules(max_ticks=2))
    step = jax.jit(lambda state: game.step(state, idle_actions(game), game.rules))
    second, cut = step(step(game.reset(1, game.rules))[0])
    third, after = step(second)
    assert (second.tick, second.done, cut.truncated, cut.terminated) == (2, True, True, False)
    chex.assert_trees_all_equal(third, second)
    assert (cut.reward["guide"][0], after.reward["guide"][0]) == (pytest.approx(-0.01), 0)
    assert (after.truncated, after.terminated) == (True, False)


def test_the_rules_are_the_games_own_unless_others_are_given():
    game, take = DICE.configure(target=1), {"thrower": {"take": [1]}}
    state = game.reset(7)
    assert game.observe(state)["thrower"].active.all()
    assert game.step(state, take)[1].terminated
    assert not game.step(state, take, DICE.rules)[1].terminated
