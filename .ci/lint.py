"""Runs every linter over the whole tree. Usage: lint.py BUILD_DIR [FILE...]"""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nanobind

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = ("include", "kernels", "host", "tests", "bench", "docs", ".ci")


def files_ending(*suffixes: str) -> list[str]:
    found = (path for folder in FOLDERS for path in (ROOT / folder).rglob("*"))
    return sorted(str(path.relative_to(ROOT)) for path in found if path.suffix in suffixes)


def passes(command: list[str]) -> bool:
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout + done.stderr, flush=True)
    return done.returncode == 0


def cuda_flags(nvcc: str) -> list[str]:
    """Clang cannot read nvcc's own flags from the compilation database."""
    toolkit = Path(nvcc).resolve().parent.parent
    return [
        *("-x", "cuda", "--cuda-host-only", "-nocudalib", "-Wno-unknown-cuda-version"),
        *(f"--cuda-path={toolkit}", f"-isystem{toolkit}/include/cccl"),
        *("-std=c++20", "-I.", "-Iinclude"),
    ]


def binding_flags() -> list[str]:
    """The wheel has a build of its own."""
    headers = (nanobind.include_dir(), sysconfig.get_path("include"))
    return ["-std=c++20", "-I.", "-Iinclude", *(f"-isystem{folder}" for folder in headers)]


def compiled_as(build: Path) -> dict[Path, Path]:
    """For each source, the file that the build first compiles it in: its own, or a joined one.

    The sanitized programs compile most files again, so a database without repeats is written too.
    """
    entries = json.loads((build / "compile_commands.json").read_text())
    first = {entry["file"]: entry for entry in reversed(entries)}
    for entry in first.values():
        # Clang refuses the flags of GCC's scheduler.
        entry["command"] = re.sub(r" -fsched\S*", "", entry["command"])
    (build / "lint").mkdir(exist_ok=True)
    (build / "lint/compile_commands.json").write_text(json.dumps(list(first.values())))
    units: dict[Path, Path] = {}
    for unit in (Path(entry["file"]) for entry in entries):
        joined = unit.parent.name == "Unity"
        for source in re.findall(r'#include "(.*)"', unit.read_text()) if joined else [unit]:
            units.setdefault(Path(source).resolve(), unit)
    return units


def tidy_commands(build: Path, chosen: list[str]) -> list[list[str]]:
    nvcc = shutil.which("nvcc")
    units = compiled_as(build)
    tidy = ["clang-tidy-22", "--quiet", "--config-file=.clang-tidy"]
    commands = []
    for path in chosen or files_ending(".cpp", ".cu"):
        source = ROOT / path
        if path.endswith(".cu") and nvcc:
            commands.append([*tidy, path, "--", *cuda_flags(nvcc)])
        elif path.startswith("host/python/"):
            commands.append([*tidy, path, "--", *binding_flags()])
        elif path.endswith(".cpp") and (nvcc or source in units):
            unit = units.get(source, source)
            # A joined file is made of includes of sources.
            allowed = ["--checks=-bugprone-suspicious-include"] if unit != source else []
            command = [*tidy, *allowed, str(unit), "-p", str(build / "lint")]
            if command not in commands:
                commands.append(command)
        else:
            print(f"{path} is not linted without the CUDA toolkit")
    # Joined files first, or one core would be left with one of them.
    return sorted(commands, key=lambda command: not any("/Unity/" in word for word in command))


def main() -> int:
    build, *chosen = sys.argv[1:]
    python = [sys.executable, "-m"]
    commands = [
        ["clang-format-22", "--dry-run", "--Werror", *files_ending(".cpp", ".hpp", ".cu", ".cuh")],
        [*python, "ruff", "check", *files_ending(".py", ".pyi")],
        [*python, "ruff", "format", "--check", *files_ending(".py", ".pyi")],
        [*python, "mypy"],
        *tidy_commands(Path(build), chosen),
    ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = list(pool.map(passes, commands)).count(False)
    print(f"{len(commands) - failures} of {len(commands)} checks passed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
