"""Unbalanced transport at the default epsilon, to a KL of 1e-6 in the plan's second marginal."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import sower
from bench import clouds
from bench.peers.contenders import Call
from bench.peers.ladder import compare, geomloss_at, steps, tensor
from bench.timing import Figures

GOAL = 1e-6
PENALTY_OVER_EPSILON = 50
SUPPORT_MASS = 1.5
#: Above this, the peers' stored kernels take gigabytes.
MOST_STORED_POINTS = 2**14


@dataclass(frozen=True)
class Relaxed:
    x: Any
    y: Any
    a: Any
    b: Any
    epsilon: float
    penalty: float

    def marginal(self, potential: Any) -> Any:
        return self.b * np.exp(-np.asarray(potential, float) / self.penalty)

    def solve(self, tolerance: float) -> Any:
        sides: Any = {"relax_source": self.penalty, "relax_support": self.penalty}
        arrays = (self.x, self.y, self.a, self.b)
        return sower.transport(
            *arrays, self.epsilon, tolerance=tolerance, device="cpu", **sides
        ).weights


def pot(task: Relaxed, method: str, effort: int) -> Call:
    import ot

    x, y, a, b = map(tensor, (task.x, task.y, task.a, task.b))
    stop = {"numItermax": steps(effort), "stopThr": 0}
    return lambda: (
        ot.sinkhorn_unbalanced(a, b, ot.dist(x, y), task.epsilon, task.penalty, method, **stop)
        .sum(0)
        .numpy()
    )


def ott(task: Relaxed, effort: int) -> Call:
    import jax
    from ott.geometry import pointcloud
    from ott.solvers import linear

    count, tau = steps(effort), task.penalty / (task.penalty + task.epsilon)
    batch = None if len(task.x) <= MOST_STORED_POINTS else 256

    def solve(x: Any, y: Any, a: Any, b: Any) -> Any:
        costs = pointcloud.PointCloud(x, y, epsilon=task.epsilon, batch_size=batch)
        stop = dict.fromkeys(("min_iterations", "max_iterations", "inner_iterations"), count)
        found = linear.solve(costs, a, b, tau_a=tau, tau_b=tau, recenter_potentials=True, **stop)
        return found.marginal(0)

    # Its entropy is not relative to the weights, which these make up for.
    raised = 1 + task.epsilon / task.penalty
    arrays = [np.float32(one) for one in (task.x, task.y, task.a**raised, task.b**raised)]
    compiled = jax.jit(solve).lower(*arrays).compile()
    return lambda: np.asarray(compiled(*arrays))


def geomloss(task: Relaxed, effort: int) -> Call:
    settings = {"debias": False, "potentials": True, "backend": "online"}
    loss = geomloss_at(task.epsilon, effort, reach=math.sqrt(task.penalty / 2), **settings)
    x, y, a, b = map(tensor, (task.x, task.y, task.a, task.b))
    return lambda: task.marginal(2 * loss(a, x, b, y)[1].ravel())


def unbalanced(shape: clouds.Maker, count: int, dimension: int) -> Figures:
    x, y = clouds.make(shape, count, dimension)
    epsilon = sower.transport(x[:1000], y[:1000]).epsilon
    a, centre = np.full(count, 1 / count), x.mean(0)
    task = Relaxed(
        x - centre, y - centre, a, SUPPORT_MASS * a, epsilon, PENALTY_OVER_EPSILON * epsilon
    )
    right = task.solve(1e-4 * GOAL)

    def error_of(found: Any) -> float:
        return float((right * np.log(right / found) - right + found).sum() / right.sum())

    methods = ("sinkhorn_translation_invariant", "sinkhorn") if count <= MOST_STORED_POINTS else ()
    peers: Any = {f"POT, {method}": partial(pot, task, method) for method in methods}
    peers |= {"OTT-JAX": partial(ott, task), "GeomLoss": partial(geomloss, task)}
    return compare(lambda effort: partial(task.solve, 4.0**-effort), peers, error_of, GOAL)


CASES = {
    f"unbalanced/{count}/d{dimension}/{shape.__name__}": partial(
        unbalanced, shape, count, dimension
    )
    for shape, count, dimension in [
        (clouds.cubes, 10_000, 3),
        (clouds.clusters, 10_000, 8),
        (clouds.gaussians, 10_000, 64),
    ]
}
