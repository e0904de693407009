import argparse
import json
import math
import re
import sys
import time
import traceback
from datetime import date
from pathlib import Path
from typing import Any

from bench import machine
from bench.cases import every_case
from bench.peers import race
from bench.programs import BUILD
from bench.report.folder import write_report
from bench.report.results import Results


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./run bench")
    parser.add_argument("pattern", nargs="?", default=".", help="only the names that it matches")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to check that it works")
    parser.add_argument("--data", type=Path, help="the real files that the manual names")
    parser.add_argument("--minutes", type=float, default=math.inf, help="start no case after this")
    parser.add_argument("--out", type=Path, default=BUILD / "benchmarks")
    return parser.parse_args()


def main() -> None:
    arguments = parse()
    cases = every_case(arguments.quick, arguments.data)
    chosen = [name for name in cases if re.search(arguments.pattern, name)]
    if not chosen:
        sys.exit(f"No benchmark matches {arguments.pattern}")
    arguments.out.mkdir(parents=True, exist_ok=True)
    path = arguments.out / ("quick.json" if arguments.quick else "results.json")
    results: dict[str, Any] = {}
    seconds: dict[str, float] = {}
    failed: dict[str, str] = {}
    run = {"date": date.today().isoformat(), "machine": machine.describe(), "cases": [*cases]}
    run |= {"seconds": seconds, "failed": failed, "results": results}
    for name in chosen:
        if sum(seconds.values()) > 60 * arguments.minutes:
            break
        start = time.monotonic()
        try:
            results[name] = cases[name]()
            print(name, json.dumps(results[name]), flush=True)
        except Exception as error:  # one case must not cost the hours of the others
            traceback.print_exc()
            failed[name] = repr(error)
        seconds[name] = time.monotonic() - start
        path.write_text(json.dumps(run, indent=1))
    page = write_report(Results(path), arguments.out)
    print(f"The figures are in {path}, and their tables and plots in {page}.")
    if failures := [*failed, *race.failures(results)]:
        sys.exit(f"These ended with an error: {', '.join(failures)}")


if __name__ == "__main__":
    main()
