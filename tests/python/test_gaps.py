"""Mass that must cross a gap, and the objective's own error."""

import math

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import rel_entr

import sower
from bench.honesty import dense

rng = np.random.default_rng


def answer(sources, support, epsilon, eta=math.inf, weights=None, prior=None, mixing=None):
    weights = weights or [np.ones(len(points)) for points in sources]
    prior = np.ones(len(support)) if prior is None else prior
    found = dense.solve(
        dense.Dense(
            tuple(cdist(points, support, "sqeuclidean") for points in sources),
            tuple(part / part.sum() for part in weights),
            np.full(len(sources), 1 / len(sources)),
            prior / prior.sum(),
            epsilon,
            eta,
            mixing,
        )
    )
    assert found.residual < dense.VERIFIED
    return found


def clusters(count, far, gap, seed, dimension=2):
    points = 0.3 * rng(seed).normal(size=(count, dimension))
    points[:far, 0] += gap
    return points


def product(p, q):
    """Turned, so that it is no grid."""
    pairs = np.c_[np.repeat(p, len(q)), np.tile(q[:, 0], len(p))]
    return pairs @ [[0.8, 0.6], [-0.6, 0.8]]


def assert_right(fit, right, most_sweeps=50):
    assert fit.converged
    assert fit.iterations <= most_sweeps
    factor = 1 if fit.certified else 3
    assert abs(fit.objective - right) <= factor * fit.objective_error + 1e-12 * right
    assert fit.objective_error <= 1e-3 * fit.objective


@pytest.mark.parametrize("gap", [5, 30, 100, 1000])
def test_one_point_crosses_a_gap(gap):
    x, y = clusters(240, 121, gap, 0), clusters(240, 120, gap, 1)
    right = answer([x], y, 0.1).objective
    squared = lambda p, q: ((p - q) ** 2).sum(-1)  # noqa: E731
    for way in ({}, {"cost": squared}, {"cost_matrix": squared(x[:, None], y)}):
        fit = sower.transport(x, y, epsilon=0.1, **way)
        assert_right(fit, right)
        assert fit.certified
        assert fit.objective == pytest.approx(right, rel=1e-5)


@pytest.mark.filterwarnings("ignore:.*hardly differ from the prior")
def test_a_stiff_prior_leaves_mass_to_cross():
    x, y = clusters(200, 103, 30, 0), clusters(200, 100, 30, 1)
    assert_right(sower.estimate(x, y, epsilon=0.1, eta=1e6), answer([x], y, 0.1, 1e6).objective)


def test_many_clusters_in_ten_dimensions():
    centres = 20 * rng(0).normal(size=(15, 10))
    x, y = (centres[rng(k).integers(15, size=300)] + clusters(300, 0, 0, k, 10) for k in (1, 2))
    assert_right(sower.transport(x, y, epsilon=0.2), answer([x], y, 0.2).objective)


def test_a_small_sharp_problem_takes_newton_steps():
    x, y = rng(0).normal(size=(2, 200, 100))
    assert_right(sower.transport(x, y, epsilon=0.02), answer([x], y, 0.02).objective, 25)


def test_a_gap_at_a_hundred_thousand_points():
    p, q, p2, q2 = (clusters(320, far, 30, k, 1) for k, far in enumerate((161, 160, 0, 0)))
    fit = sower.transport(product(p, p2), product(q, q2), epsilon=0.1)
    assert_right(fit, answer([p], q, 0.1).objective + answer([p2], q2, 0.1).objective)
    assert fit.pair_evaluations < 320**4


@pytest.mark.parametrize("method", ["auto", "sinkhorn"])
def test_a_barycenter_puts_the_crossing_mass_in_the_gap(method):
    a, b, a2, b2 = (clusters(50, far, 6, k, 1) for k, far in enumerate((25, 25, 0, 0)))
    y, y2 = np.linspace(-1, 7, 60)[:, None], np.linspace(-1, 1, 40)[:, None]
    w = np.where(np.arange(50) < 25, 1.001, 0.999)
    first, second = answer([a, b], y, 0.1, 0.1, [np.ones(50), w]), answer([a2, b2], y2, 0.1, 0.1)
    fit = sower.barycenter(
        [product(a, a2), product(b, b2)],
        product(y, y2),
        [None, np.repeat(w, 50)],
        epsilon=0.1,
        eta=0.1,
        method=method,
        tolerance=1e-4,
    )
    right = np.outer(first.weights, second.weights).ravel()
    assert fit.converged
    assert rel_entr(right, fit.weights).sum() <= 3 * fit.error
    assert abs(fit.objective - first.objective - second.objective) <= 3 * fit.objective_error


