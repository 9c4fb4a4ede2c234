"""`AutoReset.flat` shows what `AutoReset` does, and the example on it learns."""

import ast
from pathlib import Path

import jax
import numpy as np
import pytest

import heistjax
from examples import mappo
from heistjax.agents.flat import FlatSpaces
from heistjax.core.seating import seats

LANES = 5


def dense(game, views, lane):
    """One lane's observations and masks, by NumPy."""
    spaces, own = FlatSpaces(game), jax.tree.map(lambda x: np.asarray(x)[lane], views)
    obs = [spaces.observation(role, seat, view, np) for role, seat, view in seats(game, own)]
    return np.array(obs), np.array(list(spaces.masks(own).values()))


@pytest.mark.parametrize(
    "name",
    [
        pytest.param("rendezvous", marks=pytest.mark.xdist_group("rendezvous-v0")),
        pytest.param(
            "lighthouse", marks=[pytest.mark.xdist_group("lighthouse-v0"), pytest.mark.slow]
        ),
    ],
)
def test_it_plays_the_same_episodes_and_keeps_their_final_views(name):
    game = heistjax.make(name, **{"max_ticks": 4} if name == "lighthouse" else {})
    env, spaces = heistjax.AutoReset(game, LANES), FlatSpaces(game)
    (batch, seen), (usual, _) = jax.jit(env.flat.reset)(7), jax.jit(env.reset)(7)
    assert seen.obs.shape == (LANES, len(env.flat.seats), spaces.size)
    assert seen.mask.shape == (LANES, len(env.flat.seats), env.flat.actions)
    step, usual_step, random, ends = (
        jax.jit(env.flat.step),
        jax.jit(env.step),
        np.random.default_rng(0),
        0,
    )
    for _ in range(9):
        actions = (random.uniform(size=seen.mask.shape) * seen.mask).argmax(-1)
        chosen = jax.vmap(spaces.decode)(dict(zip(env.flat.seats, actions.T, strict=True)))
        (batch, moved), (usual, wanted) = step(batch, actions), usual_step(usual, chosen)
        for lane in range(LANES):
            for found, views in ((moved.next, wanted.views), (moved.final, wanted.last_views)):
                obs, mask = dense(game, views, lane)
                np.testing.assert_allclose(found.obs[lane], obs, atol=1e-6)
                np.testing.assert_array_equal(found.mask[lane], mask)
        rewards = [wanted.outcome.reward[role.name] for role in game.roles]
        np.testing.assert_array_equal(moved.reward, np.concatenate(rewards, 1))
        ended, seen = np.asarray(moved.terminated | moved.truncated), moved.next
        np.testing.assert_array_equal((moved.next.state != moved.final.state).any(1), ended)
        ends += ended.sum()
    assert ends > LANES


@pytest.mark.xdist_group("rendezvous-v0")
@pytest.mark.parametrize("actions", [np.zeros((2, LANES), int), np.zeros((LANES, 2))])
def test_actions_of_another_shape_or_type_are_refused(actions):
    env = heistjax.AutoReset(heistjax.make("rendezvous"), LANES).flat
    with pytest.raises(heistjax.InputError, match=r"whole numbers of shape \[5, 2\]"):
        env.step(None, actions)


def test_the_example_needs_only_public_names():
    nodes = list(ast.walk(ast.parse(Path(mappo.__file__).read_text())))
    used = {
        x.attr for x in nodes if isinstance(x, ast.Attribute) and ast.unparse(x.value) == "heistjax"
    }
    assert used == {"AutoReset", "make"}
    assert not [x for x in nodes if isinstance(x, ast.ImportFrom) and "heistjax" in x.module]


@pytest.mark.medium
def test_the_example_learns_in_a_brief_run(monkeypatch):
    for name, value in {"LANES": 64, "HORIZON": 8, "UNITS": 16, "UPDATES_A_REPORT": 10}.items():
        monkeypatch.setattr(mappo, name, value)
    scores = mappo.train("rendezvous", 40_000)
    assert scores[-1] > scores[0] + 0.1


@pytest.mark.slow
@pytest.mark.optimised
def test_the_example_solves_the_smallest_heist():
    assert mappo.train("heist-tiny", 8_000_000)[-1] > 0.9
