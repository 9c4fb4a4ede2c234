"""`pilot` and `bound` on a few hundred seeds. docs/pilot.md has 100,000."""

import itertools

import numpy as np
import pytest

import heistjax
from heistjax import replay
from heistjax.games.lighthouse import rules as r
from heistjax.games.lighthouse.deals import every_deal
from heistjax.games.lighthouse.wallhug import Wallhug
from heistjax.registry import make_reference
from heistjax.runtime.jobs import Job
from heistjax.runtime.runner import EpisodeRunner
from heistjax.teams import configure_both

pytestmark = [pytest.mark.xdist_group("pilot"), pytest.mark.optimised, pytest.mark.medium]

SEEDS = range(1, 401)


def play(team, seeds=SEEDS, **changes):
    return EpisodeRunner(64).play_one(Job(*configure_both("lighthouse", team, changes)), seeds)


def score(team, **changes):
    return play(team, **changes)["score"].mean()


def best_score(game, seed):
    """By trying every walk of every runner, with no use of the maze being a tree."""
    board, rules = make_reference(game, seed).board(), game.rules
    keys, way_out = list(map(tuple, board["keys"])), tuple(board["exit"])

    def dry(y, clock):
        return clock < rules.tide_delay + (game.height - y) * rules.tide_period

    def walks(start):
        """For each set of keys held, and for being at the exit or not: the first tick."""
        first, alive = {(frozenset(), False): 0}, {(*start, frozenset())}
        for tick in range(1, rules.max_ticks + 1):
            reached = {
                (x + dx, y + dy, held | {(x + dx, y + dy)} & {*keys})
                for x, y, held in alive
                for dx, dy in ((0, 0), (0, 1), (0, -1), (1, 0), (-1, 0))
                if y + dy >= 0 and board["floor"][y + dy][x + dx] and dry(y + dy, tick - 1)
            }
            for x, y, held in reached:
                first.setdefault((held, False), tick)
                first.setdefault((held, (x, y) == way_out), tick)
            alive = {place for place in reached if dry(place[1], tick)}
        return first.items()

    scores = []
    for fates in itertools.product(*map(walks, board["starts"])):
        taken = len(frozenset().union(*(held for (held, _), _ in fates)))
        out = sum(at_exit for (_, at_exit), _ in fates) * (taken == len(keys))
        left = 1 - max(tick for _, tick in fates) / r.flood_clock(game.height, rules)
        scores.append(6 * taken / len(keys) + 10 * out + 6 * left * (out == 3))
    return max(scores)


@pytest.mark.parametrize(
    "rules", [{}, {"tide_period": 5}, {"tide_period": 2, "tide_delay": 6}, {"max_ticks": 19}]
)
def test_bound_is_the_best_of_all_walks(rules):
    game, seeds = heistjax.make("lighthouse", **rules), range(1, 31)
    expected = [best_score(game, seed) for seed in seeds]
    np.testing.assert_allclose(play("bound", seeds, **rules)["score"], expected)


def test_every_deal_is_listed_once():
    for keys, count in enumerate([3, 12, 60, 360, 2520], 1):
        assert len(set(map(tuple, every_deal(keys).T))) == every_deal(keys).shape[1] == count


@pytest.mark.slow
@pytest.mark.parametrize(("period", "share"), [(7, 0.97), (5, 0.95)])
def test_pilot_comes_close_to_bound_and_never_passes_it(period, share):
    pilot, bound = (play(team, tide_period=period)["score"] for team in ("pilot", "bound"))
    assert (pilot <= bound).all()
    assert pilot.mean() >= share * bound.mean()


def test_only_bound_is_privileged():
    teams = heistjax.make("lighthouse").teams
    assert [team.label for team in teams.values() if team.privileged] == ["bound (privileged)"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("size", "changes"),
    [
        ({"width": 25, "height": 15, "key_count": 5, "tide_delay": 40, "tide_period": 12}, {}),
        ({"width": 9, "key_count": 1}, {"full_replan": True, "noise": 0.1}),
        ({"key_count": 4}, {"rehearsals": 0}),
    ],
)
def test_other_sizes_and_searches_stay_between_silence_and_bound(size, changes):
    pilot, bound = play("pilot", range(32), **size, **changes), play("bound", range(32), **size)
    assert (pilot["score"] <= bound["score"]).all()
    mute = play("pilot", range(32), **size, **changes, most_messages=0)
    assert pilot["score"].mean() > mute["score"].mean()


@pytest.mark.parametrize("idea", ["foresee", "search", "thrift"])
def test_each_idea_pays(idea):
    assert score("pilot", **{idea: False}) < score("pilot")


def test_replanning_helps_runners_that_stray_and_changes_nothing_for_others():
    assert score("pilot", noise=0.1) > score("pilot", noise=0.1, replan=False) > 25.1
    assert score("pilot") == score("pilot", replan=False)


def test_messages_can_be_rationed_or_forced():
    assert play("pilot", most_messages=2)["messages"].max() == 2
    chatty = play("pilot", chatter=1)
    assert (chatty["messages"] == chatty["ticks"]).all()


@pytest.mark.slow
def test_its_episodes_verify_in_the_original_layout(tmp_path):
    for seed, swept in enumerate(play("pilot")["score"][:4], 1):
        trace = replay.record("lighthouse", "pilot", seed)
        assert trace.frames[-1]["outcome"]["metrics"]["score"] == swept
        replay.save(trace, tmp_path / f"{seed}.json")
        assert replay.verify_file(tmp_path / f"{seed}.json").difference is None


@pytest.mark.parametrize(
    ("fallback", "move"),
    [("right", "W"), ("left", "E"), ("back", "N"), ("wait", "WAIT"), ("hug", "N")],
)
def test_what_a_runner_does_when_its_order_is_blocked(fallback, move):
    """It heads east and is ordered south, which is the only way that is shut."""

    def moved(water, **settings):
        given = map(np.int32, (0b1011, water, r.EAST, r.SOUTH + 1, 1))
        return r.MOVES[Wallhug(**settings).move(*given)]

    assert moved(0, at_wall=fallback) == moved(0b100, at_water=fallback) == move
    assert moved(0b100, at_wall=fallback) == moved(0, at_water=fallback) == "W"


def test_an_order_goes_stale():
    def moved(age):
        return Wallhug(stale_after=5).move(*map(np.int32, (0b1111, 0, r.NORTH, r.EAST + 1, age)))

    assert (moved(5), moved(6)) == (r.EAST, r.WEST)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"margin": -1}, "margin must be a whole number from 0 to 40"),
        ({"rehearsals": 61}, "from 0 to 60"),
        ({"noise": 1.5}, "from 0 to 1"),
        ({"at_water": "wiat"}, "unknown at_water 'wiat': did you mean wait"),
        ({"key_count": 6}, "from 1 to 5"),
    ],
)
def test_a_setting_out_of_range_is_refused(changes, message):
    with pytest.raises(heistjax.InputError, match=message):
        configure_both("lighthouse", "pilot", changes)
