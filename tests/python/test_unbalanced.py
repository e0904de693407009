"""Transport with a KL penalty on either marginal, against the primal problem as it is stated."""

import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.special import kl_div, rel_entr

import sower

rng = np.random.default_rng
SIDES = [(0.7, 0.3), (0.4, None), (None, 0.4), (0.0, 2.0), (50.0, 80.0)]


def measures(rows=9, columns=7, seed=0, dimension=2):
    random = rng(seed)
    return (
        random.random((rows, dimension)),
        random.random((columns, dimension)) + 0.2,
        random.uniform(0.2, 1, rows) * 3 / rows,
        random.uniform(0.2, 1, columns) * 2 / columns,
    )


def relaxed(sides):
    return dict(zip(("relax_source", "relax_support"), sides, strict=True))


def primal(plan, costs, a, b, epsilon, sides):
    value = (plan * np.where(plan > 0, costs, 0)).sum()
    value += epsilon * kl_div(plan, np.outer(a, b)).sum()
    for penalty, sums, weights in zip(sides, (plan.sum(1), plan.sum(0)), (a, b), strict=True):
        value += (penalty or 0) * kl_div(sums, weights).sum()
    return value


def shape_error(right, found):
    return rel_entr(right / right.sum(), found / found.sum()).sum()


def marginals(fit):
    return fit.plan.exact() @ np.ones(len(fit.weights)), fit.weights


@pytest.mark.parametrize("sides", SIDES)
def test_against_a_conic_solver(sides):
    cp = pytest.importorskip("cvxpy")
    x, y, a, b = measures()
    costs = cdist(x, y, "sqeuclidean")
    plan = cp.Variable(costs.shape)
    value = cp.sum(cp.multiply(costs, plan)) + 0.1 * cp.sum(cp.kl_div(plan, np.outer(a, b)))
    fixed = []
    for penalty, sums, weights in zip(sides, (plan.sum(1), plan.sum(0)), (a, b), strict=True):
        if penalty is None:
            fixed.append(sums == weights)
        else:
            value += penalty * cp.sum(cp.kl_div(sums, weights))
    least = cp.Problem(cp.Minimize(value), fixed).solve("CLARABEL", tol_gap_abs=1e-10)
    fit = sower.transport(x, y, a, b, 0.1, **relaxed(sides))
    assert fit.converged and fit.certified
    assert fit.objective == pytest.approx(least, rel=1e-6)
    assert fit.mass == pytest.approx(plan.value.sum(), rel=1e-4)
    assert_allclose(fit.plan.dense(), plan.value, atol=5e-5)


@pytest.mark.parametrize("sides", SIDES)
def test_the_parts_of_a_result_agree(sides):
    x, y, a, b = measures(30, 25)
    costs = cdist(x, y, "sqeuclidean")
    fit = sower.transport(x, y, a, b, 0.05, tolerance=1e-20, **relaxed(sides))
    plan = fit.plan.dense()
    f, g = fit.potentials
    assert fit.objective == pytest.approx(primal(plan, costs, a, b, 0.05, sides), rel=1e-8)
    assert_allclose(np.outer(a, b) * np.exp((f[:, None] + g - costs) / 0.05), plan, rtol=1e-7)
    for penalty, sums, weights, own in zip(sides, marginals(fit), (a, b), (f, g), strict=True):
        if penalty != 0:
            assert_allclose(sums, weights * np.exp(-own / (penalty or math.inf)), rtol=1e-7)
    assert fit.report["mass"] == pytest.approx(plan.sum())
    assert fit.transport_cost == pytest.approx((plan * costs).sum())
    assert fit.plan_kl == pytest.approx(kl_div(plan, np.outer(a, b)).sum())
    assert fit.prior_kl == pytest.approx(kl_div(plan.sum(0), b).sum(), abs=1e-9)
    assert_allclose(x.T @ fit.plan, x.T @ plan)
    assert_allclose(fit.plan.barycentric_map(), plan @ y / plan.sum(1)[:, None])
    assert_allclose(fit.plan.top(1).masses, plan.max(1))
    assert_allclose(fit.plan.above(0.004).masses, plan[plan > 0.004])
    assert fit.plan.sample(50).masses.sum() == pytest.approx(fit.mass)
    again = pickle.loads(pickle.dumps(fit))
    assert again.mass == fit.mass
    assert_allclose(again.plan.dense(), plan, atol=1e-8)