@pytest.mark.parametrize("gap", [8, 60])
def test_a_mixture_of_classes_that_straddle_a_gap(gap):
    x, y, labels = clusters(100, 50, gap, 0, 1), clusters(100, 50, gap, 1, 1), np.arange(100) % 2
    w = np.where(np.arange(100) < 50, 0.51, 0.49)
    fit = sower.mixture(x, y, labels, w, epsilon=0.1, eta=0.02)
    right = answer([x], y, 0.1, 0.02, [w], np.ones(2), np.eye(2)[labels] / 50)
    assert_right(fit, right.objective)
    assert rel_entr(right.weights, fit.weights).sum() <= 3 * fit.tolerance


def test_sgd_hands_a_gap_over_and_says_so():
    x, y = clusters(400, 201, 60, 0), clusters(400, 200, 60, 1)
    right = answer([x], y, 0.5).objective
    with pytest.warns(sower.SowerWarning) as heard:
        assert_right(sower.transport(x, y, epsilon=0.5, method="sgd"), right, math.inf)
    assert "sgd had not moved all the mass" in str(heard[-1].message)
    assert_right(sower.transport(x, y, epsilon=0.5, method="auto"), right)


@pytest.mark.parametrize("method", ["sinkhorn", "multiscale", "sgd"])
@pytest.mark.filterwarnings("ignore:.*almost no sampled pair")
def test_a_loose_tolerance_reports_what_it_leaves(method):
    x, y = clusters(400, 201, 60, 0), clusters(400, 200, 60, 1)
    fit = sower.transport(x, y, epsilon=0.5, method=method, tolerance=1e-2)
    assert fit.converged
    assert abs(fit.objective - answer([x], y, 0.5).objective) <= fit.objective_error


def test_no_method_takes_a_matrix_on_trust():
    costs = 5 + rng(0).random((1500, 1500), dtype=np.float32)
    costs[:, 123], costs[77, 123] = 1000, 0
    right = sower.estimate(cost_matrix=costs, epsilon=2, eta=4).weights[123]
    assert right > 1e-5
    for method in ("multiscale", "sgd"):
        fit = sower.estimate(cost_matrix=costs, epsilon=2, eta=4, method=method, tolerance=1e-3)
        assert fit.converged
        assert fit.certified
        assert rel_entr(right, fit.weights[123]) - right + fit.weights[123] <= fit.error


def divergence_of(x, y, epsilon, weights=None):
    w = np.ones(len(x)) if weights is None else weights
    within = answer([x], x, epsilon, weights=[w], prior=w), answer([y], y, epsilon)
    return answer([x], y, epsilon, weights=[w]).objective - sum(t.objective for t in within) / 2


def test_a_divergence_across_a_gap():
    x, y = clusters(100, 50, 100, 0), clusters(100, 50, 100, 1)
    w = np.where(np.arange(100) < 50, 1.002, 0.998)
    got = sower.sinkhorn_divergence(x, y, w)
    assert got.converged
    assert abs(got.value - divergence_of(x, y, got.across.epsilon, w)) <= got.objective_error
    assert got.objective_error <= 0.01 * got.value


@pytest.mark.parametrize("epsilon", [0.05, 1e3, 1e7, 1e12, 1e100])
@pytest.mark.parametrize("shift", [0.1, 1e-4])
def test_the_divergence_of_a_translate_is_its_squared_shift_at_any_epsilon(epsilon, shift):
    x = rng(0).normal(size=(150, 2))
    with pytest.warns(sower.SowerWarning) if epsilon > 1 else np.errstate():
        got = sower.sinkhorn_divergence(x, x + np.array([shift, 0]), epsilon=epsilon)
    assert got.converged
    assert abs(got.value - shift**2) <= got.objective_error <= 0.01 * shift**2


