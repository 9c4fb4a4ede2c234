"""`heistjax bench` and `checkup`: how this machine does."""

import functools
from typing import Annotated

import typer

from heistjax._util.tables import markdown
from heistjax._version import __version__
from heistjax.cli import options
from heistjax.cli.common import about, print_device, print_json, progress, start_jax
from heistjax.errors import unknown
from heistjax.registry import make

_VERDICTS = {True: "yes", False: "**no**", None: ""}


def bench(
    game: options.GameName,
    changes: options.Set = None,
    batch: Annotated[
        int | None, options.count("--batch", help="Episodes at once. Default: two sizes.")
    ] = None,
    seconds: Annotated[float, typer.Option(help="The least time for each repeat.")] = 1.0,
    repeats: Annotated[
        int, options.count("--repeats", help="The best of this many is reported.")
    ] = 3,
    engine: options.TestedEngine = "xla",
    as_json: options.Json = False,
) -> None:
    """Time random play, with auto-reset and every seat's view."""
    settings = options.parse_set(changes)
    start_jax()
    from heistjax import registry
    from heistjax.runtime import benchmark, fused_benchmark, fusing

    played = registry.make(game, **settings)
    batches = benchmark.usual_batches() if batch is None else [batch]
    build = functools.partial(benchmark.random_play, played)
    if fusing.checked_engine(engine) == "fused":
        speeds = [fused_benchmark.measure(played, x, repeats, seconds) for x in batches]
    else:
        speeds = benchmark.measure(build, batches, repeats, seconds)
    if as_json:
        every = {"batches": [speed._asdict() for speed in speeds], "engine": engine}
        print_json(about(played) | max(speeds)._asdict() | every)
        return
    print(played.id)
    for speed in speeds:
        print(
            f"batch {speed.batch:>6,}: {speed.steps_per_s:>12,.0f} steps/s "
            f"(worst repeat {speed.worst_steps_per_s:,.0f}; "
            f"compiled in {speed.compile_seconds:.1f} s)"
        )
    print_device()


def checkup(
    only: Annotated[list[str] | None, options.only("GAME", "Leave out the other games.")] = None,
    as_json: options.Json = False,
) -> None:
    """Run parity, both engines and a short training on this machine's devices.

    Tries several counts of lanes for each speed.
    Prints a Markdown table, and exits with 1 if a check fails.
    """
    start_jax()
    from heistjax.report import checkup
    from heistjax.runtime import devices

    games = [make(name).id for name in only or checkup.TICKS]
    for game in games:
        if game not in checkup.TICKS:
            raise unknown("game to check", game, checkup.TICKS)
    checks, findings = checkup.checks(games), []
    with progress("Checking", len(checks)) as update:
        for check, subject in checks:
            findings.append(checkup.attempt(check, subject))
            update(len(findings))
    passed = all(finding.passed is not False for finding in findings)
    if as_json:
        print_json(about() | {"passed": passed, "checks": [x._asdict() for x in findings]})
    else:
        rows = ([x.check, f"`{x.subject}`", x.result, _VERDICTS[x.passed]] for x in findings)
        print(f"heistjax {__version__} on {devices.describe()}:\n")
        print(markdown(["check", "on", "result", "passed"], rows, labels=4))
    if not passed:
        raise typer.Exit(1)
