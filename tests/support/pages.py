"""The code in the manual's pages."""

import functools
import importlib
import re
import sys
import tempfile
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"

_folder = tempfile.TemporaryDirectory(prefix="heistjax-pages-")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def saved(page):
    """The code that the reader is told to save, by its file's name."""
    pattern = r"Save this as `(\w+\.py)`.*?^```python\n(.*?)^```"
    return dict(re.findall(pattern, page.read_text("utf-8"), re.M | re.S))


@functools.cache
def module(page, *numbers):
    """Some of a page's Python blocks, as a module that commands can name too."""
    name, found = page.replace("-", "_"), blocks(DOCS / f"{page}.md", "python")
    Path(_folder.name, f"{name}.py").write_text("\n".join(found[x] for x in numbers), "utf-8")
    sys.path.append(_folder.name)
    importlib.invalidate_caches()
    return importlib.import_module(name)
