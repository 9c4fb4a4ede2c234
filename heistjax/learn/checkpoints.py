"""A run's latest `RunnerState` on disk, under names that do not follow the code's."""

import errno
import hashlib
import io
import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr
from pathlib import Path
from typing import Any

import jax
import numpy as np

from heistjax._util.files import describe, listed, write_file
from heistjax._util.logs import absl_captured
from heistjax._xla.packing import Packed
from heistjax._xla.rows import Rows
from heistjax.errors import NO_ROOM, InputError, TransientError, quote
from heistjax.learn.algorithm import TrainState
from heistjax.learn.buffers import ReplayBuffer
from heistjax.learn.role_networks import ActorInput
from heistjax.learn.trainer import RunnerState
from heistjax.learn.trajectories import EnvState, Trajectory
from heistjax.provenance.fingerprints import digest
from heistjax.runtime.reset_pool import ResetPool
from heistjax.runtime.rollouts import Episode

with absl_captured():
    import orbax.checkpoint as ocp

MAKE_ROOM = "Make room, and go on with --resume"

# Each record's fields, and the names that they are stored under. The stored names never change.
_STORED_NAMES: dict[type, str] = {
    RunnerState: "train_state:learning buffer:replay env_state:world key",
    TrainState: "params opt_state:optimiser target_params:target",
    ReplayBuffer: "trajectories:stretches hidden rollouts_added:stored",
    Trajectory: "inputs:seen actions reward live terminated",
    ActorInput: "views previous_action:previous episode_start:first",
    EnvState: "episodes pool hidden previous_action:previous chosen",
    Episode: "state memories extra",
    ResetPool: "episodes taken:dealt next_seed",
}
_LEADING_AXES = 3  # of an episode's arrays: devices, runs and lanes
_DIGEST = "digest"  # the file in a checkpoint that has one of all the others
_REPLICATED = "learning-"  # arrays that are the same on every device, and are stored once
_PLAIN_NAME = re.compile(r"(?!.*__lock)[\w .,+=~@&()'-]+")  # of a folder that Orbax can use
_DRAFT = ".orbax-checkpoint-tmp"
_SETTLING_SECONDS = 0.5  # after a failure, for the other writes under way to fail too


