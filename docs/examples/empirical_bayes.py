"""Which clinics have a high rate of complications?

A small clinic's raw rate is mostly noise, so the highest and the lowest are all small ones. The law
of the true rates, fitted to all the clinics, says how far to trust each count. The data are made,
so that the answers can be scored.

Usage: empirical_bayes.py OUT.png
"""

import sys
from typing import Any

import numpy as np
from matplotlib import pyplot

import sower

CLINICS = 3000
#: In complications for each 100 operations.
HIGH = 4.0


def made_clinics(random: np.random.Generator, count: int) -> tuple[Any, Any, Any]:
    """True rates, hundreds of operations, and complications. One clinic in eight is worse."""
    rates = np.where(random.random(count) < 1 / 8, 6, 2) * random.gamma(16, 1 / 16, count)
    operations = np.ceil(random.lognormal(4.5, 0.8, count)) / 100
    return rates, operations, random.poisson(rates * operations)


def main() -> None:
    random = np.random.default_rng(0)
    rates, operations, counts = made_clinics(random, CLINICS)

    # Maximum likelihood, at eta = 0, is a few atoms. That serves for means, but intervals and tails
    # need a smooth law, so held-out clinics choose among the smooth ones.
    fit = sower.deconvolve(counts, noise="poisson", exposure=operations, eta="cv")
    curve = fit.cv_curve
    assert curve is not None
    near_best = curve.log_likelihoods >= curve.log_likelihoods.max() - curve.standard_errors
    smoothest = curve.etas[near_best].max()
    law = sower.deconvolve(counts, noise="poisson", exposure=operations, eta=smoothest)
    print(f"the best eta is {fit.eta:g}, and the largest within its error is {smoothest:g}")

    posterior = law.predict()
    means = posterior.means[:, 0]
    low, high = posterior.quantiles([0.05, 0.95])[..., 0]
    flagged = posterior.above(HIGH)[:, 0] > 0.9
    new = law.predict([3, 30], exposure=[0.3, 3.0])
    print("a rate of 10, from 30 or from 300 operations, is shrunk to", new.means[:, 0].round(1))

    # Nobody could do better than with the true rates as the prior.
    oracle = sower.deconvolve(counts, None, rates, noise="poisson", exposure=operations, eta=1e6)
    estimates = {"raw": counts / operations, "shrunk": means, "oracle": oracle.posterior()[0][:, 0]}
    for name, estimate in estimates.items():
        print(f"{name} rates are off by {np.sqrt(np.mean((estimate - rates) ** 2)):.3f}")
    print(f"intervals of 90% cover {np.mean((low <= rates) & (rates <= high)):.3f}")
    print(f"of {flagged.sum()} flagged clinics, {np.mean(rates[flagged] <= HIGH):.3f} are not high")

    figure = pyplot.figure(figsize=(11, 3.3), layout="constrained")
    first, second, third = figure.subplots(1, 3)
    law.plot(first)
    curve.plot(second)
    third.scatter(100 * operations, estimates["raw"], 4, "0.75", label="raw")
    third.scatter(100 * operations, means, 4, "C1", label="posterior mean")
    third.set(xscale="log", xlabel="operations", ylabel="rate", ylim=(0, 15), title="shrinkage")
    third.legend()
    figure.savefig(sys.argv[1], dpi=90)


if __name__ == "__main__":
    main()
