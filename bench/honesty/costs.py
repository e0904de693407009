"""Costs between points, and sums over a cost that may be the sum of two small ones."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy.spatial.distance import cdist

Array: TypeAlias = Any
Cost: TypeAlias = str | Callable[[Array, Array], Array]

EARTH_RADIUS = 6371.0088
# Terms this far below the largest are nothing in a double, and slow once they are subnormal.
LEAST_EXPONENT = -150.0


def chebyshev(x: Array, y: Array) -> Array:
    return np.abs(x - y).max(-1)


def cubed(x: Array, y: Array) -> Array:
    return (np.abs(x - y) ** 3).sum(-1)


def rooted(x: Array, y: Array) -> Array:
    return np.sqrt(np.abs(x - y).sum(-1))


def on_sphere(points: Array) -> Array:
    return points / np.linalg.norm(points, axis=-1, keepdims=True)


def on_globe(degrees: Array) -> Array:
    latitude, longitude = np.radians(degrees).T
    ring = np.cos(latitude)
    return np.stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)], 1)


def cost_matrix(cost: Cost, x: Array, y: Array) -> Array:
    """From differences, so that near points far from the origin keep their digits."""
    if callable(cost):
        return cost(x[:, None], y[None])
    if cost == "cosine":
        return cdist(on_sphere(x), on_sphere(y), "sqeuclidean") / 2
    if cost == "haversine":
        u, v = on_globe(x), on_globe(y)
        return 2 * EARTH_RADIUS * np.arctan2(cdist(u, v), cdist(u, -v))
    return cdist(x, y, "cityblock" if cost == "manhattan" else cost)


def cost_gradients(cost: str, x: Array, y: Array) -> Array:
    """The derivative of each pair's cost in x, and 0 at a kink."""
    if cost == "cosine":
        u, v = on_sphere(x)[:, None], on_sphere(y)[None]
        return (u * (u * v).sum(-1, keepdims=True) - v) / np.linalg.norm(x, axis=1)[:, None, None]
    if cost == "haversine":
        u, v = on_globe(x), on_globe(y)
        north = on_globe(x + np.array([90, 0]))
        east = np.cross(north, u)
        towards = np.stack([north @ v.T, east @ v.T], -1)
        length = np.linalg.norm(towards, axis=-1, keepdims=True)
        degree = np.stack([np.ones(len(x)), np.cos(np.radians(x[:, 0]))], 1) * np.pi / 180
        return -EARTH_RADIUS * degree[:, None] * towards / np.where(length > 1e-14, length, np.inf)
    offsets = x[:, None] - y[None]
    if cost == "sqeuclidean":
        return 2 * offsets
    if cost == "manhattan":
        return np.sign(offsets)
    length = np.linalg.norm(offsets, axis=-1, keepdims=True)
    return offsets / np.where(length > 0, length, np.inf)


def log(values: Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.log(values)


def exp(exponents: Array) -> Array:
    return np.exp(np.maximum(exponents, LEAST_EXPONENT)) * (exponents > LEAST_EXPONENT)


def log_sum_exp(exponents: Array, axis: int = -1) -> Array:
    largest = exponents.max(axis, keepdims=True)
    terms = exponents - np.where(np.isfinite(largest), largest, 0)
    np.exp(np.maximum(terms, LEAST_EXPONENT, out=terms), out=terms)
    return np.log(terms.sum(axis)) + largest.squeeze(axis)


def log_softmax(exponents: Array, axis: int = -1) -> Array:
    shifted = exponents - exponents.max(axis, keepdims=True)
    return shifted - np.expand_dims(log_sum_exp(shifted, axis), axis)


@dataclass(frozen=True)
class Kernel:
    """exp(-C / epsilon), as the logarithms of one matrix or of two Kronecker factors."""

    factors: tuple[Array, ...]

    def transposed(self) -> "Kernel":
        return Kernel(tuple(factor.T for factor in self.factors))

    def log_rows(self, rows: Array) -> Array:
        if len(self.factors) == 1:
            return self.factors[0][rows]
        first, second = self.factors
        outer, inner = np.divmod(rows, len(second))
        return (first[outer][:, :, None] + second[inner][:, None]).reshape(len(rows), -1)

    def log_times(self, logs: Array) -> Array:
        """log(K exp(logs))"""
        if len(self.factors) == 1:
            return log_sum_exp(self.factors[0] + logs)
        first, second = self.factors
        half = np.array([log_sum_exp(second + row) for row in logs.reshape(first.shape[1], -1)])
        return np.concatenate([log_sum_exp(half.T + row) for row in first])
