"""What is left out, epsilon or the support, is chosen so as to give the answer that was meant."""

import pickle
import shutil
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sower

rng = np.random.default_rng
LOOSE = {"tolerance": 1e-4, "threads": 1}


def covariance(points, weights=None):
    return np.atleast_2d(np.cov(points.T, aweights=weights, bias=True))


def root_of(matrix):
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.sqrt(values) @ vectors.T


def bures_barycenter(covariances, theta):
    mean = np.eye(len(covariances[0]))
    for _ in range(30):
        half = root_of(mean)
        inner = sum(t * root_of(half @ c @ half) for t, c in zip(theta, covariances, strict=True))
        turned = np.linalg.solve(half, inner)
        mean = turned @ turned.T
    return mean


def quantiles(fit, levels):
    order = np.argsort(fit.support[:, 0])
    return fit.support[order[np.searchsorted(np.cumsum(fit.weights[order]), levels)], 0]


def width_around(fit, centres):
    squares = ((fit.support[:, None] - centres) ** 2).mean(2).min(1)
    return np.sqrt(fit.weights @ squares)


@pytest.mark.parametrize(
    ("dimension", "shift"), [(1, 0.1), (1, 20), (1, 1e6), (2, 20), (3, 1e6), (10, 1), (50, 1e6)]
)
def test_the_barycenter_of_translates_is_a_translate(dimension, shift):
    x = rng(0).normal(size=(80, dimension))
    fit = sower.barycenter([x, x + shift], theta=[3, 1], **LOOSE)
    assert_allclose(fit.weights @ fit.support, x.mean(0) + shift / 4, rtol=0, atol=0.02)
    assert_allclose(np.diag(covariance(fit.support, fit.weights)), x.var(0), rtol=0.1)


@pytest.mark.parametrize("dimension", [1, 4, 10, 50])
def test_unlike_gaussians_give_the_bures_barycenter(dimension):
    random, theta = rng(1), np.array([0.2, 0.3, 0.5])
    shapes = (
        np.eye(dimension) + 0.4 * random.normal(size=(3, dimension, dimension)) / dimension**0.5
    )
    xs = [(1 + k) * random.normal(size=(120, dimension)) @ shapes[k] + 30 * k for k in range(3)]
    weights = list(random.uniform(0.5, 1.5, (3, 120)))
    fit = sower.barycenter(xs, None, weights, theta=theta, **LOOSE)
    right = bures_barycenter([covariance(*own) for own in zip(xs, weights, strict=True)], theta)
    mean = theta @ [np.average(x, 0, w) for x, w in zip(xs, weights, strict=True)]
    assert np.linalg.norm(covariance(fit.support, fit.weights) - right) < 0.15 * np.linalg.norm(
        right
    )
    assert np.linalg.norm(fit.weights @ fit.support - mean) < 0.03 * np.sqrt(np.trace(right))


def test_far_inputs_have_the_plans_of_near_ones():
    x, y, support = rng(2).normal(size=(3, 30, 2))
    shift = np.array([3e4, -9e3])
    near = sower.barycenter([x, y], support, theta=[1, 3])
    inputs = [x + 3 * shift, y - shift]
    far = sower.barycenter(inputs, support, theta=[1, 3])
    more = 3 * shift @ shift + 1.5 * shift @ (x.mean(0) - y.mean(0))
    assert far.objective - more == pytest.approx(near.objective, abs=1e-4)
    assert far.transport_cost - more == pytest.approx(near.transport_cost, abs=1e-4)
    assert far.plan_kl == pytest.approx(near.plan_kl, abs=1e-4)
    assert_allclose(far.weights, near.weights, atol=1e-6)
    assert far.iterations < 1.5 * near.iterations
    assert_allclose(far.gradients().support, near.gradients().support, atol=1e-4)
    for fit in (far, pickle.loads(pickle.dumps(far))):
        assert_allclose(fit.plan_of(0).dense(), near.plan_of(0).dense(), atol=1e-4)
    again = sower.barycenter(inputs, support, theta=[1, 3], warm_start=far, **LOOSE)
    assert again.iterations <= 5


