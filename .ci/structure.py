"""Finds circles among files, folders and Python modules, and files that do not compile alone.

Usage: structure.py BUILD_DIR [FILE...]. Given files, it compiles only those.
"""

import ast
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, deque
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from importlib.util import resolve_name
from itertools import pairwise
from pathlib import Path

from lint import FOLDERS, ROOT, binding_flags, compiled_as, cuda_flags

SUFFIXES = (".cpp", ".hpp", ".cu", ".cuh")
PACKAGE = "host/python/sower"
# The build reports the warnings.
CLANG = ["clang++-22", "-w", "-ferror-limit=3"]
# Making a precompiled header costs about what it saves this many files.
FILES_TO_REPAY_PRECOMPILING = 3

Graph = Mapping[str, Iterable[str]]
Headers = frozenset[str]


def reachable(graph: Graph, start: str) -> dict[str, str]:
    """Each node, with the one before it on a shortest path. `start` is there only on a circle."""
    before: dict[str, str] = {}
    queue = deque([start])
    while queue:
        node = queue.popleft()
        for following in sorted(set(graph.get(node, ())) - before.keys()):
            before[following] = node
            queue.append(following)
    return before


def circles(graph: Graph) -> list[list[str]]:
    """The shortest through each node that is on one. Each ends where it starts."""
    found: dict[frozenset[str], list[str]] = {}
    for start in sorted(graph):
        before = reachable(graph, start)
        if start in before:
            path = [before[start], start]
            while path[0] != start:
                path.insert(0, before[path[0]])
            found.setdefault(frozenset(path), path)
    return list(found.values())


class Tree:
    """The C++ files, by their paths from the root, and what they include."""

    def __init__(self, root: Path) -> None:
        self.root = root
        paths = (path for folder in FOLDERS for path in (root / folder).rglob("*"))
        self.files = sorted(str(p.relative_to(root)) for p in paths if p.suffix in SUFFIXES)
        self.includes: dict[str, set[str]] = {file: set() for file in self.files}
        # These two leave out what is under an #if, which the compiler may never read.
        self._sure_includes: dict[str, set[str]] = {file: set() for file in self.files}
        self._libraries: dict[str, set[str]] = {file: set() for file in self.files}
        for file in self.files:
            self._read(file)

    def _read(self, file: str) -> None:
        depth = 0
        text = (self.root / file).read_text()
        for directive, name in re.findall(r'^\s*#\s*(\w+)[ \t]*(?:["<](.+?)[">])?', text, re.M):
            depth += directive.startswith("if") - (directive == "endif")
            if directive != "include" or not name:
                continue
            places = (os.path.normpath(Path(at, name)) for at in (Path(file).parent, "", "include"))
            if own := next((place for place in places if place in self.includes), None):
                self.includes[file].add(own)
                if depth == 0:
                    self._sure_includes[file].add(own)
            elif depth == 0 and re.fullmatch(r"\w+|gtest/gtest.h|gmock/gmock.h", name):
                self._libraries[file].add(name)

    def library_headers(self, file: str) -> Headers:
        """Those of the standard library and GoogleTest that compiling the file is sure to read."""
        read = {file, *reachable(self._sure_includes, file)}
        return frozenset(name for one in read for name in self._libraries[one])


def include_circles(tree: Tree) -> list[str]:
    return [f"a circle of includes: {' -> '.join(path)}" for path in circles(tree.includes)]


def folder_of(file: str) -> str:
    """Each folder in host/ is a layer, and each other top folder is one as a whole."""
    return str(Path(file).parent) if file.startswith("host/") else Path(file).parts[0]


def folder_circles(tree: Tree) -> list[str]:
    causes: dict[str, dict[str, list[str]]] = {}
    for file, included in tree.includes.items():
        for other in sorted(included):
            if folder_of(other) != folder_of(file):
                steps = causes.setdefault(folder_of(file), {})
                steps.setdefault(folder_of(other), []).append(f"{file} includes {other}")
    faults = []
    for path in circles(causes):
        lines = [f"a circle of folders: {' -> '.join(path)}"]
        for first, *others in (causes[a][b] for a, b in pairwise(path)):
            lines.append(f"  {first}" + (f", and {len(others)} more" if others else ""))
        faults.append("\n".join(lines))
    return faults


def import_circles(package: Path) -> list[str]:
    """Imports within functions and under TYPE_CHECKING count too."""
    modules = {
        path: ".".join(path.relative_to(package.parent).with_suffix("").parts)
        for path in package.rglob("*")
        if path.suffix in (".py", ".pyi")
    }
    graph: dict[str, set[str]] = {
        name.removesuffix(".__init__"): set() for name in modules.values()
    }
    for path, name in modules.items():
        imported = graph[name.removesuffix(".__init__")]
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                imported.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), name.rpartition(".")[0])
                members = (f"{base}.{alias.name}" for alias in node.names)
                imported.update(member if member in graph else base for member in members)
    return [f"a circle of imports: {' -> '.join(path)}" for path in circles(graph)]


