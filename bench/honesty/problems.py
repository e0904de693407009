"""The generated problems. A seed gives the same one whatever the library does."""

import math
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np
from numpy.random import Generator

from bench.honesty.clouds import Cloud, draw, log_uniform, pick
from bench.honesty.costs import Array, Cost, chebyshev, cost_matrix, cubed, rooted
from bench.honesty.dense import Dense

KINDS = {
    "estimate": 22,
    "transport": 22,
    "divergence": 14,
    "barycenter": 14,
    "mixture": 11,
    "deconvolve": 10,
    "stream": 7,
}
LARGE_KINDS = {"estimate": 4, "transport": 4, "divergence": 1, "barycenter": 1}
LARGE_EVERY = 12
METRICS: dict[Cost, int] = {
    "sqeuclidean": 50,
    "euclidean": 10,
    "manhattan": 7,
    "cosine": 7,
    "haversine": 7,
}
FUNCTIONS: dict[Cost, int] = {chebyshev: 1, cubed: 1, rooted: 1}
DIMENSIONS = {1: 3, 2: 6, 3: 3, 5: 2, 8: 2, 16: 1, 32: 1}
MARKS = (math.inf, 1e20, 1e30, 1e100, float(np.finfo(float).max))
SGD_SAMPLES = 2 * 10**7


@dataclass(frozen=True)
class Factor:
    """A small problem, or one of the two whose product is a large one."""

    sources: list[Cloud]
    support: Cloud


@dataclass
class Problem:
    seed: int
    kind: str
    words: list[str]
    factors: list[Factor]
    cost: Cost = "sqeuclidean"
    keywords: dict[str, Any] = field(default_factory=dict)
    """For the call, beside the measures and the cost."""
    matrix: Array = None
    """Infinite where a pair is forbidden. The call has `mark` there."""
    mark: float = math.inf
    rotation: Array = None
    mixing: Array = None
    own_support: bool = False
    chunks: int = 0
    """Of a stream; 0 for a sampler."""

    @property
    def large(self) -> bool:
        return len(self.factors) > 1

    @property
    def description(self) -> str:
        return "; ".join([self.kind, *self.words])

    def _whole(self, clouds: list[Cloud]) -> Cloud:
        if not self.large:
            return clouds[0]
        first, second = clouds
        outer, inner = np.indices((len(first.points), len(second.points))).reshape(2, -1)
        points = np.hstack([first.points[outer], second.points[inner]]) @ self.rotation
        return Cloud(points, np.kron(first.weights, second.weights), first.clusters[outer])

    @property
    def sources(self) -> list[Cloud]:
        inputs = zip(*(factor.sources for factor in self.factors), strict=True)
        return [self._whole(list(clouds)) for clouds in inputs]

    @property
    def support(self) -> Cloud:
        return self._whole([factor.support for factor in self.factors])

    def on_support(self, points: Array) -> "Problem":
        """With the support that the library chose."""
        support = Cloud(points, np.ones(len(points)), np.zeros(len(points), int))
        return replace(self, factors=[Factor(self.factors[0].sources, support)])

    def within(self, side: str) -> "Problem":
        """A divergence's transport of "source" or "target" to itself."""
        clouds = [f.sources[0] if side == "source" else f.support for f in self.factors]
        return replace(self, factors=[Factor([cloud], cloud) for cloud in clouds])

    def _costs(self, x: Array, y: Array) -> Array:
        if self.matrix is not None:
            return self.matrix
        sigma = self.keywords.get("sigma", 1)
        if np.ndim(sigma) == 2:
            return (((x[:, None] - y[None]) / sigma[:, None]) ** 2).sum(-1) / 2
        return cost_matrix(self.cost, x, y)

    def dense(self, epsilon: float, eta: float) -> list[Dense]:
        """One for each factor."""
        theta = self.keywords.get("theta", np.ones(len(self.factors[0].sources)))
        classes = self.keywords.get("class_prior")
        return [
            Dense(
                tuple(self._costs(s.points, factor.support.points) for s in factor.sources),
                tuple(source.masses for source in factor.sources),
                theta / theta.sum(),
                factor.support.masses if classes is None else classes / classes.sum(),
                epsilon,
                math.inf if self.kind in ("transport", "divergence") else eta,
                self.mixing,
            )
            for factor in self.factors
        ]


