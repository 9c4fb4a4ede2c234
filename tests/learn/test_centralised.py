"""A network that reads the whole team's views."""

import jax.numpy as jnp
import pytest
from flax import linen as nn

import heistjax
from heistjax import InputError
from heistjax.cli import main
from heistjax.learn import encode, recipes
from tests.support import puzzles

pytestmark = pytest.mark.xdist_group("centralised")


class Peeking(nn.Module):
    centralised = True

    @nn.compact
    def __call__(self, state, view, previous, team, seat):
        x = encode(puzzles.FEATURES, team["teller"].obs)[seat]
        return nn.Dense(3)(x), {"pick": state}, nn.Dense(1)(x)  # it acts on the last tick's view

    def initial_state(self):
        return jnp.zeros(3)


TABLE = {"game": "tests.support.puzzles:PUZZLES", "network": Peeking}
TABLE |= {"settings": {"puzzle": puzzles.MESSAGE}, "fixed": {"teller": "idle"}, "steps": 20_000}
TABLE |= {"lanes": 32, "horizon": 6, "learning_rate": 0.1, "optimiser": "adam", "reports": 2}
TABLE |= {"evaluations": 0, "eval_seeds": 32}


@pytest.mark.medium
def test_it_sees_what_a_partner_sees_in_training_and_in_play_and_is_labelled(tmp_path, capsys):
    assert heistjax.train(TABLE, tmp_path)["centralised"]
    found = heistjax.sweep(puzzles.PUZZLES, str(tmp_path), 64, settings=TABLE["settings"], chunk=64)
    assert found.rows[0].metrics["success"].mean > 0.9
    assert found.team == f"{tmp_path} (centralised)"
    assert main(["watch", TABLE["game"], "--team", str(tmp_path)]) == 0
    assert "(centralised)" in capsys.readouterr().out


def test_it_cannot_read_senses():
    with pytest.raises(InputError, match="centralised network reads raw views"):
        recipes.parse(TABLE | {"senses": "reckoning"})
