"""Plain-text tables that fit a terminal."""

import textwrap
import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from heistjax._version import __version__

WIDTH = 80

Column = list[str]  # a heading, then its cells


def printable(text: str) -> str:
    """`text` on one line, with control characters escaped so that a terminal shows them."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def labelled(team: str, privileged: bool) -> str:
    """A team's name as it is shown."""
    return f"{team} (privileged)" if privileged else team


def wrapped(text: str, indent: int = 2) -> list[str]:
    words: dict[str, Any] = {"break_long_words": False, "break_on_hyphens": False}
    return textwrap.wrap(printable(text), WIDTH, subsequent_indent=" " * indent, **words)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def seed_span(first: int, count: int) -> str:
    return f"seeds {first:,} to {first + count - 1:,}"


def signed(device: str) -> list[str]:
    """The last line of every result."""
    return wrapped(f"Device: {device}; heistjax {__version__}")


def spelled(value: Any) -> str:
    """A setting's value as `--set` takes it. A text of several lines goes by its checksum."""
    if isinstance(value, str) and "\n" in value:
        return f"text:{zlib.crc32(value.encode()):08x}"
    return str(value).lower() if isinstance(value, bool) else str(value)


def assignments(settings: Mapping[str, Any]) -> str:
    return " ".join(f"{name}={spelled(value)}" for name, value in settings.items() if value != "")


def table(columns: Sequence[Column], left: int = 1) -> list[str]:
    """Lines with the first `left` columns flush left and the rest flush right."""
    padded = []
    for index, column in enumerate(columns):
        cells = [printable(cell) for cell in column]
        width = max(map(len, cells))
        padded.append([cell.ljust(width) if index < left else cell.rjust(width) for cell in cells])
    return ["  ".join(row) for row in zip(*padded, strict=True)]


def panels(keys: Sequence[Column], groups: Sequence[Sequence[Column]]) -> list[str]:
    """A wide table as several, one under another. Each repeats `keys`, and no group is split."""
    filled: list[list[Column]] = []
    for group in groups:
        if filled and len(table([*filled[-1], *group])[0]) <= WIDTH:
            filled[-1] += group
        else:
            filled.append([*keys, *group])
    return [line for columns in filled for line in ("", *table(columns, left=0))][1:]


def markdown(heads: Sequence[str], rows: Iterable[Sequence[object]], labels: int = 1) -> str:
    """The first `labels` columns are flush left."""
    rule = ["---"] * labels + ["---:"] * (len(heads) - labels)
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [heads, rule, *rows])