def _moved(factor: Factor, move: Any) -> Factor:
    *sources, support = (
        replace(cloud, points=move(cloud.points)) for cloud in [*factor.sources, factor.support]
    )
    return Factor(sources, support)


def _placed(random: Generator, factor: Factor, cost: Cost, scale: float) -> Factor:
    """In the cost's own coordinates."""
    extent = max(np.abs(cloud.points).max() for cloud in [*factor.sources, factor.support])
    if cost == "haversine":
        degrees, middle = log_uniform(random, 0.1, 60), random.uniform(-1, 1, 2) * [25, 110]
        return _moved(factor, lambda points: middle + points * (degrees / extent))
    offset = random.normal(size=factor.support.points.shape[1])
    offset *= extent / 2 if cost == "cosine" else pick(random, {0: 4, 100: 1})
    return _moved(factor, lambda points: (points + offset) * scale)


def _nearly_equal(random: Generator, factor: Factor, by: float) -> Factor:
    (source,) = factor.sources
    if random.random() < 0.3:
        weights = source.weights * np.exp(by * random.normal(size=len(source.weights)))
        return Factor([source], replace(source, weights=weights))
    points = source.points + by * random.normal(size=source.points.shape)
    return Factor([source], replace(source, points=points))


def _with_rare_cluster(random: Generator, factor: Factor) -> tuple[Factor, str]:
    share, distance = log_uniform(random, 1e-4, 1e-2), log_uniform(random, 10, 100)

    def extended(cloud: Cloud, mass: float) -> Cloud:
        far = factor.support.points.max(0) + distance
        points = np.vstack([cloud.points, far + random.normal(size=(3, len(far)))])
        weights = np.r_[cloud.masses, np.full(3, mass / 3)]
        return Cloud(points, weights, np.r_[cloud.clusters, np.full(3, cloud.clusters.max() + 1)])

    rare = Factor([extended(factor.sources[0], share)], extended(factor.support, 0.05))
    return rare, f"a share of {share:.1g} at {distance:.0f}"


def _make_matrix(random: Generator, problem: Problem, scale: float) -> None:
    (source,), support = problem.sources, problem.support
    matrix = cost_matrix(problem.cost, source.points, support.points)
    if random.random() < 0.25:
        matrix = random.integers(0, 10, matrix.shape).astype(float)
        problem.words.append("random whole costs")
    problem.matrix = matrix * (scale / matrix.max())
    if random.random() < 0.5:
        # A band around the north-west corner rule's plan stays open, so a plan exists.
        nu = support.masses if problem.mixing is None else problem.mixing.mean(1)
        rows, columns = np.cumsum(source.masses)[:, None], np.cumsum(nu)
        apart = np.maximum(rows - source.masses[:, None] - columns, columns - nu - rows)
        closed = random.random(matrix.shape) < random.uniform(0.1, 0.9)
        problem.matrix[closed & (apart > 0.05)] = math.inf
        problem.mark = MARKS[random.integers(len(MARKS))]
        problem.words.append(f"forbidden pairs at {problem.mark:.0e}")


def _make_mixture(random: Generator, problem: Problem) -> None:
    support = problem.support
    if random.random() < 0.3:
        components = random.random((len(support.points), random.integers(2, 7))) ** 8
        problem.keywords["components"] = components
        problem.factors = problem.on_support(support.points).factors
        problem.words.append("components")
    else:
        labels = support.clusters
        if labels.max() == 0 or random.random() < 0.3:
            labels = np.argsort(np.argsort(support.points[:, 0])) * 3 // len(labels)
        problem.keywords["labels"] = labels
        components = np.eye(labels.max() + 1)[labels] * support.weights[:, None]
    problem.mixing = components / components.sum(0)
    spread = pick(random, {0: 2, 1: 1})
    problem.keywords["class_prior"] = np.exp(random.normal(0, spread, components.shape[1]))


