"""Steps of a gradient flow on the divergence, with gradients right to 1% at the worst."""

import math
from functools import partial
from typing import Any

import numpy as np

import sower
from bench import clouds
from bench.peers.contenders import Call
from bench.peers.ladder import compare, geomloss_at, tensor
from bench.timing import Figures, best_seconds

GOAL = 1e-2
STEPS = 4
#: Of the way to the target, at each step.
STRIDE = 0.05


def gradients(loss: Any, path: list[Any], y: Any) -> list[Any]:
    import torch

    points = [x.clone().requires_grad_() for x in path]
    return [torch.autograd.grad(loss(x, y), x)[0].numpy() for x in points]


def ours(
    path: list[Any], y: Any, epsilon: float, tolerance: float | None, reuse: bool = True
) -> Call:
    """A loop's first step reuses the last one of the timing before, which is further away."""
    from sower.torch import divergence_loss

    loss = partial(divergence_loss, epsilon=epsilon, tolerance=tolerance, reuse=reuse, device="cpu")
    return partial(gradients, loss, path, y)


def geomloss(
    path: list[Any], y: Any, epsilon: float, backend: str, anneals: bool, effort: int
) -> Call:
    from geomloss import SamplesLoss

    if anneals:
        loss = SamplesLoss(
            blur=math.sqrt(epsilon / 2), scaling=0.5 ** (2 ** ((1 - effort) / 2)), backend=backend
        )
    else:
        loss = geomloss_at(epsilon, effort, backend=backend)
    return partial(gradients, lambda p, q: 2 * loss(p, q), path, y)


def training(count: int, dimension: int) -> Figures:
    x, target = clouds.make(clouds.cubes if dimension <= 3 else clouds.gaussians, count, dimension)
    epsilon = sower.transport(x[:1000], target[:1000]).epsilon
    path, right, y = [tensor(x)], [], tensor(target)
    for _ in range(STEPS):
        right += ours(path[-1:], y, epsilon, 1e-12, reuse=False)()
        path.append(path[-1] - STRIDE * count / 2 * tensor(right[-1]))
    path.pop()

    def error_of(found: list[Any]) -> float:
        pairs = zip(found, right, strict=True)
        return max(
            float(np.linalg.norm(one - exact) / np.linalg.norm(exact)) for one, exact in pairs
        )

    peers: Any = {
        f"GeomLoss, {backend}{', annealed' * anneals}": partial(
            geomloss, path, y, epsilon, backend, anneals
        )
        for backend in (["tensorized"] if count < 1000 else ["online", "tensorized"])
        for anneals in (True, False)
    }
    figures = compare(lambda effort: ours(path, y, epsilon, 10.0**-effort), peers, error_of, GOAL)
    default, cold = best_seconds(
        3, ours(path, y, epsilon, None), ours(path, y, epsilon, None, reuse=False)
    )
    figures |= {"default/seconds": default, "default_without_reuse/seconds": cold}
    return {
        key: value / STEPS if key.endswith("seconds") else value for key, value in figures.items()
    }


CASES = {
    f"training/{count}/d{dimension}": partial(training, count, dimension)
    for count in (256, 4096)
    for dimension in (3, 64)
}
