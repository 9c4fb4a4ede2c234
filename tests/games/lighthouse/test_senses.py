"""The route senses against a plain search, in random play."""

import numpy as np
import pytest

from heistjax.reference.tiles import distances
from tests.support import sensing

pytestmark = [pytest.mark.xdist_group("route senses"), pytest.mark.slow]

STEPS = ((0, -1), (1, 0), (0, 1), (-1, 0), (0, 0))
WAIT = 4


@pytest.fixture(scope="module")
def played():
    recipe = {"game": "lighthouse", "senses": "routes", "bonus": {"progress": 1}}
    return sensing.play(recipe, "random", 16)


def test_features_keep_to_their_ranges(played):
    sensing.check_ranges(played[0], played[2])


def test_ways_are_the_shortest_to_a_runners_own_key_and_to_the_exit(played):
    _, boards, ticks = played
    keyless = []
    for lane, tick in np.argwhere(ticks.live)[::3]:
        obs = {name: x[lane, tick, 0].tolist() for name, x in ticks.views["keeper"].obs.items()}
        floor = {(x, y) for y, x in np.argwhere(boards["floor"][lane]).tolist()}
        runners = {i: tuple(x) for i, x in enumerate(obs["positions"]) if x[0] >= 0}
        keys = [distances(tuple(key), floor) for key in obs["keys"] if key[0] >= 0]
        for runner, start in runners.items():
            own = [far for far in keys if far[start] == min(map(far.get, runners.values()))]
            key = min(own, key=lambda far: far[start], default=None)
            keyless.append(key is None)
            for goal, far in enumerate((key, distances(tuple(obs["exit"]), floor))):
                (x, y), moves = start, obs["ways"][goal][runner]
                if far is None:
                    assert moves == [WAIT] * 3
                    continue
                assert obs["distances"][goal][runner] == min(far[start], 32)
                for taken, move in enumerate(moves, 1):
                    x, y = x + STEPS[move][0], y + STEPS[move][1]
                    assert far[x, y] == max(far[start] - taken, 0)
    assert 0.1 < np.mean(keyless) < 0.9


def test_the_keepers_senses_pay_each_runner_for_its_own_step(played):
    _, _, ticks = played
    obs = {name: x[:, :, 0] for name, x in ticks.views["keeper"].obs.items()}
    to_key, out = np.moveaxis(obs["ways"][:, :-1, :, :, 0], 2, 0)
    due, chosen = np.where(to_key == WAIT, out, to_key), ticks.actions["runner"]["move"][:, :-1]
    moved = (np.diff(obs["positions"], axis=1) != 0).any(-1) & (due != WAIT)
    plain = (np.diff(ticks.outcome.metrics["score"], axis=1, prepend=0) == 0) & ticks.live
    plain = plain[:, :-1] & (np.diff(obs["running"], axis=1) == 0).all(-1)
    expected = (moved * np.where(chosen == due, 1, -1))[plain]
    paid = {role: x[:, :-1][plain] for role, x in ticks.outcome.reward.items()}
    np.testing.assert_array_equal(paid["runner"], expected)
    np.testing.assert_allclose(paid["keeper"][:, 0], expected.mean(1), atol=1e-6)
    assert set(expected.flat) == {-1, 0, 1}
