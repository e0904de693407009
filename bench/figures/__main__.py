import argparse
import json
import warnings
from pathlib import Path

from matplotlib import pyplot

import sower
from bench import machine
from bench.figures import convergence, pictures
from bench.programs import BUILD

DRAWINGS = (
    pictures.plans,
    pictures.measures,
    convergence.gradient_norms,
    convergence.bounds,
    convergence.step_times,
    pictures.deconvolution,
    pictures.interpolation,
)


def main() -> None:
    names = [drawing.__name__ for drawing in DRAWINGS]
    parser = argparse.ArgumentParser(prog="./run figures")
    parser.add_argument("names", nargs="*", help="any of " + ", ".join(names))
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to check that it works")
    parser.add_argument("--out", type=Path, default=BUILD / "figures")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(names):
        parser.error(f"there is no figure {min(unknown)}")
    arguments.out.mkdir(parents=True, exist_ok=True)
    # Most runs here are stopped at a number of steps on purpose.
    warnings.simplefilter("ignore", sower.SowerWarning)
    for name, drawing in zip(names, DRAWINGS, strict=True):
        if name in (arguments.names or names):
            figure = pyplot.figure(layout="constrained")
            numbers = drawing(figure, arguments.quick)
            figure.savefig(arguments.out / f"{name}.png", dpi=90)
            described = {"machine": machine.describe(), "results": numbers}
            (arguments.out / f"{name}.json").write_text(json.dumps(described, indent=1))
            print(arguments.out / f"{name}.png", json.dumps(numbers), flush=True)


if __name__ == "__main__":
    main()
