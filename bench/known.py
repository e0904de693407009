"""Problems to measure on, and the errors of their solutions."""

import math
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import sower
from bench.programs import BUILD


def kl(answer: Any, weights: Any) -> float:
    held = answer > 0
    logs = np.log(answer[held]) - np.log(np.maximum(weights[held], 1e-320))
    return float(answer[held] @ logs - answer.sum() + weights.sum())


def blobs_and_cube(count: int, dimension: int) -> tuple[Any, Any]:
    random = np.random.default_rng(0)
    centres = random.uniform(0.2, 0.8, (5, dimension))
    noise = 0.07 * random.normal(size=(count, dimension))
    return centres[random.integers(5, size=count)] + noise, random.random((count, dimension))


def shapes(side: int) -> tuple[Any, Any]:
    """A picture's pixels in the unit square; and a disc, a ring, a square and a cross on them."""
    pixels = np.indices((side, side)).reshape(2, -1).T / (side - 1)
    u, v = (pixels - 0.5).T
    radius = np.hypot(u, v)
    masks = [
        radius < 0.25,
        (radius > 0.3) & (radius < 0.42),
        np.maximum(abs(u + 0.1), abs(v)) < 0.3,
        (np.minimum(abs(u), abs(v)) < 0.06) & (radius < 0.45),
    ]
    return pixels, np.array([mask / mask.sum() for mask in masks])


def save_clouds(folder: Path, source: Any, support: Any) -> tuple[object, ...]:
    """Returns the command's arguments that read them."""
    np.save(folder / "x.npy", source)
    np.save(folder / "y.npy", support)
    return "--source", folder / "x.npy", "--support", folder / "y.npy"


@dataclass(frozen=True)
class Penalties:
    """An infinite eta is transport."""

    epsilon: float
    eta: float

    @property
    def is_transport(self) -> bool:
        return math.isinf(self.eta)

    def error_of(self, found: Any, answer: Any) -> float:
        """Of nu, its KL. For transport, half the variance of the potential's error over epsilon."""
        found = np.asarray(found, float).ravel()
        if not np.isfinite(found).all():
            return math.inf
        if self.is_transport:
            return float(np.var((found - answer) / self.epsilon) / 2)
        return kl(answer, found / found.sum()) if found.sum() > 0 else math.inf


@dataclass(frozen=True)
class Product:
    """A product problem of bench/problems, with uniform weights."""

    log_points: int
    dimension: int
    epsilon: float
    eta: float

    @property
    def name(self) -> str:
        task = "transport" if math.isinf(self.eta) else "estimate"
        return f"{task}/2^{self.log_points}/d{self.dimension}"

    def write(self, folder: Path) -> Penalties:
        """Its source, support and answer."""
        numbers = (self.log_points, self.dimension, self.epsilon, self.eta)
        command = [BUILD / "bench/sower_write_problem", *map(str, numbers), folder]
        subprocess.run(list(map(str, command)), check=True)
        return Penalties(self.epsilon, self.eta)

    def points(self) -> tuple[Any, Any]:
        with tempfile.TemporaryDirectory() as scratch:
            self.write(Path(scratch))
            return np.load(f"{scratch}/source.npy"), np.load(f"{scratch}/support.npy")


@dataclass(frozen=True)
class AtDefaults:
    """Any two clouds at the default epsilon and eta. The answer is proven, but sower's own."""

    #: It starts with the task.
    name: str
    points: Callable[[], tuple[Any, Any]]

    def write(self, folder: Path) -> Penalties:
        source, support = self.points()
        is_transport = self.name.startswith("transport")
        solve = sower.transport if is_transport else sower.estimate
        fit = solve(source, support, tolerance=1e-12, certify=True)
        assert fit.converged and fit.certified, fit
        answer = fit.potentials[1] if is_transport else fit.weights
        for name, array in (("source", source), ("support", support), ("answer", answer)):
            np.save(folder / f"{name}.npy", array)
        return Penalties(fit.epsilon, math.inf if is_transport else fit.eta)
