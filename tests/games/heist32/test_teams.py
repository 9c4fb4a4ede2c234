"""The scripted teams' targets on a few hundred seeds. docs/results/heist32.md has 100,000."""

import jax.numpy as jnp
import numpy as np
import pytest

import heistjax
from heistjax.reference.heist32 import Engine
from heistjax.reference.heist32.plans import winning_plan
from heistjax.runtime import runner
from heistjax.runtime.compilation import Program
from heistjax.runtime.jobs import Job
from tests.games.heist32.playing import STANDARD, TIMELOCK, both_games, play_team

standard = pytest.mark.xdist_group(STANDARD)


@both_games
@pytest.mark.medium
def test_the_planner_wins_95_percent_and_the_other_boards_can_be_won(game_id):
    played = play_team(game_id, "planner", 1024)
    assert played["success"].mean() >= 0.95
    assert not played["press_alarm"].any()
    assert not played["timeout_orbit"].any()
    for seed in np.flatnonzero(~played["success"]) + 1:
        assert winning_plan(Engine(int(seed), timelock=game_id == TIMELOCK)), seed


@both_games
@pytest.mark.medium
def test_the_planner_needs_the_radio_but_only_five_characters(game_id):
    silent = play_team(game_id, "planner", budget=0)
    assert not silent["breached"].any()
    assert not silent["press_alarm"].any()
    assert silent["timeout_orbit"].mean() >= 0.95
    assert play_team(game_id, "planner", budget=5)["success"].mean() >= 0.9


@both_games
@pytest.mark.parametrize(("budget", "reserve"), [(1, 0), (3, 0), (4, 24), (8, 0), (12, 2), (16, 0)])
def test_a_planner_that_runs_out_of_characters_never_presses_alone(game_id, budget, reserve):
    played = play_team(game_id, "planner", budget=budget, reserve=reserve, max_ticks=150)
    assert not played["press_alarm"].any()


@standard
def test_the_reserve_is_kept_from_facts():
    assert not play_team(STANDARD, "planner", budget=16, reserve=13)["fact_chars"].any()
    assert play_team(STANDARD, "planner", budget=16, reserve=12)["fact_chars"].max() == 8


@standard
@pytest.mark.slow
def test_solo_seldom_wins_and_random_never():
    solo = play_team(STANDARD, "solo", 512)
    assert 0 < solo["success"].mean() <= 0.1
    assert not (solo["fact_chars"] + solo["control_chars"]).any()
    assert not play_team(STANDARD, "random")["success"].any()


@standard
@pytest.mark.slow
def test_convention_wins_the_standard_game_with_no_radio():
    assert play_team(STANDARD, "convention", 256, budget=0)["success"].mean() >= 0.95


@pytest.mark.xdist_group(TIMELOCK)
def test_the_timelock_leaves_convention_only_its_guesses():
    played = play_team(TIMELOCK, "convention", 512)
    assert 0.03 < played["success"].mean() < 0.15
    assert not (played["fact_chars"] + played["control_chars"]).any()


def test_a_grid_of_budgets_and_reserves_compiles_once(monkeypatch):
    """The program that is counted reports its settings, which spares compiling the planner."""
    traces = []

    def report(job, boards, extra, count):
        traces.append(job)
        value = 100 * job.game.rules.budget + job.team.settings["reserve"]
        return dict.fromkeys(job.game.metric_names, jnp.full(boards[0].shape[1], value))

    monkeypatch.setattr(Job, "play", report)
    monkeypatch.setattr(runner, "draw_boards", lambda game, seeds, count: (seeds,))
    for program in ("_DRAW", "_PLAY"):  # so that no other test gets these programs
        monkeypatch.setattr(runner, program, Program(getattr(runner, program)._function))
    grid = {"budget": [0, 16, 400], "reserve": [0, 24]}
    rows = heistjax.sweep(STANDARD, "planner", 2, grid=grid, chunk=2, engine="xla").rows
    assert [row.metrics["ticks"].mean for row in rows] == [0, 24, 1600, 1624, 40000, 40024]
    assert len(traces) == 1
