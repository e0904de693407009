"""`auto` against the best method, from the default epsilon down to a hundredth of it."""

import itertools
import math
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import sower
from bench import clouds
from bench.timing import Figures

METHODS = ("sinkhorn", "multiscale", "sgd")
TOLERANCE = 1e-4
MOST_SECONDS = 6
TARGET = 1.25
#: Points a side, and their dimensions.
SIZES = ((2**10, (2, 8, 64)), (2**13, (2, 3, 8, 64)), (2**16, (2, 3, 8)))
SHARES_OF_EPSILON = (1, 0.1, 0.01)


def _seconds(solve: Callable[..., sower.Result], pair: clouds.Pair, **options: Any) -> float:
    """Infinite unless it converges. A short solve is repeated."""
    best, spent = math.inf, 0.0
    while spent < 0.2:
        with warnings.catch_warnings(action="ignore"):
            fit = solve(*pair, tolerance=TOLERANCE, **options)
        if not fit.converged:
            break
        best, spent = min(best, fit.seconds), spent + fit.seconds + 0.02
    return best


def _round(solve: Callable[..., sower.Result], pair: clouds.Pair, epsilon: float) -> Figures:
    """A method is stopped once it cannot beat the others."""
    found = {"auto": _seconds(solve, pair, epsilon=epsilon, max_seconds=MOST_SECONDS)}
    for method in METHODS:
        cap = min(MOST_SECONDS, *found.values())
        found[method] = _seconds(solve, pair, epsilon=epsilon, method=method, max_seconds=cap)
    return found


def times(solve: Callable[..., sower.Result], pair: clouds.Pair, epsilon: float) -> Figures:
    """Noise alone can make a miss, so then every method gets a second round."""
    found = _round(solve, pair, epsilon)
    if found["auto"] <= TARGET * min(found.values()):
        return found
    again = _round(solve, pair, epsilon)
    return {method: min(seconds, again[method]) for method, seconds in found.items()}


def auto_on_clouds(_folder: Path) -> Figures:
    """Each cell is auto's time over the best. Where nothing ends in time, there is none."""
    cells: Figures = {}
    unfinished = 0
    for (name, shape), (count, dimensions) in itertools.product(clouds.SHAPES.items(), SIZES):
        for dimension, solve in itertools.product(dimensions, (sower.estimate, sower.transport)):
            pair = clouds.make(shape, count, dimension)
            with warnings.catch_warnings(action="ignore"):
                default = sower.estimate(*pair, max_seconds=0.01).epsilon
            for done, share in enumerate(SHARES_OF_EPSILON):
                found = times(solve, pair, share * default)
                if math.isinf(best := min(found.values())):
                    # A smaller epsilon would take longer still.
                    unfinished += len(SHARES_OF_EPSILON) - done
                    break
                cell = f"{solve.__name__}/{name}/{count}/d{dimension}/{share}"
                cells[cell] = min(found["auto"], MOST_SECONDS) / best
    within = sum(ratio <= TARGET for ratio in cells.values())
    totals = {"cells": len(cells), "within_target": within, "unfinished": unfinished}
    return totals | {"worst": max(cells.values())} | cells
