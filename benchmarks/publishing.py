"""What the benchmarks share: their flags, their finished runs, and where their figures go."""

import argparse
import json
import os
import re
import sys
from collections.abc import Callable
from importlib.metadata import PackageNotFoundError
from pathlib import Path
from typing import Any

import jax

from heistjax import InputError
from heistjax._util.files import read_text, write_file
from heistjax.cli.common import start_jax
from heistjax.report.manual import Findings, Manual
from heistjax.runtime import devices


def run(
    section: str,
    parser: argparse.ArgumentParser,
    measure: Callable[[argparse.Namespace], Findings],
) -> None:
    """Print the figures, and with `--publish` write them into the manual and the README."""
    parser.add_argument("--publish", action="store_true", help="rewrite the figures in the docs")
    arguments = parser.parse_args()
    # Importing JaxMARL prints, so the figures get standard output to themselves.
    output = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    try:
        start_jax()
        jax.config.update("jax_enable_compilation_cache", False)  # compile times are from cold
        findings = measure(arguments)
        findings.texts["device"] = f"{devices.describe()}{_processor()}"
        with output:
            output.writelines(f"{name}:\n{text}\n\n" for name, text in findings.texts.items())
        if arguments.publish:
            Manual(Path(__file__).resolve().parents[1]).publish(section, findings)
    except PackageNotFoundError as error:
        print(f'{error.name} is missing: pip install ".[peers]", or use --only', file=sys.stderr)
        sys.exit(2)
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)


def add_keep(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--keep", type=Path, help="a file for finished runs, to go on from")


def kept_runs(
    jobs: dict[str, tuple[Callable[[int], Any], int]], keep: Path | None
) -> dict[str, list[Any]]:
    """By name: so many results of a function of the run's number. Those in `keep` are not made."""
    done: dict[str, list[Any]] = json.loads(read_text(keep)) if keep and keep.exists() else {}
    for name, (make, count) in jobs.items():
        while len(runs := done.setdefault(name, [])) < count:
            print(f"{name}: run {len(runs) + 1} of {count}", flush=True)
            runs.append(make(len(runs)))
            if keep:
                write_file(keep, json.dumps(done).encode(), overwrite=True)
    return done


def _processor() -> str:
    path = Path("/proc/cpuinfo")
    facts = dict(re.findall(r"(.+?)\t+: (.*)", path.read_text() if path.exists() else ""))
    if not {"model name", "cpu family"} <= facts.keys():
        return ""
    return f", {facts['model name']} (family {facts['cpu family']})"
