import json

import pytest

from heistjax import game_ids, registry, sweep, teams
from heistjax.cli import main
from tests.support.dice import DICE


@pytest.fixture
def run(capsys, monkeypatch):
    """Runs a command line in which `dice` is a game, and gives its code, output and errors."""
    monkeypatch.setattr(teams, "make", lambda game: registry.make(DICE if game == "dice" else game))
    return lambda line, *more: (main([*line.split(), *more]), *capsys.readouterr())


def test_sweep_prints_json_with_the_promised_keys(run):
    line = "sweep dice --team choosy --seeds 1k --first-seed 0 --set faces=6 --grid target=8,9"
    code, out, err = run(line, "--json")
    printed = json.loads(out)
    result = sweep(DICE, "choosy", 1000, first_seed=0, grid={"target": [8, 9]})
    assert (code, err) == (0, "")
    assert printed["rows"] == result.to_dict()["rows"]
    assert printed["rows"][1].keys() == {"settings", "episodes", "metrics", "runs"}
    assert printed["rows"][1]["metrics"]["score"].keys() >= {"mean", "se"}
    assert printed.keys() >= {"compile_seconds", "run_seconds", "device"}


def test_one_seed_prints_no_standard_error(run):
    metrics = json.loads(run("sweep dice --seeds 1 --json")[1])["rows"][0]["metrics"]
    assert metrics["score"]["se"] is None
    assert "score 2.40000 - -" in " ".join(run("sweep dice --seeds 1")[1].split())


def test_the_table_has_digits_enough_to_cite(run):
    lines = [" ".join(line.split()) for line in run("sweep dice --seeds 5M")[1].splitlines()]
    assert "score 3.45880 0.00038 3.45806 to 3.45955" in lines
    assert "success 96.630% 0.0081% 96.6145% to 96.6461%" in lines


def test_a_grid_fits_80_columns_and_loses_no_metric(run):
    out = run("sweep dice --seeds 900 --grid target=8,9 --grid max_ticks=3,4 --grid least=1,2")[1]
    assert max(len(x) for x in out.splitlines() if "heistjax watch" not in x) <= 80
    headings = [line.split() for line in out.splitlines() if line.startswith("target ")]
    assert len(headings) > 1
    assert [name for words in headings for name in words[3::2]] == list(DICE.metric_names)


def test_compare_takes_settings_for_each_side(run, tmp_path):
    line = "compare dice --a greedy --b greedy --set-a target=7 --set-b least=3 --seeds 50 --out"
    lines = run(line, str(tmp_path))[1].splitlines()
    assert lines[2:4] == ["a: greedy target=7 least=1", "b: greedy target=12 least=3"]
    printed = json.loads(run(line, str(tmp_path), "--json")[1])
    a, b = (printed["rows"][0][side]["metrics"]["ticks"]["mean"] for side in "ab")
    assert printed["rows"][0]["difference"]["ticks"]["mean"] == pytest.approx(a - b)
    assert printed["episodes_read"] == 100


def test_a_team_name_stays_text():
    name = "[red]\x1b[2J\n"
    table = repr(sweep(DICE, DICE.teams["greedy"].replace(name=name), 2))
    assert r"team [red]\x1b[2J\n," in table


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("sweep lighthose", "did you mean lighthouse"),
        ("sweep lighthouse --team lanturn", "did you mean lantern"),
        ("sweep lighthouse --set tide_perod=3", "did you mean tide_period"),
        ("sweep lighthouse --set width=10", "width must be odd"),
        ("sweep lighthouse --set width", "write name=value"),
        ("sweep lighthouse --set width=9 --set width=9", "twice"),
        ("sweep lighthouse --grid width=9,11,", "width must be a whole number"),
        ("sweep lighthouse --grid width=9 --set width=9", "both set and in the grid"),
        ("sweep lighthouse --seeds 0", "number of seeds"),
        ("sweep lighthouse --seeds many", "write it like"),
        ("sweep lighthouse --first-seed -1", "first seed"),
        ("sweep lighthouse --first-seed 4294967295 --seeds 2", "past the last seed"),
        ("sweep lighthouse --out=", "must name a folder"),
        ("sweep lighthouse --\x1b[2J", "No such option"),
        ("sweep", "Missing argument"),
        ("compare lighthouse --a lantern", "Missing option '--b'"),
        ("compare lighthouse --a lantern --b silnt", "side b: unknown team"),
        ("games heist99", "unknown game"),
        ("swep", "No such command"),
    ],
)
def test_bad_input_gets_one_line_and_code_2(run, line, message):
    code, out, err = run(line)
    assert (code, out) == (2, "")
    assert message in err
    assert err.removesuffix("\n").isprintable()


def test_games_lists_settings_and_teams(run):
    listed = json.loads(run("games --json")[1])["games"]
    assert [game["id"] for game in listed] == game_ids()
    assert listed[0]["settings"]["tide_period"]["allowed"] == "1 to 12"
    out = run("games lighthouse-spring-tide")[1]
    assert "tide_period 5 1 to 12" in " ".join(out.split())
    assert "team lantern (default): keeper=lantern runner=wallhug" in out
    assert "lighthouse-v0" not in out
    listing = run("games")[1].splitlines()
    assert [line.split()[0] for line in listing[1:-2]] == game_ids()
    assert max(map(len, [*listing, *out.splitlines()])) <= 80
