"""How many boards MAPPO needs before it plays unseen ones as well as its own."""

import argparse
from pathlib import Path

import heistjax
from benchmarks import publishing
from heistjax._util.tables import markdown
from heistjax.learn import summary
from heistjax.report.manual import Findings

RECIPE, BOARDS = "heist-alarm-medium-mappo", [1, 4, 16, 64, 256, 0]
CHANGES = {"runs": 3, "steps": 500_000, "seed": 2000, "eval_seeds": 512, "evaluations": 0}


def measure(args: argparse.Namespace) -> Findings:
    found = heistjax.train(RECIPE, args.out, settings=CHANGES, grid={"boards": BOARDS}, resume=True)

    def wins(part: dict | None) -> str:
        if part is None:
            return ""
        x = part["metrics"]["success"]
        interval = "" if x["low"] is None else f" ({100 * x['low']:z.1f}, {100 * x['high']:.1f})"
        return f"{100 * x['iqm']:.1f}{interval}"

    rows = [
        [x["settings"]["boards"] or "any", wins(x.get("boards")), wins(x)] for x in found["rows"]
    ]
    figure = summary.generalisation(heistjax.make(found["game"]), found["rows"])
    table = markdown(["boards", "percent won: its own boards", "unseen boards"], rows)
    return Findings({"table": table}, {"boards": figure})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a folder for the runs, or one to go on from")
    publishing.run("boards", parser, measure, cache=True)
