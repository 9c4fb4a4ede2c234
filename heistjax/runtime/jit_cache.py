"""Room for one more compiled program.

XLA gives each CPU kernel its own memory maps, a thousand or more for a game, and JAX keeps every
program. Linux allows a process 65,530 maps by default, and one that runs out of them crashes.
"""

import gc
from pathlib import Path

import jax

_HELD, _ALLOWED = Path("/proc/self/maps"), Path("/proc/sys/vm/max_map_count")
_MOST_ROOM = 65_530  # where more are allowed, the programs' memory is the reason to stop

_floor = 0  # maps that dropping programs does not free, which a caller's own code may hold


def evict_if_full(share: float = 0.75) -> None:
    """Drop JAX's compiled programs if they fill `share` of their room. Call before compiling."""
    global _floor
    try:
        held, allowed = maps_held(), int(_ALLOWED.read_bytes())
    except OSError:  # not Linux
        return
    _floor = min(_floor, held)
    if held - _floor > share * min(allowed - _floor, _MOST_ROOM):
        jax.clear_caches()
        gc.collect()
        _floor = maps_held()


def maps_held() -> int:
    return _HELD.read_bytes().count(b"\n")
