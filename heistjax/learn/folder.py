"""A training run's folder: its recipe, metrics and checkpoints. `docs/training.md` describes it."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import jax

from heistjax._util import importing
from heistjax._util.files import describe, locked, read_text, remove_drafts, write_file
from heistjax._util.headers import StoredFormat
from heistjax.agents.learned import Learned, unsensed
from heistjax.core import Game
from heistjax.errors import InputError, quote
from heistjax.learn import companions
from heistjax.learn.checkpoints import MAKE_ROOM, Checkpoints
from heistjax.learn.recipes import Recipe, parse
from heistjax.registry import GAMES, make

FORMAT = StoredFormat("run", 1)


@contextmanager
def claimed(out: str | os.PathLike[str], recipe: Recipe, resume: bool) -> Iterator["RunFolder"]:
    """An empty folder, or with `resume` one that holds the same recipe, kept from others."""
    with ExitStack() as held:
        with unusable_named(Path(out)):
            folder = RunFolder(Path(out), recipe, resume, held)
        yield folder


@contextmanager
def unusable_named(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"cannot train in {describe(path)}: {error.strerror}. Choose another folder"
        ) from error


def take(path: Path, mark: str, resume: bool, held: ExitStack) -> bool:
    """Lock a folder that is empty, or with `resume` has the file `mark`. Says whether it has."""
    begun = (path / mark).exists()
    if begun and not resume:
        raise InputError(f"{describe(path)} already holds a run: add --resume, or choose another")
    if not begun and (path.is_file() or any(path.glob("[!.]*"))):
        raise InputError(f"{describe(path)} is not an empty folder: choose another")
    path.mkdir(parents=True, exist_ok=True)
    held.enter_context(locked(path, "another process", ".lock"))
    return begun


class RunFolder:
    def __init__(self, path: Path, recipe: Recipe, resume: bool, held: ExitStack) -> None:
        self.path, begun = path, take(path, "run.json", resume, held)
        if begun:
            self._require_same(recipe)
        else:
            about = {"recipe": recipe.to_dict(), "weights": borrowed_weights(recipe)}
            about |= {"code": recipe.own_code} if recipe.own_code else {}
            about |= companions.record(recipe)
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
        """The reports up to a checkpoint. Later ones will be made again."""
        path = self.path / "metrics.jsonl"
        try:
            rows = (
                list(map(json.loads, read_text(path, 2**30).splitlines())) if path.exists() else []
            )
            return [row for row in rows if row["report"] <= reports]
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{describe(path)} is damaged: remove it, and resume") from error

    def read_evaluation(self) -> dict[str, Any] | None:
        """That of a finished run, unless it is damaged, and must be made again."""
        with suppress(ValueError, KeyError, TypeError):
            result = json.loads(read_text(self.path / "evaluation.json", 2**30))
            return result if result["runs"] and result["metrics"] else None
        return None

    def write_metrics(self, rows: list[dict[str, Any]]) -> None:
        self._write("metrics.jsonl", "".join(json.dumps(row) + "\n" for row in rows))

    def write_json(self, name: str, data: Any) -> None:
        self._write(name, json.dumps(data, indent=1) + "\n")

    def _write(self, name: str, text: str) -> None:
        write_file(self.path / name, text.encode(), overwrite=True, remedy=MAKE_ROOM)

    def _require_same(self, recipe: Recipe) -> None:
        path = self.path / "run.json"
        try:
            header = json.loads(read_text(path))
            version, stored = header["version"], dict(header["recipe"])
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise InputError(
                f"{describe(path)} is damaged, or is no run: choose another folder"
            ) from error
        FORMAT.require_readable(version, describe(path))

        games = {x.id: x for x in (*(stage.game for stage in recipe.stages), recipe.game)}

        def find_game(name: str) -> Game:
            if name not in games:
                raise InputError("another game")
            return make(name) if name in GAMES else games[name]

        # Parsing fills in the default of any option that is newer than the folder.
        with suppress(InputError), importing.barred():
            stored = parse(stored, find_game=find_game).to_dict()
        for key, value in recipe.to_dict().items():
            if stored.get(key) != value:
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
        if not companions.unchanged(header, recipe):
            raise InputError(
                f"the game of {describe(self.path)}, or a policy that it learns beside, has "
                "changed: put the old one back, or choose another folder"
            )


def borrowed_weights(recipe: Recipe) -> dict[str, str]:
    """A digest of each trained network among the fixed policies, the teacher and the start."""
    weights = {f"start.{role}": params for role, params in recipe.first_weights().items()}
    weights |= {
        place: policy.params
        for place, seated in recipe.scripted(recipe.game).policies.items()
        if isinstance(policy := unsensed(seated), Learned)
    }
    return {
        k: hashlib.sha256(b"".join(map(bytes, jax.tree.leaves(x)))).hexdigest()
        for k, x in weights.items()
    }


def needed_code(path: Path) -> list[str]:
    """The names that a finished run's team needs after its path."""
    recipe = json.loads(read_text(path / "run.json", 2**30))["recipe"]
    networks = [
        x.get("network", "") for k, x in recipe["networks"].items() if k not in recipe["fixed"]
    ]
    names = dict.fromkeys([*networks, *recipe["fixed"].values()])
    return list(filter(importing.is_name, names))
