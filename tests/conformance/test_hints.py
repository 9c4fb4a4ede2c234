"""No hint to the compiler changes a result."""

import jax
import numpy as np
import pytest

import heistjax
from heistjax._xla.hints import hinting, materialize
from heistjax.testing import check_game
from heistjax.testing.recording import blind_actions
from tests.conformance import episodes
from tests.conformance.contract import contract_of

every_package = pytest.mark.parametrize("name", episodes.grouped(episodes.MAIN_IDS))


def test_the_switch_takes_them_out():
    assert "while" in str(jax.make_jaxpr(materialize)(1))
    with hinting(False):
        assert "while" not in str(jax.make_jaxpr(materialize)(1))


@every_package
@pytest.mark.slow
def test_a_game_has_its_digest_without_them(name):
    game = heistjax.make(name)
    with hinting(False):
        check_game(game, only="digest", digest=contract_of(game).digests[name])


@every_package
@pytest.mark.slow
@pytest.mark.optimised
def test_auto_reset_plays_alike_without_them(name):
    game = heistjax.make(name)
    env = heistjax.AutoReset(game.configure(max_ticks=min(game.rules.max_ticks, 12)), 128)

    def play():
        batch, step, random = jax.jit(env.reset)()[0], jax.jit(env.step), np.random.default_rng(0)
        for _ in range(30):
            batch, moved = step(batch, blind_actions(game, random))
            yield jax.device_get(moved)

    usual = list(play())
    with hinting(False):
        jax.tree.map(np.testing.assert_array_equal, list(play()), usual)
