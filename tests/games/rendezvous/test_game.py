"""The rules by example, the teams against the optimum, and the game in pictures and words."""

import ast
import functools
import re
from fractions import Fraction
from pathlib import Path

import jax
import numpy as np
import pytest
from scipy import stats

import heistjax
from heistjax.games import rendezvous
from heistjax.reference.rendezvous import Engine
from heistjax.reference.rng import draw
from heistjax.replay import check_parity
from heistjax.replay.frames import ReferenceEpisode
from tests.core.test_wording import conversation

pytestmark = pytest.mark.xdist_group("rendezvous-v0")

SEED = 1
X, YY = 1, 2


def act(token=(0, 0), go=(0, 0)):
    return {"spy": {"token": list(token), "go": list(go)}}


def played(*ticks, **settings):
    game = heistjax.make("rendezvous", **settings)
    episode = ReferenceEpisode(game, SEED)
    frames = [episode.frame]
    for actions in ticks:
        episode.step(actions)
        frames.append(episode.frame)
    return game, episode.board, frames


WATCHED = [place + 1 for place in played()[1]["watched"]]  # as choices of `go`
SAFE = 6 - sum(WATCHED)


@pytest.mark.parametrize(("static", "heard"), [(0, [YY, X]), (1, [0, 0])])
def test_a_token_is_billed_whether_or_not_it_arrives_and_is_heard_for_one_tick(static, heard):
    *_, frames = played(act((X, YY)), act((0, X)), static=static)
    seen = [frame["views"]["spy"]["obs"] for frame in frames]
    assert [x["heard"] for x in seen] == [[0, 0], heard, [0, 0]]  # spy 2 cannot afford its x
    assert [x["budget"] for x in seen] == [[2, 2], [1, 0], [1, 0]]


@pytest.mark.parametrize(
    ("go", "reward", "ending", "words"),
    [
        ((SAFE, SAFE), 1, "met", "Won at tick 3: the spies met at"),
        ((SAFE, WATCHED[0]), 0, "caught", "and spy 2 went to"),
        ((WATCHED[1], WATCHED[1]), 0, "caught", "and the safe place was"),
        ((0, SAFE), 0, "missed", "spy 1 stayed behind"),
    ],
)
def test_only_meeting_at_the_safe_place_on_the_last_tick_wins(go, reward, ending, words):
    game, board, frames = played(act(go=(SAFE, SAFE)), act(), act((X, X), go))
    assert [x["outcome"]["reward"]["spy"] for x in frames[1:]] == [[0, 0], [0, 0], [reward] * 2]
    assert frames[-1]["outcome"]["metrics"]["chars"] == 0
    assert game.draw(board, frames[-1]).gauges["ending"] == ending
    events = game.narrate(board, frames)
    assert [x.kind for x in events].count("blocked") == 4
    assert words in events[-1].text


def test_a_lost_token_shows_to_a_watcher_and_to_neither_spy():
    game, board, frames = played(act((YY, 0)), static=1)
    assert game.draw(board, frames[1]).messages == ["spy 1: yy (2 chars, lost)"]
    assert "lost to static: spy 2 hears nothing" in game.narrate(board, frames)[0].text
    arrived, unsent = (played(act((x, 0)), static=0)[2][1] for x in (YY, 0))
    for name, values in frames[1]["views"]["spy"]["obs"].items():
        assert values == [
            x["views"]["spy"]["obs"][name][i] for i, x in enumerate((arrived, unsent))
        ]


def test_a_model_is_told_the_settings_and_its_own_place():
    talk = conversation(heistjax.make("rendezvous", budget=3, static=0.25), "spy_2", SEED)
    wording = talk.player.game.wording
    assert all(x in wording.rules(talk.player) for x in ("spy 2", "3 chars", "chance of 0.25"))
    assert f"{'ABC'[WATCHED[1] - 1]} is watched" in wording.situation(talk.player, talk.turns)


def test_a_person_types_a_token():
    parse = heistjax.make("rendezvous").speech["spy"].parse
    assert parse(" YY ", 0) == {"token": YY}
    with pytest.raises(heistjax.InputError, match="type x or yy"):
        parse("y", 0)


def test_the_reference_refuses_a_static_that_is_no_chance():
    for static in (-0.1, 1.1, "high"):
        with pytest.raises(heistjax.InputError, match="static must be a number from 0 to 1"):
            Engine(SEED, static=static)


def test_it_imports_only_public_names():
    api = (Path(__file__).parents[3] / "docs/api.md").read_text("utf-8")
    public = {*heistjax.__all__, *re.findall(r"^\.\. autoclass:: (\w+)", api, re.M)}
    imported = set()
    for path in Path(rendezvous.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                assert not any(x.name.startswith("heistjax") for x in node.names), path
            elif isinstance(node, ast.ImportFrom) and re.match(
                r"heistjax(?!\.games\.rendezvous)", node.module
            ):
                assert node.module in ("heistjax", "heistjax.core"), path
                imported |= {x.name for x in node.names}
    assert {"Game", "Event"} <= imported <= public


@pytest.mark.medium
@pytest.mark.parametrize(
    "settings",
    [{"budget": 4, "static": 0.3}, {"budget": 1, "max_ticks": 2}, {"budget": 0}],
    ids=str,
)
def test_the_engines_agree_under_other_settings(settings):
    game = heistjax.make("rendezvous", **settings)
    assert check_parity(game, "silent", seeds=64).difference is None


def luck(seed):
    """All that a seed decides at the standard static: the board, and whether each token arrives."""
    fates = (draw(seed, 1 + spy, tick) >= 2**31 for spy in range(2) for tick in range(2))
    return *Engine(seed).board()["watched"], *fates


@pytest.mark.medium
@pytest.mark.parametrize("name", ["optimal", "silent"])
def test_over_every_board_and_fate_a_team_wins_exactly_the_optimum(name):
    seeds = np.array(list({luck(seed): seed for seed in range(2000)}.values()), np.uint32)
    assert len(seeds) == 6 * 2**4
    play = jax.jit(jax.vmap(functools.partial(heistjax.rollout, ticks=3), (None, None, 0)))
    for budget in range(5):
        game = heistjax.make("rendezvous", budget=budget)
        ticks = play(game, heistjax.make_team(game, name), seeds)
        totals = {k: int(x[:, -1].sum()) for k, x in ticks.outcome.metrics.items()}
        talks = budget * (name == "optimal")
        assert Fraction(totals["success"], len(seeds)) == game.configure(budget=talks).optimum()
        assert bool(totals["chars"]) == bool(talks)


def test_the_optimal_team_plans_for_the_games_static():
    game = heistjax.make("rendezvous", static=0.25)
    assert heistjax.make_team(game).settings == {"assumed_static": 0.25}


@pytest.mark.medium
def test_a_sweeps_interval_covers_the_exact_value_at_each_budget():
    rows = heistjax.sweep("rendezvous", "optimal", 100_000, grid={"budget": list(range(5))}).rows
    reach = stats.norm.isf(0.025 / len(rows))  # 95% for all of them together, by Bonferroni
    for budget, row in enumerate(rows):
        found, exact = row.metrics["success"], heistjax.make("rendezvous", budget=budget).optimum()
        assert abs(found.mean - exact) < reach * found.se


@pytest.mark.medium
def test_muted_the_optimal_team_wins_no_more_than_half():
    result = heistjax.evaluate("rendezvous", "optimal", seeds=2048)
    assert result.checks["muted"].metrics["success"].low <= 0.5 < result.metrics["success"].low
