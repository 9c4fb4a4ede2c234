import shutil
from pathlib import Path

import pytest
from matplotlib.figure import Figure

from heistjax import teams
from heistjax._util.tables import markdown
from heistjax.cli import main
from heistjax.report import sections
from heistjax.report.manual import LEDGER, Findings, Manual
from heistjax.report.measuring import PairedSeeds
from tests.support.dice import DICE, expected

ROOT = Path(__file__).parents[2]


def measure(seeds):
    total = PairedSeeds("dice", seeds).play("greedy")["total"].sum()
    texts = {"total": str(total), "table": markdown(["total"], [[total]])}
    return Findings(texts, {"dice": Figure(figsize=(1, 1))})


def change_the_game(monkeypatch, game):
    monkeypatch.setattr(teams, "make", lambda name: game)


@pytest.fixture
def readme(tmp_path, monkeypatch):
    """In a manual of one section, which has just been published."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        sections, "SECTIONS", {"dice": sections.Section(measure, 80, ["dice greedy"])}
    )
    change_the_game(monkeypatch, DICE)
    LEDGER.parent.mkdir(parents=True)
    LEDGER.write_text("{}")
    Path("docs/dice.md").write_text("<!--=dice.table--><!--/-->\n")
    Path("README.md").write_text(r"They \1 threw <!--=dice.total-->0<!--/-->.")
    assert main(["report"]) == 0
    return Path("README.md")


def check(capsys, *flags):
    capsys.readouterr()
    return main(["report", "--check", *flags]), capsys.readouterr().out


def test_a_headline_and_its_table_are_written_from_one_measurement(readme, capsys):
    total = sum(expected(seed)["total"] for seed in range(1, 81))
    assert readme.read_text() == rf"They \1 threw <!--=dice.total-->{total}<!--/-->."
    assert f"\n| {total} |\n" in Path("docs/dice.md").read_text()
    assert check(capsys)[0] == check(capsys, "--quick")[0] == 0


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("README.md", b"l-->", b"l-->9", "README.md:1: dice.total says 9"),
        ("README.md", b"dice.total", b"dice.sum", "is not a figure that is measured"),
        ("README.md", b"<!--/-->", b"", "lost its closing"),
        ("docs/dice.md", b"| total", b"| sum", "dice.table says | sum |"),
        ("docs/images/dice.png", b"IEND", b"IENd", "is not the plot"),
    ],
)
def test_an_edited_figure_is_stale(readme, capsys, file, old, new, words):
    edited = Path(file).read_bytes().replace(old, new)
    Path(file).write_bytes(edited)
    code, out = check(capsys, "--quick")
    assert (code, words in out, Path(file).read_bytes()) == (1, True, edited)


def test_changed_play_is_stale_until_it_is_reported(readme, capsys, monkeypatch):
    class Loaded(type(DICE)):
        def _die(self, state):
            return super()._die(state) + 50 * (state.seed == 9)

    change_the_game(monkeypatch, Loaded(DICE.id, DICE.rules))
    assert "now plays 1 of its first 64 seeds differently" in check(capsys, "--quick")[1]
    assert "dice.total says" in check(capsys)[1]
    assert (main(["report"]), check(capsys, "--quick")[0]) == (0, 0)
    change_the_game(monkeypatch, DICE.configure(max_ticks=20))
    assert "other settings or weights" in check(capsys, "--quick")[1]


def test_a_trial_goes_to_a_new_folder_and_needs_no_manual(readme, capsys):
    shutil.rmtree("docs")
    assert (main(["report"]), "source folder" in capsys.readouterr().err) == (2, True)
    assert [main(["report", "--seeds", "20", "--out", "trial"]) for _ in range(2)] == [0, 2]
    assert sorted(path.name for path in Path("trial").iterdir()) == ["dice.md", "dice.png"]


def test_the_manual_cites_what_was_last_measured():
    assert list(Manual(ROOT).stale()) == []


@pytest.mark.slow
@pytest.mark.parametrize("section", sections.SECTIONS)
def test_published_teams_still_play_as_they_did(section, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    code, out = check(capsys, "--quick", "--only", section)
    assert code == 0, out
