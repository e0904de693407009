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
)


def describe() -> dict[str, Any]:
    """The hardware and the versions, for a results file."""
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    gpus = ""
    if shutil.which("nvidia-smi"):
        query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
        gpus = subprocess.run(query, capture_output=True, text=True, check=False).stdout
    installed = {found.name.lower(): found.version for found in metadata.distributions()}
    return {
        "cpu": model[1] if model else platform.machine(),
        "cores": len(os.sched_getaffinity(0)),
        "gpus": gpus.splitlines(),
        "python": platform.python_version(),
        "versions": {name: installed[name] for name in PACKAGES if name in installed},
    }
