"""Time `heistjax train` to a good team, and measure its memory.

With `--against COMMIT` that commit takes turns with this checkout, each with its own defaults.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import publishing
from trees import Tree, trees

from heistjax import InputError
from heistjax._util.tables import markdown
from heistjax.report.manual import Findings

FIRST_SEED = 1000  # the recipes and the defaults were tuned on lower ones
FEWEST_EPISODES = 256  # over which training must reach a score
TINY, TUNED = "heist-tiny-mappo", "heist-alarm-medium-mappo"
# For a commit that has no such recipe, and for a comparison of the defaults.
ALARM = {"game": "heist-alarm-medium", "steps": 500_000, "critic": "central", "shared": True}
ALARM |= {"lanes": 128, "minibatches": 4, "reports": 40}
UNTUNED = {"lighthouse": 2_000_000, "rendezvous": 2_000_000}  # the defaults were tuned on others
MANY, SHORT = 10, ("--set", "steps=1000000", "--set", "eval_seeds=1000")


class Run(NamedTuple):
    """One command, and the reports of its first run."""

    reports: list[dict[str, Any]]
    times: list[float]  # from the command to each of those
    metric: str  # the game's first
    final: float  # that, on unseen seeds
    seconds: float  # of the whole command
    gigabytes: float

    @property
    def pace(self) -> float:
        """The seconds that a step takes, once compiled."""
        pairs = zip(self.reports, self.reports[1:], strict=False)
        return statistics.median(b["seconds"] / (b["steps"] - a["steps"]) for a, b in pairs)

    @property
    def started(self) -> float:
        """The time of the first update: that of the first report, less what its steps took."""
        return self.times[0] - self.reports[0]["steps"] * self.pace

    def score(self, reports: Sequence[dict[str, Any]]) -> float:
        total = sum(x["episodes"] * (x["metrics"][self.metric] or 0) for x in reports)
        return total / sum(x["episodes"] for x in reports)

    def reached(self, goal: float, compiled: bool = True) -> float:
        """Returns when the latest training episodes first had that mean, or infinity."""
        for end, seconds in enumerate(self.times, 1):
            for start in reversed(range(end)):
                if sum(x["episodes"] for x in self.reports[start:end]) >= FEWEST_EPISODES:
                    if self.score(self.reports[start:end]) >= goal:
                        return seconds - self.started * compiled
                    break
        return math.inf


def train(tree: Tree, recipe: str | dict[str, Any], *more: str) -> Run:
    folder = Path(tempfile.mkdtemp(dir=tree.scratch))
    if isinstance(recipe, dict):
        lines = (f"{name} = {json.dumps(value)}\n" for name, value in recipe.items())
        Path(recipe := str(folder / "recipe.toml")).write_text("".join(lines))
    log, times, began = folder / "run/metrics.jsonl", list[float](), time.perf_counter()
    command = "-m", "heistjax", "train", recipe, "--out", str(log.parent), *more
    process, size = tree.start(*command, stdout=subprocess.DEVNULL), 0
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        if log.exists() and log.stat().st_size > size:
            size = len(text := log.read_bytes())
            times += [time.perf_counter() - began] * (text.count(b'"run": 0,') - len(times))
        time.sleep(0.01)
    if ended[1]:
        raise InputError(f"{' '.join(command[1:])} failed in {tree.source}")
    reports = [x for x in map(json.loads, log.read_text().splitlines()) if x["run"] == 0]
    metrics = json.loads(log.with_name("evaluation.json").read_text())["metrics"]
    name, seconds = next(iter(metrics)), time.perf_counter() - began
    return Run(reports, times, name, metrics[name]["iqm"], seconds, ended[2].ru_maxrss / 2**20)


def in_turns(
    work: Sequence[tuple[Tree, Any]], seeds: int, cold: bool, *more: str
) -> list[list[Run]]:
    """Returns each tree's runs of its recipe. Unless they are `cold`, one more fills the cache."""

    def run(tree: Tree, recipe: Any, seed: int) -> Run:
        changes = "--set", f"seed={FIRST_SEED + seed}", *more
        return train(tree.emptied() if cold else tree, recipe, *changes)

    turns = [[run(*x, seed) for x in work] for seed in range(-(not cold), seeds)][-seeds:]
    return list(map(list, zip(*turns, strict=True)))


