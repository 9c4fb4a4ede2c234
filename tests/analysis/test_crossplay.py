import dataclasses
import io
import json

import numpy as np
import pytest
from matplotlib.image import imread

import heistjax
from heistjax import InputError, Team
from heistjax.analysis import crossplay
from heistjax.cli import main
from tests.support.puzzles import HALF_HELD_OUT, MESSAGE
from tests.support.signposts import PLAIN, TALKING, TURNED, Guide, Walker

pytestmark = pytest.mark.xdist_group("talk")

GAME, A, B = (f"tests.support.signposts:{name}" for name in ("TALKING", "PLAIN", "TURNED"))
BOTH = f"{GAME} --team {A} --team {B} --seeds 50"
TERSE = Team("terse", {"guide": Guide(signs=2), "walker": Walker()})


@pytest.fixture
def run(capsys):
    return lambda line, *more: (
        main(["crossplay", *line.split(), *map(str, more)]),
        *capsys.readouterr(),
    )


def means(result):
    return np.array([[cell["success"].mean for cell in row] for row in result.matrix])


def test_private_codes_make_a_diagonal():
    calls = []
    result = heistjax.crossplay(TALKING, [PLAIN, TURNED], 50, progress=lambda *x: calls.append(x))
    assert means(result).tolist() == [[1, 0], [0, 1]]
    summary = result.self_play, result.cross_play, result.gap
    assert [x["success"].mean for x in summary] == [1, 0, 1]
    assert (result.gap["success"].rate, result.gap["ticks"].rate) == (True, False)
    assert calls[-1] == (200, 200)
    assert "success 1 2 1 100.000% 0.000% 2 0.000% 100.000%" in " ".join(str(result).split())


def test_a_row_has_the_first_seat_and_its_cells_are_those_of_evaluate(monkeypatch):
    monkeypatch.setattr(crossplay, "_BATCH", 64)
    result = heistjax.crossplay(TALKING, [TERSE, PLAIN, TURNED], 200)
    judged = heistjax.evaluate(TALKING, TERSE, 200, partners=[PLAIN, TURNED])
    assert result.matrix[0] == [
        judged.metrics,
        *(judged.checks[f"with {x}"].metrics for x in ("plain", "turned")),
    ]
    found, half = means(result), judged.metrics["success"]
    assert (found[0, 1], found[1, 0]) == (pytest.approx(0.5, abs=0.1), 1)
    own, mixed = found.trace() / 3, (found.sum() - found.trace()) / 6
    summary = [x["success"] for x in (result.self_play, result.cross_play, result.gap)]
    assert [x.mean for x in summary] == pytest.approx([own, mixed, own - mixed])
    assert summary[0].se == pytest.approx(half.se / 3)


@pytest.mark.medium
def test_boards_are_held_out_and_a_setting_reaches_the_teams_that_have_it():
    given = {"puzzle": MESSAGE, "swap": True}
    result = heistjax.crossplay(HALF_HELD_OUT, ["idle", "honest"], 20, settings=given)
    assert result.team_settings == [{}, {"swap": True}]
    assert means(result).tolist() == [[0, 1], [0, 1]]  # the coin is always 1, and idle says 0


def test_names_stay_text_in_the_table_and_the_heat_map():
    names = [r"$\nope{$ \x1b", "\x1b[31m\n\u202e" + "long/" * 40 + "end"]
    teams = [team.replace(name=x) for team, x in zip([TERSE, PLAIN], names, strict=True)]
    result = heistjax.crossplay(TALKING, teams, 50)
    assert result.to_dict()["teams"] == names
    assert not set(str(result)) & {"\x1b", "\u202e"}
    figure = dataclasses.replace(result, first_seat=names[0], game=names[0]).plot()
    figure.savefig(io.BytesIO(), format="png")
    axes = figure.axes[0]
    np.testing.assert_allclose(axes.images[0].get_array(), 100 * means(result))
    for labels in (axes.get_xticklabels(), axes.get_yticklabels()):
        first, second = (x.get_text() for x in labels)
        assert (first, second[:13], second[-4:]) == (f"1: {names[0]}", r"2: \x1b[31m\n", "/end")


def test_the_command_prints_the_result_and_replaces_a_plot_only_when_asked(run, tmp_path):
    (path := tmp_path / "a.png").write_text("mine")
    assert (*run(BOTH, "--out", path)[:2], path.read_text()) == (2, "", "mine")
    code, out, _ = run(f"{BOTH} --set step_cost=0 --json --overwrite --out", path)
    expected = heistjax.crossplay(GAME, [A, B], 50, settings={"step_cost": 0})
    assert (code, json.loads(out)) == (0, expected.to_dict())
    assert imread(path).std() > 0


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (GAME, "--team"),
        (f"{GAME} --team idle", "from 2 to 32 teams"),
        (f"{GAME} --team idle --team idle", "two teams are named 'idle'"),
        (f"{GAME} --team idle --team nobody", "unknown team"),
        ("tests.support.dice:DICE --team greedy --team choosy", "one seat"),
        (f"{BOTH} --set shifts=1", "did you mean shift"),
        (f"{BOTH} --seeds 0", "seeds"),
        (f"{BOTH} --out a.pdf", ".png"),
        (f"{BOTH} --overwrite", "--out"),
    ],
)
def test_bad_input_gets_one_line(run, line, words):
    code, out, err = run(line)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert words in err


def test_one_name_is_no_list_of_teams():
    with pytest.raises(InputError, match="list of teams"):
        heistjax.crossplay(TALKING, "idle")
