"""Maximum likelihood from a matrix, to the gap at which mixsqp stops."""

import resource
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import sower
from bench.likelihoods import components, conic_weights, densities, score
from bench.timing import Figures, best_seconds

#: mixsqp gets the quicker of its default low-rank approximation and none.
SVD_TOLERANCES = (1e-6, 0)
#: It is stopped after this long, or this many times our own time. The ratio is then a lower bound.
LEAST_PATIENCE, PATIENCE = 30, 10
MOST_PEER_BYTES = 21 * 2**30
TIGHT_GAP = 1e-8


def run_mixsqp(problem: tuple[Any, Any, Any], svd: float, limit: float) -> tuple[float, Any]:
    """Its seconds and its weights. Those are None if it ran out of time, or if it failed, which
    takes infinite seconds."""
    script = Path(__file__).with_name("mixsqp.R")
    cap = partial(resource.setrlimit, resource.RLIMIT_AS, (MOST_PEER_BYTES, MOST_PEER_BYTES))
    with tempfile.TemporaryDirectory() as folder:
        for name, values in zip(("x", "means", "deviations"), problem, strict=True):
            values.tofile(Path(folder, name))
        command = ["Rscript", str(script), folder, str(svd)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=cap) as process:
            assert process.stdout is not None
            process.stdout.readline()
            try:
                if process.wait(limit) != 0:
                    return np.inf, None
            except subprocess.TimeoutExpired:
                process.kill()
                return limit, None
        result = np.fromfile(Path(folder, "result"))
    return float(result[0]), result[1:]


def ours(matrix: Any, gap: float) -> tuple[float, Any]:
    """The time is of the whole call, with its copy of the matrix."""
    found = []

    def solve() -> None:
        fit = sower.deconvolve(likelihoods=matrix, tolerance=gap, device="cpu")
        assert fit.converged
        found.append(fit.weights)

    return best_seconds(3 if matrix.size < 10**8 else 1, solve)[0], found[-1]


def against_mixsqp(kind: str, count: int, width: int) -> Figures:
    problem = components(kind, count, width)
    matrix = densities(*problem)
    tight_seconds, weights = ours(matrix, TIGHT_GAP)
    best = score(matrix, weights)[0]
    # Both would not fit in memory.
    del matrix
    limit, theirs = max(LEAST_PATIENCE, PATIENCE * tight_seconds), None
    peer_seconds = np.inf
    for svd in SVD_TOLERANCES:
        seconds, weights = run_mixsqp(problem, svd, min(limit, peer_seconds))
        if seconds < peer_seconds:
            peer_seconds, theirs = seconds, weights
    figures: Figures = {"tight_seconds": tight_seconds}
    if np.isinf(peer_seconds):
        return figures | {"peer_failed": True}
    if theirs is None:
        return figures | {"peer_seconds": peer_seconds, "speedup_at_least": limit / tight_seconds}
    matrix = densities(*problem)
    log_likelihood, gap = score(matrix, theirs)
    seconds = ours(matrix, max(gap, TIGHT_GAP))[0]
    return figures | {
        "peer_seconds": peer_seconds,
        "peer_gap": gap,
        "seconds": seconds,
        "speedup": peer_seconds / seconds,
        "log_likelihood_above_peer": best - log_likelihood,
    }


def against_conic(kind: str) -> Figures:
    matrix = densities(*components(kind, 2000, 100))
    fit = sower.deconvolve(likelihoods=matrix, device="cpu")
    return {
        "log_likelihood": fit.log_likelihood,
        "above_conic": fit.log_likelihood - score(matrix, conic_weights(matrix))[0],
    }


KINDS = ("locations", "scales")
CASES = {f"conic/{kind}": partial(against_conic, kind) for kind in KINDS} | {
    f"mixsqp/{kind}/{count}x{width}": partial(against_mixsqp, kind, count, width)
    for count in (10**4, 10**5, 10**6)
    for width in (100, 800)
    for kind in KINDS
}
