"""How many episodes a second the host takes in, if the devices play them in no time.

One chunk of Lighthouse, as large as an accelerator's, is really played. Every later call to the
devices gives its results again at once, so what is timed is the host's own work.
"""

import argparse
import functools
import tempfile
from typing import Any

import jax
import publishing

import heistjax
from heistjax.report.manual import Findings
from heistjax.runtime import compilation, devices
from heistjax.runtime.runner import ACCELERATOR_LANES

SEEDS, SAVED_SEEDS, REPEATS = 2**29, 2**25, 3


def _stub_the_devices() -> None:
    results: dict[str, Any] = {}

    def compile_stub(lowered: compilation.Lowered, real: Any) -> compilation.Compiled:
        def run(arguments: Any) -> Any:
            if name not in results:
                results[name] = jax.block_until_ready(real(lowered).run(arguments))
            # New arrays, since one that has been read keeps its copy on the host.
            return jax.tree.map(_again, results[name])

        name = str(lowered.lowered.in_tree)
        return compilation.Compiled(run, 0)

    stub = functools.partialmethod(compile_stub, compilation.Lowered.compile)
    compilation.Lowered.compile = stub  # type: ignore[method-assign,assignment]


def _again(array: jax.Array) -> jax.Array:
    shards = [shard.data for shard in array.addressable_shards]
    return jax.make_array_from_single_device_arrays(array.shape, array.sharding, shards)


def _rate(seeds: int, saved: bool) -> str:
    rates, chunk = [], ACCELERATOR_LANES * devices.device_count()
    for _ in range(REPEATS):
        with tempfile.TemporaryDirectory() as out:
            done = heistjax.sweep(
                "lighthouse", seeds=seeds, chunk=chunk, engine="xla", out=out if saved else None
            )
        rates.append(done.episodes_played / done.run_seconds)
    return f"{float(f'{max(rates) / 1e6:.2g}'):g}"


def measure(args: argparse.Namespace) -> Findings:
    _stub_the_devices()
    return Findings({"totals": _rate(SEEDS, False), "saved": _rate(SAVED_SEEDS, True)})


if __name__ == "__main__":
    publishing.run("host", argparse.ArgumentParser(description=__doc__), measure)
