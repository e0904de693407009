"""A slice of the honesty benchmark, and checks of the benchmark itself."""

import math
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from bench.honesty import cache, dense, run
from bench.honesty.calls import call
from bench.honesty.clouds import Cloud
from bench.honesty.costs import Kernel, cost_matrix
from bench.honesty.problems import KINDS, Factor, Problem, is_large

SLICE = [seed for seed in range(110) if seed < 24 or not is_large(seed)]


def test_the_quick_slice_meets_the_targets():
    outcomes = run.run(SLICE)
    assert run.by_kind(outcomes).keys() >= {*KINDS, "large"}
    complaints = [line for outcome in outcomes for line in outcome.complaints()]
    assert run.meets_targets(run.tally(outcomes)), "\n".join(complaints)


def plain(kind, clouds):
    x, y = clouds
    source, support = (Cloud(p, 1 + p[:, 0], np.arange(len(p)) % 2) for p in (x, y))
    problem = Problem(0, kind, [], [Factor([source], support)], keywords={"epsilon": 0.05})
    if kind == "deconvolve":
        problem.keywords = {"sigma": 0.2, "eta": 0.01}
    if kind == "mixture":
        components = np.exp(5 * y)
        problem = problem.on_support(y)
        problem.keywords |= {"components": components, "class_prior": np.ones(2)}
        problem.mixing = components / components.sum(0)
    return problem


class Doctored:
    """An object with the attribute at a dotted path changed; for a method, what it returns."""

    def __init__(self, honest, path, change):
        self._honest, self._change = honest, change
        self._name, _, self._rest = path.partition(".")

    def _changed(self, value):
        return Doctored(value, self._rest, self._change) if self._rest else self._change(value)

    def __getattr__(self, name):
        value = getattr(self._honest, name)
        if name != self._name:
            return value
        return (
            (lambda *given: self._changed(value(*given)))
            if callable(value)
            else self._changed(value)
        )


def up(value):
    return 1.1 * value


def rolled(values):
    return np.roll(values, 1, axis=0)


@pytest.mark.parametrize(
    ("kind", "path", "change", "number"),
    [
        ("estimate", "weights", lambda w: 0.999 * w + 0.001 / len(w), "error"),
        ("estimate", "weights", rolled, "error against tolerance"),
        ("estimate", "objective", lambda value: 1.0001 * value, "objective"),
        ("estimate", "objective", lambda value: 1.004 * value, "objective within 0.1%"),
        ("estimate", "objective_error", lambda _: math.nan, "objective"),
        ("estimate", "transport_cost", up, "transport_cost"),
        ("estimate", "plan_kl", up, "plan_kl"),
        ("estimate", "prior_kl", up, "prior_kl"),
        ("estimate", "potentials", lambda p: (p[0] + 0.01, p[1]), "potential a"),
        ("estimate", "potentials", lambda p: (p[0], up(p[1])), "potential b"),
        ("estimate", "plan_of.times", up, "times"),
        ("estimate", "plan_of.transposed_times", up, "transposed_times"),
        ("estimate", "plan_of.top", lambda top: top._replace(columns=rolled(top.columns)), "top"),
        ("estimate", "plan_of.barycentric_map", up, "barycentric_map"),
        ("estimate", "gradients.source", up, "gradient in the source"),
        ("estimate", "gradients.support", rolled, "gradient in the support"),
        ("estimate", "gradients.prior", up, "gradient in the prior"),
        ("transport", "gradients.prior", up, "gradient in the prior"),
        ("transport", "gradients.source_weights", up, "gradient in the source's weights"),
        ("transport", "potentials", lambda p: (p[0], up(p[1])), "error"),
        ("divergence", "value", lambda value: 1.001 * value, "divergence"),
        ("divergence", "value", up, "divergence within 1%"),
        ("divergence", "within_target.objective", up, "objective"),
        ("mixture", "memberships", rolled, "memberships"),
        ("mixture", "assignments", rolled, "assignments"),
        ("deconvolve", "log_likelihood", lambda value: value + 1e-4, "log_likelihood"),
        ("deconvolve", "posterior", lambda p: (up(p[0]), p[1]), "posterior means"),
        ("deconvolve", "posterior", lambda p: (p[0], up(p[1])), "posterior deviations"),
    ],
)
def test_a_doctored_result_is_caught(clouds, kind, path, change, number):
    problem = plain(kind, clouds)
    result = call(problem)
    assert not run.judge(problem, result).complaints()
    outcome = run.judge(problem, Doctored(result, path, change))
    assert number in [check.number for check in outcome.failed]
    assert not run.meets_targets(run.tally([outcome]))


def test_a_dense_answer_that_is_not_verified_fails_the_run(clouds, monkeypatch):
    monkeypatch.setattr(dense, "MOST_STEPS", 1)
    outcome = run.attempt(plain("transport", clouds))
    assert "no dense answer" in outcome.complaints()[0]
    assert not run.meets_targets(run.tally([outcome]))


@pytest.mark.parametrize("crossing", [0.3, 1e-5])
def test_the_dense_answer_carries_mass_across_a_gap(crossing):
    """No mass goes back, so the marginals fix the plan."""
    mu, nu = np.array([0.5 + crossing, 0.5 - crossing]), np.full(2, 0.5)
    cost, epsilon = 9e4 * (1 - np.eye(2)), 0.01
    answer = dense.solve(dense.Dense((cost,), (mu,), np.ones(1), nu, epsilon, math.inf))
    plan, independent = np.array([0.5, crossing, mu[1]]), mu[[0, 0, 1]] / 2
    exact = 9e4 * crossing + epsilon * plan @ np.log(plan / independent)
    assert answer.residual <= dense.VERIFIED
    assert abs(answer.objective - exact) <= answer.rounding < 1e-7


def test_a_product_has_the_answer_of_the_whole_problem(tmp_path):
    random = np.random.default_rng(0)
    a, b, c, d, e, f = (
        Cloud(random.normal(size=(n, 1)), random.random(n), np.zeros(n, int)) for n in range(3, 9)
    )
    rotation = np.array([[0.6, 0.8], [-0.8, 0.6]])
    factors = [Factor([a, b], c), Factor([d, e], f)]
    problem = Problem(0, "barycenter", [], factors, rotation=rotation)
    whole = replace(problem, factors=[Factor(problem.sources, problem.support)])
    expected = dense.solve(*whole.dense(0.3, 0.15))
    for _ in ("solved", "read back"):
        found = dense.product(
            [cache.answer(0, part, tmp_path) for part in problem.dense(0.3, 0.15)]
        )
        assert_allclose(found.weights, expected.weights, atol=1e-11)
        assert_allclose(found.objective, expected.objective, rtol=1e-12)
    kernel = Kernel(tuple(-part.costs[0] for part in problem.dense(1, 1)))
    costs = cost_matrix("sqeuclidean", problem.sources[0].points, problem.support.points)
    assert_allclose(np.exp(kernel.log_times(np.log(found.weights))), np.exp(-costs) @ found.weights)
