import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from bench import auto_choice, cliffs, machine, operators, plan_calls, plots, ranks, small_solves
from bench.honesty.run import honesty_of_every_number
from bench.peers import (
    against_mixsqp,
    against_pandas,
    against_pot,
    batches,
    race,
    real_files,
    semi_discrete,
    training,
    unbalanced,
)
from bench.programs import BUILD
from bench.timing import Figures

MADE_UP = (
    against_pot.estimator,
    against_pot.python_calls,
    small_solves.small_solves,
    plan_calls.plan_calls,
    operators.proven_million,
    operators.two_million,
    operators.transport_growth,
    operators.many_dimensions,
    operators.minibatch,
    operators.plan_product,
    auto_choice.auto_on_clouds,
    against_pot.barycenter,
    against_pandas.tables,
    ranks.ranks,
)
REAL = (real_files.galaxies, real_files.cities, real_files.cytometry)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./run bench")
    parser.add_argument("pattern", nargs="?", default=".", help="only the names that it matches")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to check that it works")
    parser.add_argument("--data", type=Path, help="the real files that docs/benchmarks.md names")
    parser.add_argument("--out", type=Path, default=BUILD / "benchmarks")
    return parser.parse_args()


def in_scratch(case: Callable[[Path], Figures]) -> Figures:
    with tempfile.TemporaryDirectory() as scratch:
        return case(Path(scratch))


def compiled_cases(arguments: argparse.Namespace) -> dict[str, Any]:
    """Google Benchmark's own JSON, as each case's counters."""
    program = [str(BUILD / "bench/sower_bench"), f"--benchmark_filter={arguments.pattern}"]
    program += ["--quick"] * arguments.quick
    if not subprocess.run([*program, "--benchmark_list_tests"], capture_output=True).stdout:
        return {}
    with tempfile.NamedTemporaryFile("r") as file:
        subprocess.run([*program, f"--benchmark_out={file.name}"], check=True)
        found = json.load(file)
    own = ("real_time", "cpu_time")
    return {
        case["name"].removesuffix("/iterations:1"): {
            key: value for key, value in case.items() if isinstance(value, float) and key not in own
        }
        for case in found["benchmarks"]
    }


def python_cases(arguments: argparse.Namespace) -> dict[str, Callable[[], Any]]:
    problems = race.QUICK_PROBLEMS if arguments.quick else race.PROBLEMS
    if arguments.data:
        problems += race.real_problems(arguments.data)
    cases: dict[str, Callable[[], Any]] = {
        f"race/{problem.name}": partial(race.race, problem) for problem in problems
    }
    if not arguments.quick:
        cases |= {case.__name__: partial(in_scratch, case) for case in MADE_UP}
        for module in (unbalanced, batches, semi_discrete, training, against_mixsqp, cliffs):
            cases |= module.CASES
        cases[honesty_of_every_number.__name__] = honesty_of_every_number
    if arguments.data:
        cases |= {case.__name__: partial(case, arguments.data) for case in REAL}
    return {name: case for name, case in cases.items() if re.search(arguments.pattern, name)}


def main() -> None:
    arguments = parse()
    arguments.out.mkdir(parents=True, exist_ok=True)
    path = arguments.out / ("quick.json" if arguments.quick else "results.json")
    described = machine.describe()
    # A run of some cases keeps the others, if they are of the same machine and versions.
    earlier = json.loads(path.read_text()) if path.exists() and not arguments.quick else {}
    results = earlier["results"] if earlier.get("machine") == described else {}

    def record(found: dict[str, Any]) -> None:
        results.update(found)
        path.write_text(json.dumps({"machine": described, "results": results}, indent=1))

    compiled, cases = compiled_cases(arguments), python_cases(arguments)
    if not compiled and not cases:
        sys.exit(f"No benchmark matches {arguments.pattern}")
    record(compiled)
    for name, case in cases.items():
        record({name: case()})
        print(name, json.dumps(results[name]), flush=True)
    plots.draw_all(results, arguments.out)
    print(f"The figures are in {path}, with their plots beside it.")
    if failed := race.failures(results):
        sys.exit(f"These ended with an error: {', '.join(failed)}")


if __name__ == "__main__":
    main()
