"""The README and the manual, as places where measured figures are cited.

A page cites a figure as `<!--=section.name-->text<!--/-->`. The ledger keeps what was last measured
under each name, so that every citation of it, in a table or a headline, is written from one value.
"""

import dataclasses
import hashlib
import io
import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from heistjax._util.files import describe, listed, read_text, write_file
from heistjax.errors import InputError

LEDGER = Path("docs/results/figures.json")
IMAGES = Path("docs/images")

_CITATION = re.compile(r"<!--=(?P<name>[\w.-]+)-->(?P<text>(?:(?!<!--).)*)<!--/-->", re.DOTALL)


@dataclasses.dataclass
class Findings:
    """What measuring one section gave. A text of several lines is a table."""

    texts: dict[str, str]
    plots: dict[str, Figure] = dataclasses.field(default_factory=dict)  # by file name, less .png
    golden: dict[str, str] = dataclasses.field(default_factory=dict)


class Manual:
    def __init__(self, root: Path) -> None:
        self.root, path = root, root / LEDGER
        if not path.is_file():
            raise InputError(
                f"there is no {describe(path)}: run this in heistjax's source folder, "
                "or pass --out DIR for the tables and plots alone"
            )
        try:
            stored = json.loads(read_text(path))
            parts = ("texts", "plots", "golden")
            self.ledger: dict[str, dict[str, dict[str, str]]] = {
                section: {part: {k: str(v) for k, v in entry[part].items()} for part in parts}
                for section, entry in stored.items()
            }
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise InputError(f"{describe(path)} is damaged: restore it with git") from error

    def publish(self, section: str, findings: Findings) -> None:
        """Record a section, and rewrite its plots and every citation."""
        plots = {
            k: save_plot(v, self.root / IMAGES / f"{k}.png") for k, v in findings.plots.items()
        }
        self.ledger = Manual(self.root).ledger  # another run may have published meanwhile
        self.ledger[section] = vars(findings) | {"plots": plots}
        ledger = json.dumps(self.ledger, indent=1, sort_keys=True, ensure_ascii=False)
        _write(self.root / LEDGER, ledger + "\n")
        self.rewrite()

    def rewrite(self) -> None:
        texts = self._texts()

        def cite(found: re.Match[str]) -> str:
            if found["name"] not in texts:
                return found[0]
            text = texts[found["name"]]
            text = f"\n{text}\n" if "\n" in text else text
            return f"<!--={found['name']}-->{text}<!--/-->"

        for page, old in self._pages():
            if (new := _CITATION.sub(cite, old)) != old:
                _write(page, new)

    def stale(self) -> Iterator[str]:
        """Yields a line for each citation or plot that is not what the ledger holds."""
        texts = self._texts()
        for page, text in self._pages():
            place = page.relative_to(self.root).as_posix()
            citations = list(_CITATION.finditer(text))
            if len(citations) != len(re.findall(r"(?<!`)<!--=", text)):
                yield f"{place}: a figure has lost its closing <!--/-->"
            for found in citations:
                line = text.count("\n", 0, found.start()) + 1
                if fault := difference(found["text"].strip(), texts.get(found["name"])):
                    yield f"{place}:{line}: {found['name']} {fault}"
        for entry in self.ledger.values():
            for name, digest in entry["plots"].items():
                path = IMAGES / f"{name}.png"
                drawn = (self.root / path).read_bytes() if (self.root / path).is_file() else b""
                if hashlib.sha256(drawn).hexdigest() != digest:
                    yield f"{path.as_posix()} is not the plot that was last drawn"

    def recorded(self, section: str, part: str) -> dict[str, str]:
        return self.ledger.get(section, {}).get(part, {})

    def _texts(self) -> dict[str, str]:
        return {f"{s}.{k}": v for s in self.ledger for k, v in self.recorded(s, "texts").items()}

    def _pages(self) -> Iterator[tuple[Path, str]]:
        for page in [self.root / "README.md", *listed(self.root, "docs/**/*.md")]:
            yield page, read_text(page).replace("\r\n", "\n")


def difference(published: str | None, measured: str | None) -> str | None:
    """Returns a phrase that gives the first line on which two texts differ, or None."""
    if published is None or measured is None:
        return "is not published" if published is None else "is not a figure that is measured"
    rows = itertools.zip_longest(published.split("\n"), measured.split("\n"), fillvalue="nothing")
    return next((f"says {a}, and was measured as {b}" for a, b in rows if a != b), None)


def save_plot(figure: Figure, path: Path) -> str:
    """Write `figure` as a PNG, and return the file's digest."""
    encoded: Any = io.BytesIO()
    figure.savefig(encoded, format="png", metadata={"Software": None})
    write_file(path, encoded.getvalue(), overwrite=True)
    return hashlib.sha256(encoded.getvalue()).hexdigest()


def save_apart(section: str, findings: Findings, folder: Path) -> None:
    """Write a section as a page of its own, with its plots beside it."""
    parts = [f"## {name}\n\n{text}" for name, text in findings.texts.items()]
    for name, figure in findings.plots.items():
        save_plot(figure, folder / f"{name}.png")
        parts.append(f"![{name}]({name}.png)")
    _write(folder / f"{section}.md", "\n\n".join([f"# {section}", *parts]) + "\n")


def _write(path: Path, text: str) -> None:
    write_file(path, text.encode(), overwrite=True)