class Checkpoints:
    """A run's checkpoints, of which only the latest is kept.

    One gets its name only once it is whole, and the older one goes only once the new one opens.
    Call `close` when done.
    """

    def __init__(self, run: Path) -> None:
        self._run, self._held = run, ExitStack()
        (folder := run.resolve() / "checkpoints").mkdir(exist_ok=True)
        plain = all(map(_PLAIN_NAME.fullmatch, folder.parts[1:]))
        self._folder = folder if plain else self._link_to(folder)
        self._remove_drafts()
        self.reports_done = max(self._saved(), default=0)
        with self._damage_named():
            # Before Orbax reads them, since it misses some damage and prints tracebacks for more.
            latest = folder / str(self.reports_done)
            if (latest / _DIGEST).exists() and (latest / _DIGEST).read_bytes() != _digest(latest):
                raise ValueError("its digest differs")

    def close(self) -> None:
        self._held.close()

    def require_usable(self) -> None:
        """Save and open a trial, so that a folder that cannot hold one fails before training."""
        with self._failure_named("Choose another folder"):
            (trial := self._folder / f"trial{_DRAFT}").mkdir()
            _write(trial, 1, {"trial": np.ones(1)}, {})

    def save(self, reports: int, state: RunnerState) -> None:
        state = unpacked(state)
        arrays, older = _arrays(state), self._saved()
        with self._failure_named("Mend that, and go on with --resume"):
            disk = shutil.disk_usage(self._run)
            if disk.total and disk.free < 2**20 + sum(x.nbytes + 2**12 for x in arrays.values()):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            about = {"packing": packing_digest(state.env_state.episodes.state)}
            _write(self._folder, reports, arrays, about)
            self.reports_done = reports
            for number in older:
                shutil.rmtree(self._folder / str(number))

    def restore(self, fresh: RunnerState) -> RunnerState:
        """Returns the saved train state, with episodes and buffers if they fit `fresh`."""
        in_rows, fresh = fresh, unpacked(fresh)
        own, packing = _arrays(fresh), packing_digest(fresh.env_state.episodes.state)
        with self._damage_named():
            found, about = _read(self._merged(), self.reports_done)
            if _types(found) == _types(own) and about.get("packing", packing) == packing:
                own = found
            own |= {name: found[name] for name in own if name.startswith(_REPLICATED)}

            def restored(name: str, like: Any) -> Any:
                return np.broadcast_to(own[name], like.shape) if like.size else like

            def repacked(like: Any, x: Any) -> Any:
                return Rows.of(x, _LEADING_AXES, np) if _is_rows(like) else x

            state = jax.tree.map(restored, names(fresh), fresh)
            return jax.tree.map(repacked, in_rows, state, is_leaf=_is_rows)

    def _saved(self) -> list[int]:
        return [int(x.name) for x in listed(self._folder, "[0-9]*") if x.name.isdecimal()]

    def _remove_drafts(self) -> None:
        for draft in listed(self._folder, f"*{_DRAFT}*"):
            shutil.rmtree(draft, ignore_errors=True)

    def _scratch(self) -> Path:
        return Path(self._held.enter_context(tempfile.TemporaryDirectory()))

    def _link_to(self, folder: Path) -> Path:
        """Returns a plainly named link to `folder`: Orbax reads a path as a pattern and a URL."""
        (link := self._scratch() / "checkpoints").symlink_to(folder, target_is_directory=True)
        return link

    def _merged(self) -> Path:
        """Returns the folder, or a mended copy if 0.1 saved under a name with brackets.

        Orbax then left the arrays in its one process's database, with no index above it.
        """
        latest = Path(str(self.reports_done))
        arrays = latest / "default"
        if (self._folder / arrays / "manifest.ocdbt").exists():
            return self._folder
        copy = self._scratch()
        shutil.copytree(self._folder / latest, copy / latest)
        shutil.copytree(copy / arrays / "ocdbt.process_0", copy / arrays, dirs_exist_ok=True)
        return copy

    @contextmanager
    def _failure_named(self, remedy: str) -> Iterator[None]:
        """Turn a failure into a one-line error, with its cause and whatever Orbax logged."""
        # Each write that ends after a failure prints a traceback, from a thread of its own.
        with absl_captured() as logged, redirect_stderr(io.StringIO()) as printed:
            try:
                yield
            except Exception as error:  # Orbax raises many kinds
                time.sleep(_SETTLING_SECONDS)
                said = " ".join([str(error), *logged])
                if system := _system_error(said):
                    cause = os.strerror(system)
                    remedy = MAKE_ROOM if system in NO_ROOM else remedy
                else:
                    cause = quote(said, 300)
                raise (TransientError if system in NO_ROOM else InputError)(
                    f"cannot save a checkpoint in {describe(self._run)}: {cause}. {remedy}"
                ) from error
            finally:
                self._remove_drafts()
        sys.stderr.write(printed.getvalue())

    @contextmanager
    def _damage_named(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Orbax raises many kinds for a damaged folder
            raise InputError(
                f"the checkpoint in {describe(self._run)} is damaged: "
                "copy it again, or train in another folder"
            ) from error


def _system_error(text: str) -> int | None:
    """Returns the errno whose text is in `text`, since Orbax's storage gives only words."""
    named = (*NO_ROOM, errno.EFBIG, errno.EACCES, errno.EROFS, errno.ENAMETOOLONG, errno.EIO)
    return next((number for number in named if os.strerror(number) in text), None)


def _manager(folder: Path) -> Any:
    alone = ocp.options.MultiprocessingOptions(active_processes={0})  # it waits for no other host
    options = ocp.CheckpointManagerOptions(
        create=False, enable_async_checkpointing=False, multiprocessing_options=alone
    )
    handler = ocp.StandardCheckpointHandler(multiprocessing_options=alone)
    return ocp.CheckpointManager(folder, options=options, item_handlers=handler)


def _write(folder: Path, number: int, arrays: dict[str, np.ndarray], about: Any) -> None:
    """Save a checkpoint, and leave it there only if it opens."""
    saved = folder / str(number)
    try:
        with _manager(folder) as manager:
            manager.save(number, args=ocp.args.StandardSave(arrays), custom_metadata=about)
        if _types(_read(folder, number)[0]) != _types(arrays):
            raise ValueError("it does not give back the arrays that were saved")
        write_file(saved / _DIGEST, _digest(saved), overwrite=True, remedy=MAKE_ROOM)
    except Exception:
        shutil.rmtree(saved, ignore_errors=True)
        raise


def _read(folder: Path, number: int) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Returns the arrays and the metadata, and hides Orbax's warning that it got no shapes."""
    with absl_captured(), _manager(folder) as manager:
        arrays = manager.restore(number, args=ocp.args.StandardRestore())
        return arrays, manager.metadata(number).custom_metadata or {}


def _is_rows(node: Any) -> bool:
    return isinstance(node, Rows)


def unpacked(state: RunnerState) -> Any:
    """Returns `state` as it is stored, with each leaf of an episode as an array of its own."""
    return jax.tree.map(lambda x: x.unpack() if _is_rows(x) else x, state, is_leaf=_is_rows)


def names(tree: Any, prefix: tuple[Any, ...] = ()) -> Any:
    """Returns `tree`, with each leaf's stored name in its place."""
    if type(tree) not in _STORED_NAMES:
        return jax.tree.map_with_path(
            lambda path, _: jax.tree_util.keystr(prefix + path, simple=True, separator="-"), tree
        )
    stored = {x.split(":")[0]: x.split(":")[-1] for x in _STORED_NAMES[type(tree)].split()}
    return tree._make(names(x, (*prefix, stored[field])) for field, x in tree._asdict().items())


def packing_digest(packed: Packed) -> str:
    """Returns a digest of where each field of a state is packed, which shapes cannot tell."""
    places = packed.structure.unflatten(f"{x.word} {x.shift} {x.bits}" for x in packed.slots)
    return digest([jax.tree.leaves(names(places)), jax.tree.leaves(places)])


def _arrays(state: RunnerState) -> dict[str, np.ndarray]:
    """Returns the arrays by name, less the empty ones, which Orbax refuses.

    A game with no guards has some.
    """
    named = zip(jax.tree.leaves(names(state)), map(np.asarray, jax.tree.leaves(state)), strict=True)
    return {name: x[0] if name.startswith(_REPLICATED) else x for name, x in named if x.size}


def _digest(checkpoint: Path) -> bytes:
    files = (x for x in listed(checkpoint, "**/*") if x.is_file() and x.name != _DIGEST)
    return digest(sorted(hashlib.sha256(x.read_bytes()).hexdigest() for x in files)).encode()


def _types(arrays: dict[str, np.ndarray]) -> Any:
    return {name: (array.shape, array.dtype) for name, array in arrays.items()}
