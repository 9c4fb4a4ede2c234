import io
import os
import signal
import subprocess
import sys

import pexpect
import pytest

import heistjax
from heistjax import InputError
from heistjax.cli import main
from heistjax.replay import load, record
from heistjax.viewer.play.controls import Controls
from heistjax.viewer.play.table import Table
from tests.support.by_hand import BOARD, WINNING_KEYS
from tests.support.tools import program

COMMAND = [sys.executable, "-m", "heistjax", "play", "heist32", "--set", f"board={BOARD}"]
NO_DISPLAY = {k: v for k, v in os.environ.items() if "DISPLAY" not in k and "SDL" not in k}


def assert_won(path):
    trace = load(path)
    assert (trace.team, trace.frames[-1]["outcome"]["metrics"]["success"]) == ("human", True)
    assert trace.scene(1).messages == ["thief 1: P3 (2 chars)"]


@pytest.mark.medium
@pytest.mark.filterwarnings("ignore:os.fork")  # the child only starts another program
def test_keys_pressed_in_a_terminal_win_a_heist(tmp_path):
    command = [*COMMAND, "--out", str(tmp_path / "won.jsonl")]
    with pexpect.spawn(command[0], command[1:], env=NO_DISPLAY, timeout=60) as game:
        game.expect("tick 0, thief 1")
        game.send("tp+9\x7f3\r" + WINNING_KEYS.replace("d", "\x1b[C").replace("s", "\x1bOB"))
        game.expect(r"reward \+1\.00")
        game.expect("success yes")
        game.expect(pexpect.EOF)
        assert (game.wait(), game.getecho()) == (0, True)
    assert_won(tmp_path / "won.jsonl")


@pytest.mark.medium
def test_keys_pressed_in_a_window_win_a_heist(tmp_path):
    xdotool, pipes = program("xdotool"), {"stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([program("Xvfb"), "-displayfd", "1", "-noreset"], **pipes) as server:
        env = NO_DISPLAY | {"DISPLAY": f":{server.stdout.readline().strip()}"}
        command = [*COMMAND, "--out", tmp_path / "won.jsonl"]
        game = subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, **pipes)
        try:
            assert "team human" in game.stdout.readline()
            # The window opens in the middle of the screen, under the pointer.
            window = subprocess.check_output([xdotool, "getmouselocation"], env=env).split(b":")[-1]
            names = [{"d": "Right"}.get(key, key) for key in WINNING_KEYS]
            keys = ["t", "p", "3", "Return", *names, "q"]
            subprocess.run(
                [xdotool, "windowfocus", "--sync", window.strip(), "key", *keys],
                env=env,
                check=True,
                timeout=60,
            )
            assert "reward +1.00" in game.communicate(timeout=60)[0]
        finally:
            game.kill()
            server.terminate()
    assert_won(tmp_path / "won.jsonl")


def pressed(game, keys, team=None, **settings):
    game = heistjax.make(game, **settings)
    controls = Controls(Table(game, 7, team and heistjax.make_team(game, team)))
    for key in keys:
        controls.press({"\n": "enter", "\x1b": "escape"}.get(key, key))
    return controls


@pytest.mark.medium
@pytest.mark.xdist_group("lighthouse-v0")
def test_the_keepers_orders_reach_runners_who_follow_a_team(capsys):
    frames = pressed("lighthouse", "t1 E, 2e 3 north\n ", "lantern").table.trace.frames
    theirs = record("lighthouse", seed=7).frames
    assert [x["state"] for x in frames] == [x["state"] for x in theirs[:3]]
    assert "keeper: 1 E; 2 E; 3 N" in capsys.readouterr().out


def test_only_the_driven_seat_moves_and_it_sees_only_its_own_view(capsys):
    trace = pressed("lighthouse", "b4W").table.trace
    assert trace.frames[-1]["actions"]["runner"]["move"] == [4, 4, 0]
    last = capsys.readouterr().out.split("tick 1, runner 3, reward +0.00\n")[1]
    assert [line[2:5] for line in last.splitlines()][:3] == ["#K#", "#@#", "..#"]
    assert "whole board" not in last


@pytest.mark.parametrize(
    ("game", "keys", "notice"),
    [
        ("heist-tiny", "t", "scout cannot talk"),
        ("heist-tiny", "3e", "muscle cannot do that now"),
        ("lighthouse", "w", "keeper cannot do that now"),
        ("lighthouse", "t4 N\n", "cannot read '4 N'"),
        ("lighthouse", "t1 N\x1b", ""),
        ("heist32", "tA9,9\n", "thief 1 cannot send that now"),
    ],
)
def test_a_key_that_cannot_work_costs_no_tick(game, keys, notice):
    controls = pressed(game, keys, **{"budget": 3} if game == "heist32" else {})
    assert (controls.table.tick, controls.notice.partition(":")[0]) == (0, notice)


def test_radio_tokens_are_read_as_the_log_writes_them():
    parse = heistjax.make("heist32").speech["thief"].parse
    texts = ["r", "?d", "P12", "p+2", "$13, 9", "k1,2"]
    found = [list(parse(text, 10).values()) for text in texts]
    assert found == [[1], [2], [5, 2], [5, 2], [11, 13, 9], [8, 1, 2]]
    for text in ("P", "P10", "P+33", "A0,1", "A14,1", "R1,1", "silence", "A"):
        with pytest.raises(InputError):
            parse(text, 10)


@pytest.mark.parametrize("name", ["SIGINT", "SIGHUP", "SIGTERM"])
def test_a_game_outlives_a_signal_and_the_loss_of_its_name(monkeypatch, tmp_path, name):
    def keys():
        yield b"  "
        (tmp_path / "a.jsonl").write_text("someone else's")
        signal.raise_signal(getattr(signal, name))

    monkeypatch.setattr(sys, "stdin", io.StringIO())
    sys.stdin.buffer = keys()
    assert main(["play", "heist-tiny", "--terminal", "--out", str(tmp_path / "a.jsonl")]) == 130
    assert [len(load(path).frames) for path in tmp_path.glob("*-a.jsonl")] == [3]
    assert (tmp_path / "a.jsonl").read_text() == "someone else's"
