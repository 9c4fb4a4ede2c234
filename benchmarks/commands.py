"""Time whole commands: how long a person waits, and the rates of work once compiled.

With `--against COMMIT` that commit takes turns with this checkout, and their results must be equal.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import publishing
from trees import Tree, trees

from heistjax import InputError
from heistjax._util.tables import markdown
from heistjax.report.manual import Findings

SWEEP, WATCH = "sweep lighthouse --seeds 1000", "watch heist32 --seed 3"
# In order, since each leaves its programs in the cache: a label, a command, and its repeats.
WAITS = [
    (f"`{SWEEP}`, empty cache", SWEEP, 1),
    (f"`{SWEEP}` again", SWEEP, 3),
    (f"`{SWEEP} --team silent` after that", f"{SWEEP} --team silent", 1),
    (f"`{WATCH}`, empty cache", WATCH, 1),
    (f"`{WATCH}` again", WATCH, 2),
    ("`games`", "games", 3),
]
RATES = [
    "sweep lighthouse --team lantern --seeds 10000000",
    "sweep lighthouse --team pilot --seeds 100000",
    "sweep heist32 --team planner --seeds 100000",
    "sweep heist32-static --team cipher --seeds 100000",
    "sweep heist --team crew --seeds 8192",
    "sweep heist-alarm-medium --team careful --seeds 30000",
    *(f"bench {game} --batch 4096" for game in ("lighthouse", "heist32", "heist")),
    *(f"bench {game} --batch 4096 --engine fused" for game in ("lighthouse", "heist32")),
]
FUSED = "heistjax/_fused"  # a commit without it has no `--engine`


def _wait(tree: Tree, line: str) -> float:
    """Returns the seconds that a command takes."""
    began = time.perf_counter()
    tree.python("-m", "heistjax", *line.split())
    return time.perf_counter() - began


def _rate(tree: Tree, line: str) -> tuple[float, object]:
    """Returns a command's episodes or steps a second, and its result."""
    found = json.loads(tree.python("-m", "heistjax", *line.split(), "--json"))
    if "rows" in found:
        means = [{k: x["mean"] for k, x in row["metrics"].items()} for row in found["rows"]]
        return found["episodes_played"] / found["run_seconds"], means
    return found["steps_per_s"], found["batches"][0]["checksum"]


def _row(label: str, figures: list[float], show: Callable[[float], str]) -> list[str]:
    """Returns this checkout's row of a table, and prints it beside any other commit's figure."""
    beside = "".join(f", against {show(x)}: {figures[0] / x:.2f} times" for x in figures[1:])
    print(f"{label}: {show(figures[0])}{beside}", flush=True)
    return [label, show(figures[0])]


def measure(args: argparse.Namespace) -> Findings:
    if args.publish and args.only:
        raise InputError("only a whole run is published: leave out --only")
    waits, rates, tables = [], [], dict[str, str]()
    with tempfile.TemporaryDirectory() as folder:
        both = trees(args.against, Path(folder))
        for label, line, repeats in (x for x in WAITS if args.only in x[0]):
            times = [[_wait(tree, line) for tree in both] for _ in range(repeats)]
            waits.append(_row(label, list(map(min, zip(*times, strict=True))), "{:.1f}".format))
        for line in (x for x in RATES if args.only in x):
            able = [x for x in both if "--engine" not in line or (x.source / FUSED).is_dir()]
            turns = [[_rate(tree, line) for tree in able] for _ in range(args.repeats)]
            if any(turn[0][1] != turn[-1][1] for turn in turns):
                raise InputError(f"{line} gives other results than {args.against}")
            best = [max(x[0] for x in own) for own in zip(*turns, strict=True)]
            tables |= {"lantern": f"{best[0] / 1e6:.1f}"} if line == RATES[0] else {}
            unit = "episodes" if line.startswith("sweep") else "steps"
            rates.append([*_row(f"`{line}`", best, "{:,.0f}".format), unit])
    tables |= {"waits": markdown(["command", "seconds"], waits)}
    return Findings(tables | {"rates": markdown(["command", "a second", "of"], rates)})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", metavar="COMMIT", help="time this commit too, in turns")
    parser.add_argument("--only", default="", help="the rows that have this text")
    parser.add_argument("--repeats", type=int, default=2, help="a rate is the best of this many")
    publishing.run("commands", parser, measure)
