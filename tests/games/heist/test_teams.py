from collections import deque

import jax
import numpy as np
import pytest

import heistjax
from heistjax import registry
from heistjax.analysis.hindering import Hindered
from heistjax.games.heist import routes
from heistjax.games.heist.rules import AGENTS, STRIDE
from heistjax.replay.frames import JaxEpisodes
from heistjax.runtime.runner import EpisodeRunner


@pytest.mark.slow
def test_crew_wins_the_smallest_size_and_keeps_its_place_under_noise():
    game = heistjax.make("heist-tiny", max_ticks=200)
    crew = heistjax.make_team(game)
    assert (crew.name, crew.privileged) == ("crew", False)

    def run(noise, **settings):
        job = Hindered(game.configure(**settings), crew, dict.fromkeys(AGENTS, noise), {})
        return EpisodeRunner(64).play_one(job, range(1, 301))

    assert run(0.0, max_ticks=100)["success"].mean() >= 0.95
    # With no guards, noise can only cost time. An agent that lost its place would not recover.
    assert run(0.2)["success"].mean() >= 0.95


@pytest.mark.parametrize(("team", "least"), [("crew", 0.6), ("oracle", 0.95)])
@pytest.mark.medium
def test_teams_get_past_a_guard_by_legal_actions(team, least):
    game = heistjax.make("heist-small")
    players, batch = heistjax.make_team(game, team), JaxEpisodes(game, range(1, 129))
    while not batch.state.done.all():
        actions = jax.device_get(batch.decide(players))
        for agent in AGENTS:
            legal = np.asarray(batch.views[agent].legal["action"])
            assert np.take_along_axis(legal, actions[agent]["action"][..., None], 2).all()
        batch.step(actions)
    assert batch.outcome.metrics["success"].mean() >= least
    assert batch.outcome.metrics["knockouts"].any()


@pytest.mark.parametrize("shared", [True, False])
def test_duties_give_the_reward_of_the_last_tick(shared):
    game = heistjax.make("heist-small", shared_reward=shared, step_cost=0, alarm_penalty=7)
    alarms = 0
    for seed in range(1, 13):
        engine = registry.make_reference(game, seed)
        outcome = {"terminated": False, "truncated": False}
        while not (outcome["terminated"] or outcome["truncated"]):
            outcome = engine.step({agent: {"action": [4]} for agent in AGENTS})
        alarms += outcome["metrics"]["alarm"]
        for agent, duty in game.duties.items():
            final = sum(outcome["metrics"][name] * pay for name, pay in duty.final.items())
            assert [final] == outcome["reward"][agent] == [outcome["metrics"][duty.returned]]
    assert alarms


@pytest.mark.parametrize("side", [13, 40])
def test_slopes_match_a_plain_search_on_a_board_that_wraps_around(side):
    width = 32 if side <= 32 else 64
    floor = np.random.default_rng(side).random((side, width)) < 0.7
    goals = [(0, 0), (31, 7)]

    def around(x, y):
        return [((x + dx) % width, (y + dy) % side) for dx, dy in routes.WAYS]

    distance, queue = dict.fromkeys(goals, 0), deque(goals)
    while queue:
        x, y = here = queue.popleft()
        floor[y, x] = True
        for tile in around(x, y):
            if floor[tile[::-1]] and tile not in distance:
                distance[tile] = distance[here] + 1
                queue.append(tile)

    plane = np.packbits(floor, axis=1, bitorder="little").view("<u4")
    route, search = routes.blank(4, side), jax.jit(routes.search)
    for restart in (True, False):
        route = search(route, restart, plane, [np.int32(y * STRIDE + x) for x, y in goals])
    tiles = np.int32([y * STRIDE + x for x, y in distance])
    found, slopes = jax.jit(jax.vmap(routes.slopes, (None, 0)))(route, tiles)
    assert found.tolist() == [far <= 2 * routes.WAVES for far in distance.values()]
    assert 100 < found.sum() < len(distance)
    for (here, far), rises in zip(distance.items(), np.transpose(slopes).tolist(), strict=True):
        if far <= 2 * routes.WAVES:
            assert rises == [distance.get(tile, far + 1) - far for tile in around(*here)]
