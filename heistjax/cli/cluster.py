"""Joining other hosts, as flags say or as JAX finds them under Slurm and on a TPU pod."""

import os
import re
import signal
import sys
import tempfile
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Annotated, Any, NoReturn

import typer

from heistjax.cli import launchers, options
from heistjax.cli.common import show_cursor, start_jax
from heistjax.errors import InputError, LostHostError, quote, whole_number

TIMEOUT = 300

Coordinator = Annotated[
    str | None,
    typer.Option("--coordinator", metavar="HOST:PORT", help="Where host 0 listens for the others."),
]
Hosts = Annotated[
    int | None, options.count("--hosts", help="Hosts that share the work. Default: detected.")
]
Rank = Annotated[int | None, options.count("--rank", help="Which host this is, from 0.")]
Timeout = Annotated[
    int, options.count("--host-timeout", help="Seconds until a silent host counts as lost.")
]

_STATUS = "absl::Status: "
_LOST = 75  # the worker's exit code for a lost host, which its watcher turns into words


def _arguments(
    coordinator: str | None, hosts: int | None, rank: int | None, timeout: int
) -> dict[str, Any] | None:
    """Returns the arguments of `jax.distributed.initialize`, or None for a lone host."""
    timeout = whole_number("--host-timeout", timeout, 1, 86_400)
    waits = {"initialization_timeout": timeout, "heartbeat_timeout_seconds": timeout}
    given = (coordinator, hosts, rank)
    if given == (None, 1, None):
        return None
    if given == (None, None, None):
        if (tasks := launchers.slurm_tasks()) is None:
            return waits if launchers.maybe_on_a_pod() else None
        step = {"num_processes": tasks, "local_device_ids": launchers.slurm_cards()}
        return waits | step if tasks > 1 else None
    if None in given:
        raise InputError("--coordinator, --hosts and --rank go together: give all three")
    address = re.fullmatch(r"([\w.-]+|\[[\da-fA-F:]+\]):(\d{1,5})", str(coordinator))
    if not address or not 0 < int(address[2]) < 2**16:
        raise InputError(
            f"cannot read --coordinator {quote(coordinator)}: write it like node0:8476"
        )
    count = whole_number("--hosts", hosts, 1, 2**16)
    place = whole_number("--rank", rank, 0, count - 1)
    # JAX would listen on every interface, which processes on one machine do not need.
    local = address[1] in ("localhost", "[::1]") or address[1].startswith("127.")
    return waits | {
        "coordinator_address": coordinator,
        "num_processes": count,
        "process_id": place,
        "local_device_ids": launchers.own_cards(place, count) if local else None,
        "coordinator_bind_address": coordinator if local else None,
        "cluster_detection_method": "deactivate",
    }


@contextmanager
def joined(
    coordinator: str | None, hosts: int | None, rank: int | None, timeout: int
) -> Iterator[bool]:
    """Start JAX, among any other hosts. Yields whether this is the one that prints results."""
    arguments = _arguments(coordinator, hosts, rank, timeout)
    if arguments is None:
        start_jax()
        yield True
        return
    watched = hasattr(os, "fork") and "jax" not in sys.modules
    if watched:
        _become_worker()
    start_jax(lambda: _initialize(arguments))
    _avoid_uneven_caches()
    from heistjax.runtime.distributed import rank as own_rank
    from heistjax.runtime.distributed import together

    try:
        with together():
            yield own_rank() == 0
    except Exception as error:
        lost = isinstance(error, LostHostError)
        if not watched or (isinstance(error, InputError) and not lost):
            raise
        if lost:
            os.write(2, f"{_STATUS}{error.__cause__}\n".encode())  # to the log, in JAX's manner
        else:
            traceback.print_exc()
        os._exit(_LOST if lost else 1)  # a usual exit would wait for the other hosts


def _initialize(arguments: dict[str, Any]) -> None:
    import jax

    jax.config.update("jax_enable_preemption_service", False)  # it would swallow SIGTERM
    try:
        jax.distributed.initialize(**arguments)
    except (ValueError, RuntimeError, OSError) as error:
        expected = "num_processes" in arguments
        if expected or not isinstance(error, ValueError):  # which otherwise means: there is no pod
            raise InputError(
                f"cannot join the other hosts: {quote(error, 200)}. "
                "Check --coordinator and --rank, or pass --hosts 1 to work alone"
            ) from error


def _avoid_uneven_caches() -> None:
    """Turn off our compilation cache where several hosts have GPUs.

    Only host 0 fills JAX's cache, and GPUs that tune a program together must all compile it.
    """
    import jax

    from heistjax.runtime import compilation

    if compilation.cache_folder and jax.process_count() > 1 and jax.default_backend() == "gpu":
        jax.config.update("jax_enable_compilation_cache", False)


def _become_worker() -> None:
    """Go on in a child process, which the parent watches.

    JAX ends a process that loses its peers by aborting with a C++ stack trace, which Python cannot
    catch, and Gloo writes to standard output. So native code writes to a log, for the parent.
    """
    sys.stdout.flush()
    with tempfile.TemporaryFile() as log:
        lifeline, held = os.pipe()
        if worker := os.fork():
            _watch(worker, log)
        os.close(held)
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        for name, number in (("stdout", 1), ("stderr", 2)):
            old = getattr(sys, name)
            setattr(sys, name, os.fdopen(os.dup(number), "w", 1, old.encoding, old.errors))
            os.dup2(log.fileno(), number)

    def end_with_parent() -> None:
        os.read(lifeline, 1)
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()


def _watch(worker: int, log: IO[bytes]) -> NoReturn:
    try:
        code = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
    except KeyboardInterrupt:
        os.kill(worker, signal.SIGKILL)  # safe, since every file is written whole or not at all
        os.waitpid(worker, 0)
        raise
    finally:
        show_cursor()
    log.seek(0)
    native = log.read().decode(errors="replace")
    lost = code == _LOST or (code and "JAX distributed service detected fatal errors" in native)
    asked = {"NCCL_DEBUG", "TF_CPP_VMODULE", "GRPC_VERBOSITY"} & os.environ.keys()
    if asked or not (lost or code in (0, 2)):
        sys.stderr.write(native)
    if lost:
        raise LostHostError(native.rpartition(_STATUS)[2].partition("\n")[0])
    raise typer.Exit(code if code >= 0 else 128 - code)
