"""Recordings of the original games. They live outside the repository, in `../shared`."""

import csv
import gzip
import json
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3] / "shared"


def path(name):
    """The file `name` under `../shared`. The calling test is skipped if it is not there."""
    file = ROOT / name
    if not file.is_file():
        pytest.skip(f"needs ../shared/{name}, which is not part of the repository")
    return file


def json_lines(name):
    with gzip.open(path(name), "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def csv_rows(name):
    with gzip.open(path(name), "rt", encoding="utf-8", newline="") as lines:
        return list(csv.DictReader(lines))