def _choose_noise(random: Generator, problem: Problem, scale: float) -> None:
    shape = problem.sources[0].points.shape
    sigma: Any = scale * log_uniform(random, 0.2, 2)
    epsilon = 2 * sigma**2
    if random.random() < 0.4:
        sigma, epsilon = sigma * np.exp(random.normal(0, 0.7, shape)), 1
        problem.words.append("several sigmas")
    ratio = 0 if random.random() < 0.5 else log_uniform(random, 1e-3, 3)
    problem.keywords |= {"sigma": sigma, "eta": ratio * epsilon}
    problem.own_support = ratio > 0 and shape[1] == 1 and shape[0] < 50
    problem.words.append(f"eta {ratio:.2g} epsilon")


def _choose_blur(random: Generator, problem: Problem, blurred: bool) -> None:
    costs = [dense.costs[0] for dense in problem.dense(1, 1)]
    drawn = reduce(np.add, (random.choice(c[np.isfinite(c)], 4000) for c in costs))
    # The documented default, worked out here so that the problem does not depend on the library.
    usual = 0.02 * (np.ptp(np.quantile(drawn, [0.1, 0.9])) or drawn.max())
    how = pick(random, {"default": 4, "given": 4, "clusters'": 0 if problem.large else 2})
    if problem.kind == "divergence" and random.random() < 0.2:
        how = "huge"
    epsilon = usual
    if blurred:
        how, epsilon = "blurred", usual * log_uniform(random, 5, 10)
    elif how == "given":
        epsilon *= log_uniform(random, 1 if problem.large else 0.01, 10)
    elif how == "huge":
        epsilon *= log_uniform(random, 1e2, 1e12)
    elif how == "clusters'":
        together = problem.sources[0].clusters[:, None] == problem.support.clusters
        near = costs[0][together & np.isfinite(costs[0]) & (costs[0] > 0)]
        epsilon = np.median(near) * log_uniform(random, 0.03, 1)
    if how != "default":
        problem.keywords["epsilon"] = float(epsilon)
    problem.words.append(f"{how} epsilon" + f" of {epsilon / usual:.2g} usual" * (how != "default"))
    if problem.kind == "barycenter" and random.random() < 0.3:
        problem.keywords["debiased"] = True
        problem.words.append("debiased")
    elif problem.kind not in ("transport", "divergence") and random.random() < 0.65:
        gentle = blurred or problem.kind in ("barycenter", "stream")
        ratio = log_uniform(random, 0.3, 10 if gentle else 1000)
        problem.keywords["eta"] = float(ratio * epsilon)
        problem.words.append(f"eta {ratio:.2g} epsilon")


