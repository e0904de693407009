"""Runs every linter over the whole tree. Usage: lint.py BUILD_DIR [FILE...]"""

import json
import os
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


def tidy_commands(build: str, chosen: list[str]) -> list[list[str]]:
    nvcc = shutil.which("nvcc")
    database = (Path(build) / "lint/compile_commands.json").read_text()
    commands = []
    for path in chosen or files_ending(".cpp", ".cu"):
        command = ["clang-tidy-22", "--quiet", path]
        if path.endswith(".cu") and nvcc:
            commands.append([*command, "--", *cuda_flags(nvcc)])
        elif path.startswith("host/python/"):
            commands.append([*command, "--", *binding_flags()])
        elif path.endswith(".cpp") and (nvcc or f'{path}"' in database):
            commands.append([*command, "-p", f"{build}/lint"])
        else:
            print(f"{path} is not linted without the CUDA toolkit")
    return commands


def drop_repeats(database: Path) -> None:
    """The sanitized programs compile most files again, and each entry would be linted."""
    entries = json.loads(database.read_text())
    first = {entry["file"]: entry for entry in reversed(entries)}
    database.write_text(json.dumps(list(first.values())))


def main() -> int:
    build, *chosen = sys.argv[1:]
    drop_repeats(Path(build) / "lint/compile_commands.json")
    python = [sys.executable, "-m"]
    commands = [
        ["clang-format-22", "--dry-run", "--Werror", *files_ending(".cpp", ".hpp", ".cu", ".cuh")],
        [*python, "ruff", "check", *files_ending(".py", ".pyi")],
        [*python, "ruff", "format", "--check", *files_ending(".py", ".pyi")],
        [*python, "mypy"],
        *tidy_commands(build, chosen),
    ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = list(pool.map(passes, commands)).count(False)
    print(f"{len(commands) - failures} of {len(commands)} checks passed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
