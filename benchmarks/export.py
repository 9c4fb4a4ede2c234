"""Time `heistjax export` as a user runs it, once compiled: rows a second, and peak memory."""

import argparse
import tempfile
from pathlib import Path

import publishing
from sweeps import timed

from heistjax._util.tables import markdown
from heistjax.report.manual import Findings

RUNS = [("heist-tiny", 20_000), ("heist-tiny", 200_000), ("heist", 10_000)]
RUNS += [("heist32", 50_000), ("lighthouse", 50_000)]


def measure(args: argparse.Namespace) -> Findings:
    rows, rates = [], []
    with tempfile.TemporaryDirectory() as scratch:
        cache = Path(scratch)
        for game in dict(RUNS):  # fills the cache
            timed(cache, "export", game, "--seeds", "1", "--out", str(cache / game))
        for game, seeds in RUNS:
            out = cache / f"{game}-{seeds}"
            x = timed(cache, "export", game, "--seeds", str(seeds), "--out", str(out))
            count, size = x["rows_written"], sum(part.stat().st_size for part in out.iterdir())
            rates.append(count / x["run_seconds"])
            figures = [f"{n:,.0f}" for n in (seeds, count, rates[-1], size / count)]
            rows.append([f"`{game}`", f"`{x['team']}`", *figures, x["peak"]])
    heads = ["game", "team", "seeds", "rows", "rows/s", "bytes a row", "peak GB"]
    return Findings({"table": markdown(heads, rows, labels=2), "slowest": f"{min(rates):,.0f}"})


if __name__ == "__main__":
    publishing.run("export", argparse.ArgumentParser(description=__doc__), measure)
