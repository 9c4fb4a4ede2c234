"""JAX's threads do not survive a fork, and a child that uses them waits for ever."""

import os

from jax._src import xla_bridge

from heistjax.errors import InputError

_forked_after_jax = False


def refuse_if_forked() -> None:
    if _forked_after_jax:
        raise InputError(
            "this process was forked after JAX had started, and would hang: start workers with "
            'spawn, as by multiprocessing.set_start_method("spawn")'
        )


def _note_fork() -> None:
    global _forked_after_jax
    _forked_after_jax = bool(
        xla_bridge._backends
    )  # read without its lock, which a lost thread may hold


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)
