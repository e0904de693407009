"""A gradient flow from a blob to a ring, in JAX.

Each step moves the points down their Sinkhorn divergence from the ring, under `jax.jit`.

Usage: gradient_flow.py [OUT.png]
"""

import sys

import jax
import numpy as np
from matplotlib import pyplot

from sower.jax import divergence_loss

POINTS, STEPS = 500, 20

random = np.random.default_rng(0)
angles = random.uniform(0, 2 * np.pi, POINTS)
ring = np.stack([np.cos(angles), np.sin(angles)], axis=1)


def step(points: jax.Array) -> tuple[jax.Array, jax.Array]:
    # Each call starts from the last one's potentials, and the ring's own term is solved only once.
    loss, gradient = jax.value_and_grad(divergence_loss)(points, ring, epsilon=0.02)
    # A point weighs 1 / POINTS, and its gradient is twice that times its way to go.
    return points - 0.25 * POINTS * gradient, loss


compiled = jax.jit(step)
points = random.normal([2, 0], 0.2, (POINTS, 2))
path = [points]
for count in range(STEPS):
    points, loss = compiled(points)
    path.append(points)
    if count in (0, STEPS - 1):
        print(f"step {count}: divergence {loss:.6f}")
print(f"mean distance from the ring: {np.abs(np.linalg.norm(points, axis=1) - 1).mean():.4f}")

if len(sys.argv) > 1:
    panels = pyplot.subplots(1, 4, figsize=(10, 2), layout="constrained")[1]
    for axes, count in zip(panels, (0, 1, 3, STEPS), strict=True):
        axes.scatter(*ring.T, 4, "0.75")
        axes.scatter(*path[count].T, 4, "C1")
        axes.set(title=f"steps: {count}", aspect="equal", xlim=(-1.3, 2.8), xticks=[], yticks=[])
    pyplot.savefig(sys.argv[1], dpi=100)
