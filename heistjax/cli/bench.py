"""`heistjax bench`."""

from typing import Annotated

import typer

from heistjax.cli import options
from heistjax.cli.common import about, print_device, print_json, start_jax


def bench(
    game: options.Game,
    changes: options.Set = None,
    batch: Annotated[
        int | None, options.count("--batch", help="Episodes at once. Default: two sizes.")
    ] = None,
    seconds: Annotated[float, typer.Option(help="The least time for each repeat.")] = 1.0,
    repeats: Annotated[
        int, options.count("--repeats", help="The best of this many is reported.")
    ] = 3,
    as_json: options.Json = False,
) -> None:
    """Time random play, with auto-reset and every seat's view."""
    settings = options.parse_set(changes)
    start_jax()
    from heistjax import registry
    from heistjax.runtime import benchmark

    played = registry.make(game, **settings)
    batches = benchmark.usual_batches() if batch is None else [batch]
    speeds = benchmark.measure(
        lambda lanes: benchmark.random_play(played, lanes), batches, repeats, seconds
    )
    if as_json:
        print_json(
            about(played) | max(speeds)._asdict() | {"batches": [s._asdict() for s in speeds]}
        )
        return
    print(played.id)
    for speed in speeds:
        print(
            f"batch {speed.batch:>6,}: {speed.steps_per_s:>12,.0f} steps/s "
            f"(worst repeat {speed.worst_steps_per_s:,.0f}; "
            f"compiled in {speed.compile_seconds:.1f} s)"
        )
    print_device()
