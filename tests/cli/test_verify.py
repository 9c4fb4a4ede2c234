import json
from pathlib import Path

import pytest

from heistjax.cli import main

SAMPLE = Path(__file__).parents[1] / "replay" / "samples" / "version_1.jsonl"


@pytest.fixture
def altered(tmp_path):
    path = tmp_path / "[red]\x1b[2J.jsonl"
    path.write_text(SAMPLE.read_text().replace('"clock":5,', '"clock":"\\u001b[2J[b]",', 1))
    return str(path)


def test_each_file_gets_a_line_and_a_difference_exits_with_1(altered, capsys):
    assert main(["verify", altered, str(SAMPLE)]) == 1
    bad, actions, field, good, device = capsys.readouterr().out.splitlines()
    assert actions.startswith("  after keeper transmit=")
    assert field.endswith("5 in both engines; it was 3")
    assert device.startswith("Device: 1 x cpu")
    assert bad.endswith(
        r"[red]\x1b[2J.jsonl', episode on line 1, seed 7, tick 3: "
        r'state.clock is "\u001b[2J[b]" in the file, 5 in both engines'
    )
    assert good.endswith("both engines agree with 1 episode, 4 ticks")


def test_json(altered, capsys):
    assert main(["verify", str(SAMPLE), altered, "--json"]) == 1
    report = json.loads(capsys.readouterr().out)
    assert [row["equal"] for row in (report, *report["files"])] == [False, True, False]
    assert report["files"][1]["difference"]["tick"] == 3


def test_what_was_not_checked_is_said(tmp_path, capsys):
    lines = [json.loads(line) for line in SAMPLE.read_text().splitlines()]
    del lines[0]["settings"]
    for frame in lines[1:-1]:
        del frame["views"]
    del lines[-2]
    lines[-1]["frames"] -= 1
    (tmp_path / "a").write_text(json.dumps(lines, indent=2))
    assert main(["verify", str(tmp_path / "a")]) == 0
    assert "1 stopped before the end; left out, so not checked: views" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "empty"),
        (SAMPLE.read_bytes()[:300], "cut off"),
        (b'{"protocol": "\\u001b[2J"}', "starts no trace or replay"),
    ],
    ids=["missing", "empty", "cut off", "foreign"],
)
def test_bad_files_exit_with_2(tmp_path, capsys, content, cause):
    if content is not None:
        (tmp_path / "a.jsonl").write_bytes(content)
    assert main(["verify", str(tmp_path / "a.jsonl")]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert line.isprintable()
    assert cause in line.partition("a.jsonl")[2]
