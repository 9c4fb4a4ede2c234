"""Rates of work once compiled, beside the first release in the same run. It needs the peers extra.

Each tree runs its own commands and benchmark scripts. The results of a sweep must be equal.
"""

import argparse
import json
import re
from collections.abc import Callable

import publishing
from release import RELEASE, Tree, trees

from heistjax import InputError
from heistjax._util.tables import markdown
from heistjax.report.manual import Findings

Rate = Callable[[Tree], tuple[float, object]]  # with what must be the same in both trees

# Public names alone, so that both trees run it. The first report includes compiling.
_TRAINING = """
import tempfile, heistjax, jax, os
jax.config.update("jax_num_cpu_devices", len(os.sched_getaffinity(0)))
class Enough(Exception): pass
def note(rows, total, seen=[]):
    seen.append(rows[0])
    if len(seen) == 5:
        print(max(row["steps_per_s"] for row in seen), rows[0]["metrics"])
        raise Enough
with tempfile.TemporaryDirectory() as out:
    try: heistjax.train("heist-tiny-mappo", out, on_report=note)
    except Enough: pass
"""


def _command(line: str) -> Rate:
    def rate(tree: Tree) -> tuple[float, object]:
        found = json.loads(tree.run("-m", "heistjax", *line.split(), "--json")[1])
        if "rows" in found:
            return found["episodes_played"] / found["run_seconds"], found["rows"]
        return found["steps_per_s"], found["batches"][0]["checksum"]

    return rate


def _adapter(tree: Tree) -> tuple[float, object]:
    row = re.findall(r"\| `lighthouse.*", tree.run(str(tree.source / "benchmarks/adapters.py"))[1])
    return float(row[0].split("|")[3].replace(",", "")), None


def _trainer(tree: Tree) -> tuple[float, object]:
    rate, metrics = tree.run("-c", _TRAINING)[1].split(maxsplit=1)
    return float(rate), metrics


_LINES = (
    "sweep heist --team crew --seeds 8192",
    "sweep lighthouse --team pilot --seeds 100000",
    "sweep lighthouse --team lantern --seeds 1000000",
    "sweep heist32 --team planner --seeds 100000",
    *(f"bench {game} --batch 4096" for game in ("lighthouse", "heist32", "heist")),
)
WORK = {f"`{line}`": _command(line) for line in _LINES} | {
    "Lighthouse through the JaxMARL adapter": _adapter,
    "Training `heist-tiny-mappo`": _trainer,
}


def measure(args: argparse.Namespace) -> Findings:
    rows = []
    with trees() as pair:
        for label, rate in ((label, x) for label, x in WORK.items() if args.only in label):
            turns = [[rate(tree) for tree in pair.values()] for _ in range(args.repeats)]
            if any(then[1] != now[1] for then, now in turns):
                raise InputError(f"{label} gives other results than {RELEASE}")
            then, now = (max(x[0] for x in own) for own in zip(*turns, strict=True))
            rows.append([label, f"{then:,.0f}", f"{now:,.0f}", f"{now / then:.2f}"])
            print(*rows[-1], flush=True)
    return Findings({"table": markdown(["a second", RELEASE, "now", "now / then"], rows)})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="the rows that have this text")
    parser.add_argument("--repeats", type=int, default=1, help="the best of this many is given")
    publishing.run("throughput", parser, measure)
