import json

import pytest
from matplotlib.image import imread

from heistjax import credit, registry, teams
from heistjax.cli import main
from tests.support.errand import ERRAND


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Runs a command line in which `errand` is a game, and gives its code, output and errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(teams, "make", lambda x: registry.make(ERRAND if x == "errand" else x))
    return lambda line: (main(line.split()), *capsys.readouterr())


def test_json_is_the_result_of_the_library(run):
    code, out, err = run("credit errand --seeds 60 --first-seed 7 --set odds=6 --json")
    assert (code, err) == (0, "")
    assert json.loads(out) == credit(ERRAND, None, 60, first_seed=7, settings={"odds": 6}).to_dict()


def test_a_plot_replaces_a_file_only_when_asked(run, tmp_path):
    (tmp_path / "a.png").write_text("mine")
    assert run("credit errand --seeds 60 --out a.png")[:2] == (2, "")
    assert (tmp_path / "a.png").read_text() == "mine"
    code, out, _ = run("credit errand --seeds 60 --out a.png --overwrite")
    assert code == 0
    assert "guard, no block" in out
    assert imread(tmp_path / "a.png").std() > 0


def test_the_plot_draws_what_is_defined_and_names_what_is_not():
    panel = credit(ERRAND, seeds=60).plot().axes[0]
    assert [bar.get_width() for bar in panel.patches] == [75]
    assert [text.get_text() for text in panel.texts] == ["75.0", "undefined: no task"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("credit heist32", "no tasks"),
        ("credit errand --out a.pdf", ".png"),
        ("credit errand --overwrite", "--out"),
        ("credit errand --seeds 0", "seeds"),
        ("credit errand --set noise=1", "noise"),
        ("credit errand --team nobody", "eager"),
    ],
)
def test_bad_input_gets_one_line(run, line, words):
    code, out, err = run(line)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert words in err


def test_games_labels_privileged_teams(run):
    out = run("games heist-tiny")[1]
    assert "team oracle (privileged):" in out
    assert "team crew (default):" in out
    (entry,) = json.loads(run("games heist-tiny --json")[1])["games"]
    assert [name for name, team in entry["teams"].items() if team["privileged"]] == ["oracle"]
