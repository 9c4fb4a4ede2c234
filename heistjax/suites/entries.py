"""One learner's runs on the suite, as they are stored and as people hand them in."""

import csv
import dataclasses
import io
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from heistjax._util.files import describe, listed, read_text
from heistjax._util.headers import StoredFormat
from heistjax._util.tables import CENTRALISED
from heistjax.agents.policy_file import SHIPPED
from heistjax.errors import InputError, error_context, quote, unknown, whole_number
from heistjax.suites.tasks import SUITE, TASKS

FORMAT = StoredFormat("suite.scores", 1)
FILE, STRANGERS_FILE = "scores.json", "strangers.json"
BASELINES = SHIPPED / SUITE  # a recipe and the scores of each
STRANGERS = BASELINES / "strangers"  # likewise, and a folder of partners for each task
COLUMNS = ("task", "run", "steps", "value")

_MOST_BYTES, _MOST_RUNS, _LONGEST_NAME = 2**24, 256, 60


@dataclasses.dataclass(frozen=True)
class Runs:
    """A task's metric on held-out seeds, not normalised."""

    steps: list[int]  # of each evaluation along the way. There may be none.
    curves: list[list[float]]  # [runs, steps]
    finals: list[float]  # [runs]
    strangers: dict[str, list[float]] = dataclasses.field(default_factory=dict)  # by name: [runs]


@dataclasses.dataclass(frozen=True)
class Entry:
    name: str
    tasks: dict[str, Runs]
    about: dict[str, Any]  # how it was made, in words and options

    def __post_init__(self) -> None:
        checked_name(self.name.removesuffix(CENTRALISED) if isinstance(self.name, str) else 0)
        counts = {name: len(runs.finals) for name, runs in self.tasks.items()}
        if len(set(counts.values())) > 1:
            fewest, most = min(counts, key=counts.__getitem__), max(counts, key=counts.__getitem__)
            raise InputError(
                f"{fewest} has {counts[fewest]} runs and {most} has {counts[most]}: "
                "give every task as many, since the statistics pool them"
            )
        whole_number("the number of runs", max(counts.values(), default=0), 1, _MOST_RUNS)

    @property
    def runs(self) -> int:
        return len(next(iter(self.tasks.values())).finals)

    @property
    def centralised(self) -> bool:
        return self.name.endswith(CENTRALISED)

    def scores(self, tasks: Sequence[str]) -> np.ndarray:
        """Returns the final scores, normalised, as [tasks, runs]."""
        if lacking := [name for name in tasks if name not in self.tasks]:
            raise InputError(
                f"{quote(self.name)} has no runs of {lacking[0]}: add them, or choose the tasks"
            )
        return np.array([TASKS[x].normalised(np.array(self.tasks[x].finals)) for x in tasks])

    def to_json(self) -> str:
        head = FORMAT.header() | {"suite": SUITE, "name": self.name, "about": self.about}
        lines = [f" {json.dumps(key)}: {json.dumps(value)}" for key, value in head.items()]
        tasks = (f"  {json.dumps(k)}: {json.dumps(vars(x))}" for k, x in self.tasks.items())
        return "{\n" + ",\n".join([*lines, ' "tasks": {\n' + ",\n".join(tasks)]) + "\n }\n}\n"


def checked_name(name: Any) -> str:
    if not isinstance(name, str) or not 0 < len(name.strip()) <= len(name) <= _LONGEST_NAME:
        raise InputError(f"the name is {quote(name)}: give 1 to {_LONGEST_NAME} characters")
    return name


def baselines(strangers: bool = False) -> list[Entry]:
    return list(map(read, listed(STRANGERS if strangers else BASELINES, "*.json")))


def read(path: Path, strangers: bool = False) -> Entry:
    """Read a `scores.json`, or the one in a folder."""
    path = path / (STRANGERS_FILE if strangers else FILE) if path.is_dir() else path
    text = read_text(path, _MOST_BYTES)
    try:
        stored = json.loads(text)
        if stored["format"] != FORMAT.mark:
            raise ValueError(stored["format"])
        FORMAT.require_readable(stored["version"], "it")
        if stored["suite"] != SUITE:
            raise InputError(f"it is of {quote(stored['suite'])}: run the learner on {SUITE}")
        tasks = {TASKS[name].name: _checked(**runs) for name, runs in stored["tasks"].items()}
        return Entry(stored["name"], tasks, dict(stored["about"]))
    except InputError as error:
        raise InputError(f"{describe(path)}: {error}") from error
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{describe(path)} is damaged, or holds no scores: give a folder that `suite` wrote"
        ) from error


