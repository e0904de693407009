"""What the answers look like. Each function draws on a figure, and returns its numbers."""

from typing import Any

import numpy as np

import sower
from bench.known import shapes
from bench.timing import Figures
from docs.examples.deconvolution import draw as draw_deconvolution

LINE = (np.arange(200) + 0.5) / 200


def _bump(centre: float, deviation: float) -> Any:
    heights = np.exp(-(((LINE - centre) / deviation) ** 2) / 2)
    return heights / heights.sum()


SOURCE = 0.6 * _bump(0.2, 0.05) + 0.4 * _bump(0.5, 0.04)
PRIOR = _bump(0.7, 0.12)


def plans(figure: Any, _quick: bool) -> Figures:
    figure.set_size_inches(7, 3.5)
    numbers = {}
    for axes, epsilon in zip(figure.subplots(1, 2), (0.01, 0.1), strict=True):
        fit = sower.transport(LINE, LINE, SOURCE, PRIOR, epsilon)
        assert fit.converged
        axes.imshow(fit.plan.dense().T, origin="lower", extent=(0, 1, 0, 1), cmap="Blues")
        axes.plot(LINE, 6 * SOURCE, "C1", 6 * PRIOR, LINE, "C2")
        axes.set(title=f"epsilon = {epsilon}", xlabel="source", ylabel="target")
        numbers[f"plan_kl_at_{epsilon}"] = fit.plan_kl
    return numbers


def measures(figure: Any, _quick: bool) -> Figures:
    figure.set_size_inches(8, 2.8)
    numbers = {}
    for axes, eta in zip(figure.subplots(1, 2, sharey=True), (0.02, 0.2), strict=True):
        fit = sower.estimate(LINE, LINE, SOURCE, PRIOR, 0.01, eta)
        sampled = sower.estimate(LINE, LINE, SOURCE, PRIOR, 0.01, eta, block=1, tolerance=1e-4)
        assert fit.converged and sampled.converged
        axes.plot(LINE, SOURCE, "C1", label="mu")
        axes.plot(LINE, PRIOR, "C2", label="beta")
        axes.fill_between(LINE, fit.weights, alpha=0.3, label="nu, by sinkhorn")
        axes.plot(LINE, sampled.weights, "C0", label="nu, by sgd")
        axes.set(title=f"eta = {eta}", yticks=[])
        numbers[f"prior_kl_at_{eta}"] = fit.prior_kl
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper")
    return numbers


def deconvolution(figure: Any, quick: bool) -> Figures:
    return draw_deconvolution(figure, 2000 if quick else 10**6)


def interpolation(figure: Any, quick: bool) -> Figures:
    side, steps = (16, 2) if quick else (96, 5)
    pixels, corners = shapes(side)
    figure.set_size_inches(5, 5)
    grid = figure.subplots(steps, steps)
    seconds = 0.0
    for row, column in np.ndindex(steps, steps):
        down, right = row / (steps - 1), column / (steps - 1)
        theta = np.outer([1 - down, down], [1 - right, right]).ravel()
        fit = sower.barycenter(
            [pixels] * 4,
            pixels,
            list(corners),
            epsilon=0.002,
            theta=theta,
            debiased=True,
            tolerance=1e-3,
        )
        assert fit.converged
        seconds += fit.seconds
        grid[row, column].imshow(fit.weights.reshape(side, side), cmap="Greys")
        grid[row, column].set_axis_off()
    return {"seconds": seconds}
