import json
import re
import textwrap

import pytest

from heistjax.cli import main
from tests.games.heist32.playing import CORRIDOR, STANDARD, both_games

standard = pytest.mark.xdist_group(STANDARD)


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command line in an empty folder, and gives its code, output and errors."""
    monkeypatch.chdir(tmp_path)
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    return lambda line: (main(line.split()), *capsys.readouterr())


@pytest.mark.slow
@both_games
def test_watch_shows_the_radio_budgets_alarm_and_phase_and_its_trace_verifies(
    run, tmp_path, game_id
):
    code, out, _ = run(f"watch {game_id} --seed 7 --every 25 --out heist.jsonl")
    assert code == 0
    assert re.search(r"phase +searching(.|\n)*phase +both out(.|\n)*ending +escaped", out)
    assert re.search(r"alarm +\d+ \(presses 0, patrols \d+\)", out)
    assert re.search(r"thief \d: R \(1 char\)(.|\n)*thief \d: P\d+ ", out)
    for thief in (1, 2):
        spent = sum(map(len, re.findall(rf"thief {thief}: (\S+) \(", out)))
        budgets = re.findall(rf"thief {thief} +(\d+) chars? left", out)
        assert (int(budgets[0]), int(budgets[-1])) == (32, 32 - spent)
    assert run("verify heist.jsonl")[0] == 0

    path = tmp_path / "heist.jsonl"
    path.write_text(re.sub(r'"budget": ?32', '"budget":31', path.read_text(), count=1))
    assert run("verify heist.jsonl")[0] == 1


@standard
@pytest.mark.parametrize(
    "data",
    [
        pytest.param(CORRIDOR.encode("utf-8-sig"), id="byte-order mark"),
        pytest.param(CORRIDOR.replace("\n", "\r\n").encode(), id="CRLF"),
        pytest.param(CORRIDOR.replace("\n", "\r\n").encode("utf-16"), id="UTF-16"),
        pytest.param(textwrap.indent(CORRIDOR, "\t  ").encode(), id="indented"),
        pytest.param(f"\n \n{CORRIDOR}\n\n".encode(), id="blank lines"),
    ],
)
@pytest.mark.medium
def test_how_a_board_was_saved_changes_nothing(run, tmp_path, data):
    for name, content in {"plain": CORRIDOR.encode(), "saved": data}.items():
        (tmp_path / f"{name}.txt").write_bytes(content)
        line = f"--team random --set board=@{name}.txt --set max_ticks=5 --out {name}.jsonl"
        code, out, _ = run(f"watch heist32 {line}")
        assert code == 0
        assert "#B+1k2AEV$#" in out
    trace = (tmp_path / "saved.jsonl").read_text()
    assert trace == (tmp_path / "plain.jsonl").read_text()

    assert "#B+1k2AEV$#" in json.loads(trace.splitlines()[0])["settings"]["board"]
    (tmp_path / "saved.txt").unlink()
    assert run("verify saved.jsonl")[0] == 0


@pytest.mark.parametrize("command", ["sweep heist32", "watch heist32-timelock"])
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("####.######", "####.#####", "line 4, column 11: the grid is ragged"),
        ("####.######", "####x######", "line 4, column 5: unknown glyph"),
        ("2A", "2.", "lines 2 to 6: the switch A is missing"),
        ("2AEV", "2EVA", "line 3, column 9: it cannot be won, as the switch A cannot be reached"),
        ("7,3 8,3", "8,3", "line 7: the route's tile 8,3 is not next to the one before"),
    ],
)
def test_a_bad_board_is_refused_with_its_line_and_cause(run, tmp_path, command, old, new, message):
    (tmp_path / "bad.txt").write_text("\n" + CORRIDOR.replace(old, new))
    code, out, err = run(f"{command} --set board=@bad.txt")
    assert (code, out, len(err.splitlines())) == (2, "", 1)
    assert message in err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("sweep heist32 --set budget=-1", "budget must be a whole number from 0 to"),
        ("sweep heist32 --grid budget=8,-8", "budget must be a whole number from 0 to"),
        ("watch heist32 --set budget=-1", "budget must be a whole number from 0 to"),
        ("sweep heist32 --set reserve=-1", "reserve must be a whole number from 0 to"),
        ("sweep heist32 --set board=@absent.txt", "cannot read"),
    ],
)
def test_a_bad_setting_is_refused(run, line, message):
    code, out, err = run(line)
    assert (code, out) == (2, "")
    assert message in err
