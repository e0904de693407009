import os
import platform
import re
import shutil
import subprocess
from importlib import metadata
from pathlib import Path
from typing import Any

PACKAGES = (
    "sower",
    "numpy",
    "pandas",
    "pot",
    "jax",
    "ott-jax",
    "torch",
    "geomloss",
    "pykeops",
    "flash-sinkhorn",
    "cytopt",
    "cvxpy",
)
#: From the widest, with their flags in /proc/cpuinfo.
SIMD = {"AVX-512": "avx512f", "AVX2": "avx2", "NEON": "asimd"}


def _first_line(*command: str) -> str:
    found = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    return found.partition("\n")[0]


def describe() -> dict[str, Any]:
    """The hardware and the versions, for a results file."""
    processor = Path("/proc/cpuinfo").read_text()
    model = re.search(r"model name\s*: (.*)", processor)
    gpus = ""
    if shutil.which("nvidia-smi"):
        query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
        gpus = subprocess.run(query, capture_output=True, text=True, check=False).stdout
    installed = {found.name.lower(): found.version for found in metadata.distributions()}
    return {
        "cpu": model[1] if model else platform.machine(),
        "simd": next((name for name in SIMD if SIMD[name] in processor.split()), "unknown"),
        "cores": len(os.sched_getaffinity(0)),
        "gpus": gpus.splitlines(),
        "system": platform.freedesktop_os_release()["PRETTY_NAME"],
        "compiler": _first_line("c++", "--version"),
        "commit": _first_line("git", "rev-parse", "--short", "HEAD"),
        "python": platform.python_version(),
        "versions": {name: installed[name] for name in PACKAGES if name in installed},
    }
