"""Gathers the written and the generated pages in a scratch folder, and has Sphinx render them."""

import io
import shutil
import tempfile
from pathlib import Path

from sphinx.application import Sphinx
from sphinx.util.console import strip_escape_sequences
from sphinx.util.docutils import docutils_namespace, patch_docutils

from docs.site import command_reference, cpp_reference, gallery, links, pages, python_reference
from docs.site.descriptions import undescribed

HERE = Path(__file__).parent
MARKER = ".sower-site"


def render(stage: Path, out: Path) -> list[str]:
    """Returns Sphinx's warnings, and the links that lead nowhere in what it wrote."""
    warnings = io.StringIO()
    with patch_docutils(HERE), docutils_namespace():
        Sphinx(
            stage,
            HERE,
            out,
            stage / ".doctrees",
            "html",
            {"breathe_projects": {"sower": str(stage / cpp_reference.XML)}},
            status=None,
            warning=warnings,
        ).build()
    said = strip_escape_sequences(warnings.getvalue()).replace(f"{stage}/", "")
    return [line for line in said.splitlines() if line.strip()] + links.broken(out)


def clear(out: Path) -> None:
    """A page left from an earlier build could hide a broken link. Only a site is removed."""
    if (out / MARKER).exists():
        shutil.rmtree(out)
    elif out.exists() and any(out.iterdir()):
        raise SystemExit(f"{out} holds other files; name a new folder, or an earlier site")
    out.mkdir(parents=True, exist_ok=True)
    (out / MARKER).touch()


def build(root: Path, out: Path, run_examples: bool) -> list[str]:
    """Returns the faults, one a line."""
    clear(out)
    with tempfile.TemporaryDirectory() as scratch:
        stage = Path(scratch).resolve()
        names = [
            *cpp_reference.write(root / "include/sower", stage),
            *python_reference.write(stage),
            *command_reference.write(stage),
        ]
        faults = undescribed(names) + gallery.write(root / gallery.FOLDER, stage, run_examples)
        faults += pages.write(root, stage, pages.NAVIGATION)
        return faults + render(stage, out)
