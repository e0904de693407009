import argparse
import json
import tempfile
from pathlib import Path

from bench.peers import against_pandas, against_pot, real_files

MADE_UP = (
    against_pot.estimator,
    against_pot.python_calls,
    against_pot.barycenter,
    against_pandas.tables,
)
REAL = (real_files.galaxies, real_files.cities, real_files.cytometry)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run peers", description="Prints one JSON line a case.")
    parser.add_argument("--data", type=Path, help="the folder of the real files")
    parser.add_argument("names", nargs="*", help=" ".join(case.__name__ for case in MADE_UP + REAL))
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - {case.__name__ for case in MADE_UP + REAL}:
        parser.error(f"there is no case {min(unknown)}")
    for case in MADE_UP + REAL:
        if arguments.names and case.__name__ not in arguments.names:
            continue
        if case in REAL and arguments.data is None:
            print(json.dumps({case.__name__: "not run without --data"}))
            continue
        with tempfile.TemporaryDirectory() as scratch:
            figures = case(arguments.data if case in REAL else Path(scratch))
        print(json.dumps({case.__name__: figures}), flush=True)


if __name__ == "__main__":
    main()
