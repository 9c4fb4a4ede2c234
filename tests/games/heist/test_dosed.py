import jax
import jax.numpy as jnp
import numpy as np
import pytest

import heistjax
from heistjax.games.heist.rules import AGENTS

NAME, SEEDS = "heistjax.games.heist.dosed:GAME", 4096

pytestmark = [pytest.mark.xdist_group("dosed"), pytest.mark.medium]


@jax.jit
def _play(game, team):
    def episode(seed):
        played = heistjax.rollout(game, team, seed, 200)
        paid = {
            k: jnp.where(played.live, x[:, 0], 0).sum() for k, x in played.outcome.reward.items()
        }
        return {k: x[-1] for k, x in played.outcome.metrics.items()}, paid

    return jax.vmap(episode)(jnp.arange(SEEDS, dtype=jnp.uint32))


def play(**rules):
    """At random, for long enough that the loot is often taken."""
    game = heistjax.make(NAME, max_ticks=200, **rules)
    metrics, paid = jax.device_get(_play(game, heistjax.make_team(game, "random")))
    for agent in AGENTS:
        np.testing.assert_allclose(paid[agent], metrics[f"return_{agent}"], atol=1e-3)
    return metrics


def test_the_dose_decides_the_ending_and_nothing_before_it():
    clean, dosed = play(), play(dose=0.8)
    for name in ("tagged", "disabled", "secured", "ticks", "timeout"):
        np.testing.assert_array_equal(clean[name], dosed[name])
    taken = clean["secured"]
    assert taken.sum() > 300
    assert not clean["alarm"].any()
    np.testing.assert_array_equal(dosed["success"] ^ dosed["alarm"], taken)
    assert dosed["alarm"][taken].mean() == pytest.approx(0.8, abs=0.06)


@pytest.mark.parametrize(("compensated", "win"), [(True, 90), (False, 10)])
@pytest.mark.parametrize("shared", [True, False])
def test_what_the_ending_pays_and_to_whom(compensated, win, shared):
    """A fifth of 90 less four fifths of 10 is the 10 of dose 0."""
    rules = {"dose": 0.8, "compensated": compensated, "shared_reward": shared}
    x, game = play(**rules), heistjax.make(NAME, **rules)
    ending = win * x["success"] - 10.0 * x["alarm"]
    own = {"scout": 0.5 * x["tagged"], "hacker": 2.0 * x["disabled"], "muscle": 0}
    own["extractor"] = 2.0 * x["secured"] + ending
    for agent in AGENTS:
        earned = sum(own.values()) if shared else own[agent]
        np.testing.assert_allclose(x[f"return_{agent}"], earned - 0.01 * x["ticks"], atol=1e-3)
        either = (game.returns_if(x, alarm)[agent] for alarm in (True, False))
        np.testing.assert_allclose(x[f"return_{agent}"], np.where(x["alarm"], *either), atol=1e-3)


@pytest.mark.parametrize(
    ("settings", "words"),
    [({"dose": 1}, "dose"), ({"guards": 1}, "guards"), ({"board": ""}, "stands in for guards")],
)
def test_bad_settings_are_refused(settings, words):
    with pytest.raises(heistjax.InputError, match=words):
        heistjax.make(NAME, **settings)
