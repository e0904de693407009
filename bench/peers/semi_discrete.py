"""From Gaussian noise to 2,000 points in 16 dimensions, until they are covered to a KL of 3e-3."""

from functools import partial
from typing import Any

import numpy as np

import sower
from bench.peers.contenders import Call
from bench.peers.ladder import compare, steps, tensor
from bench.timing import Figures

POINTS, DIMENSION = 2000, 16
GOAL = 3e-3
#: The peers' batch, and their draws at the first rung. Their steps are the best of a search.
BATCH = 256
DRAWS_A_STEP = 2**16
POT_RATE, OTT_RATE = 0.35, 0.03
SCORED_DRAWS = 2**19


def solve(y: Any, epsilon: float | None, tolerance: float | None) -> sower.Result:
    random = np.random.default_rng(1)
    return sower.transport_stream(
        lambda count: random.standard_normal((count, DIMENSION), np.float32),
        y,
        epsilon=epsilon,
        tolerance=tolerance,
        device="cpu",
    )


def ours(y: Any, epsilon: float, effort: int) -> Call:
    return lambda: solve(y, epsilon, 4 * GOAL / steps(effort)).potentials[1]


def pot(y: Any, epsilon: float, effort: int) -> Call:
    from ot.semidiscrete import solve_semidiscrete

    settings = {"batch_size": BATCH, "max_iter": steps(effort) * DRAWS_A_STEP // BATCH}
    points = tensor(y)
    return lambda: solve_semidiscrete(
        points, "normal", reg=epsilon, lr0=POT_RATE * POINTS, lr_exponent=0.5, **settings
    ).numpy()


def ott(y: Any, epsilon: float, effort: int) -> Call:
    import jax
    import optax
    from ott.geometry.semidiscrete_pointcloud import SemidiscretePointCloud
    from ott.solvers.linear import solve_semidiscrete

    count = steps(effort) * DRAWS_A_STEP // BATCH

    def potential(points: Any) -> Any:
        return solve_semidiscrete(
            SemidiscretePointCloud(jax.random.normal, points, epsilon=epsilon),
            num_iterations=count,
            batch_size=BATCH,
            optimizer=optax.sgd(
                lambda step: POINTS * OTT_RATE * (1 + step / count * 16) ** -0.5 * 4
            ),
            potential_ema=4 / count,  # the weight of the newest
            error_eval_every=count,
            error_num_repeats=1,
        ).g

    compiled = jax.jit(potential).lower(np.float32(y)).compile()
    return lambda: np.asarray(compiled(np.float32(y)))


def coverage_error(y: Any, epsilon: float, potential: Any) -> float:
    """On fresh draws, in torch. Two halves show the sample's own part, which is taken out."""
    import torch

    points, bias = tensor(2 * y / epsilon), tensor((potential - (y**2).sum(1)) / epsilon)
    generator = torch.Generator().manual_seed(2)
    halves = torch.zeros(2, POINTS, dtype=torch.float64)
    for k in range(SCORED_DRAWS // 1024):
        noise = torch.randn(1024, DIMENSION, generator=generator)
        halves[k % 2] += torch.addmm(bias, noise, points.T).softmax(1).sum(0)

    def kl(masses: Any) -> float:
        shares = masses / masses.sum()
        return float(torch.xlogy(shares, POINTS * shares).sum())

    return 2 * kl(halves.sum(0)) - (kl(halves[0]) + kl(halves[1])) / 2


def semi_discrete(epsilon: float | None) -> Figures:
    y = np.random.default_rng(0).normal(size=(POINTS, DIMENSION))
    fit = solve(y, epsilon, None)
    error_of = partial(coverage_error, y, fit.epsilon)
    peers: Any = {"OTT-JAX": partial(ott, y, fit.epsilon), "POT": partial(pot, y, fit.epsilon)}
    return compare(partial(ours, y, fit.epsilon), peers, error_of, GOAL) | {
        "default/seconds": fit.seconds,
        "default/reported_error": fit.error,
        "default/error": error_of(fit.potentials[1]),
    }


CASES = {
    f"semi_discrete/{epsilon or 'default'}": partial(semi_discrete, epsilon)
    for epsilon in (None, 0.05)
}
