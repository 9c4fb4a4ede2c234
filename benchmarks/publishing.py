"""Running a benchmark or an experiment, and writing its figures into the manual."""

import argparse
import os
import re
import sys
from collections.abc import Callable
from importlib.metadata import PackageNotFoundError
from pathlib import Path

import jax

from heistjax import InputError
from heistjax.cli.common import start_jax
from heistjax.report.manual import Findings, Manual
from heistjax.runtime import devices


def run(
    section: str,
    parser: argparse.ArgumentParser,
    measure: Callable[[argparse.Namespace], Findings],
    cache: bool = False,
) -> None:
    """Print the figures, and with `--publish` write them into the manual and the README."""
    parser.add_argument("--publish", action="store_true", help="rewrite the figures in the docs")
    arguments = parser.parse_args()
    # Importing JaxMARL prints, so the figures get standard output to themselves.
    output = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    try:
        start_jax()
        jax.config.update("jax_enable_compilation_cache", cache)  # off, to time compiling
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


def _processor() -> str:
    path = Path("/proc/cpuinfo")
    facts = dict(re.findall(r"(.+?)\t+: (.*)", path.read_text() if path.exists() else ""))
    if not {"model name", "cpu family"} <= facts.keys():
        return ""
    return f", {facts['model name']} (family {facts['cpu family']})"
