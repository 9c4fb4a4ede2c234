"""`heistjax checkup`."""

from typing import Annotated

import typer

from heistjax._util.tables import markdown
from heistjax._version import __version__
from heistjax.cli import options
from heistjax.cli.common import about, print_json, progress, start_jax
from heistjax.errors import unknown
from heistjax.registry import make

_VERDICTS = {True: "yes", False: "**no**", None: ""}


def checkup(
    only: Annotated[list[str] | None, options.only("GAME", "Leave out the other games.")] = None,
    as_json: options.Json = False,
) -> None:
    """Run parity, the benchmark and a short training on this machine's devices.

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
