import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import ot

import sower
from bench.known import blobs_and_cube, kl, save_clouds, shapes
from bench.programs import run_command
from bench.timing import Figures, best_seconds


def _pot_estimate(x: Any, y: Any, costs: Any = None) -> Any:
    a, b = ot.unif(len(x)), ot.unif(len(y))
    costs = ot.dist(x, y) if costs is None else costs
    plan = ot.unbalanced.sinkhorn_unbalanced(a, b, costs, 0.01, (np.inf, 0.01), reg_type="kl")
    return plan.sum(0)


def estimator(folder: Path) -> Figures:
    """Our whole process against POT's solve alone, with its cost matrix already made."""
    x, y = blobs_and_cube(8192, 3)
    files = (*save_clouds(folder, x, y), "--out", folder / "nu.npy")
    line = ("estimate", *files, "--epsilon", 0.01, "--eta", 0.02, "--tolerance", 1e-10)
    megabytes = run_command(*line)
    costs = ot.dist(x, y)
    assert kl(np.load(folder / "nu.npy"), _pot_estimate(x, y, costs)) < 1e-9
    ours, theirs = best_seconds(3, lambda: run_command(*line), lambda: _pot_estimate(x, y, costs))
    return {"seconds": ours, "speedup": theirs / ours, "megabytes": megabytes}


def python_calls(folder: Path) -> Figures:
    x, y = blobs_and_cube(100, 3)
    assert kl(sower.estimate(x, y, epsilon=0.01).weights, _pot_estimate(x, y)) < 1e-9
    ours, theirs = best_seconds(
        300, lambda: sower.estimate(x, y, epsilon=0.01), lambda: _pot_estimate(x, y)
    )
    figures = {"small_seconds": ours, "small_speedup": theirs / ours}

    x, y = blobs_and_cube(2**18, 3)
    files = (*save_clouds(folder, x, y), "--report", folder / "r.json")
    in_cpp = []

    def command() -> None:
        run_command("estimate", *files, "--epsilon", 0.01)
        in_cpp.append(json.loads((folder / "r.json").read_text())["seconds"])

    ours, _ = best_seconds(7, lambda: sower.estimate(x, y, epsilon=0.01).weights, command)
    return figures | {"large_over_cpp": ours / min(in_cpp)}


def barycenter(_folder: Path) -> Figures:
    """Four 256 x 256 shapes, each library run to a KL of 1e-4 from the common answer."""
    side, epsilon, goal, timed_steps = 256, 0.004, 1e-4, 3
    pixels, masses = shapes(side)

    def ours(tolerance: float) -> Any:
        return sower.barycenter(
            [pixels] * 4, None, list(masses), None, epsilon, epsilon, tolerance=tolerance
        ).weights

    def theirs(method: str, iterations: int) -> Any:
        with warnings.catch_warnings(action="ignore"):
            images = masses.reshape(4, side, side)
            return ot.bregman.convolutional_barycenter2d(
                images, epsilon, method=method, numItermax=iterations, stopThr=0
            ).ravel()

    answer = ours(1e-9)
    # POT's plain form takes the same steps and is quick, so it finds how many are needed.
    iterations = next(
        count for count in range(1, 500) if kl(answer, theirs("sinkhorn", count)) <= goal
    )
    found = []
    seconds, plain = best_seconds(
        3, lambda: found.append(ours(goal)), lambda: theirs("sinkhorn", iterations)
    )
    # The log form takes minutes, so a few of its steps are timed.
    (in_logs,) = best_seconds(1, lambda: theirs("sinkhorn_log", timed_steps))
    return {
        "seconds": seconds,
        "projected_speedup": in_logs * iterations / timed_steps / seconds,
        "speedup_over_plain_form": plain / seconds,
        "error": kl(answer, found[0]),
        "pot_error": kl(answer, theirs("sinkhorn", iterations)),
    }
