"""Measure HEIST's teams on paired seeds at every size, and print the tables of docs/heist.md."""

import argparse
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pyarrow.parquet

import heistjax
from heistjax.cli.common import parse_count, start_jax
from heistjax.stats import Estimate, Tally

GAMES = ("heist-tiny", "heist-small", "heist-medium", "heist-large", "heist")
TEAMS = ("oracle", "crew", "hide", "random")
RETURN = "return_scout"  # with shared rewards, every role's is the same

Played = dict[str, dict[str, np.ndarray]]  # by team and metric, one value for each seed


def play(game: str, team: str, seeds: int, folder: Path) -> dict[str, np.ndarray]:
    print(game, team, file=sys.stderr)
    out = folder / str(seeds) / game / team
    heistjax.sweep(game, team, seeds, out=out, chunk=512)
    table = pyarrow.parquet.read_table(out).sort_by("seed")
    return {name: table[name].to_numpy() for name in ("success", "alarm", RETURN)}


def _estimate(values: np.ndarray) -> Estimate:
    tally = Tally()
    tally.add(values)
    return tally.estimate()


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rule = ["---"] + ["---:"] * (len(heads) - 1)
    return "\n".join(f"| {' | '.join(row)} |" for row in [heads, rule, *rows])


def _means(results: dict[str, Played], metric: str, scale: int, places: int) -> str:
    def cell(values: np.ndarray) -> str:
        x = _estimate(scale * values)
        return f"{x.mean:.{places}f} ± {x.se:.{places}f}"

    game = heistjax.make(GAMES[0])
    heads = [heistjax.make_team(game, team).label for team in TEAMS]
    rows = ([f"`{k}`", *(cell(v[team][metric]) for team in TEAMS)] for k, v in results.items())
    return _table(["game", *heads], rows)


def _hiding(results: dict[str, Played]) -> str:
    def cell(played: Played, team: str) -> str:
        x = _estimate(played["hide"][RETURN] - played[team][RETURN])
        return f"{x.mean:+.2f} ({x.low:+.2f} to {x.high:+.2f})"

    rows = ([f"`{k}`", cell(v, "crew"), cell(v, "random")] for k, v in results.items())
    return _table(["game", "hide - crew", "hide - random"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", default=10_000, help="how many, from 1")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="save episodes here, or resume")
    args = parser.parse_args()
    seeds = parse_count(args.seeds)
    if seeds < 2:
        raise heistjax.InputError("--seeds must be 2 or more, so that there are intervals")
    start_jax()
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.keep or Path(scratch)
        results = {
            game: {team: play(game, team, seeds, folder) for team in TEAMS} for game in GAMES
        }
    print("Wins, %", _means(results, "success", 100, 1), sep="\n\n", end="\n\n")
    print("Alarms, %", _means(results, "alarm", 100, 1), sep="\n\n", end="\n\n")
    print("Return", _means(results, RETURN, 1, 2), sep="\n\n", end="\n\n")
    print("Paired differences in return", _hiding(results), sep="\n\n")


if __name__ == "__main__":
    try:
        main()
    except heistjax.InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