def test_inputs_too_far_for_their_plans_are_warned_of():
    x, y = rng(3).normal(size=(2, 30))
    with pytest.warns(sower.SowerWarning, match="subtract each input's mean"):
        far = sower.barycenter([x, y + 1e9], **LOOSE)
    near = sower.barycenter([x - x.mean(), y - y.mean()], **LOOSE)
    assert_allclose(far.weights, near.weights, atol=1e-4)


@pytest.mark.parametrize("dimension", [1, 10])
def test_an_outlier_leaves_the_rest_of_a_barycenter_alone(dimension):
    x, y = rng(4).normal(size=(2, 100, dimension))
    x[0] = 3e3
    levels = [0.105, 0.505, 0.895, 0.995]
    right = sum(np.quantile(z[:, 0], levels, method="inverted_cdf") for z in (x, y + 20)) / 2
    assert_allclose(quantiles(sower.barycenter([x, y + 20], **LOOSE), levels), right, 1e-3, 0.25)


@pytest.mark.parametrize("dimension", [1, 3, 10])
def test_the_barycenter_of_single_points_is_their_mean(dimension):
    points = 100 * rng(5).normal(size=(3, 1, dimension))
    fit = sower.barycenter(list(points), theta=[1, 2, 5])
    assert np.abs(fit.support - np.average(points, 0, [1, 2, 5])).max() < 1e-9


@pytest.mark.parametrize("cost", ["euclidean", "manhattan"])
@pytest.mark.parametrize("dimension", [1, 5])
def test_under_a_distance_the_heavier_input_is_the_barycenter(cost, dimension):
    x, y = rng(6).normal(size=(2, 100, dimension))
    fit = sower.barycenter([x, y + 1000], theta=[3, 1], cost=cost, **LOOSE)
    assert_allclose(quantiles(fit, [0.1, 0.5, 0.9]), np.quantile(x[:, 0], [0.1, 0.5, 0.9]), 0, 0.2)


def test_the_barycenter_of_directions_lies_between_them():
    angles = 0.1 * rng(7).normal(size=100)
    inputs = [
        size * np.c_[np.cos(angles + turn), np.sin(angles + turn)]
        for size, turn in ((1, 0), (9, 1))
    ]
    fit = sower.barycenter(inputs, cost="cosine", **LOOSE)
    seen = np.arctan2(fit.support[:, 1], fit.support[:, 0]) - 0.5
    assert fit.weights @ seen**2 == pytest.approx(np.mean(angles**2), rel=0.15)


@pytest.mark.parametrize(
    ("shape", "width", "first", "second"),
    [
        ((400,), 1, [[30]], [[351]]),
        ((400,), 6, [[30]], [[351]]),
        ((400,), 1.5, [[30], [200]], [[101], [370]]),
        ((48, 48), 1, [[8, 8]], [[40, 31]]),
        ((48, 48), 1.5, [[8, 8], [8, 36]], [[40, 11], [35, 40]]),
    ],
)
def test_debiasing_keeps_the_width_of_bumps_on_a_grid(shape, width, first, second):
    grid = np.indices(shape).reshape(len(shape), -1).T.astype(float)
    weights = [
        np.exp(-((grid[:, None] - centres) ** 2).sum(2) / (2 * width**2)).sum(1)
        for centres in (first, second)
    ]
    fit = sower.barycenter([grid, grid], None, weights, debiased=True, tolerance=1e-3)
    assert width_around(fit, np.add(first, second) / 2) == pytest.approx(width, rel=0.05)


