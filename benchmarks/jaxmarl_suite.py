"""The suite's IPPO beside JaxMARL's script on one task, as a check of what it learns.

It takes the same script as `jaxmarl_ippo.py`.
"""

import argparse
import math
from pathlib import Path

import publishing
from jaxmarl_ippo import ours, theirs

from heistjax._util.tables import markdown
from heistjax.report.manual import Findings
from heistjax.suites import training
from heistjax.suites.tasks import TASKS

TASK = "alarm-medium"
# Their script has a GRU and Adam, for which the baseline's rate is too high. Both sides get these.
CHANGES = {"cell": "gru", "optimiser": "adam", "learning_rate": 0.003}


def measure(args: argparse.Namespace) -> Findings:
    wins: dict[str, list[float]] = {"heistjax": [], "JaxMARL": []}
    for seed in range(args.seeds):
        options = training.options_of("ippo", None, None, CHANGES | {"seed": seed})
        recipe = training.recipe_for(TASKS[TASK], *options, 1)
        wins["JaxMARL"].append(theirs(recipe, args.script, math.inf)[-1].success)
        wins["heistjax"].append(ours(recipe, math.inf)[-1].success)
    rows = ([name, ", ".join(f"{100 * x:.1f}" for x in runs)] for name, runs in wins.items())
    return Findings({"table": markdown(["IPPO", f"percent of `{TASK}` won, by run"], rows)})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("script", type=Path)
    parser.add_argument("--seeds", type=int, default=3, help="runs of each")
    publishing.run("checked", parser, measure)
