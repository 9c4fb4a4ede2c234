"""The dose experiment's arms, and its table of runs."""

import csv
import io
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from heistjax._util.files import describe, read_text, write_file
from heistjax.errors import InputError

TABLE = Path(__file__).with_name("runs.csv")
ARMS = {
    "IPPO": "dose-ippo",
    "MAPPO": "dose-mappo",
    "QMIX": "dose-qmix",
    "PPO + COMA baseline": "dose-coma",
    "counterfactual": "dose-counterfactual",
    "IPPO, own rewards": "dose-control",
}
DOSES, KINDS = (0.0, 0.5, 0.8, 0.95), ("compensated", "plain")
EXTRACTORS = {"learning": {}, "scripted": {"extractor": "sprint"}}  # with the seats that each fixes
RATES, TUNING_DOSES, TUNING_SEED = (0.002, 0.006, 0.018), (0.0, 0.8), 1
LEARNT = 0.8  # of a report's episodes, in which a task is done


class Run(NamedTuple):
    """A task that is never learnt has the steps `inf`."""

    recipe: str
    extractor: str  # one of `EXTRACTORS`
    kind: str  # "tuning", "compensated" or "plain". Dose 0 is trained once, as "compensated".
    dose: float
    learning_rate: float
    run: int
    steps: int  # that it trained for
    tag_steps: float  # until the scout had learnt its task
    disable_steps: float  # and the hacker, whose task needs the scout's
    disabled: float  # the share of episodes after training, at dose 0
    success: float


def is_trained(recipe: str, kind: str) -> bool:
    """Counterfactual credit costs more than the other arms together, and has no plain dose."""
    return recipe != "dose-counterfactual" or kind == "compensated"


def steps_to_learn(reports: Iterable[Mapping[str, Any]], metric: str) -> float:
    """From one run's rows of `metrics.jsonl`."""
    reached = (x["steps"] for x in reports if (x["metrics"][metric] or 0) >= LEARNT)
    return min(reached, default=math.inf)


def best_rate(runs: Iterable[Run], recipe: str) -> float:
    """With the least geometric mean of the steps to learn, in tuning. The lower one, on a tie."""
    logs: dict[float, list[float]] = {}
    for x in runs:
        if (x.recipe, x.kind) == (recipe, "tuning"):
            logs.setdefault(x.learning_rate, []).append(math.log(min(x.disable_steps, x.steps)))
    return min(sorted(logs), key=lambda rate: fmean(logs[rate]))


def write(path: Path, runs: Sequence[Run]) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([Run._fields, *runs])
    write_file(path, text.getvalue().encode(), overwrite=True)


def read(path: Path = TABLE) -> list[Run]:
    rows, kinds = csv.DictReader(read_text(path).splitlines()), Run.__annotations__
    try:
        return [Run(**{name: kind(row[name]) for name, kind in kinds.items()}) for row in rows]
    except (KeyError, TypeError, ValueError, csv.Error) as error:
        raise InputError(f"{describe(path)} is damaged: restore it with git") from error
