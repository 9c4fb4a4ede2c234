"""What the original's recordings do not hold, and where the order of the agents shows."""

import json

import jax
import numpy as np
import pytest

import heistjax
from heistjax.core import Player, Turn
from heistjax.games.heist_alarm.game import _earnings
from heistjax.games.heist_alarm.state import Ledger
from heistjax.replay import verify_file
from tests.support import alarm_scenes

HUDDLE = ["THXLE", "##SM"]
HEIST = ".i.. .i.. .i.i ...r"
SCENES = {
    "walled in": (HUDDLE, "...."),
    "same tick": (HUDDLE, HEIST + " ...r"),
    "last tick": (HUDDLE, HEIST + " ...r", 5, 1000),
    "full meter": (HUDDLE, HEIST + " ...r", 6, 18),
    "overdue": (HUDDLE, HEIST + " ....", 6, 18),
    "doorway": (["#S#", "HDX.TLE", "#M#"], "diul"),
    "broken hack": (["#H.", "#T#", "SMXLE"], ".i.. .i.. .... .r.."),
    "cut off": (["TH.D....G", "SMX", "LE"], ".i.. .i.. .r.. .l.. " * 17 + ".r.. .i.. .... ...."),
    "camera": (["C..SH", "#MX#T", "#LE"], ".i.. .i.. .i.. ...."),
}


def states(name, field):
    return [frame["state"][field] for frame in alarm_scenes.play(*SCENES[name])[0]]


def ending(name):
    frames, recording = alarm_scenes.play(*SCENES[name])
    return frames[-1], recording["ticks"][-1]


def test_a_guard_with_no_open_neighbour_stays_and_draws_nothing():
    assert states("walled in", "guards") == [[[2, 9]]] * 2
    assert ending("walled in")[1]["picks"] == []


def test_the_loot_can_be_secured_on_the_tick_of_the_third_hack_against_the_mask():
    frames = alarm_scenes.play(*SCENES["same tick"])[0]
    assert not frames[2]["views"]["extractor"]["legal"]["action"][0][5]
    assert states("same tick", "secured") == [False] * 3 + [True] * 3


def test_only_later_agents_pass_a_door_on_the_tick_that_it_opens():
    assert states("doorway", "positions")[1] == [[2, 1], [1, 2], [2, 2], [2, 2]]


@pytest.mark.parametrize(("seat", "moved"), [("scout", "0 down"), ("muscle", "-1 down")])
def test_the_text_knows_who_passed_that_door(seat, moved):
    frames, game = alarm_scenes.play(*SCENES["doorway"])[0], heistjax.make("heist-alarm-tiny")
    (role,) = (role for role in game.roles if role.name == seat)
    views = [
        {k: {n: x[0] for n, x in f["views"][seat][k].items()} for k in ("obs", "legal")}
        for f in frames
    ]
    action = {"action": frames[1]["actions"][seat]["action"][0]}
    turns = [Turn(views[0], "", action, ""), Turn(views[1], "", {}, "")]
    text = game.wording.situation(Player(game, role, seat, {}), turns)
    assert f"0 tiles right and {moved}" in text
    assert ("(blocked)" in text) == (seat == "scout")


def test_a_win_on_the_tick_when_the_meter_fills_is_a_win_and_pays_only_that():
    for name, success, reward in (("full meter", True, 15), ("overdue", False, -10)):
        frame, tick = ending(name)
        assert (frame["state"]["alarm"], frame["outcome"]["metrics"]["success"]) == (18, success)
        assert tick["rewards"] == [reward] * 4


def test_a_win_on_the_last_tick_has_one_flag_here_and_both_in_the_original():
    frame, tick = ending("last tick")
    assert (frame["outcome"]["terminated"], frame["outcome"]["truncated"]) == (True, False)
    assert (tick["terminated"], tick["truncated"]) == (True, True)


def test_waiting_keeps_a_hack_and_stepping_away_breaks_it():
    assert states("broken hack", "hacks") == [0, 1, 2, 2, 0]
    assert states("broken hack", "alarm") == [0, 1, 2, 2, 3]


def test_a_hunter_that_was_cut_off_comes_as_soon_as_the_door_opens():
    ticks = alarm_scenes.play(*SCENES["cut off"])[1]["ticks"]
    assert [(x["mode"], x["shut"], len(x["picks"])) for x in ticks[-4:-1]] == [
        ([2], [True], 1),
        ([2], [False], 0),
        ([2], [False], 0),
    ]


def test_cameras_stop_with_the_third_hack():
    first, second, third, fourth = states("camera", "alarm")[1:]
    assert (second, third, fourth) == pytest.approx((2 * first, second + 1, third))
    assert first > 1


@pytest.mark.medium
def test_the_jax_engine_plays_every_scene_alike(tmp_path):
    lines = [json.dumps(alarm_scenes.play(*scene)[1]) for scene in SCENES.values()]
    (path := tmp_path / "scenes.jsonl").write_text("\n".join(lines))
    verdict = verify_file(path)
    assert (verdict.difference, verdict.episodes) == (None, len(SCENES))
    assert verdict.left_out == {"board.rooms"}


def test_the_cost_of_time_rounds_alike_in_any_batch():
    rules, ticks = heistjax.make("heist-alarm-medium").rules, np.arange(900, dtype=np.int32)
    ledger = Ledger(np.zeros(4, np.int32), np.zeros(4, np.int32), np.float32(0))
    earned = jax.jit(
        jax.vmap(lambda tick, rules: _earnings(ledger, tick, 0 * tick, rules), (0, None))
    )
    alone = [earned(ticks[i : i + 1], rules)[0] for i in ticks]
    np.testing.assert_array_equal(earned(ticks, rules), alone)
