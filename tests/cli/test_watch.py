import json

import pytest

from heistjax.cli import main
from heistjax.viewer import watching


def watch(*arguments):
    return main(["watch", "lighthouse", "--seed", "7", *map(str, arguments)])


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("FORCE_COLOR", "NO_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)


def test_piped_output_is_plain(capsys):
    assert watch("--every", "100") == 0
    out = capsys.readouterr().out
    assert "#1..#2...3#" in out
    assert "terminated: score 38.88, success yes" in out
    assert "K key" in out
    assert "\x1b" not in out


def test_two_sides_are_told_apart_in_the_terminal(capsys):
    assert watch("--every", "100", "--set", "tide_period=7", "--set-against", "tide_period=3") == 0
    assert capsys.readouterr().out.splitlines()[-3:] == [
        "A, lantern tide_period=7: complete at tick 25, score 38.88",
        "B, lantern tide_period=3: complete at tick 21, score 6.00",
        "They first differ at tick 9: waterline is 9 in A and 8 in B.",
    ]


def test_a_terminal_gets_colour(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    assert watch("--every", "100") == 0
    assert "\x1b[34m~" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "start"),
    [
        (["a b.jsonl"], b'{"format"'),
        (["new/é.JSONL.GZ"], b"\x1f\x8b"),
        (["a.json"], b'{"protocol"'),
        (["a.json", "--format", "trace"], b'{"format"'),
        (["a.txt", "--format", "lighthouse.replay.v1"], b'{"protocol"'),
    ],
)
def test_what_is_saved_verifies(tmp_path, arguments, start):
    assert watch("--out", *arguments) == 0
    assert (tmp_path / arguments[0]).read_bytes().startswith(start)
    assert main(["verify", arguments[0]]) == 0


def test_overwrite_replaces_a_file_and_settings_are_recorded(tmp_path):
    (tmp_path / "a.jsonl").write_text("old")
    assert watch("--out", "a.jsonl", "--overwrite", "--set", "tidePeriod=2") == 0
    header = json.loads((tmp_path / "a.jsonl").read_text().splitlines()[0])
    assert (header["settings"]["tide_period"], header["team"]) == (2, "lantern")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--out", "kept.jsonl"], "already exists"),
        (["--out", "a.txt"], "end it in .html or .gif to look at, or .jsonl"),
        (["--out", "a.json", "--format", "trase"], "did you mean trace"),
        (["--format", "trace"], "add --out"),
        (["--grid", "tide_period=5,6"], "add --out"),
        (["--grid", "tide_period=5,6", "--out", "a.gif"], "only a page holds a grid"),
        (["--out", "kept.jsonl/a.html"], "not a folder that you can write to"),
        (["--against", "silent", "--out", "a.gif"], "only a page holds two sides"),
        (["--against", "silnt"], "did you mean silent"),
        (["--against", "silent", "--set-against", "noize=1"], "side B: unknown setting"),
        (["--against", "silent", "--set", "tide_perod=1"], "did you mean tide_period"),
        (["--against", "silent", "--prompts", "keeper"], "leave out --against"),
        (["--every", "0"], "--every must be"),
        (["--seed", "4294967296"], "--seed must be"),
        (["--set", "width=10"], "width must be odd"),
        (["--team", "lanturn"], "did you mean lantern"),
    ],
)
def test_bad_input_is_refused_before_playing(tmp_path, capsys, monkeypatch, arguments, cause):
    monkeypatch.setattr(watching, "record_setup", lambda *_: pytest.fail("it played"))
    (tmp_path / "kept.jsonl").write_text("old")
    assert watch(*arguments) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
