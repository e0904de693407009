"""The `sower` command."""

import os
import sys
from pathlib import Path


def main() -> None:
    program = Path(__file__).parent / "bin" / "sower"
    os.execv(program, ["sower", *sys.argv[1:]])


if __name__ == "__main__":
    main()
