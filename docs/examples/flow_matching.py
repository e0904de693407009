"""Flow matching, with three ways of pairing noise and data.

A small network learns a flow from noise to eight clusters. Pairs from transport cross less, so the
learnt paths are straighter, and few steps sample well.

Usage: flow_matching.py [OUT.png]
"""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from matplotlib import pyplot

import sower

STEPS, BATCH, EPSILON = 600, 128, 0.1

random = np.random.default_rng(0)
angles = random.integers(8, size=1000) * np.pi / 4
data = 4 * np.stack([np.cos(angles), np.sin(angles)], axis=1) + random.normal(0, 0.2, (1000, 2))


def noise(count: int) -> Any:
    return random.normal(size=(count, 2))


def independent() -> Iterator[tuple[Any, Any]]:
    for _ in range(STEPS):
        yield noise(BATCH), random.choice(data, BATCH)


def minibatch() -> Iterator[tuple[Any, Any]]:
    """Transport within each minibatch. One call solves them all."""
    starts, ends = map(list, zip(*independent(), strict=True))
    fits = sower.transport_batch(starts, ends, epsilon=EPSILON, tolerance=1e-3)
    for seed, (start, end, fit) in enumerate(zip(starts, ends, fits, strict=True)):
        yield start, end[fit.plan.partners(seed=seed)]


def semi_discrete() -> Iterator[tuple[Any, Any]]:
    """Transport from the noise's law to all the data, solved once. It then pairs any new noise."""
    plan = sower.transport_stream(noise, data, epsilon=EPSILON, tolerance=1e-3).plan
    for seed in range(STEPS):
        start = noise(BATCH)
        yield start, data[plan.partners(start, seed)]


def train(pairs: Iterator[tuple[Any, Any]]) -> Any:
    torch.manual_seed(0)
    layer, bend = torch.nn.Linear, torch.nn.SiLU
    velocity = torch.nn.Sequential(layer(3, 64), bend(), layer(64, 64), bend(), layer(64, 2))
    optimizer = torch.optim.Adam(velocity.parameters(), 1e-2)
    for pair in pairs:
        start, end = (torch.tensor(points, dtype=torch.float32) for points in pair)
        time = torch.rand(BATCH, 1)
        seen = torch.cat([start + time * (end - start), time], 1)
        optimizer.zero_grad()
        (velocity(seen) - (end - start)).square().mean().backward()
        optimizer.step()
    return velocity


@torch.no_grad()  # type: ignore[untyped-decorator]
def generate(velocity: Any, steps: int) -> Any:
    points = torch.randn(len(data), 2)
    for step in range(steps):
        points += velocity(torch.cat([points, torch.full((len(data), 1), step / steps)], 1)) / steps
    return points.numpy()


torch.set_num_threads(1)
samples = {}
for pairing in (independent, minibatch, semi_discrete):
    samples[pairing.__name__] = generated = generate(train(pairing()), steps=2)
    distance = sower.sinkhorn_divergence(generated, data, epsilon=0.5)
    print(f"{pairing.__name__}: divergence from the data after two steps {distance.value:.3f}")

if len(sys.argv) > 1:
    panels = pyplot.subplots(1, 3, figsize=(9, 3.6), layout="constrained")[1]
    for axes, (name, generated) in zip(panels, samples.items(), strict=True):
        axes.scatter(*data.T, 4, "0.75", label="data")
        axes.scatter(*generated.T, 4, "C1", label="after two steps")
        axes.set(title=name, aspect="equal", xlim=(-6, 6), ylim=(-6, 6), xticks=[], yticks=[])
    panels[0].legend(loc="upper left", ncols=2)
    pyplot.savefig(sys.argv[1], dpi=100)
