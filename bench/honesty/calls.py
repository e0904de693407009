"""Gives a problem to the library."""

from typing import Any

import numpy as np

import sower
from bench.honesty.problems import Problem

# A solve that needs longer has failed, and must not hold up the rest.
MOST_SECONDS = 60


def _stream(problem: Problem) -> Any:
    (source,) = problem.sources
    random = np.random.default_rng(problem.seed)
    if not problem.chunks:
        return lambda count: random.choice(source.points, count, p=source.masses)
    # Half of the streams come cluster by cluster, so that the first chunk is unlike the rest.
    keys = source.clusters if random.random() < 0.5 else random.random(len(source.points))
    pieces = np.array_split(np.argsort(keys, kind="stable"), problem.chunks)
    return [(source.points[rows], source.weights[rows]) for rows in pieces]


def call(problem: Problem) -> Any:
    sources, support = problem.sources, problem.support
    given: dict[str, Any] = dict(problem.keywords)
    given |= {"seed": problem.seed, "threads": 1, "max_seconds": MOST_SECONDS}
    if not problem.own_support:
        given["support"] = support.points
        given["prior"] = None if "components" in given else support.weights
    if problem.kind != "deconvolve":
        given["cost"] = problem.cost
    if problem.kind == "stream":
        return sower.estimate_stream(_stream(problem), **given)
    if problem.kind == "barycenter":
        points, weights = [s.points for s in sources], [s.weights for s in sources]
        return sower.barycenter(points, source_weights=weights, **given)
    given |= {"source": sources[0].points, "source_weights": sources[0].weights}
    if problem.matrix is not None:
        del given["source"], given["support"], given["cost"]
        given["cost_matrix"] = np.where(np.isinf(problem.matrix), problem.mark, problem.matrix)
    name = "sinkhorn_divergence" if problem.kind == "divergence" else problem.kind
    return getattr(sower, name)(**given)
