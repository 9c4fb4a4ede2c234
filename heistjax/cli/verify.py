"""`heistjax verify`: recorded episodes against both engines."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from heistjax._util.files import describe
from heistjax.cli import options
from heistjax.cli.common import about, print_device, print_json, progress, start_jax

if TYPE_CHECKING:
    from heistjax.replay.verification import Verdict


def verify(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="Traces or Lighthouse replays, plain or gzipped."),
    ],
    as_json: options.Json = False,
) -> None:
    """Replay recorded episodes through both engines. Exits with 1 at a difference."""
    start_jax()
    from heistjax.replay import verify_file

    rows = []
    for path in paths:
        with progress(path.name) as update:
            verdict = verify_file(path, update)
        rows.append(_row(path, verdict))
        if not as_json:
            print(verdict.difference or f"{describe(path)}: {_summary(verdict)}", flush=True)
    equal = all(row["equal"] for row in rows)
    if as_json:
        print_json(about() | {"equal": equal, "files": rows})
    else:
        print_device()
    if not equal:
        raise typer.Exit(1)


def _row(path: Path, verdict: "Verdict") -> dict[str, Any]:
    return {
        "file": str(path),
        **vars(verdict),
        "left_out": sorted(verdict.left_out),
        "equal": verdict.difference is None,
        "difference": verdict.difference and verdict.difference.as_json(),
    }


def _summary(verdict: "Verdict") -> str:
    text = f"both engines agree with {_some(verdict.episodes, 'episode')}"
    text += f", {_some(verdict.ticks, 'tick')}"
    if verdict.unfinished:
        text += f"; {verdict.unfinished:,} stopped before the end"
    if verdict.left_out:
        text += f"; left out, so not checked: {', '.join(sorted(verdict.left_out))}"
    return text


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
