import shlex
import statistics
import subprocess

import pytest

import heistjax
from heistjax.cli import main
from heistjax.sweeps.commands import _quoted
from tests.support.dice import DICE, expected

GAME = "tests.support.dice:DICE"


def scores(count, **settings):
    return {seed: expected(seed, **settings)["score"] for seed in range(3, 3 + count)}


def first_with(values, wanted):
    return next(seed for seed, value in values.items() if value == wanted), wanted


@pytest.mark.parametrize("chunk", [None, 7, 64])
@pytest.mark.parametrize("saved", [False, True])
def test_the_lowest_and_the_median_seed_are_the_same_however_it_is_played(chunk, saved, tmp_path):
    given = {"first_seed": 3, "chunk": chunk, "out": tmp_path if saved else None}
    result = heistjax.sweep(DICE, "choosy", 3000, **given)
    values = scores(3000, least=3)
    wanted = [first_with(values, f(values.values())) for f in (min, statistics.median_low)]
    assert [(x.seed, x.value) for x in result.highlights] == wanted
    assert [x.command for x in result.highlights] == [None, None]


def test_a_comparison_names_each_sides_widest_lead_over_the_grid():
    given = {"first_seed": 3, "grid": {"max_ticks": [5, 2]}, "settings_a": {"least": 4}}
    a_lead, typical = heistjax.compare(GAME, "greedy", "greedy", 500, **given).highlights
    full, picky = (scores(500, max_ticks=2, least=least) for least in (1, 4))
    gaps = {seed: full[seed] - picky[seed] for seed in full}
    assert (a_lead.why, a_lead.row) == ("b's widest lead in score", 1)
    assert (a_lead.seed, a_lead.value) == first_with(gaps, max(gaps.values()))
    assert "--set least=4 --set max_ticks=2 --set-against least=1 --out " in a_lead.command
    assert typical.why == "typical score, a - b"


@pytest.mark.parametrize(
    "line",
    ["sweep --team choosy --grid target=9,20", "compare --a choosy --b greedy --set-a least=5"],
)
def test_each_printed_command_shows_its_episode(line, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name, *options = line.split()
    assert main([name, GAME, *options, "--set", "faces=7", "--seeds", "50"]) == 0
    printed = capsys.readouterr().out.splitlines()
    commands = [shlex.split(x) for x in printed if x.startswith("    heistjax watch")]
    assert len(commands) >= 2
    for command in dict.fromkeys(map(tuple, commands)):
        assert main(list(command[1:])) == 0
        own = dict(
            x.split("=")
            for x in command[: [*command, "--set-against"].index("--set-against")]
            if "=" in x
        )
        settings = {"least": 3} | {key: int(value) for key, value in own.items()}
        assert (
            f"score {expected(int(command[4]), **settings)['score']:g}\n" in capsys.readouterr().out
        )


@pytest.mark.parametrize("word", ["a b", "it's", "#.#\n#'#", "é\x1b$(x)\\"])
def test_a_shell_reads_a_word_back(word):
    echoed = subprocess.check_output(["bash", "-c", f"printf %s {_quoted(word)}"])
    assert (echoed.decode(), _quoted(word).isprintable()) == (word, True)