@pytest.mark.parametrize("sides", SIDES)
def test_gradients_by_finite_differences(sides):
    inputs = measures(5, 4)

    def solve(*arrays):
        return sower.transport(*arrays, 0.2, tolerance=1e-20, **relaxed(sides))

    for k, gradient in enumerate(solve(*inputs).gradients()):
        way = 1e-6 * rng(k).normal(size=gradient.shape)
        up, down = ([*inputs[:k], inputs[k] + s * way, *inputs[k + 1 :]] for s in (1, -1))
        change = (solve(*up).objective - solve(*down).objective) / 2
        assert (gradient * way).sum() == pytest.approx(change, rel=1e-5)


@pytest.mark.filterwarnings("ignore::sower.ConvergenceWarning")
@pytest.mark.parametrize("sides", SIDES)
@pytest.mark.parametrize("sweeps", [1, 2, 4, 8])
def test_the_bounds_hold_after_any_sweep(sides, sweeps):
    problem = (*measures(40, 50, seed=sweeps), 0.02)
    right = sower.transport(*problem, tolerance=1e-18, **relaxed(sides))
    fit = sower.transport(*problem, max_iterations=sweeps, **relaxed(sides))
    assert fit.certified
    assert abs(fit.objective - right.objective) <= fit.objective_error + right.objective_error
    for exact, found in zip(marginals(right), marginals(fit), strict=True):
        assert shape_error(exact, found) <= fit.error + 1e-15
    assert abs(math.log(fit.mass / right.mass)) <= fit.error + 1e-12


def test_a_large_penalty_is_no_slower_and_tends_to_balance():
    x, y, *_ = measures(100, 80)
    balanced = sower.transport(x, y, epsilon=0.02)
    for penalty in (1e2, 1e6, 1e12):
        fit = sower.transport(x, y, epsilon=0.02, **relaxed((penalty, penalty)))
        assert fit.converged and fit.iterations <= 1.2 * balanced.iterations
        assert fit.objective == pytest.approx(balanced.objective, rel=1 / penalty + 1e-8)
    infinite = sower.transport(x, y, epsilon=0.02, **relaxed((math.inf, math.inf)))
    assert infinite.objective == balanced.objective and infinite.mass == 1


@pytest.mark.parametrize("sides", [(0.3, 0.3), (20.0, None), (None, 0.3)])
@pytest.mark.parametrize("method", ["sgd", "multiscale"])
def test_the_sampling_methods(method, sides):
    x, y, a, b = measures(5000, 4000)
    x[:100] += 3
    problem = (x, y, a, b, 0.05)
    right = sower.transport(*problem, method="sinkhorn", tolerance=1e-10, **relaxed(sides))
    fit = sower.transport(*problem, method=method, **relaxed(sides))
    assert fit.converged and fit.method == method
    assert abs(fit.objective - right.objective) <= 3 * fit.objective_error + 1e-8
    assert fit.mass == pytest.approx(right.mass, rel=3e-3)
    assert fit.transport_cost == pytest.approx(right.transport_cost, rel=0.02)
    for exact, found in zip(marginals(right), marginals(fit), strict=True):
        assert shape_error(exact, found) <= 3 * fit.error


def pixels(side):
    return np.indices((side, side)).reshape(2, -1).T / side


OPERATORS = {
    "separable": lambda: (pixels(40), pixels(36), 0.003),
    "gridded": lambda: (*measures(3000, 3000)[:2], 0.02),
    "sparse": lambda: (rng(0).normal(size=(700, 64)), rng(1).normal(size=(600, 64)), 0.5),
    "stored": lambda: (rng(0).random((300, 400)), rng(1).random((300, 400)), 3.0),
    "skipping": lambda: (*measures(2100, 2100)[:2], 5e-4),
}


@pytest.mark.parametrize("name", OPERATORS)
def test_every_operator_meets_the_conditions_of_the_optimum(name):
    x, y, epsilon = OPERATORS[name]()
    a, b = rng(2).uniform(1, 2, len(x)) / len(x), np.full(len(y), 1 / len(y))
    sides = (200 * epsilon, 100 * epsilon)
    fit = sower.transport(x, y, a, b, epsilon, method="sinkhorn", **relaxed(sides))
    f, g = fit.potentials
    plan = np.outer(a, b) * np.exp((f[:, None] + g - cdist(x, y, "sqeuclidean")) / epsilon)
    assert fit.converged and fit.certified
    assert kl_div(plan.sum(0), b * np.exp(-g / sides[1])).sum() < 1e-9
    assert kl_div(plan.sum(1), a * np.exp(-f / sides[0])).sum() < 1e-9