def _small(random: Generator, seed: int) -> Problem:
    kind = pick(random, KINDS)
    cost = pick(random, METRICS if kind == "stream" else METRICS | FUNCTIONS)
    dimension = pick(random, DIMENSIONS)
    if kind == "deconvolve":
        cost, dimension = "sqeuclidean", pick(random, {1: 5, 2: 3, 3: 1, 8: 1})
    dimension = 2 if cost == "haversine" else max(dimension, 2 if cost == "cosine" else 1)
    inputs = int(random.integers(2, 5)) if kind == "barycenter" else 1
    sizes = [round(log_uniform(random, 20, most)) for most in [250 // inputs] * inputs + [250]]
    (*sources, support), words = draw(random, sizes, dimension)
    factor, notes = Factor(sources, support), [words]
    if kind == "divergence" and random.random() < 0.4:
        by = log_uniform(random, 1e-4, 0.1)
        factor = _nearly_equal(random, factor, by)
        notes.append(f"equal to within {by:.1g}")
    chunks = int(random.integers(1, 6)) if kind == "stream" and random.random() < 0.55 else 0
    if kind == "stream":
        notes.append(f"{chunks} chunks" if chunks else "a sampler")
        if random.random() < 0.35:
            factor, words = _with_rare_cluster(random, factor)
            notes.append(words)
    scale = 10.0 ** pick(random, {0: 1, int(random.integers(-8, 9)): 2})
    placed = _placed(random, factor, cost, scale)
    problem = Problem(seed, kind, notes, [placed], cost, chunks=chunks)
    as_matrix = kind in ("estimate", "transport", "mixture") and random.random() < 0.22
    name = "a matrix" if as_matrix else getattr(cost, "__name__", cost)
    counts = " x ".join(str(len(cloud.points)) for cloud in [*placed.sources, placed.support])
    notes.insert(0, f"{counts}, d = {dimension}, {name}, scale {scale:.0e}")
    if kind == "mixture":
        _make_mixture(random, problem)
    if as_matrix:
        _make_matrix(random, problem, scale)
    if kind == "deconvolve":
        _choose_noise(random, problem, scale)
    if kind == "barycenter":
        problem.own_support = dimension == 1 and random.random() < 0.5
    return problem


def _large(random: Generator, seed: int) -> Problem:
    kind = pick(random, LARGE_KINDS)
    scale = 10.0 ** int(random.integers(-8, 9))
    most = 200 if kind in ("estimate", "transport") and random.random() < 0.1 else 110
    factors, notes = [], []
    for _ in range(2):
        sizes = random.integers(100, most + 1, 3 if kind == "barycenter" else 2).tolist()
        (*sources, support), words = draw(random, sizes, pick(random, {1: 6, 2: 3, 4: 1}))
        factors.append(_moved(Factor(sources, support), lambda points: points * scale))
        notes.append(words)
    if kind == "divergence" and random.random() < 0.4:
        factors[0] = Factor(factors[0].sources, factors[0].sources[0])
        notes.append("one factor equal")
    dimension = sum(factor.support.points.shape[1] for factor in factors)
    rotation = np.linalg.qr(random.normal(size=(dimension, dimension)))[0]
    problem = Problem(seed, kind, notes, factors, rotation=rotation)
    counts = " x ".join(str(len(cloud.points)) for cloud in [*problem.sources, problem.support])
    notes.insert(0, f"{counts}, d = {dimension}, a product, scale {scale:.0e}")
    return problem


def is_large(seed: int) -> bool:
    return seed % LARGE_EVERY == LARGE_EVERY - 1


def generate(seed: int) -> Problem:
    random = np.random.default_rng(seed)
    problem = (_large if is_large(seed) else _small)(random, seed)
    kind, keywords = problem.kind, problem.keywords
    if kind == "barycenter" and random.random() < 0.5:
        keywords["theta"] = random.uniform(0.1, 1, len(problem.factors[0].sources))
    method = "auto"
    if kind not in ("deconvolve", "stream"):
        odds = {"auto": 80, "sgd": 10 if kind == "estimate" else 2}
        method = pick(random, odds if problem.large else odds | {"sinkhorn": 7, "multiscale": 7})
    if kind != "deconvolve":
        _choose_blur(random, problem, blurred=method == "sgd")
    if method != "auto":
        keywords["method"] = method
        problem.words.append(method)
    if method == "sgd":
        keywords["max_samples"] = SGD_SAMPLES
    if random.random() < 0.2:
        sampled = method == "sgd" or (kind == "stream" and not problem.chunks)
        digits = random.integers(2, 4 if sampled else 6 if problem.large else 11)
        keywords["tolerance"] = 10.0 ** -int(digits)
        problem.words.append(f"tolerance {keywords['tolerance']:.0e}")
    if problem.own_support:
        problem.words.append("its own support")
    return problem