def test_debiasing_keeps_a_light_narrow_bump_beside_a_wide_one():
    grid = np.arange(400.0)

    def bumps(shift):
        narrow, wide = (
            np.exp(-(((grid - shift - c) / s) ** 2) / 2) / s for c, s in ((40, 2), (240, 20))
        )
        return narrow + 6 * wide

    fit = sower.barycenter([grid, grid], None, [bumps(0), bumps(40)], debiased=True, **LOOSE)
    variance = np.average((grid[:100] - 60) ** 2, weights=fit.weights[:100])
    assert np.sqrt(variance) == pytest.approx(2, rel=0.1)


@pytest.mark.parametrize("dimension", [1, 2])
def test_debiasing_keeps_the_width_of_far_clusters(dimension):
    x = rng(8).normal(size=(200, dimension))
    width = x.std()
    x[:100] += 1000
    fit = sower.barycenter([x, x + 50], debiased=True, **LOOSE)
    assert width_around(fit, np.array([[25], [1025]])) == pytest.approx(width, rel=0.1)


def test_bumps_too_many_for_the_grid_are_warned_of():
    centres = np.arange(8.0)[:, None] ** 2 * [100, 130, 170]
    x = np.repeat(centres, 40, 0) + rng(9).normal(size=(320, 3))
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        sower.barycenter([x, x + 50], debiased=True, max_iterations=1)
    assert any("give a support with a step under" in str(one.message) for one in heard)
    cube = 0.8 * (np.indices((9, 9, 9)).reshape(3, -1).T - 4)
    support = (centres[:, None] + 25 + cube).reshape(-1, 3)
    fit = sower.barycenter([x, x + 50], support, debiased=True, tolerance=1e-3)
    assert width_around(fit, centres + 25) == pytest.approx(1, rel=0.1)


def clusters(dimension):
    random = rng(0)
    centres = 14 * random.normal(size=(6, dimension)) / dimension**0.5
    return centres, np.repeat(centres, 30, 0) + 0.5 * random.normal(size=(180, dimension))


@pytest.mark.parametrize("problem", ["estimate", "stiff", "barycenter"])
@pytest.mark.parametrize(("dimension", "count"), [(2, 6), (20, 6), (20, 18)])
def test_a_free_support_recovers_from_a_poor_start(problem, dimension, count):
    centres, x = clusters(dimension)

    def solve(start):
        if problem == "barycenter":
            return sower.barycenter([x - 30, x + 30], start, free_support=True)
        return sower.estimate(x, start, eta=100 if problem == "stiff" else None, free_support=True)

    start = centres[np.arange(count) % 6]
    good = solve(start)
    for poor in (start + 1e6, np.zeros_like(start), x[:count]):
        fit = solve(poor)
        assert fit.epsilon == pytest.approx(good.epsilon)
        assert fit.objective < good.objective + 0.05 * good.epsilon


def test_a_free_support_stopped_at_a_poor_minimum_warns():
    x = rng(0).normal(size=(100, 20))
    settings = {"epsilon": 0.5, "eta": 5.0, "free_support": True}
    with pytest.warns(sower.SowerWarning, match="solve again from the support that it reached"):
        early = sower.estimate(x, np.tile(x.mean(0), (2, 1)), max_iterations=1, **settings)
    assert sower.estimate(x, early.support, **settings).objective < early.objective - 0.1


def awkward_observations(kind, dimension):
    random, size = rng(0), (120, dimension)
    truth, sigma = random.choice([-2.0, 2.0], (120, 1)) * np.ones(size), np.full(size, 0.4)
    if kind == "outlier":
        truth[0] = 4e5
    elif kind == "far":
        truth[:40] += 1e4
        truth[-10:] *= 1e3 * random.normal(size=(10, dimension))
    elif kind == "cauchy":
        truth = 3 * random.standard_cauchy(size)
    else:
        shape = {"rows": (120, 1), "entries": size}.get(kind)
        scales = 10 ** random.uniform(-6, 3, shape) if shape else np.geomspace(1e-6, 1e3, dimension)
        sigma = scales * np.ones(size)
    return truth, truth + sigma * random.normal(size=size), sigma


