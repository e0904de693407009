"""Builds the manual's site. It fails on a name with no description, and on a broken link."""

import argparse
import os
import sys
from pathlib import Path

from docs.site.build import build


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m docs.site", description=__doc__)
    default = Path(os.environ.get("SOWER_BUILD_DIR") or "build", "docs")
    parser.add_argument(
        "--out", type=Path, default=default, metavar="FOLDER", help="default: %(default)s"
    )
    parser.add_argument(
        "--skip-examples",
        action="store_true",
        help="do not run the examples, so that the gallery has no pictures or output",
    )
    arguments = parser.parse_args()
    root = Path(__file__).resolve().parents[2]
    if faults := build(root, arguments.out.resolve(), not arguments.skip_examples):
        sys.exit("\n".join(faults))
    print(f"The manual is at {arguments.out / 'index.html'}")


if __name__ == "__main__":
    main()
