"""Sphinx's settings."""

import re
from typing import Any

from sphinx.application import Sphinx

project = html_title = "sower"
extensions = [
    "myst_parser",
    "breathe",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
]

html_theme = "furo"
html_static_path = ["static"]
html_css_files = ["site.css"]
html_show_copyright = False
html_show_sourcelink = False
highlight_language = "none"
maximum_signature_line_length = 88
toc_object_entries_show_parents = "hide"
# It would turn the two hyphens of a flag into a dash.
smartquotes = False

# Headings get GitHub's anchors. A link to a bare API name would work only here, so it is refused.
myst_heading_anchors = 6
myst_ref_domains = ["std"]

breathe_default_project = "sower"

# `name` in a docstring is a link if there is such a name, and otherwise code.
default_role = "py:obj"
autosummary_generate = False
napoleon_use_param = False


def without_constructor(_app: Sphinx, kind: str, *rest: object) -> tuple[str, None] | None:
    """The solvers make the package's objects, so their constructors are of no use to a reader."""
    *_, signature, _returns = rest
    return ("", None) if kind == "class" and signature else None


def tidy(_app: Sphinx, *rest: Any) -> None:
    """After napoleon: an argument gets a real dash, and a field has its type beside its name."""
    lines = rest[-1]
    text = "\n".join(lines).replace("** -- ", "** \N{EN DASH} ")
    text = re.sub(r"(\.\. attribute:: \w+\n)(\n(?:   .+\n)+)\n(   :type: .+\n)", r"\1\3\2", text)
    lines[:] = text.split("\n")


def setup(app: Sphinx) -> None:
    app.connect("autodoc-process-signature", without_constructor)
    app.connect("autodoc-process-docstring", tidy, priority=600)
