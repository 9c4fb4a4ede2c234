"""The map senses against the true state, in random play that also walks into walls."""

import jax
import numpy as np
import pytest

import heistjax
from heistjax.games.heist.rules import AGENTS
from heistjax.reference.tiles import distances
from tests.support import sensing

pytestmark = [pytest.mark.xdist_group("senses"), pytest.mark.slow]

STEPS = ((0, -1), (0, 1), (-1, 0), (1, 0))
RECIPE = {"game": "heist-tiny", "senses": "map", "bonus": {"progress": 1}}
RECIPE["settings"] = dict.fromkeys(("step_cost", "tag_bonus", "disable_bonus", "secure_bonus"), 0)


class Blind(heistjax.Policy):
    def act(self, memory, view, random):
        return memory, {"action": heistjax.rng.below(random, 6)}


@pytest.fixture(scope="module")
def played():
    sensed, boards, ticks = sensing.play(RECIPE, Blind(), 48)
    places = np.concatenate([boards["starts"][:, None], ticks.state["positions"]], 1)
    return sensed, boards, ticks, places


def test_features_keep_to_their_ranges(played):
    sensing.check_ranges(played[0], played[2])


def test_ways_lead_over_floor_towards_what_has_been_seen_and_to_nothing_else(played):
    _, boards, ticks, places = played
    nearer = []
    for seat, name in enumerate(AGENTS):
        obs = jax.tree.map(lambda x: x[:, :, 0], ticks.views[name].obs)
        for index, thing in enumerate(("loot" if name == "extractor" else "terminal", "exit")):
            shown = (obs["observation"] == {"terminal": 2, "loot": 3, "exit": 4}[thing]).any((2, 3))
            known = obs["distances"][..., index] >= 0
            assert not (known & ~np.logical_or.accumulate(shown, 1)).any()
            assert not obs["ways"][~known][:, 2 + index].any()
            for lane, tick in zip(*np.nonzero(known & ticks.live), strict=True):
                if tick % 7:
                    continue
                goal, (x, y) = (
                    tuple(boards[thing][lane].tolist()),
                    places[lane, tick, seat].tolist(),
                )
                assert obs["distances"][lane, tick, index] == min(
                    abs(x - goal[0]) + abs(y - goal[1]), 3
                )
                far = distances(
                    goal, {(a, b) for b, a in np.argwhere(boards["floor"][lane]).tolist()}
                )
                marked = obs["ways"][lane, tick, 2 + index][obs["order.action"][lane, tick, :4]]
                ways = [STEPS[way] for way in np.flatnonzero(marked)]
                nearer += [far[x + dx, y + dy] < far[x, y] for dx, dy in ways] or [(x, y) == goal]
    assert len(nearer) > 1000
    assert np.mean(nearer) > 0.97  # a trail may lag for a tick, or go a longer way round


def test_progress_pays_for_steps_along_the_way_to_what_is_due(played):
    _, _, ticks, places = played
    obs = jax.tree.map(lambda x: x[:, :, 0], ticks.views["scout"].obs)
    chosen, moved = ticks.actions["scout"]["action"], np.diff(places[:, :, 0], axis=1).any(-1)
    turned = np.take_along_axis(obs["order.action"], chosen.clip(max=3), -1)
    along = np.take_along_axis(obs["ways"][:, :, 0], turned, -1)[..., 0]
    far = (obs["stage"] == 0) & (obs["distances"][..., 0] > 1) & obs["ways"][:, :, 0].any(-1)
    paid = ticks.outcome.reward["scout"][..., 0]
    np.testing.assert_array_equal(paid[far], ((2 * along - 1) * moved)[far])
    assert set(paid[far]) == {-1, 0, 1}
    assert not paid[(obs["stage"] == 0) & (obs["distances"][..., 0] < 0)].any()


def test_the_window_turns_as_the_moves_do(played):
    _, _, ticks, _ = played
    view = jax.tree.map(lambda x: x[:, :, 0][ticks.live], ticks.views["hacker"])
    walls, order = view.obs["window"][:, 0].reshape(-1, 5, 5), view.obs["order.action"][:, :4]
    beside = np.stack([walls[:, 2 + dy, 2 + dx] for dx, dy in STEPS], 1)
    np.testing.assert_array_equal(
        np.take_along_axis(beside, order, 1), ~view.legal["action"][:, :4]
    )
    assert len({tuple(row) for row in order}) > 4
