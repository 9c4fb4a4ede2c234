"""Seeds as a user gives them: a count, a list, or a file of them."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from heistjax._util.files import FileText, describe, read_text
from heistjax._util.settings import parse_count
from heistjax.errors import LAST_SEED, InputError, error_context, quote, whole_number

Seeds = int | Iterable[int] | str | os.PathLike[str] | None

MOST_LISTED, MOST_BYTES = 10**6, 2**24


def count_or_list(given: Any) -> Any:
    """Returns listed seeds as ascending uint32, and anything else for the caller to check."""
    if isinstance(given, FileText):
        with error_context(describe(given.path)):
            return _checked(_words(given))
    if isinstance(given, str):
        with suppress(InputError):
            return parse_count(given)
        if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", given.strip()):
            raise InputError(
                f"{quote(given)} could be a count or a list of seeds: write "
                f"{given.replace(',', '')} or [{given}]"
            )
        if re.fullmatch(r"[\d\s,[\]-]*", given):
            return _checked(_words(given))
        if not given.startswith("@") and not os.path.lexists(given):
            raise InputError(
                f"{quote(given)} is not a whole number, a list or a file: write it like 5000, 10k, "
                "1e6, 3,17,99 or @seeds.txt"
            )
        given = Path(given.removeprefix("@")).expanduser()
    if isinstance(given, os.PathLike):
        text = read_text(Path(given), MOST_BYTES)
        with error_context(describe(Path(given))):
            return _checked(_words(text))
    is_list = isinstance(given, Iterable) and not isinstance(given, Mapping | bytes)
    return _checked(given) if is_list and getattr(given, "shape", None) != () else given


def _words(text: str) -> list[int]:
    """Returns the numbers in a column, a row or a JSON list, less comments and a heading."""
    words = re.findall(r"[^\s,;\"[\]]+", re.sub("#.*", "", text))
    words = words[1:] if words and words[0].lower() in ("seed", "seeds") else words
    if wrong := next((x for x in words if not re.fullmatch(r"-?[0-9]{1,30}(\.0)?", x)), None):
        raise InputError(f"{quote(wrong)} is no seed: list whole numbers, and nothing else")
    return [int(x.removesuffix(".0")) for x in words]


def _checked(given: Iterable[Any]) -> np.ndarray:
    given = given.tolist() if hasattr(given, "tolist") else given
    seeds = []
    for seed in given:
        seeds.append(whole_number("a seed", seed, 0, LAST_SEED))
        if len(seeds) > MOST_LISTED:
            raise InputError(f"a list may have {MOST_LISTED:,} seeds: split it, or give a count")
    if not seeds:
        raise InputError("the list of seeds is empty: give at least one")
    distinct, counts = np.unique(np.array(seeds, np.uint32), return_counts=True)
    if counts.max() > 1:
        raise InputError(f"seed {distinct[counts.argmax()]} is listed twice: keep one")
    return distinct
