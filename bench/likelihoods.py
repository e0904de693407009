"""Matrices of likelihoods, and independent measures of a mixture's weights."""

from typing import Any

import numpy as np

#: The rows that are worked on at once, which keeps a large matrix the only one.
ROWS_AT_ONCE = 4096


def components(kind: str, count: int, width: int) -> tuple[Any, Any, Any]:
    """Observations, and each component's mean and deviation.

    "locations" is a grid of means under unit noise. "scales" is adaptive shrinkage's grid of
    variances about 0, on effects that are mostly null and otherwise heavy-tailed.
    """
    random = np.random.default_rng(0)
    if kind == "locations":
        truth = np.where(random.random(count) < 0.4, -1, 1) + 0.45 * random.normal(size=count)
    else:
        truth = (random.random(count) < 0.5) * random.standard_t(4, count) * 2
    x = truth + random.normal(size=count)
    if kind == "locations":
        return x, np.linspace(x.min(), x.max(), width), np.ones(width)
    scales = np.r_[0, np.geomspace(0.1, 2 * np.abs(x).max(), width - 1)]
    return x, np.zeros(width), np.sqrt(1 + scales**2)


def densities(x: Any, means: Any, deviations: Any) -> Any:
    matrix = np.empty((len(x), len(means)))
    for first in range(0, len(x), ROWS_AT_ONCE):
        rows = slice(first, first + ROWS_AT_ONCE)
        matrix[rows] = np.exp(-(((x[rows, None] - means) / deviations) ** 2) / 2)
        matrix[rows] /= deviations * np.sqrt(2 * np.pi)
    return matrix


def score(matrix: Any, weights: Any) -> tuple[float, float]:
    """The log-likelihood, and the gap."""
    mixed = matrix @ (weights / weights.sum())
    return float(np.log(mixed).sum()), float(np.log((1 / mixed) @ matrix / len(mixed)).max())


def conic_weights(matrix: Any) -> Any:
    """By Clarabel's interior-point method on exponential cones. Its default steps stall."""
    import cvxpy

    weights = cvxpy.Variable(matrix.shape[1], nonneg=True)
    scaled = matrix / matrix.max(1, keepdims=True)
    objective = cvxpy.Maximize(cvxpy.sum(cvxpy.log(scaled @ weights)))
    cvxpy.Problem(objective, [cvxpy.sum(weights) == 1]).solve("CLARABEL", max_step_fraction=0.8)
    return np.maximum(np.asarray(weights.value), 0)
