"""What the scripts that measure a page of the manual have in common."""

import argparse
import dataclasses
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import heistjax
from heistjax import InputError, devices
from heistjax.cli.common import parse_count, start_jax
from heistjax.files import atomic_write, read_text
from heistjax.stats import Estimate, Tally
from heistjax.teams import configure_both

DOCS = Path(__file__).resolve().parent.parent / "docs"

# Okabe and Ito's colours. Markers and dashes differ too, so that grey print loses nothing.
STYLES: list[dict[str, Any]] = [
    {"color": "#0072B2", "marker": "o"},
    {"color": "#D55E00", "marker": "s", "linestyle": "--"},
    {"color": "#009E73", "marker": "^"},
    {"color": "#CC79A7", "marker": "D", "linestyle": "-."},
]

Blocks = dict[str, str]  # by the name of the markers that each goes between
Figures = dict[str, Figure]  # by file name, without its ending


@dataclasses.dataclass(frozen=True)
class Runs:
    """Seeds 1 to `seeds` of one game, with every episode kept so that any two runs pair up."""

    game: str
    seeds: int
    folder: Path

    def play(self, team: str, **changes: Any) -> dict[str, np.ndarray]:
        """Every metric, by seed. Each choice of team and settings is played once."""
        game, players = configure_both(self.game, team, changes)
        usual = {k: v for part in configure_both(self.game, team) for k, v in part.settings.items()}
        changed = [f"{k}={v}" for k, v in sorted(changes.items()) if v != usual[k]]
        out = self.folder / str(self.seeds) / ",".join([game.id, team, *changed])
        if heistjax.sweep(game, players, self.seeds, out=out, chunk=1024).episodes_played:
            print(out.name, file=sys.stderr)
        rows = pyarrow.parquet.read_table(out).sort_by("seed")
        return {name: rows[name].to_numpy() for name in game.metric_names}


def estimate(values: np.ndarray) -> Estimate:
    tally = Tally()
    tally.add(values)
    return tally.estimate()


def mean(values: np.ndarray, places: int = 2) -> str:
    """With its standard error, and in percent if it is a rate."""
    x = estimate(100 * values if values.dtype == bool else values)
    return f"{x.mean:.{places}f} ± {x.se:.{places}f}"


def gap(a: np.ndarray, b: np.ndarray, *, places: int = 2) -> str:
    """The paired difference a - b with its 95% interval, in points if they are rates."""
    x = estimate((100 if a.dtype == bool else 1) * (a.astype(float) - b))
    return f"{x.mean:+.{places}f} ({x.low:+.{places}f} to {x.high:+.{places}f})"


def table(heads: Sequence[str], rows: Iterable[Sequence[object]], labels: int = 1) -> str:
    rule = ["---"] * labels + ["---:"] * (len(heads) - labels)
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [heads, rule, *rows])


def panel(title: str, xlabel: str, ylabel: str = "score") -> tuple[Figure, Axes]:
    figure = Figure(figsize=(8, 4), dpi=110, layout="constrained")
    axes = figure.subplots()
    axes.set(title=title, xlabel=xlabel, ylabel=ylabel, axisbelow=True)
    axes.grid(color="0.9")
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def curve(axes: Axes, places: Any, points: Sequence[Estimate], label: str, style: int) -> None:
    """With whiskers for the 95% intervals."""
    reach = [[x.mean - (x.low or 0) for x in points], [(x.high or 0) - x.mean for x in points]]
    axes.errorbar(places, [x.mean for x in points], reach, label=label, capsize=3, **STYLES[style])
    axes.legend(frameon=False)


def publish(page: str, blocks: Blocks, figures: Mapping[str, Figure], folder: Path = DOCS) -> None:
    """Write the page with each block between its markers, and all else as it was."""
    text = read_text(DOCS / page)
    for name, block in blocks.items():
        begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
        text, found = re.subn(f"{begin}.*?{end}", f"{begin}\n{block}\n{end}", text, flags=re.S)
        if found != 1:
            raise InputError(f"{page} needs {begin} and {end}, once each")
    for name, figure in figures.items():
        with atomic_write(folder / "images" / f"{name}.png", overwrite=True) as file:
            figure.savefig(file, format="png")
    with atomic_write(folder / page, overwrite=True) as file:
        file.write(text.encode())


def run(page: str, full: int, measure: Callable[[int, Path], tuple[Blocks, Figures]]) -> None:
    """The command line of a script. `measure` gets the seeds, and a folder for their episodes."""
    parser = argparse.ArgumentParser(description=f"Measure docs/{page} again, and rewrite it.")
    parser.add_argument("--seeds", default=full, help=f"any count but {full:,} is only printed")
    parser.add_argument("--write", type=Path, metavar="DIR", help="put the page and plots here")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="save episodes here, or resume")
    args = parser.parse_args()
    try:
        if (seeds := parse_count(args.seeds)) < 20:
            raise InputError("--seeds must be 20 or more, so that there are intervals")
        start_jax()
        with tempfile.TemporaryDirectory() as scratch:
            blocks, figures = measure(seeds, args.keep or Path(scratch))
        blocks["source"] = f"{seeds:,} seeds, counting from 1, on {devices.describe()}."
        print("\n\n".join(f"{name}\n\n{block}" for name, block in blocks.items()))
        if args.write or seeds == full:
            publish(page, blocks, figures, args.write or DOCS)
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
