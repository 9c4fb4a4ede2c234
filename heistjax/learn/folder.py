"""A training run's folder: its recipe, metrics and checkpoints. `docs/training.md` describes it."""

import errno
import hashlib
import json
import logging
import os
import shutil
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

import jax
import numpy as np
import orbax.checkpoint as ocp
from filelock import FileLock, Timeout

from heistjax import __version__
from heistjax.core import Game
from heistjax.errors import InputError, quote
from heistjax.files import atomic_write, describe, read_text, remove_drafts
from heistjax.learn.recipes import Recipe, parse
from heistjax.learn.trainer import Carry
from heistjax.learned import Learned
from heistjax.registry import make

FORMAT = "heistjax.run"
VERSION = 1

MAKE_ROOM = "Make room, and go on with --resume"
_COMMON = "learning-"  # arrays that are the same on every device, and are stored once
_HOST_0 = ocp.options.MultiprocessingOptions(active_processes={0})  # waits for no other host


class Folder:
    def __init__(self, path: str | os.PathLike[str], recipe: Recipe, resume: bool) -> None:
        """Claim an empty folder, or with `resume` reopen one that holds the same recipe."""
        self.path, self._held = Path(path), ExitStack()
        try:
            with ExitStack() as held:
                self._claim(recipe, resume, held)
                self._held = held.pop_all()
        except Timeout as error:
            raise InputError(
                f"another process is training in {describe(self.path)}: wait for it, or stop it"
            ) from error
        except OSError as error:
            raise InputError(
                f"cannot train in {describe(self.path)}: {error.strerror}. Choose another folder"
            ) from error

    def _claim(self, recipe: Recipe, resume: bool, held: ExitStack) -> None:
        begun = (self.path / "run.json").exists()
        if begun and not resume:
            raise InputError(
                f"{describe(self.path)} already holds a run: add --resume, or choose another"
            )
        if not begun and (self.path.is_file() or any(self.path.glob("[!.]*"))):
            raise InputError(f"{describe(self.path)} is not an empty folder: choose another")
        self.path.mkdir(parents=True, exist_ok=True)
        held.enter_context(FileLock(self.path / ".lock", timeout=0))

        if begun:
            self._require_same(recipe)
        else:
            header = {"format": FORMAT, "version": VERSION, "heistjax": __version__}
            header |= {"recipe": recipe.to_dict(), "weights": borrowed_weights(recipe)}
            self.write_json("run.json", header)
        # A checkpoint gets its name only once it is whole, and the older one goes only after that.
        (self.path / "checkpoints").mkdir(exist_ok=True)
        remove_drafts(self.path)
        options = ocp.CheckpointManagerOptions(
            max_to_keep=1,
            create=False,
            enable_async_checkpointing=False,
            cleanup_tmp_directories=True,
            multiprocessing_options=_HOST_0,
        )
        handler = ocp.StandardCheckpointHandler(multiprocessing_options=_HOST_0)
        self._checkpoints = held.enter_context(
            ocp.CheckpointManager(
                self.path.absolute() / "checkpoints", options=options, item_handlers=handler
            )
        )
        # The first report always saves a checkpoint, so later results mean that it was removed.
        later = len(self.read_metrics(2)) > recipe.options.runs
        if not self.reports_done and (later or (self.path / "evaluation.json").exists()):
            raise InputError(
                f"{describe(self.path)} has results but no checkpoint to go on from: "
                "put that back, or choose another folder"
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._held.close()

    @property
    def reports_done(self) -> int:
        return self._checkpoints.latest_step() or 0

    def policy(self, run: int) -> Path:
        return self.path / f"policy-{run}.npz"

    def save(self, reports: int, carry: Carry) -> None:
        arrays, full = _arrays(carry), os.strerror(errno.ENOSPC)
        usual = logging.root.manager.disable
        logging.disable()  # Orbax logs the traceback of an error that it then raises
        try:
            # Asked first, because Orbax's threads print tracebacks of their own when a write fails.
            disk = shutil.disk_usage(self.path)
            if disk.total and disk.free < 2**20 + sum(x.nbytes + 2**12 for x in arrays.values()):
                raise OSError(full)
            self._checkpoints.save(reports, args=ocp.args.StandardSave(arrays))
        except (OSError, ValueError) as error:
            cause = full if full in str(error) else quote(error, 200)
            raise InputError(
                f"cannot save a checkpoint in {describe(self.path)}: {cause}. {MAKE_ROOM}"
            ) from error
        finally:
            logging.disable(usual)

    def restore(self, fresh: Carry) -> Carry:
        """The saved learning. What each device was playing comes back too, if it fits `fresh`."""
        own = _arrays(fresh)
        try:
            found = self._checkpoints.restore(self.reports_done, args=ocp.args.StandardRestore())
            if _layout(found) == _layout(own):
                own = found
            own |= {name: found[name] for name in own if name.startswith(_COMMON)}
            pairs = jax.tree.leaves_with_path(fresh)
            leaves = [np.broadcast_to(own[_name(path)], leaf.shape) for path, leaf in pairs]
        except Exception as error:  # Orbax raises many kinds for a damaged folder
            raise InputError(
                f"the checkpoint in {describe(self.path)} is damaged: "
                "copy it again, or train in another folder"
            ) from error
        restored: Carry = jax.tree.unflatten(jax.tree.structure(fresh), leaves)
        return restored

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

    def write_metrics(self, rows: list[dict[str, Any]]) -> None:
        self._write("metrics.jsonl", "".join(json.dumps(row) + "\n" for row in rows))

    def write_json(self, name: str, data: Any) -> None:
        self._write(name, json.dumps(data, indent=1) + "\n")

    def _write(self, name: str, text: str) -> None:
        with atomic_write(self.path / name, overwrite=True, remedy=MAKE_ROOM) as file:
            file.write(text.encode())

    def _require_same(self, recipe: Recipe) -> None:
        path = self.path / "run.json"
        try:
            header = json.loads(read_text(path))
            newer, stored = header["version"] > VERSION, dict(header["recipe"])
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise InputError(
                f"{describe(path)} is damaged, or is no run: choose another folder"
            ) from error
        if newer:
            raise InputError(f"{describe(path)} is from a newer heistjax: upgrade")

        def find_game(name: str) -> Game:
            return recipe.game if name == recipe.game.id else make(name)

        # Parsing fills in the default of any option that is newer than the folder.
        with suppress(InputError):
            stored = parse(stored, find_game=find_game).to_dict()
        for key, value in recipe.to_dict().items():
            if stored.get(key) != value:
                raise InputError(
                    f"{describe(self.path)} holds another recipe ({key} is "
                    f"{quote(stored.get(key))} there and {quote(value)} here): "
                    "repeat that one, or choose another folder"
                )
        if header.get("weights", {}) != borrowed_weights(recipe):
            raise InputError(
                f"a trained team that {describe(self.path)} learns beside has changed: "
                "put the old one back, or choose another folder"
            )


def borrowed_weights(recipe: Recipe) -> dict[str, str]:
    """A digest of each trained network among the fixed policies and the teacher."""
    return {
        place: hashlib.sha256(b"".join(map(bytes, jax.tree.leaves(policy.params)))).hexdigest()
        for place, policy in recipe.scripted(recipe.game).policies.items()
        if isinstance(policy, Learned)
    }


def _name(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator="-")


def _arrays(carry: Carry) -> dict[str, np.ndarray]:
    named = {_name(path): np.asarray(leaf) for path, leaf in jax.tree.leaves_with_path(carry)}
    return {name: x[0] if name.startswith(_COMMON) else x for name, x in named.items()}


def _layout(arrays: dict[str, np.ndarray]) -> Any:
    return {name: (array.shape, array.dtype) for name, array in arrays.items()}
