"""Sphinx's settings for the manual. `make docs` builds it."""

from typing import Any

from sphinx.ext.napoleon import Config
from sphinx.ext.napoleon.docstring import GoogleDocstring

import heistjax

project, release = "heistjax", heistjax.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc"]
exclude_patterns = ["_build"]
html_theme = "furo"
html_show_copyright = False

myst_heading_anchors = 4  # so that a link to a heading works as it does on GitHub
default_role = "code"  # as backticks do in Markdown

autodoc_member_order = "bysource"
autodoc_default_options = {"undoc-members": True}  # the API page names the members to show
autodoc_preserve_defaults = True
autodoc_typehints = "none"  # the docstrings give types with their shapes
autodoc_inherit_docstrings = False
autodoc_mock_imports = ["jaxmarl"]
add_module_names = False
toc_object_entries_show_parents = "hide"


def _convert(app: Any, what: str, name: str, thing: Any, options: Any, lines: list[str]) -> None:
    """Napoleon as an extension would also take "by role: float32[seats]" for a field's type."""
    if what in ("function", "method"):
        style: Any = Config(napoleon_use_param=False, napoleon_use_rtype=False)
        lines[:] = GoogleDocstring(lines, style).lines()


def setup(app: Any) -> None:
    app.connect("autodoc-process-docstring", _convert)