def _checked(steps: Any, curves: Any, finals: Any, strangers: Any = None) -> Runs:
    steps, curves, finals = np.array(steps, int), np.array(curves, float), np.array(finals, float)
    beside = {k: np.array(x, float).reshape(finals.shape) for k, x in (strangers or {}).items()}
    if curves.shape != (*finals.shape, *steps.shape) or curves.ndim != 2:
        raise ValueError(curves.shape)
    if not all(np.isfinite(x).all() for x in (curves, finals, *beside.values())):
        raise ValueError(finals)
    lists = {name: x.tolist() for name, x in beside.items()}
    return Runs(steps.tolist(), curves.tolist(), finals.tolist(), lists)


def read_curves(path: Path) -> dict[str, Runs]:
    """Read a CSV file that has the `COLUMNS`, in any order."""
    text = read_text(path, _MOST_BYTES)
    with error_context(describe(path)):
        try:
            between = max(",;\t", key=text.lstrip().partition("\n")[0].count)
            file = io.StringIO(text, newline="")
            reader = csv.reader(file, delimiter=between, skipinitialspace=True)
            lines = [[cell.strip() for cell in line] for line in reader if "".join(line).strip()]
        except csv.Error as error:
            raise InputError(f"it is not CSV ({error}): save it as that") from error
        heads = [x.lower() for x in lines[0]] if lines else []
        if any(heads.count(name) != 1 for name in COLUMNS):
            raise InputError(f"its first line must name the columns {','.join(COLUMNS)}, by commas")
        if uneven := next((x for x in lines if len(x) != len(heads)), None):
            raise InputError(f"the line {quote(','.join(uneven))} needs {len(heads)} values")
        return from_rows(dict(zip(heads, line, strict=True)) for line in lines[1:])


def from_rows(rows: Iterable[Mapping[str, Any]]) -> dict[str, Runs]:
    """Returns the runs in rows of `COLUMNS`. A run's last value is its final one."""
    found: dict[str, dict[str, dict[int, float]]] = {}
    for row in rows:
        if not isinstance(row, Mapping) or not row.keys() >= set(COLUMNS):
            raise InputError(f"{quote(row)} is no row: give the keys {', '.join(COLUMNS)}")
        if not isinstance(name := row["task"], str) or name not in TASKS:
            raise unknown("task", name, TASKS)
        steps = whole_number(f"steps of {name}", _number("steps", row), 0, TASKS[name].steps)
        curve = found.setdefault(name, {}).setdefault(str(row["run"]), {})
        if steps in curve:
            raise InputError(
                f"run {quote(row['run'])} of {name} has step {steps:,} twice: keep one"
            )
        curve[steps] = value = _number("value", row)
        if TASKS[name].reference <= 1 and not 0 <= value <= 1:
            raise InputError(
                f"{TASKS[name].metric} is {value:g} in {name}: give a share from 0 to 1"
            )
    if not found:
        raise InputError("there are no rows: give one for each evaluation of each run")
    return {name: _aligned(name, list(runs.values())) for name, runs in found.items()}


def _number(column: str, row: Mapping[str, Any]) -> float:
    try:
        if math.isfinite(number := float(row[column])):
            return number
    except (ValueError, TypeError, OverflowError):
        pass
    raise InputError(f"{column} is {quote(row[column])} in {row['task']}: write a number like 0.25")


def _aligned(task: str, runs: list[dict[int, float]]) -> Runs:
    steps = sorted(runs[0])
    if any(sorted(run) != steps for run in runs):
        raise InputError(f"the runs of {task} were evaluated at different steps: use the same")
    curves = [[run[x] for x in steps] for run in runs]
    return Runs(steps, curves, [curve[-1] for curve in curves])
