"""The compiled programs in the build folder."""

import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

BUILD = Path(os.environ.get("SOWER_BUILD_DIR", "build")).resolve()


def run_command(*arguments: object, launcher: Sequence[str] = ()) -> float:
    """Runs the sower command. Returns the peak memory of its largest process, in MB."""
    timed = ["/usr/bin/time", "-f", "peak %M", str(BUILD / "bin/sower")]
    command = [*launcher, *timed, *map(str, arguments), "--quiet"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return max(map(int, re.findall(r"peak (\d+)", done.stderr))) * 1024 / 1e6
