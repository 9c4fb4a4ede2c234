import sys

import pytest

from heistjax import InputError, Team, make, make_team, setting
from heistjax.agents.basic import Random
from heistjax.teams import configure_both
from tests.support.dice import DICE, Picky


def players(team):
    seats = [(role, seat) for role in make("lighthouse").roles for seat in role.seats]
    return [team.policy(role, seat).name for role, seat in seats]


@pytest.mark.parametrize(
    ("spec", "names"),
    [
        (None, "lantern wallhug wallhug wallhug"),
        ("random", "random random random random"),
        (Random(), "random random random random"),
        ("keeper=idle", "idle wallhug wallhug wallhug"),
        ("runner = random, runner_2 = lantern", "lantern random wallhug random"),
        ({"runner_3": Random()}, "lantern wallhug wallhug random"),
        ("keeper=heistjax.agents.basic:Random", "random wallhug wallhug wallhug"),
    ],
)
def test_every_way_to_name_a_team(spec, names):
    assert players(make_team(make("lighthouse"), spec)) == names.split()


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("lanturn", "did you mean lantern"),
        ("keper=random", "did you mean keeper"),
        ("keeper=wallhug", "unknown keeper policy"),
        ("keeper=random,keeper=idle", "once for each role"),
        ("keeper=random,", "once for each role"),
        ("no_such_module:team", "cannot load team"),
        ("math:pi", "must be a Team"),
        (Team("half", {"keeper": Random()}), "no policy for runner"),
        ({"keeper": 3}, "is no policy"),
        (3, "is no team"),
    ],
)
def test_bad_teams_are_refused(spec, message):
    with pytest.raises(InputError, match=message):
        make_team(make("lighthouse"), spec)


def test_a_module_is_found_in_the_working_directory(tmp_path, monkeypatch):
    (tmp_path / "my_dice_team.py").write_text(
        "from tests.support.dice import Picky\nbest = Picky(least=5)"
    )
    monkeypatch.chdir(tmp_path)
    path = list(sys.path)
    team = make_team(DICE, "my_dice_team:best")
    assert (team.name, team.settings, sys.path) == ("my_dice_team:best", {"least": 5}, path)


def test_settings_go_to_whichever_declares_them():
    game, team = configure_both(DICE, "choosy", {"maxTicks": "7", "least": "2", "faces": 4})
    assert game.settings == {"faces": 4, "target": 12, "max_ticks": 7}
    assert (team.name, team.settings) == ("choosy", {"least": 2})


@pytest.mark.parametrize(("typo", "meant"), [("targit", "target"), ("leats", "least")])
def test_a_typo_is_matched_against_game_and_team(typo, meant):
    with pytest.raises(InputError, match=f"did you mean {meant}"):
        configure_both(DICE, None, {typo: 2})


def test_a_name_that_both_declare_is_refused():
    class Aiming(Picky):
        target: int = setting(3)

    with pytest.raises(InputError, match="both game and team"):
        configure_both(DICE, Aiming(), {"target": 4})


@pytest.mark.xdist_group("lighthouse-v0")
def test_seats_that_differ_in_a_setting_are_reported_so_that_they_repeat():
    changes = {"runner_2.stale_after": 1, "runner.noise": 0.25}
    first = configure_both("lighthouse", "pilot", changes)
    assert (
        first.team.policies["runner_2"].stale_after == first.settings["runner_2.stale_after"] == 1
    )
    assert first.team.policies["runner"].stale_after != 1
    again = configure_both("lighthouse", "pilot", first.settings)
    seats = [(role, seat) for role in first.game.roles for seat in role.seats]
    assert [again.team.policy(*x) for x in seats] == [first.team.policy(*x) for x in seats]
