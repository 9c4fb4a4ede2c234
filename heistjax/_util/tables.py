"""Plain-text tables that fit a terminal."""

import re
import textwrap
import unicodedata
import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich.cells import cell_len

from heistjax._version import __version__

WIDTH = 80
CENTRALISED = " (centralised)"  # ends the name of a team that shares its views

Column = list[str]  # a heading, then its cells


# What writing needs, though Python calls it unprintable.
_WRITING = re.compile(
    "[\xa0\u1680\u2000-\u200a\u202f\u205f\u3000"  # spaces
    "\xad\u180e\u200b-\u200d\u2060"  # joiners, and places to break
    "\u061c\u200e\u200f"  # marks, which act as one unseen letter of their direction
    "\u0600-\u0605\u06dd\u070f\u0890\u0891\u08e2\U000110bd\U000110cd"  # signs that span numbers
    "\U00013430-\U0001343f\U0001bca0-\U0001bca3\U0001d173-\U0001d17a"  # hieroglyphs and notations
    "\U0001f000-\U0001faff]"  # emoji that are newer than Python
)
# Tags spell a region's flag. Anywhere else they would hide text.
_FLAG_OR_OTHER = re.compile(
    "(\U0001f3f4[\U000e0030-\U000e0039\U000e0061-\U000e007a]{3,7}\U000e007f)|[^ -~]"
)


def printable(text: str) -> str:
    """Returns `text` on one line, with control characters and overrides of direction as escapes."""

    def shown(found: re.Match[str]) -> str:
        kept = found[1] or found[0].isprintable() or _WRITING.match(found[0])
        return found[0] if kept else ascii(found[0])[1:-1]

    return _FLAG_OR_OTHER.sub(shown, text)


def isolated(text: str) -> str:
    """Returns `printable(text)`, isolated from its neighbours if it runs right to left."""
    text = printable(text)
    turns = not text.isascii() and {"R", "AL", "AN"} & set(map(unicodedata.bidirectional, text))
    return f"\u2068{text}\u2069" if turns else text


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def labelled(team: str, privileged: bool, runs: int = 1) -> str:
    """Returns a team's name as it is shown."""
    return team + f" (mean of {runs} runs)" * (runs > 1) + " (privileged)" * privileged


def marked(name: str, centralised: bool) -> str:
    return name + CENTRALISED * (centralised and CENTRALISED not in name)


def wrapped(text: str, indent: int = 2) -> list[str]:
    words: dict[str, Any] = {"break_long_words": False, "break_on_hyphens": False}
    return textwrap.wrap(printable(text), WIDTH, subsequent_indent=" " * indent, **words)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def seed_span(first: int, count: int) -> str:
    return f"seeds {first:,} to {first + count - 1:,}"


def signed(device: str) -> list[str]:
    """Returns the last line of every result."""
    return wrapped(f"Device: {device}; heistjax {__version__}")


def spelled(value: Any) -> str:
    """Returns a value as `--set` takes it, or a checksum for a text of several lines."""
    if isinstance(value, str) and "\n" in value:
        return f"text:{zlib.crc32(value.encode()):08x}"
    return str(value).lower() if isinstance(value, bool) else str(value)


def assignments(settings: Mapping[str, Any]) -> str:
    return " ".join(f"{name}={spelled(value)}" for name, value in settings.items() if value != "")


def table(columns: Sequence[Column], left: int = 1) -> list[str]:
    """Returns lines with the first `left` columns flush left and the rest flush right."""
    padded = []
    for index, column in enumerate(columns):
        cells = [printable(cell) for cell in column]
        width = max(map(cell_len, cells))
        pads = ((cell, " " * (width - cell_len(cell))) for cell in cells)
        padded.append([cell + pad if index < left else pad + cell for cell, pad in pads])
    return ["  ".join(row) for row in zip(*padded, strict=True)]


def panels(keys: Sequence[Column], groups: Sequence[Sequence[Column]]) -> list[str]:
    """Split a wide table into several, one under another.

    Each repeats `keys`, and no group is split.
    """
    filled: list[list[Column]] = []
    for group in groups:
        if filled and cell_len(table([*filled[-1], *group])[0]) <= WIDTH:
            filled[-1] += group
        else:
            filled.append([*keys, *group])
    return [line for columns in filled for line in ("", *table(columns, left=0))][1:]


def markdown(heads: Sequence[str], rows: Iterable[Sequence[object]], labels: int = 1) -> str:
    """Returns a Markdown table whose first `labels` columns are flush left."""
    rule = ["---"] * labels + ["---:"] * (len(heads) - labels)
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [heads, rule, *rows])
