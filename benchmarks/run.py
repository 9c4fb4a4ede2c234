"""Time every game and the peers in one run, by one method, and print a Markdown table."""

import argparse
import functools
import os
import sys
from importlib.metadata import PackageNotFoundError, version

import jax
from peers import PEERS

import heistjax
from heistjax import benchmark, devices
from heistjax.cli.common import start_jax

YARDSTICKS = ("overcooked", "RobotWarehouse-v0")


def _arguments(names: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="NAME")
    parser.add_argument("--batch", nargs="+", type=int, default=benchmark.BATCHES)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=1.0, help="least time for each repeat")
    return parser.parse_args()


def main() -> None:
    builders: dict[str, tuple[str, benchmark.Build]] = {
        peer.name: (peer.library, functools.partial(peer.build, peer.name)) for peer in PEERS
    }
    args = _arguments([*heistjax.game_ids(), *builders])
    start_jax()
    jax.config.update("jax_enable_compilation_cache", False)  # compile times are from cold
    for name in heistjax.game_ids():
        builders[name] = ("heistjax", functools.partial(benchmark.random_play, heistjax.make(name)))
    versions = {name: f"{builders[name][0]} {version(builders[name][0])}" for name in args.only}

    # Importing JaxMARL prints, so the table gets standard output to itself.
    table = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    builds = [builders[name][1] for name in args.only]
    speeds = benchmark.measure_together(builds, args.batch, args.repeats, args.seconds)
    best = dict(zip(args.only, map(max, speeds), strict=True))

    yardsticks = [name for name in YARDSTICKS if name in best]
    heads = ["library", "game", "steps/s", "worst repeat", "batch", "compile s"]
    rows = [heads + [f"vs {name}" for name in yardsticks], ["---"] * 2 + ["---:"] * 4]
    rows[1] += ["---:"] * len(yardsticks)
    for name, speed in best.items():
        rates = [f"{rate:,.0f}" for rate in (speed.steps_per_s, speed.worst_steps_per_s)]
        ratios = [f"{speed.steps_per_s / best[peer].steps_per_s:.2f}" for peer in yardsticks]
        cost = [str(speed.batch), f"{speed.compile_seconds:.0f}"]
        rows.append([versions[name], name, *rates, *cost, *ratios])
    with table:
        print(
            f"{devices.describe()}. These are different games doing different work.\n", file=table
        )
        table.writelines(f"| {' | '.join(row)} |\n" for row in rows)


if __name__ == "__main__":
    try:
        main()
    except PackageNotFoundError as error:
        print(f'{error.name} is missing: pip install ".[peers]", or use --only', file=sys.stderr)
        sys.exit(2)
    except heistjax.InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