def test_outliers_and_far_clouds_lose_their_mass():
    x, y, *_ = measures(50, 40)
    x[0] = 1e3
    fit = sower.transport(x, y, epsilon=0.05, **relaxed((1, 1)))
    rows = marginals(fit)[0]
    assert fit.converged and rows[0] == 0 and rows[1:].min() > 0.005
    far = sower.transport(x[1:], y + 100, epsilon=0.05, **relaxed((1, 1)))
    assert far.converged and far.mass == 0 and far.objective == pytest.approx(2.05)
    assert not far.plan.dense().any() and not far.gradients().source.any()


def test_a_relaxed_point_needs_no_allowed_pair():
    x, y, a, b = measures()
    costs = cdist(x, y, "sqeuclidean")
    costs[2], costs[:, 3] = np.inf, np.inf
    fit = sower.transport(None, None, a, b, 0.1, cost_matrix=costs, **relaxed((1, 1)))
    plan = fit.plan.dense()
    assert fit.converged and fit.certified and not plan[2].any() and not plan[:, 3].any()
    assert fit.objective == pytest.approx(primal(plan, costs, a, b, 0.1, (1, 1)), rel=1e-8)
    assert fit.gradients().source_weights[2] == pytest.approx(1 + 0.1 * b.sum())
    for sides, cause in [((1, None), "column 3"), ((None, 1), "row 2")]:
        with pytest.raises(ValueError, match=cause):
            sower.transport(None, None, a, b, 0.1, cost_matrix=costs, **relaxed(sides))
    with pytest.raises(ValueError, match="every pair forbidden"):
        sower.transport(cost_matrix=np.full((3, 3), np.inf), epsilon=1, **relaxed((1, 1)))


def test_the_divergence():
    x, y, a, b = measures(30, 20)
    sides = relaxed((0.5, 0.5))
    terms = [(x, y, a, b), (x, x, a, a), (y, y, b, b)]
    across, first, second = (sower.transport(*one, 0.1, **sides).objective for one in terms)
    expected = across - (first + second) / 2 + 0.05 * (a.sum() - b.sum()) ** 2
    assert sower.sinkhorn_divergence(x, y, a, b, 0.1, **sides).value == pytest.approx(expected)
    assert sower.sinkhorn_divergence(x, x[::-1], a, a[::-1], 0.1, **sides).value == 0
    assert sower.sinkhorn_divergence(x, x, a, 1.01 * a, 0.1, **sides).value > 0


def test_progress_and_checkpoints_are_of_the_callers_problem(tmp_path):
    problem, seen = (*measures(), 0.1), []
    saving = {"checkpoint": tmp_path / "state", "resume": True}
    fit = sower.transport(
        *problem,
        relax_source=1,
        progress=lambda now: seen.append((now.objective, now.weights.sum())),
        checkpoint=saving["checkpoint"],
    )
    assert seen[-1] == pytest.approx((fit.objective, fit.mass))
    assert sower.transport(*problem, relax_source=1, **saving).iterations <= 2
    assert sower.transport(*problem, relax_source=1, warm_start=fit).iterations <= 2
    for other in ({"relax_source": 2}, {"relax_support": 1}, {}):
        with pytest.raises(ValueError, match="another problem"):
            sower.transport(*problem, **other, **saving)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"relax_source": -1}, "relax_source is -1"),
        ({"relax_support": math.nan}, "relax_support is nan"),
        ({"relax_support": 1e30}, "leave it out"),
        ({"relax_source": "much"}, "must be a number"),
        ({"relax_source": 1, "step": "sqrt"}, "only the log step"),
        ({"relax_source": 1, "source_weights": [1e200] * 9, "prior": [1e200] * 7}, "overflow"),
    ],
)
def test_refusals(given, cause):
    with pytest.raises(ValueError, match=cause):
        sower.transport(*measures()[:2], epsilon=0.1, **given)
