"""A training run's folder: its recipe, metrics and checkpoints. `docs/training.md` describes it."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import jax

from heistjax._util import importing
from heistjax._util.files import append, describe, locked, read_text, remove_drafts, write_file
from heistjax._util.headers import StoredFormat
from heistjax.agents.learned import Learned, unsensed
from heistjax.agents.policy_file import POPULATION
from heistjax.agents.population import Population
from heistjax.errors import InputError, from_os, quote
from heistjax.learn import resuming, stored_recipes
from heistjax.learn.checkpoints import MAKE_ROOM, Checkpoints
from heistjax.learn.options import OF_LEARNERS
from heistjax.learn.recipes import Recipe
from heistjax.learn.trainer import Trainer
from heistjax.teams import partner_entry

FORMAT = StoredFormat("run", 1)


@contextmanager
def claimed(out: str | os.PathLike[str], trainer: Trainer, resume: bool) -> Iterator["RunFolder"]:
    """Yields a locked folder that is empty, or with `resume` holds the same recipe."""
    with ExitStack() as held:
        with unusable_named(Path(out)):
            folder = RunFolder(Path(out), trainer, resume, held)
        yield folder


@contextmanager
def unusable_named(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise from_os(error, f"train in {describe(path)}", "Choose another folder") from error


def has_begun(out: str | os.PathLike[str]) -> bool:
    return any(os.path.lexists(Path(out, name)) for name in ("run.json", "grid.json"))


def take(path: Path, mark: str, resume: bool, held: ExitStack) -> bool:
    """Lock a folder that is empty, or with `resume` has the file `mark`. Says whether it has."""
    begun = (path / mark).exists()
    if begun and not resume:
        raise InputError(f"{describe(path)} already holds a run: add --resume, or choose another")
    if not begun and (path.is_file() or any(map(_is_foreign, path.glob("[!.]*")))):
        raise InputError(f"{describe(path)} is not an empty folder: choose another")
    path.mkdir(parents=True, exist_ok=True)
    held.enter_context(locked(path, "another process"))
    return begun


def _is_foreign(path: Path) -> bool:
    """Returns whether `path` is anything but the population that a run begins by training."""
    return path.name != POPULATION or not (path / "run.json").exists()


class RunFolder:
    def __init__(self, path: Path, trainer: Trainer, resume: bool, held: ExitStack) -> None:
        self.path, recipe, self._appends = path, trainer.recipe, False
        self._begun = take(path, "run.json", resume, held)
        if self._begun:
            self._require_same(trainer)
        else:
            about: dict[str, Any] = {"recipe": recipe.to_dict(), "shipped": recipe.name}
            about |= {"weights": borrowed_weights(recipe)}
            about |= {"code": recipe.own_code} if recipe.own_code else {}
            about |= resuming.record(trainer)
            self.write_json("run.json", FORMAT.header() | about)
        remove_drafts(path)
        self.checkpoints = Checkpoints(path)
        held.callback(self.checkpoints.close)
        # The first report always saves a checkpoint, so later results mean that it was removed.
        later = len(self.read_metrics(2)) > recipe.options.runs
        if not self.checkpoints.reports_done and (later or (path / "evaluation.json").exists()):
            raise InputError(
                f"{describe(path)} has results but no checkpoint to go on from: "
                "put that back, or choose another folder"
            )
        if not (path / "evaluation.json").exists():
            self.checkpoints.require_usable()

    def read_metrics(self, reports: int) -> list[dict[str, Any]]:
        """Returns the reports up to a checkpoint. Later ones will be made again."""
        path = self.path / "metrics.jsonl"
        try:
            lines = read_text(path, 2**30).splitlines(keepends=True) if path.exists() else []
            rows = map(json.loads, lines[:-1] if lines[1:] and _is_cut(lines[-1]) else lines)
            return [row for row in rows if row["report"] <= reports]
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{describe(path)} is damaged: remove it, and resume") from error

    def read_evaluation(self) -> dict[str, Any] | None:
        """Returns a finished run's evaluation, or None if it must be made again."""
        with suppress(ValueError, LookupError, TypeError):
            result = json.loads(read_text(self.path / "evaluation.json", 2**30))
            # Version 0.1 had no count of runs in each, and too narrow an interval over several.
            current = len(result["runs"]) == 1 or "runs" in result["runs"][0]
            return result if current and result["metrics"] else None
        return None

    def add_metrics(self, rows: list[dict[str, Any]], new: int) -> None:
        """Add the last `new` of `rows`. The first time, all replace what the file held."""
        if self._appends:
            append(self.path / "metrics.jsonl", _lines(rows[-new:]), MAKE_ROOM)
        else:
            self._write("metrics.jsonl", _lines(rows))
        self._appends = True

    def abandon(self) -> None:
        """Empty a new folder in which nothing was trained, so that it can take another recipe."""
        if not self._begun and not self._appends:
            (self.path / "run.json").unlink(missing_ok=True)
            for name in ("checkpoints", "tensorboard"):
                shutil.rmtree(self.path / name, ignore_errors=True)

    def write_json(self, name: str, data: Any) -> None:
        self._write(name, json.dumps(data, indent=1) + "\n")

    def _write(self, name: str, text: str) -> None:
        write_file(self.path / name, text.encode(), overwrite=True, remedy=MAKE_ROOM)

    def _require_same(self, trainer: Trainer) -> None:
        path, recipe = self.path / "run.json", trainer.recipe
        try:
            header = json.loads(read_text(path))
            version, stored = header["version"], dict(header["recipe"])
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise InputError(
                f"{describe(path)} is damaged, or is no run: choose another folder"
            ) from error
        FORMAT.require_readable(version, describe(path))

        # Parsing fills in the value that any option newer than the folder then had.
        if then := stored_recipes.reparsed(stored, recipe):
            stored = then.to_dict()
        for key, value in recipe.to_dict().items():
            if stored.get(key) != value and not _has_no_effect(key, trainer):
                raise InputError(
                    f"{describe(self.path)} holds another recipe ({key} is "
                    f"{quote(stored.get(key))} there and {quote(value)} here): "
                    "repeat that one, or choose another folder"
                )
        for name, digest in recipe.own_code.items():
            if not isinstance(code := header.get("code"), dict) or code.get(name) != digest:
                raise InputError(
                    f"{name} has been edited since {describe(self.path)} began: "
                    "put the old code back, or choose another folder"
                )
        if header.get("weights", {}) != borrowed_weights(recipe):
            raise InputError(
                f"a trained team that {describe(self.path)} learns beside has changed: "
                "put the old one back, or choose another folder"
            )
        if why := resuming.why_different(header, trainer):
            raise InputError(
                f"the code that {describe(self.path)} trains with has changed ({why}): "
                "put the old code back, or choose another folder"
            )


