"""`sower.compare` where sampling is at its weakest: at the default epsilon, and on real data."""

import warnings
from functools import partial
from pathlib import Path
from typing import Any

import sower
from bench import clouds

POINTS = 2**20
MOST_SECONDS = 25
#: What the library chooses for the made problems, by their dimension.
DEFAULT_EPSILONS = {3: 0.011, 8: 0.019, 64: 0.056}


def _compare(*pair: Any, **problem: Any) -> dict[str, Any]:
    with warnings.catch_warnings(action="ignore"):
        race = sower.compare(*pair, max_seconds=MOST_SECONDS, **problem)
    kept = ("points", "epsilon", "seconds", "true_error", "seconds_to_tolerance", "projected")
    return {f"{run.method}/{key}": getattr(run, key) for run in race.runs for key in kept}


def sgd_on_t_cells(data: Path) -> dict[str, Any]:
    return _compare(*clouds.t_cells(data))


CASES = {
    f"sgd_at_defaults/d{dimension}": partial(
        _compare, points=POINTS, dimension=dimension, epsilon=epsilon
    )
    for dimension, epsilon in DEFAULT_EPSILONS.items()
}
