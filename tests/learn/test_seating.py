"""Training some of a role's seats beside others that are fixed."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import pytest

import heistjax
from heistjax import Feature, Head, Outcome, Role, View, rng
from heistjax.learn.seating import Seating

ROLE = Role("twin", ("a", "b", "c"), (Head("pick", ("0", "1"), 0),), (Feature("coin", (), 0, 1),))


class Rules(heistjax.Node):
    max_ticks: int = 1


class State(NamedTuple):
    seed: jax.Array
    tick: jax.Array
    done: jax.Array
    won: jax.Array


class Twins(heistjax.Game):
    """Seats a and c are paid for picking as b does. Seat b is paid for the opposite."""

    roles = (ROLE,)
    metric_names = ("success",)

    def _reset(self, seed, rules):
        return State(seed, 0, False, False)

    def _observe(self, state, rules):
        coin = rng.below(rng.draw(state.seed, 0, 0), 2).astype(jnp.int8)
        return {"twin": [View({"coin": coin}, {"pick": jnp.ones(2, bool)}, True)] * 3}

    def _step(self, state, actions, rules):
        a, b, c = (x["pick"] for x in actions["twin"])
        reward = jnp.array([a == b, -9.0 * (a == b), c == b])
        after = State(state.seed, 1, True, (a == b) & (c == b))
        return after, Outcome({"twin": reward}, True, False)

    def metrics(self, state, rules):
        return {"success": state.won}


class Contrary(heistjax.Policy):
    def act(self, memory, view, random):
        return memory, {"pick": 1 - view.obs["coin"]}


GAME = Twins("twins-v0", Rules())


def test_seats_are_split_and_joined_in_their_order():
    seating, seats = Seating.of((ROLE,), {"b": ""}), {"twin": jnp.array([10, 11, 12])}
    parts = seating.split(seats)
    assert {k: v.tolist() for k, v in parts.items()} == {"twin": [10, 12], "twin.fixed": [11]}
    assert seating.join(parts)["twin"].tolist() == [10, 11, 12]
    assert [role.seats for role in (*seating.learning, *seating.fixed)] == [("a", "c"), ("b",)]


@pytest.mark.parametrize(
    "changes",
    [
        pytest.param({"critic": "central"}, marks=pytest.mark.medium),
        pytest.param({"learner": "qmix"}, marks=pytest.mark.slow),
    ],
)
def test_partners_learn_to_suit_a_given_seat(changes, tmp_path, monkeypatch):
    (tmp_path / "given.py").write_text(f"from {__name__} import Contrary")
    monkeypatch.chdir(tmp_path)
    recipe = {"game": GAME, "steps": 20_000, "lanes": 64, "horizon": 4, "minibatches": 2}
    recipe |= {"units": 8, "recurrent": False, "learning_rate": 0.03, "optimiser": "adam"}
    recipe |= {"reports": 2, "eval_seeds": 200, "fixed": {"b": "given:Contrary"}}
    assert heistjax.train(recipe | changes, "run")["metrics"]["success"]["iqm"] > 0.95
    with pytest.raises(heistjax.InputError, match="beside a b, 'given:Contrary'"):
        heistjax.make_team(GAME, "run")
    for spec in ("run@given:Contrary", "twin=run,b=given:Contrary"):
        team = heistjax.make_team(GAME, spec)
        assert [team.policy(ROLE, x).name for x in "abc"] == ["learned", "contrary", "learned"]
