"""Time every game and the peers in one run, by one method, at several batch sizes."""

import argparse
import functools
from importlib.metadata import version

import publishing
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter
from peers import PEERS

import heistjax
from heistjax._util.tables import markdown
from heistjax.report import plots
from heistjax.report.manual import Findings
from heistjax.runtime import benchmark
from heistjax.runtime.benchmark import Speed

YARDSTICKS = ("overcooked", "LevelBasedForaging-v0")
# The games that are plotted, each with the fastest peer that is comparable.
HEADLINES = dict.fromkeys(("lighthouse-v0", "heist32-v0", "heist-tiny-v0"), YARDSTICKS[0])
HEADLINES["heist-v0"] = YARDSTICKS[1]
PLOTTED = [*HEADLINES, *(peer.name for peer in PEERS)]
NAMES = [*heistjax.game_ids(), *(peer.name for peer in PEERS)]
CURVE = (64, 256, 1024, 4096, 16_384)


def measure(args: argparse.Namespace) -> Findings:
    if args.publish and (args.only != NAMES or args.batch):
        raise heistjax.InputError("only a whole run is published: leave out --only and --batch")
    builds = {peer.name: functools.partial(peer.build, peer.name) for peer in PEERS}
    for name in heistjax.game_ids():
        builds[name] = functools.partial(benchmark.random_play, heistjax.make(name))
    libraries = dict.fromkeys(NAMES, "heistjax") | {peer.name: peer.library for peer in PEERS}
    versions = {name: f"{libraries[name]} {version(libraries[name])}" for name in args.only}

    usual = args.batch or benchmark.usual_batches()
    curve = args.batch or sorted({*CURVE, *usual})
    pairs = [(name, x) for name in args.only for x in (curve if name in PLOTTED else usual)]
    trials = [(builds[name], batch) for name, batch in pairs]
    timed = benchmark.measure_together(trials, args.repeats, args.seconds)
    speeds = dict(zip(pairs, timed, strict=True))
    best = {name: max(speeds[name, batch] for batch in usual) for name in args.only}
    curves = {x: [speeds[x, batch].steps_per_s for batch in curve] for x in PLOTTED if x in best}

    rows = ([name, *(f"{rate / 1e3:,.0f}" for rate in rates)] for name, rates in curves.items())
    texts = {"table": _table(best, versions)}
    texts["batches"] = markdown(["thousand steps/s", *(f"{x:,}" for x in curve)], rows)
    for name, peer in HEADLINES.items():
        if name in best and peer in best:
            texts[f"{name}.millions"] = f"{best[name].steps_per_s / 1e6:.1f}"
            texts[f"{name}.ratio"] = f"{best[name].steps_per_s / best[peer].steps_per_s:.1f}"
    return Findings(texts, {"speed-batches": _plot(curve, curves)})


def _table(best: dict[str, Speed], versions: dict[str, str]) -> str:
    yardsticks = [name for name in YARDSTICKS if name in best]
    heads = ["library", "game", "steps/s", "worst repeat", "batch", "compile s"]
    rows = []
    for name, speed in best.items():
        rates = [f"{rate:,.0f}" for rate in (speed.steps_per_s, speed.worst_steps_per_s)]
        ratios = [f"{speed.steps_per_s / best[peer].steps_per_s:.2f}" for peer in yardsticks]
        cost = [str(speed.batch), f"{speed.compile_seconds:.0f}"]
        rows.append([versions[name], name, *rates, *cost, *ratios])
    return markdown(heads + [f"vs {name}" for name in yardsticks], rows, labels=2)


def _plot(batches: list[int], curves: dict[str, list[float]]) -> Figure:
    figure, axes = plots.panel(
        "Random play against batch size", "episodes at once", "steps a second"
    )
    for name, rates in curves.items():
        style = plots.STYLES[PLOTTED.index(name) % len(plots.STYLES)] | {"linestyle": "-"}
        if name not in HEADLINES:
            style |= {"color": "0.4", "linestyle": ":", "markerfacecolor": "white"}
        axes.loglog(batches, rates, label=name, **style)
    axes.set_xticks(batches, [f"{batch:,}" for batch in batches])
    axes.set_xticks([], minor=True)
    axes.yaxis.set_major_formatter(EngFormatter())
    figure.legend(loc="outside right center", frameon=False, title="peers are dotted")
    return figure


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=NAMES, default=NAMES, metavar="NAME")
    parser.add_argument("--batch", nargs="+", type=int)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=1.0, help="least time for each repeat")
    publishing.run("speed", parser, measure)
