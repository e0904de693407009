"""Two peaks, recovered from noise that merges them.

The true values have two peaks, and each is seen through Gaussian noise. The observations' histogram
has one. `deconvolve` finds both again, from a million observations or from N.

Usage: deconvolution.py OUT.png [N]
"""

import sys
from typing import Any

import numpy as np
from matplotlib import pyplot

import sower


def draw(figure: Any, count: int) -> dict[str, float]:
    """Returns each curve's distance from the truth in L1."""
    random = np.random.default_rng(0)
    truth = np.where(random.random(count) < 0.4, -1.0, 1.0) + 0.45 * random.normal(size=count)
    observed = truth + random.normal(size=count)

    edges = np.linspace(-6, 6, 301)
    grid = (edges[1:] + edges[:-1]) / 2
    # Maximum likelihood, at eta = 0, is a few spikes. A little eta turns them into a density.
    fit = sower.deconvolve(observed, 1.0, grid, eta=0.003, tolerance=1e-5)
    exact = np.histogram(truth, edges)[0] / count
    curves = {"raw histogram": np.histogram(observed, edges)[0] / count, "deconvolved": fit.weights}

    figure.set_size_inches(7, 3.2)
    axes = figure.subplots()
    axes.fill_between(grid, exact, color="0.85", label="truth")
    for name, masses in curves.items():
        axes.plot(grid, masses, label=name)

    axes.set(xlim=(-5, 5), yticks=[])
    axes.legend()
    return {name: float(np.abs(masses - exact).sum()) for name, masses in curves.items()}


def main() -> None:
    figure = pyplot.figure(layout="constrained")
    for name, distance in draw(figure, int(sys.argv[2]) if len(sys.argv) > 2 else 10**6).items():
        print(f"{name}: {distance:.3f} from the truth in L1")
    figure.savefig(sys.argv[1], dpi=100)


if __name__ == "__main__":
    main()
