import argparse
import sys
from pathlib import Path

from bench.honesty import run
from bench.honesty.problems import KINDS
from bench.timing import Figures


def print_table(rows: dict[str, Figures]) -> None:
    width, keys = max(map(len, rows), default=0), next(iter(rows.values()), {})
    print("\n" + " " * width, *(f"{key:>9}" for key in keys))
    for name, row in rows.items():
        cells = (f"{round(value, 3):>{max(len(key), 9)}.6g}" for key, value in row.items())
        print(name.ljust(width), *cells)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.honesty")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=run.COUNT, help="how many seeds")
    parser.add_argument("--kind", choices=KINDS, help="only the seeds that give this problem")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the dense answers")
    arguments = parser.parse_args()
    seeds = range(arguments.first, arguments.first + arguments.count)
    outcomes = run.run(seeds, arguments.kind, arguments.cache)
    if not outcomes:
        sys.exit("None of these seeds gives such a problem; raise --count")
    print_table(run.by_number(outcomes))
    print_table(run.by_kind(outcomes))
    sys.exit(0 if run.meets_targets(run.tally(outcomes)) else 1)


if __name__ == "__main__":
    main()
