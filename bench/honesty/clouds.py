"""Awkward weighted clouds, in units of a cluster's deviation."""

from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.random import Generator

from bench.honesty.costs import Array

T = TypeVar("T")


@dataclass(frozen=True)
class Cloud:
    points: Array
    weights: Array
    clusters: Array

    @property
    def masses(self) -> Array:
        return self.weights / self.weights.sum()


def pick(random: Generator, odds: dict[T, Any]) -> T:
    shares = np.array(list(odds.values()), float)
    return list(odds)[random.choice(len(shares), p=shares / shares.sum())]


def log_uniform(random: Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def _weights(random: Generator, style: str, count: int) -> Array:
    if style == "even":
        return np.ones(count)
    weights = np.exp(random.normal(0, 3 if style == "very uneven" else 1, count))
    return weights * (random.random(count) > 0.2) if style == "some zero" else weights


def _points(random: Generator, shape: str, count: int, dimension: int) -> Array:
    size = (count, dimension)
    if shape == "lattice":
        return random.integers(-2, 3, size).astype(float)
    if shape == "repeats":
        return random.normal(size=size)[random.integers(count // 4, size=count)]
    if shape == "heavy tails":
        return random.standard_t(random.choice([1.5, 3]), size)
    return random.uniform(-2, 2, size) if shape == "cube" else random.normal(size=size)


def draw(random: Generator, sizes: list[int], dimension: int) -> tuple[list[Cloud], str]:
    """Clouds that share their clusters, and a description. The first has the nominal masses."""
    shape = pick(random, {"normal": 4, "cube": 1, "lattice": 1, "repeats": 1, "heavy tails": 2})
    style = pick(random, {"even": 5, "uneven": 2, "very uneven": 1, "some zero": 2})
    count = min(int(random.integers(2, 13)), min(sizes) // 3) if random.random() < 0.65 else 1
    gap = log_uniform(random, 3, 300)
    centres = random.normal(size=(count, dimension))
    if count > 1:
        # A chain of random steps that all advance along one axis, so no two clusters meet.
        centres[:, 0] = np.abs(centres[:, 0]) + 1
        centres = np.cumsum(gap * centres / np.linalg.norm(centres, axis=1)[:, None], axis=0)
    centres -= centres.mean(0)
    if shape == "lattice":
        centres = centres.round()
    differ = pick(random, {"0": 2, "one point": 2, "little": 3, "much": 4})
    change = log_uniform(random, 1e-5, 1e-3) if differ == "little" else random.uniform(0.01, 0.3)
    shares = random.dirichlet(np.full(count, 4.0))
    clouds: list[Cloud] = []
    by_count = differ == "one point" and count > 1
    for size in [sizes[0]] * len(sizes) if by_count else sizes:
        clusters = np.r_[np.tile(np.arange(count), 2), random.choice(count, size, p=shares)][:size]
        weights = _weights(random, "even" if by_count else style, size)
        weights[:count] += weights[:count] == 0
        if by_count and clouds:
            clusters = clouds[0].clusters.copy()
            moved = random.integers(count)
            clusters[moved] = (moved + 1) % count
        elif count > 1 and not by_count:
            masses = shares * (1 + change * random.uniform(-1, 1, count) * (differ != "0"))
            weights *= ((masses if clouds else shares) / np.bincount(clusters, weights))[clusters]
        points = centres[clusters] + _points(random, shape, size, dimension)
        clouds.append(Cloud(points, weights, clusters))
    words = f"{shape}, {'even' if by_count else style} weights"
    if count > 1:
        amount = differ if differ in ("0", "one point") else f"{change:.1g}"
        words += f", {count} clusters {gap:.0f} apart that differ by {amount}"
    return clouds, words