def test_a_divergence_below_rounding_stops_short_and_the_remedy_works():
    x = rng(0).normal(size=(100, 2))
    with pytest.warns(sower.SowerWarning) as heard:
        got = sower.sinkhorn_divergence(x, x + 1e-9)
    assert not got.converged
    assert any("set tolerance" in str(warning.message) for warning in heard)
    assert abs(got.value) <= got.objective_error < 1e-11
    assert sower.sinkhorn_divergence(x, x + 1e-9, tolerance=1e-10).converged


def test_equal_measures_have_no_divergence_in_any_order():
    x, w = rng(0).normal(size=(100, 2)), rng(1).random(100)
    got = sower.sinkhorn_divergence(x, x[::-1], w, 3 * w[::-1])
    assert got.converged
    assert got.value == 0


@pytest.mark.parametrize("eta", [0.04, 0.2])
def test_a_sampler_with_a_rare_far_cluster(eta):
    law, support = clusters(2000, 2, 20, 0, 1), clusters(30, 5, 20, 1, 1)
    right = sower.estimate(law, support, epsilon=0.1, eta=eta)
    for seed in range(5):
        draw = lambda count, random=rng(seed): random.choice(law, count)  # noqa: B008, E731
        fit = sower.estimate_stream(draw, support, epsilon=0.1, eta=eta, tolerance=5e-3)
        assert fit.converged
        assert rel_entr(right.weights, fit.weights).sum() <= 3 * fit.error
        assert abs(fit.objective - right.objective) <= 3 * fit.objective_error


def test_a_sampler_that_repeats_itself_has_not_converged():
    support = np.linspace(-3, 3, 20)
    with pytest.warns(sower.SowerWarning) as heard:
        fit = sower.estimate_stream(lambda count: rng(0).normal(size=count), support)
    assert fit.status == "stalled"
    assert fit.error == math.inf
    assert "the same points twice" in str(heard[0].message)
    random = rng(0)
    assert sower.estimate_stream(lambda count: random.normal(size=count), support).converged
    assert sower.estimate_stream([random.normal(size=500)], support).converged


def test_a_sampler_with_no_mean_cost_stops_short_and_the_remedy_works():
    random, support = rng(0), np.linspace(-3, 3, 20)
    draw = lambda count: random.standard_cauchy(count)  # noqa: E731
    with pytest.warns(sower.ConvergenceWarning, match="tolerance"):
        assert sower.estimate_stream(draw, support, epsilon=1, max_seconds=20).status == "stalled"
    assert sower.estimate_stream(draw, support, epsilon=1, tolerance=1e-3).converged


@pytest.mark.parametrize("width", [np.float32, np.float64])
@pytest.mark.parametrize("epsilon", [0.5, 0.02])
def test_blocks_whose_masses_agree_only_to_rounding(width, epsilon):
    x, y, w, v = clusters(90, 0, 0, 0), clusters(70, 0, 0, 1), rng(2).random(90), rng(3).random(70)
    right = 0
    for rows, columns, mass in ((np.s_[:40], np.s_[:30], 1 / 3), (np.s_[40:], np.s_[30:], 2 / 3)):
        w[rows] *= mass / w[rows].sum()
        v[columns] *= mass / v[columns].sum()
        block = answer([x[rows]], y[columns], epsilon, weights=[w[rows]], prior=v[columns])
        right += mass * (block.objective - epsilon * math.log(mass))
    allowed = (np.arange(90) < 40)[:, None] == (np.arange(70) < 30)
    costs = np.where(allowed, cdist(x, y, "sqeuclidean"), np.inf)
    fit = sower.transport(None, None, w.astype(width), v.astype(width), epsilon, cost_matrix=costs)
    assert fit.converged
    assert fit.iterations <= 100
    assert fit.objective == pytest.approx(right, rel=1e-5)


def test_the_default_tolerance_gives_way_to_rounding_and_a_given_one_does_not():
    x = np.r_[rng(0).normal(size=100), 4e5]
    support = np.r_[np.linspace(-3, 3, 100), 4e5]
    fit = sower.deconvolve(x, 0.4, support)
    assert fit.converged
    assert 1e-10 < fit.error <= fit.tolerance == 1e-6
    with pytest.warns(sower.ConvergenceWarning):
        assert sower.deconvolve(x, 0.4, support, tolerance=1e-10).status == "stalled"
