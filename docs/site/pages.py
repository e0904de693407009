"""The written pages, which stay plain Markdown, and the navigation."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

#: Sphinx warns of a page that is not here, and of an entry that has no page.
NAVIGATION = {
    "Start": ["docs/install", "docs/tutorial", "docs/examples/index", "docs/switching"],
    "Guides": [
        "docs/problems",
        "docs/transport",
        "docs/deconvolution",
        "docs/autodiff",
        "docs/costs",
        "docs/plan",
        "docs/methods",
        "docs/compare",
        "docs/checkpoints",
        "docs/mpi",
    ],
    "Background": ["docs/glossary", "docs/mathematics", "docs/operators", "docs/honesty"],
    "Reference": [
        "docs/python",
        "reference/python/index",
        "docs/cpp",
        "reference/cpp/index",
        "docs/cli",
        "Commands and flags <reference/command/index>",
        "docs/files",
    ],
    "Project": [
        "docs/benchmarks",
        "docs/benchmark-methods",
        "docs/figures",
        "docs/architecture",
        "docs/examples/data/README",
    ],
}
#: Pictures, and data that a reader would rather download than see.
COPIED = (".png", ".jpg", ".svg", ".csv", ".npy")
LANGUAGES = {".py": "python", ".cpp": "cpp", ".hpp": "cpp", ".sh": "sh", ".json": "json"}
#: The path of an inline link, and any anchor of the kind that GitHub gives a source file's lines.
#: Code is matched first, so that nothing in it passes for a link.
LINK = re.compile(r"(?s:```.*?```)|`[^`\n]*`|(?<=\]\()([^\s()#:]+)(?:#L[-L\d]+)?(?=[#)])")


class Stage:
    """A copy of the checkout's layout, in which a source file that is linked to becomes a page."""

    def __init__(self, root: Path, folder: Path) -> None:
        self._root, self._folder = root, folder
        self.faults: list[str] = []
        self._pages = {root / "README.md": folder / "index.md"}
        for page in (root / "docs").rglob("*.md"):
            self._pages[page] = folder / page.relative_to(root)

    def copy_pages(self) -> None:
        for page, copy in self._pages.items():
            self._write(copy, self._relinked(page, copy))

    @staticmethod
    def _write(file: Path, text: str) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, "utf-8")

    def _relinked(self, page: Path, copy: Path) -> str:
        def replace(link: re.Match[str]) -> str:
            if link[1] is None:
                return link[0]
            target = Path(os.path.normpath(page.parent / link[1]))
            # Sphinx would accept a generated page, or a name without .md. GitHub has neither.
            if not (target.exists() and target.is_relative_to(self._root)):
                name = page.relative_to(self._root)
                self.faults.append(f"{name}: {link[1]} is not in the checkout")
                return link[0]
            return os.path.relpath(self._counterpart(target), copy.parent)

        return LINK.sub(replace, page.read_text("utf-8"))

    def _counterpart(self, target: Path) -> Path:
        name = target.relative_to(self._root)
        same = self._folder / name
        if target in self._pages:
            return self._pages[target]
        if target.suffix in COPIED:
            same.parent.mkdir(parents=True, exist_ok=True)
            return Path(shutil.copyfile(target, same))
        in_gallery = same / "index.md" if target.is_dir() else same.with_suffix(".md")
        if name.is_relative_to("docs/examples") and in_gallery.exists():
            return in_gallery
        return self._listing(target, name)

    def _listing(self, target: Path, name: Path) -> Path:
        page = self._folder / "source" / f"{name}.md"
        if target.is_dir():
            inside = sorted(one.name for one in target.iterdir() if one.name[0] not in "._")
            body = "\n".join(f"- `{one}`" for one in inside)
        else:
            language = LANGUAGES.get(target.suffix, "text")
            body = f"`````{language}\n{target.read_text('utf-8', 'replace')}\n`````"
        self._write(page, f"---\norphan: true\nnosearch: true\n---\n# `{name}`\n\n{body}\n")
        return page


def write(root: Path, stage: Path, navigation: Mapping[str, Sequence[str]]) -> list[str]:
    """Returns the faults. The gallery must be there, since links to the examples lead to it."""
    copies = Stage(root, stage)
    copies.copy_pages()
    with (stage / "index.md").open("a", encoding="utf-8") as front:
        for caption, entries in navigation.items():
            lines = ["```{toctree}", ":hidden:", f":caption: {caption}", *entries, "```"]
            front.write("\n" + "\n".join(lines) + "\n")
    return copies.faults