def _has_no_effect(option: str, trainer: Trainer) -> bool:
    """Returns whether `option` has no effect here. Version 0.1 stored such options too."""
    if option == "entropy" and all(option in x.schedules for x in trainer.recipe.stages):
        return True
    return option in OF_LEARNERS and option in trainer.unread()


def _lines(rows: list[dict[str, Any]]) -> str:
    return "".join(json.dumps(row) + "\n" for row in rows)


def _is_cut(line: str) -> bool:
    """Returns whether `line` is incomplete, as a kill may leave the last one."""
    return not line.endswith("\n") and line.count("{") != line.count("}")


def borrowed_weights(recipe: Recipe) -> dict[str, str]:
    """Returns a digest of each trained network that is fixed, a teacher or the start."""
    weights = {f"start.{role}": params for role, params in recipe.first_weights.items()}
    for place, seated in recipe.scripted(recipe.game).policies.items():
        members = map(unsensed, seated.groups if isinstance(seated, Population) else [seated])
        if found := [x.params for x in members if isinstance(x, Learned)]:
            weights[place] = found
    return {
        k: hashlib.sha256(b"".join(map(bytes, jax.tree.leaves(x)))).hexdigest()
        for k, x in weights.items()
    }


def needed_code(path: Path) -> list[str]:
    """Returns the names that a finished run's team needs after its path."""
    recipe = json.loads(read_text(path / "run.json", 2**30))["recipe"]
    fixed = {} if recipe.get("population") else recipe["fixed"]
    networks = [x.get("network", "") for k, x in recipe["networks"].items() if k not in fixed]
    held = (x if isinstance(x, list) else [x] for x in fixed.values())
    names = dict.fromkeys([*networks, *(partner_entry(x)[0] for own in held for x in own)])
    return list(filter(importing.is_name, names))
