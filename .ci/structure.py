"""Finds circles among files, folders and Python modules, files that do not compile alone, and
Linux's own calls outside their file.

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
from collections import deque
from collections.abc import Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from importlib.util import resolve_name
from itertools import pairwise
from pathlib import Path

from lint import FOLDERS, ROOT, binding_flags, compiled_as, cuda_flags

SUFFIXES = (".cpp", ".hpp", ".cu", ".cuh")
PACKAGE = "host/python/sower"
PLATFORM = "kernels/platform.hpp"
LINUX_ONLY = re.compile(
    r'__linux__|"/(?:proc|sys)/|<(?:linux/|sys/(?:auxv|prctl|sysinfo|syscall))|\bMADV_HUGE'
    r"|\b(?:sched_[gs]etaffinity|pthread_\w+_np|memfd_create|getrandom|O_TMPFILE)\b"
)
# The build reports the warnings.
CLANG = ["clang++-22", "-w", "-ferror-limit=3"]
# GoogleTest, CLI11 and the like each take about as long to read as this many other headers.
WEIGHT_OF_LARGE_LIBRARY = 30

Graph = Mapping[str, Iterable[str]]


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
            elif depth == 0:
                self._libraries[file].add(name)

    def surely_read(self, file: str) -> set[str]:
        return set(reachable(self._sure_includes, file))

    def weight(self, file: str) -> int:
        """Roughly the time to read it, with what it includes."""
        read = {file, *self.surely_read(file)}
        libraries = {name for one in read for name in self._libraries[one]}
        return len(read) + sum(WEIGHT_OF_LARGE_LIBRARY if "/" in name else 1 for name in libraries)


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


def linux_calls(tree: Tree) -> list[str]:
    """Tests and benchmarks may need Linux."""
    shipped = (file for file in tree.files if file.startswith(("include/", "kernels/", "host/")))
    return [
        f"{file} has {found[0]}, which belongs in {PLATFORM}"
        for file in shipped
        if file != PLATFORM and (found := LINUX_ONLY.search((tree.root / file).read_text()))
    ]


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


def clang_errors(arguments: list[str], root: Path) -> str:
    done = subprocess.run([*CLANG, *arguments], cwd=root, capture_output=True, text=True)
    return "" if done.returncode == 0 else done.stderr or f"exit status {done.returncode}"


def starting_headers(tree: Tree, files: Iterable[str]) -> dict[str, str | None]:
    """For each file, from the lightest, the heaviest header that it is sure to read.

    Most of a file's time goes to headers. One precompiled header for every file would hide a
    missing include, so each starts only from one that it reads anyway.
    """
    weights = {file: tree.weight(file) for file in files}
    starts: dict[str, str | None] = {}
    for file in sorted(weights, key=weights.__getitem__):
        # Clang's CUDA mode cannot use a header that was precompiled as C++.
        usable = [
            header
            for header in sorted(tree.surely_read(file) & starts.keys())
            if header.endswith(".cuh" if file.endswith((".cu", ".cuh")) else ".hpp")
            and not header.endswith("-inl.hpp")
        ]
        starts[file] = max(usable, key=weights.__getitem__, default=None)
    return starts


def files_that_need_others(tree: Tree, flags: Mapping[str, list[str]]) -> list[str]:
    """Each file is a translation unit of its own. Highway's -inl.hpp take the static target."""
    starts = starting_headers(tree, flags)
    needed = set(starts.values())
    errors: dict[str, Future[str]] = {}
    cores = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(cores) as pool:

        def precompiled(header: str) -> Path:
            return Path(scratch, header.replace("/", "-") + ".pch")

        def check(file: str) -> str:
            arguments = ["-fsyntax-only", *flags[file]]
            if (start := starts[file]) and not errors[start].result():
                arguments += ["-include-pch", str(precompiled(start))]
            if file not in needed:
                return clang_errors([*arguments, file], tree.root)
            # As the main file, a header would lose its #pragma once.
            source = precompiled(file).with_suffix(".hpp")
            source.write_text(f'#include "{tree.root / file}"\n')
            for option in ("-emit-pch", "-fpch-instantiate-templates", "-o", precompiled(file)):
                arguments += ["-Xclang", str(option)]
            return clang_errors([*arguments, str(source)], tree.root)

        for file in starts:
            errors[file] = pool.submit(check, file)
        found = {file: errors[file].result() for file in sorted(errors)}
    return [f"{file} does not compile alone:\n{found[file]}" for file in found if found[file]]


def built_alone(build: Path) -> set[Path]:
    """The sources that the build itself compiles without a neighbour."""
    return {source for source, unit in compiled_as(build).items() if source == unit.resolve()}


def find_faults(root: Path, build: Path, chosen: list[str]) -> list[str]:
    tree = Tree(root)
    flags = flags_of_files(tree, build)
    known = built_alone(build)
    wanted = chosen or [file for file in flags if root / file not in known]
    flags = {file: flags[file] for file in flags if file in wanted}
    return [
        *include_circles(tree),
        *folder_circles(tree),
        *import_circles(root / PACKAGE),
        *linux_calls(tree),
        *files_that_need_others(tree, flags),
    ]


def main() -> int:
    build, *chosen = sys.argv[1:]
    faults = find_faults(ROOT, Path(build), chosen)
    print(*faults, f"{len(faults)} faults in the structure", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
