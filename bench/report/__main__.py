"""Makes a run the published one: the manual's page, its plots and the README's headlines."""

import argparse
import shutil
from pathlib import Path

from bench.report.folder import write_report
from bench.report.headlines import with_headlines
from bench.report.results import Results

ROOT = Path(__file__).resolve().parents[2]
PUBLISHED = ROOT / "bench/results.json"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.report", description=__doc__)
    parser.add_argument("results", nargs="?", type=Path, default=PUBLISHED, help="a results.json")
    given = parser.parse_args().results
    run = Results(given)
    write_report(run, ROOT / "docs")
    readme = ROOT / "README.md"
    readme.write_text(with_headlines(readme.read_text("utf-8"), run), "utf-8")
    if given.resolve() != PUBLISHED:
        shutil.copyfile(given, PUBLISHED)


if __name__ == "__main__":
    main()
