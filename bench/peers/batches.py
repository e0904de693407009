"""A thousand transport problems of 64 points, to a KL of 1e-6 in the worst plan's marginal."""

from functools import partial
from typing import Any

import numpy as np

import sower
from bench.peers.contenders import Call
from bench.peers.ladder import compare, geomloss_at, steps, tensor
from bench.timing import Figures, best_seconds

PROBLEMS, POINTS = 1000, 64
GOAL = 1e-6


def ours(x: Any, y: Any, epsilon: float, effort: int) -> Call:
    return partial(sower.transport_batch, x, y, epsilon=epsilon, tolerance=GOAL, device="cpu")


def pot(x: Any, y: Any, epsilon: float, method: str, effort: int) -> Call:
    import ot

    points = tensor(x), tensor(y)

    def call() -> Any:
        found = ot.solve_sample_batch(
            *points, epsilon, max_iter=steps(effort), tol=0, method=method, grad="detach"
        )
        second = found.log["v"] if "v" in found.log else found.potentials[1]
        return epsilon * (second.log() if method == "sinkhorn" else second).numpy()

    return call


def ott(x: Any, y: Any, epsilon: float, in_logs: bool, effort: int) -> Call:
    import jax
    from ott.geometry import geometry, pointcloud
    from ott.solvers import linear
    from ott.solvers.linear import acceleration

    def solve(p: Any, q: Any) -> Any:
        costs = pointcloud.PointCloud(p, q, epsilon=epsilon)
        if not in_logs:
            costs = geometry.Geometry(kernel_matrix=costs.kernel_matrix, epsilon=epsilon)
        stop = dict.fromkeys(
            ("min_iterations", "max_iterations", "inner_iterations"), steps(effort)
        )
        return linear.solve(
            costs, lse_mode=in_logs, momentum=acceleration.Momentum(value=1.5), **stop
        ).g

    points = [jax.device_put(np.float32(cloud)) for cloud in (x, y)]
    compiled = jax.jit(jax.vmap(solve)).lower(*points).compile()
    return lambda: np.asarray(compiled(*points))


def geomloss(x: Any, y: Any, epsilon: float, effort: int) -> Call:
    loss = geomloss_at(epsilon, effort, debias=False, potentials=True, backend="tensorized")
    points = tensor(x), tensor(y)
    return lambda: 2 * loss(*points)[1].numpy()


def batch(dimension: int, epsilon: float | None) -> Figures:
    x, y = np.random.default_rng(0).random((2, PROBLEMS, POINTS, dimension)) - 0.5
    together, in_turn = best_seconds(
        5,
        lambda: sower.transport_batch(x, y, epsilon=epsilon, device="cpu"),
        lambda: [sower.transport(p, q, epsilon=epsilon) for p, q in zip(x, y, strict=True)],
    )
    blur = epsilon or sower.transport(x[0], y[0]).epsilon
    costs = (x**2).sum(2)[:, :, None] + (y**2).sum(2)[:, None] - 2 * x @ y.swapaxes(1, 2)

    def error_of(found: Any) -> float:
        potentials = [one.potentials[1] for one in found] if isinstance(found, list) else found
        scores = (np.array(potentials, float)[:, None] - costs) / blur
        plan = np.exp(scores - scores.max(2, keepdims=True))
        columns = (plan / plan.sum(2, keepdims=True)).mean(1)
        return float((columns * np.log(POINTS * columns)).sum(1).max())

    peers: Any = {
        "OTT-JAX, kernel": partial(ott, x, y, blur, False),
        "OTT-JAX, log": partial(ott, x, y, blur, True),
        "POT, kernel": partial(pot, x, y, blur, "sinkhorn"),
        "POT, log": partial(pot, x, y, blur, "log_sinkhorn"),
        "GeomLoss": partial(geomloss, x, y, blur),
    }
    figures = compare(partial(ours, x, y, blur), peers, error_of, GOAL)
    return figures | {"batch_seconds": together, "lead_over_loop": in_turn / together}


CASES = {
    f"batch/d{dimension}/{epsilon or 'default'}": partial(batch, dimension, epsilon)
    for dimension, epsilon in [(2, None), (2, 0.05), (64, None)]
}
