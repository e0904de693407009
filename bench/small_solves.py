"""What a small solve costs from Python, beside the few lines of NumPy that it would replace."""

from pathlib import Path
from typing import Any

import numpy as np

import sower
from bench.known import blobs_and_cube
from bench.timing import Figures, best_seconds

POINTS = 64
EPSILON = 0.01
SWEEPS = 10
ROUNDS = 3000


def numpy_sweeps(x: Any, y: Any) -> Any:
    """Plain scaling sweeps for eta = 2 epsilon, from the points, with no check and no proof."""
    kernel = np.exp(-((x[:, None] - y) ** 2).sum(-1) / EPSILON)
    mu, beta = np.full(len(x), 1 / len(x)), np.full(len(y), 1 / len(y))
    u, v = np.ones(len(x)), np.ones(len(y))
    for _ in range(SWEEPS):
        u = mu / (kernel @ v)
        v = (beta / (kernel.T @ u)) ** 0.5
    return v * (kernel.T @ u)


def small_solves(_folder: Path) -> Figures:
    x, y = blobs_and_cube(POINTS, 3)

    def given() -> sower.Result:
        return sower.estimate(x, y, epsilon=EPSILON)

    def default() -> sower.Result:
        return sower.estimate(x, y)

    def transport() -> sower.Result:
        return sower.transport(x, y, epsilon=EPSILON)

    for result in (given(), default(), transport()):
        assert result.converged and result.certified and result.error <= 1e-10
    plain, with_given, with_default, of_transport = best_seconds(
        ROUNDS,
        lambda: numpy_sweeps(x, y),
        lambda: given().weights,
        lambda: default().weights,
        lambda: transport().objective,
    )
    return {
        "numpy_seconds": plain,
        "seconds": with_given,
        "over_numpy": with_given / plain,
        "default_epsilon_over_numpy": with_default / plain,
        "transport_over_numpy": of_transport / plain,
    }
