"""Every command on every registered id, and on games that have none of something."""

import io
import sys
from pathlib import Path

import pytest
import typer

from heistjax.cli import app, main
from heistjax.registry import GAMES
from heistjax.report import checkup
from heistjax.runtime import compilation

RECIPE = """game = "{game}"
steps = 64
lanes = 8
horizon = 4
minibatches = 1
units = 4
optimiser = "adam"
reports = 2
eval_seeds = 2
"""
TRAIN = "train recipe.toml --out run {set} --resume"

# Each cell's command lines. All must exit with 0.
CELLS = {
    "games": ["games {game}"],
    "sweep": ["sweep {game} --seeds 3 --chunk 4 {set} --out rows"] * 2,
    "compare": ["compare {game} --a random --b idle --seeds 3 --chunk 4 {set}"],
    "watch": ["watch {game} {set} --out a.html", "watch {game} {set} --out a.gif --every 9"],
    "verify": ["watch {game} {set} --out a.jsonl", "verify a.jsonl"],
    "play": ["play {game} {set} --terminal --out a.jsonl"],
    "parity": ["parity {game} --team random --seeds 2 {set}"],
    "bench": ["bench {game} --batch 4 --seconds 0.01 --repeats 1 {set}"],
    "credit": ["credit {game} --team random --seeds 4 --chunk 4 {set} --out a.png"],
    "explain": ["explain {game} --seeds 2 {set}"],
    "train": [TRAIN, TRAIN, "sweep {game} --team ./run --seeds 3 --chunk 4 {set}"],
    "evaluate": ["evaluate {game} --team random --seeds 2 {set}"],
    "crossplay": ["crossplay {game} --team random --team idle --seeds 2 {set}"],
    "export": [
        "export {game} --team random --seeds 2 --chunk 4 {set} --out rows",
        "export {game} --team random --seeds 2 --chunk 4 {set} --out chats --format chat",
    ],
    "checkup": ["checkup --only {game}"],
}
NOT_BY_GAME = {"report", "suite"}

HOLLOW = "tests.support.hollow:GAME"
# A name, a game, and its settings.
SUBJECTS = {game: (game, "max_ticks=12") for game in GAMES} | {
    "no doors": ("heist-alarm-medium-v0", "max_ticks=12 doors=0"),
    "no guards": ("heist-alarm-medium-v0", "max_ticks=12 guards=0"),
    "no messages": ("heist32-v0", "max_ticks=12 budget=0"),
    "no tokens": ("rendezvous-v0", "budget=0"),
    "hollow": (HOLLOW, "max_ticks=3"),
}

# Where a command does not apply: the games that it takes, and what it says to the rest.
ONLY = {
    "credit": (
        lambda game: GAMES[game].package in ("heist", "heist_alarm"),
        "no tasks to give credit for",
    ),
    "explain": (lambda game: GAMES[game].package == "lighthouse", "has no explanations"),
    "checkup": (lambda game: game in checkup.TICKS, "unknown game to check"),
    **dict.fromkeys(("parity", "verify"), (lambda game: True, "no second engine")),
}

# `make test-all` has the smallest and the largest id of each game, and CI has these.
IN_CI = {("train", "heist-alarm-tiny-v0"), *((command, "hollow") for command in CELLS)}
BETWEEN = {"lighthouse-spring-tide-v0", "heist32-timelock-v0"}
BETWEEN |= {f"heist{x}-{size}-v0" for x in ("", "-alarm") for size in ("small", "medium", "large")}
BETWEEN |= {"no doors", "no guards", "no messages"}


def cell(command, subject):
    tier = "medium" if (command, subject) in IN_CI else "slow"
    marks = [tier, *["exhaustive"] * (subject in BETWEEN)]
    marks = [getattr(pytest.mark, mark) for mark in marks]
    return pytest.param(command, subject, marks=[*marks, pytest.mark.xdist_group(f"on {subject}")])


def test_the_table_has_every_command():
    assert CELLS.keys() | NOT_BY_GAME == typer.main.get_command(app).commands.keys()


@pytest.mark.parametrize(("command", "subject"), [cell(x, y) for y in SUBJECTS for x in CELLS])
def test_it_works_or_refuses_in_one_line(command, subject, tmp_path, monkeypatch, capsys):
    game, settings = SUBJECTS[subject]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(compilation, "cache_folder", tmp_path.parent)  # as a user's commands have
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b" " * 9 + b"q")))
    monkeypatch.setattr(checkup, "checks", lambda games: [(checkup._sweep, x) for x in games])
    Path("recipe.toml").write_text(RECIPE.format(game=game))
    changes = " ".join(f"--set {x}" for x in settings.split())
    takes, refusal = ONLY.get(command, (None, ""))
    applies = not takes or (game in GAMES and takes(game))
    for line in CELLS[command]:
        words = line.format(game=game, set=changes).split()
        code, (out, error) = main(words), capsys.readouterr()
        if applies or words[0] != command:
            assert (code, bool(out)) == (0, True), error
            assert "--out" not in words or Path(words[words.index("--out") + 1]).exists()
        else:
            assert (code, out, error.count("\n"), refusal in error) == (2, "", 1, True), error
