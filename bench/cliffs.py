"""How a deconvolution's time and memory follow its size, its noise and its dimension."""

import json
import subprocess
import sys
import time
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

import sower
from bench.likelihoods import components, densities

Figures = dict[str, Any]

#: The number of atoms and of rounds varies with the data, so a time is the median over these.
SEEDS = 3
GRID_POINTS = 300


def observations(noise: str, count: int, dimension: int, scale: float, seed: int) -> dict[str, Any]:
    """Gaussian truths are five atoms, blurred; a third of the rates are 0."""
    random = np.random.default_rng(seed)
    shape = (count, dimension)
    centres = 2 * np.random.default_rng(dimension).normal(size=(5, dimension))
    truth = centres[random.integers(5, size=count)] + 0.3 * random.normal(size=shape)
    rates = random.gamma(2, 2, count) * (random.random(count) < 0.7)
    if noise in ("sigma", "sigmas"):
        sigma = scale * (1 if noise == "sigma" else random.uniform(0.5, 1.5, shape))
        return {"source": truth + sigma * random.normal(size=shape), "sigma": sigma}
    if noise == "covariances":
        roots = scale * (
            np.eye(dimension) + 0.3 * np.tril(random.normal(size=(*shape, dimension)), -1)
        )
        errors = np.einsum("nij,nj->ni", roots, random.normal(size=shape))
        return {"source": truth + errors, "covariance": roots @ roots.transpose(0, 2, 1)}
    if noise in ("poisson", "exposures"):
        exposure = scale**-2 * (1 if noise == "poisson" else random.lognormal(0, 0.5, count))
        return {"source": random.poisson(exposure * rates), "exposure": exposure}
    if noise == "binomial":
        trials = random.integers(1, round(100 / scale**2), count)
        return {"source": random.binomial(trials, rates / (4 + rates)), "trials": trials}
    return {"likelihoods": densities(*components("locations", count, 100))}


def peak_megabytes() -> float:
    """getrusage would count the parent's peak too."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def measure(noise: str, count: int, dimension: int, scale: float, on_grid: bool) -> Figures:
    """In a process of its own, whose peak memory is then the solve's."""
    given = observations(noise, count, dimension, scale, 0)
    sower.deconvolve([0.0, 1.0], 1.0, device="cpu")
    Path("/proc/self/clear_refs").write_text("5")  # the peak starts again from here
    before = peak_megabytes()
    seconds, figures = [], {}
    for seed in range(SEEDS):
        given = observations(noise, count, dimension, scale, seed) if seed else given
        if on_grid:
            values = np.ravel(given["source"]) / given.get("exposure", given.get("trials", 1))
            given["support"] = np.linspace(values.min(), values.max(), GRID_POINTS)
        start = time.perf_counter()
        fit = sower.deconvolve(**given, device="cpu")
        seconds.append(time.perf_counter() - start)
        assert fit.converged
        if seed == 0:
            peak = peak_megabytes()
            figures = {"megabytes": peak - before, "proven": fit.certified}
            figures["atoms"] = int(np.count_nonzero(fit.weights))
    return figures | {"seconds": float(np.median(seconds))}


def ladder(rungs: Sequence[tuple[str, int, int, float, bool]]) -> Figures:
    """Each figure at each rung, and the largest factor between two neighbours' times."""
    found = [
        json.loads(subprocess.check_output([sys.executable, "-m", __name__, json.dumps(rung)]))
        for rung in rungs
    ]
    figures: Figures = {key: [one[key] for one in found] for key in found[0]}
    steps = [later / earlier for earlier, later in pairwise(figures["seconds"])]
    return figures | {"largest_step": max(max(steps), 1 / min(steps))}


SIZES = (10**4, 10**5, 10**6)
NOISES = ("sigma", "sigmas", "poisson", "exposures", "binomial")
LADDERS = {
    "size/matrix": [("matrix", count, 1, 1.0, False) for count in SIZES],
    **{f"size/{one}/grid": [(one, count, 1, 1.0, True) for count in SIZES] for one in NOISES},
    **{f"size/{one}": [(one, count, 1, 1.0, False) for count in SIZES] for one in NOISES},
    "size/plane": [("covariances", count, 2, 1.0, False) for count in (10**3, 10**4, 10**5)],
    "size/d10": [("sigma", count, 10, 1.0, False) for count in (300, 3000)],
    "steps/size": [("sigmas", int(3000 * 1.3**k), 1, 1.0, False) for k in range(10)],
    "steps/sigma": [("sigma", 10**4, 2, 0.8**k, False) for k in range(7)],
    "steps/exposure": [("exposures", 10**4, 1, 0.7**k, False) for k in range(8)],
    "steps/kind": [(one, 10**4, 2, 1.0, False) for one in ("sigma", "sigmas", "covariances")],
    "steps/dimension": [("sigma", 1000, dimension, 1.0, False) for dimension in range(1, 11)],
}
CASES = {f"cliffs/{name}": partial(ladder, rungs) for name, rungs in LADDERS.items()}

if __name__ == "__main__":
    print(json.dumps(measure(*json.loads(sys.argv[1]))))