def built_flags(tree: Tree, build: Path) -> dict[str, list[str]]:
    """For each C++ source that the build compiles, the flags that bear on what it means."""
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]): entry["command"] for entry in reversed(entries)}
    flags = {}
    for source, unit in compiled_as(build).items():
        file = os.path.relpath(source, tree.root)
        if file in tree.includes and file.endswith(".cpp"):
            words = shlex.split(commands[unit].replace("-isystem ", "-isystem"))
            flags[file] = [word for word in words if word.startswith(("-D", "-I", "-isystem"))]
    return flags


def flags_of_files(tree: Tree, build: Path) -> dict[str, list[str]]:
    """A header takes the flags of the nearest source, among those that include it if any does."""
    nvcc = shutil.which("nvcc")
    built = built_flags(tree, build)
    read_by = {source: reachable(tree.includes, source) for source in built}
    flags = {}
    for file in tree.files:
        users = [source for source in built if source == file or file in read_by[source]]
        if file.endswith((".cu", ".cuh")) and nvcc:
            flags[file] = cuda_flags(nvcc)
        elif file.startswith("host/python/"):
            flags[file] = ["-x", "c++", *binding_flags()]
        elif file.endswith(("cpp", "hpp")) and (users or nvcc):
            nearest = max(users or built, key=lambda one: len(os.path.commonpath([one, file])))
            flags[file] = ["-x", "c++", "-std=c++20", *built[nearest]]
        else:
            print(f"{file} is not compiled without the CUDA toolkit")
    return flags


def sets_to_precompile(wanted: Iterable[Headers]) -> list[Headers]:
    """Sets of library headers, chosen greedily so that most files read nearly all of one.

    Most of a file's time goes to these headers. One precompiled header for every file would hide a
    missing include, so a file gets only a set that it reads anyway.
    """
    counts = Counter(wanted)
    candidates = sorted({one & other for one in counts for other in counts}, key=sorted)
    covered = dict.fromkeys(counts, 0)

    def gain(headers: Headers) -> int:
        users = (one for one in counts if headers <= one)
        saved = sum(counts[one] * max(0, weight(headers) - covered[one]) for one in users)
        return saved - FILES_TO_REPAY_PRECOMPILING * weight(headers)

    chosen = []
    while candidates and gain(best := max(candidates, key=gain)) > 0:
        chosen.append(best)
        covered |= {one: max(covered[one], weight(best)) for one in counts if best <= one}
    return chosen


def weight(headers: Headers) -> int:
    """Roughly the time to read them, in which GoogleTest counts as thirty standard headers."""
    return len(headers) + 30 * any("/" in name for name in headers)


def clang_errors(arguments: list[str], root: Path) -> str:
    done = subprocess.run([*CLANG, *arguments], cwd=root, capture_output=True, text=True)
    return "" if done.returncode == 0 else done.stderr or f"exit status {done.returncode}"


def files_that_need_others(tree: Tree, flags: Mapping[str, list[str]]) -> list[str]:
    """Each file is a translation unit of its own. Highway's -inl.hpp take the static target."""
    # Clang's CUDA mode cannot use a header that was precompiled as C++.
    wanted = {file: tree.library_headers(file) for file in flags if "cuda" not in flags[file]}
    cores = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(cores) as pool:
        sets = sets_to_precompile(wanted.values())
        precompiled = {headers: f"{scratch}/{k}.pch" for k, headers in enumerate(sets)}

        def precompile(headers: Headers) -> str:
            source = Path(precompiled[headers]).with_suffix(".hpp")
            source.write_text("".join(f"#include <{name}>\n" for name in sorted(headers)))
            options = ["-std=c++20", "-fpch-instantiate-templates", "-o", precompiled[headers]]
            return clang_errors([*options, str(source)], tree.root)

        def check(file: str) -> str:
            usable = [headers for headers in sets if headers <= wanted.get(file, frozenset())]
            start = ["-include-pch", precompiled[max(usable, key=weight)]] if usable else []
            errors = clang_errors(["-fsyntax-only", *flags[file], *start, file], tree.root)
            return errors and f"{file} does not compile alone:\n{errors}"

        return [*filter(None, pool.map(precompile, sets))] or [
            *filter(None, pool.map(check, flags))
        ]


def find_faults(root: Path, build: Path, chosen: list[str]) -> list[str]:
    tree = Tree(root)
    flags = flags_of_files(tree, build)
    flags = {file: flags[file] for file in flags if file in chosen or not chosen}
    return [
        *include_circles(tree),
        *folder_circles(tree),
        *import_circles(root / PACKAGE),
        *files_that_need_others(tree, flags),
    ]


def main() -> int:
    build, *chosen = sys.argv[1:]
    faults = find_faults(ROOT, Path(build), chosen)
    print(*faults, f"{len(faults)} faults in the structure", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