def _row(label: str, runs: list[list[Run]], figure: Callable[[Run], float], form: str) -> list[str]:
    """Returns the median and the range for each tree, and the ratio of the medians."""
    values = [sorted(map(figure, own)) for own in runs]
    medians = list(map(statistics.median, values))
    cells = [
        f"{median:{form}} ({x[0]:{form}} to {x[-1]:{form}})" if x[1:] else f"{median:{form}}"
        for median, x in zip(medians, values, strict=True)
    ]
    ratios = [f"{medians[0] / x:.2f}" if x and math.isfinite(x) else "" for x in medians[1:]]
    row = [label, *(x.replace("inf", "never") for x in (*cells, *ratios))]
    print(*row, sep=" | ", flush=True)
    return row


def _to_win(both: Sequence[Tree], args: argparse.Namespace) -> Iterator[list[str]]:
    if args.only in TINY:
        runs = in_turns([(x, TINY) for x in both], args.seeds, True)
        yield _row(f"`{TINY}`: seconds to the first update", runs, lambda x: x.started, ".1f")
        yield _row("seconds to 90% wins", runs, lambda x: x.reached(0.9, False), ".1f")
        yield _row("thousand steps a second", runs, lambda x: 1e-3 / x.pace, ".0f")
        yield _row("final wins", runs, lambda x: x.final, ".2%")
        yield _row("peak GB", runs, lambda x: x.gigabytes, ".1f")
    if args.only in TUNED:
        work = [(both[0], TUNED), *((x, ALARM) for x in both)]
        tuned, *plain = in_turns(work, args.seeds, False, "--set", "eval_seeds=2000")
        for label, runs in ((f"`{TUNED}`", [tuned, *plain[1:]]), ("The same, untuned", plain)):
            yield _row(f"{label}: seconds to 80% wins", runs, lambda x: x.reached(0.8), ".1f")
            yield _row("final wins", runs, lambda x: x.final, ".1%")
    for game, steps in (x for x in UNTUNED.items() if args.only in x[0]):
        runs = in_turns([(x, {"game": game, "steps": steps}) for x in both], args.seeds, False)
        goal = statistics.median(x.score(x.reports[-len(x.reports) // 10 :]) for x in runs[-1])
        label = f"`{game}`: seconds to a {runs[0][0].metric} of {goal:.3g}"
        yield _row(label, runs, lambda x, goal=goal: x.reached(goal), ".1f")  # type: ignore[misc]
        yield _row(f"final {runs[0][0].metric}", runs, lambda x: x.final, ".3g")


def _many(tree: Tree) -> str:
    runs = [train(tree.emptied(), TINY, *SHORT, "--set", f"runs={count}") for count in (1, MANY)]
    figures = [(x.pace * x.reports[-1]["steps"], x.seconds, x.gigabytes) for x in runs]
    rows = [[str(n), *(f"{x:.1f}" for x in own)] for n, own in zip((1, MANY), figures, strict=True)]
    rows.append(["ratio", *(f"{many / one:.1f}" for one, many in zip(*figures, strict=True))])
    return markdown(["runs", "seconds of training", "seconds of the command", "peak GB"], rows)


def measure(args: argparse.Namespace) -> Findings:
    if args.publish and args.only:
        raise InputError("only a whole run is published: leave out --only")
    with tempfile.TemporaryDirectory() as folder:
        both = trees(args.against, Path(folder))
        heads = ["", "this version", *[f"`{args.against}`", "ratio"] * bool(args.against)]
        rows = list(_to_win(both, args))
        texts = {"table": markdown(heads, rows)}
        texts |= {"tiny": rows[1][1].split()[0]} if args.only in TINY else {}
        return Findings(texts | ({"runs": _many(both[0])} if args.only in "runs" else {}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", metavar="COMMIT", help="time this commit too, in turns")
    parser.add_argument("--only", default="", help="a recipe's or a game's rows, or runs")
    parser.add_argument("--seeds", type=int, default=5, help="runs of each")
    publishing.run("winning", parser, measure)
