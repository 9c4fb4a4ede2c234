"""A run's latest `RunnerState` on disk, under names that do not follow the code's."""

import errno
import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jax
import numpy as np

from heistjax._util.files import describe, listed, write_file
from heistjax._util.logs import absl_quiet
from heistjax._xla.packing import Packed
from heistjax.errors import InputError, quote
from heistjax.learn.algorithm import TrainState
from heistjax.learn.buffers import ReplayBuffer
from heistjax.learn.role_networks import ActorInput
from heistjax.learn.trainer import RunnerState
from heistjax.learn.trajectories import EnvState, Trajectory
from heistjax.runtime.reset_pool import ResetPool
from heistjax.runtime.rollouts import Episode
from heistjax.sweeps.fingerprints import digest

with absl_quiet():
    import orbax.checkpoint as ocp

MAKE_ROOM = "Make room, and go on with --resume"

# Each record's fields, and the names that they are stored under. The stored names never change.
_STORED_NAMES: dict[type, str] = {
    RunnerState: "train_state:learning buffer:replay env_state:world key",
    TrainState: "params opt_state:optimiser target_params:target",
    ReplayBuffer: "trajectories:stretches hidden rollouts_added:stored",
    Trajectory: "inputs:seen actions reward live terminated",
    ActorInput: "views previous_action:previous episode_start:first",
    EnvState: "episodes pool hidden previous_action:previous",
    Episode: "state memories extra",
    ResetPool: "episodes taken:dealt next_seed",
}
_DIGEST = "digest"  # the file in a checkpoint that has one of all the others
_REPLICATED = "learning-"  # arrays that are the same on every device, and are stored once


class Checkpoints:
    """A checkpoint gets its name only once it is whole, and the older one goes only after that."""

    @absl_quiet()
    def __init__(self, run: Path) -> None:
        self._run, folder = run, run.absolute() / "checkpoints"
        self._folder = folder
        folder.mkdir(exist_ok=True)
        # Orbax could remove these, but in a thread that outlives `absl_quiet`.
        for draft in listed(folder, "*.orbax-checkpoint-tmp*"):
            shutil.rmtree(draft, ignore_errors=True)
        # It waits for no other host. On a TPU pod, Orbax may know this one by another number.
        own = ocp.multihost.process_index()
        alone = ocp.options.MultiprocessingOptions(primary_host=own, active_processes={own})
        options = ocp.CheckpointManagerOptions(
            max_to_keep=1,
            create=False,
            enable_async_checkpointing=False,
            multiprocessing_options=alone,
        )
        handler = ocp.StandardCheckpointHandler(multiprocessing_options=alone)
        with self._damage_named():
            # Before Orbax reads them, since it misses some damage and prints tracebacks for more.
            latest = max(folder.glob("[0-9]*"), key=lambda x: (len(x.name), x.name), default=folder)
            if (latest / _DIGEST).exists() and (latest / _DIGEST).read_bytes() != _digest(latest):
                raise ValueError("its digest differs")
            self.manager = ocp.CheckpointManager(folder, options=options, item_handlers=handler)

    @absl_quiet()
    def close(self) -> None:
        self.manager.close()

    @property
    @absl_quiet()
    def reports_done(self) -> int:
        return self.manager.latest_step() or 0

    @absl_quiet()
    def save(self, reports: int, state: RunnerState) -> None:
        arrays, full = _arrays(state), os.strerror(errno.ENOSPC)
        try:
            # Asked first, because Orbax's threads print tracebacks of their own when a write fails.
            disk = shutil.disk_usage(self._run)
            if disk.total and disk.free < 2**20 + sum(x.nbytes + 2**12 for x in arrays.values()):
                raise OSError(full)
            about = {"packing": packing_digest(state.env_state.episodes.state)}
            self.manager.save(reports, args=ocp.args.StandardSave(arrays), custom_metadata=about)
            self.manager.wait_until_finished()
            saved = self._folder / str(reports)
            write_file(saved / _DIGEST, _digest(saved), overwrite=True)
        except (OSError, ValueError) as error:
            cause = full if full in str(error) else quote(error, 200)
            raise InputError(
                f"cannot save a checkpoint in {describe(self._run)}: {cause}. {MAKE_ROOM}"
            ) from error

    @absl_quiet()
    def restore(self, fresh: RunnerState) -> RunnerState:
        """The saved train state. Episodes and buffers come back too, if they fit `fresh`."""
        own, packing = _arrays(fresh), packing_digest(fresh.env_state.episodes.state)
        with self._damage_named():
            found = self.manager.restore(self.reports_done, args=ocp.args.StandardRestore())
            about = self.manager.metadata(self.reports_done).custom_metadata or {}
            if _types(found) == _types(own) and about.get("packing", packing) == packing:
                own = found
            own |= {name: found[name] for name in own if name.startswith(_REPLICATED)}
            return jax.tree.map(lambda k, x: np.broadcast_to(own[k], x.shape), names(fresh), fresh)

    @contextmanager
    def _damage_named(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Orbax raises many kinds for a damaged folder
            raise InputError(
                f"the checkpoint in {describe(self._run)} is damaged: "
                "copy it again, or train in another folder"
            ) from error


def names(tree: Any, prefix: tuple[Any, ...] = ()) -> Any:
    """`tree`, with each leaf's stored name in its place."""
    if type(tree) not in _STORED_NAMES:
        return jax.tree.map_with_path(
            lambda path, _: jax.tree_util.keystr(prefix + path, simple=True, separator="-"), tree
        )
    stored = {x.split(":")[0]: x.split(":")[-1] for x in _STORED_NAMES[type(tree)].split()}
    return tree._make(names(x, (*prefix, stored[field])) for field, x in tree._asdict().items())


def packing_digest(packed: Packed) -> str:
    """Of where each field of a game's state lies in its packed words, which shapes cannot tell."""
    places = packed.structure.unflatten(f"{x.word} {x.shift} {x.bits}" for x in packed.slots)
    return digest([jax.tree.leaves(names(places)), jax.tree.leaves(places)])


def _arrays(state: RunnerState) -> dict[str, np.ndarray]:
    named = zip(jax.tree.leaves(names(state)), map(np.asarray, jax.tree.leaves(state)), strict=True)
    return {name: x[0] if name.startswith(_REPLICATED) else x for name, x in named}


def _digest(checkpoint: Path) -> bytes:
    files = (x for x in listed(checkpoint, "**/*") if x.is_file() and x.name != _DIGEST)
    return digest(sorted(hashlib.sha256(x.read_bytes()).hexdigest() for x in files)).encode()


def _types(arrays: dict[str, np.ndarray]) -> Any:
    return {name: (array.shape, array.dtype) for name, array in arrays.items()}