@pytest.mark.parametrize("kind", ["outlier", "far", "cauchy", "rows", "coordinates", "entries"])
@pytest.mark.parametrize("dimension", [1, 2, 3, 6])
def test_a_deconvolution_finds_the_likelihood_of_an_ideal_support(kind, dimension):
    truth, x, sigma = awkward_observations(kind, dimension)
    atoms, groups = np.unique(truth, axis=0, return_inverse=True)
    means = [np.average(x[groups == g], 0, sigma[groups == g] ** -2) for g in range(len(atoms))]
    ideal = sower.deconvolve(x, sigma, np.r_[x, atoms, means], **LOOSE)
    noise = 0.4 if kind in ("outlier", "far", "cauchy") else sigma
    assert sower.deconvolve(x, noise, **LOOSE).log_likelihood > ideal.log_likelihood - 0.5


def test_an_outlier_or_a_sharp_row_leaves_a_smooth_estimate_alone():
    x = rng(1).normal(size=300)

    def histogram(points, sigma):
        fit = sower.deconvolve(points, sigma * np.ones(len(points)), eta=0.1, **LOOSE)
        return np.cumsum(fit.weights)[np.searchsorted(fit.support[:, 0], [-2, -1, 0, 1, 2])]

    plain = histogram(x, 0.4)
    assert_allclose(histogram(np.r_[x, 1e4], 0.4), plain, atol=0.015)
    assert_allclose(histogram(x, np.r_[1e-6, np.full(299, 0.4)]), plain, atol=0.015)


def test_ordinary_observations_keep_the_grid_over_their_box():
    x = rng(2).normal(size=50)
    steps = int(np.ceil(16 * np.ptp(x) / 0.4))
    assert_allclose(
        sower.deconvolve(x, 0.4, eta=0.1).support[:, 0], np.linspace(x.min(), x.max(), steps + 1)
    )


def test_a_sampled_support_keeps_an_outlier_and_warns():
    x = 0.1 * rng(3).normal(size=(4500, 4))
    x[1234] = 500
    with pytest.warns(sower.SowerWarning, match="points and all the observations"):
        fit = sower.deconvolve(x, 1.0, eta=2, **LOOSE)
    best = sower.deconvolve(x, 1.0, fit.support, **LOOSE)
    assert best.log_likelihood == pytest.approx(sower.deconvolve(x, 1.0).log_likelihood, abs=0.5)


LINE = np.sin(np.arange(40.0) ** 2).round(3)
ROWS = np.sin(np.arange(60.0) ** 2).round(3).reshape(12, 5)


@pytest.mark.parametrize(
    ("name", "solve", "objective"),
    [
        (
            "grid",
            lambda s, **o: sower.barycenter([LINE, s * LINE + 9], epsilon=0.5, **o),
            20.7990474,
        ),
        (
            "sample",
            lambda s, **o: sower.barycenter([ROWS, s * ROWS[::2] + 1], epsilon=0.5, **o),
            4.6873024,
        ),
        ("noise-sample", lambda s, **o: sower.deconvolve(ROWS, s / 4, **o), 1.2046034),
    ],
)
def test_a_checkpoint_on_an_earlier_default_support_resumes(root, tmp_path, name, solve, objective):
    path = shutil.copy(root / f"tests/data/checkpoints/v1-own-{name}", tmp_path)
    with pytest.raises(ValueError, match="another problem"):
        solve(3, checkpoint=path, resume=True)
    with pytest.warns(sower.SowerWarning, match="an earlier release chose"):
        resumed = solve(2, checkpoint=path, resume=True)
    assert resumed.objective == pytest.approx(objective, abs=1e-6)

    fresh = solve(2, checkpoint=tmp_path / "new")
    assert resumed.iterations < fresh.iterations
    assert solve(2, checkpoint=tmp_path / "new", resume=True).iterations < fresh.iterations
