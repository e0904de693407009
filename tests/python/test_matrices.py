"""Cost matrices and cost functions with markers, forbidden pairs, and no plan."""

import itertools
import pickle
import re
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sower

FLOAT_MAX, DOUBLE_MAX = float(np.finfo(np.float32).max), float(np.finfo(np.float64).max)


def squared_distances(x, y):
    return ((x[:, None] - y) ** 2).sum(-1)


def ordinary(rows=60, columns=45):
    random = np.random.default_rng(0)
    return squared_distances(random.normal(size=(rows, 3)), random.normal(size=(columns, 3)))


def allowed(shape, share):
    """Random pairs, and a band that carries a plan between equal weights."""
    rows, columns = np.indices(shape)
    band = abs((rows + 0.5) / shape[0] - (columns + 0.5) / shape[1]) < 1.5 / min(shape)
    return band | (np.random.default_rng(1).random(shape) < share)


def blocks(rows=30, columns=22):
    return (np.arange(60) < rows)[:, None] == (np.arange(45) < columns)


def assert_same_solve(fit, expected):
    assert fit.converged
    assert fit.epsilon == expected.epsilon
    assert fit.objective == pytest.approx(expected.objective, rel=1e-6)
    assert fit.transport_cost == pytest.approx(expected.transport_cost, rel=1e-4)
    assert_allclose(fit.weights, expected.weights, atol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("scale", [1e-8, 1, 1e8])
@pytest.mark.parametrize("solve", [sower.estimate, sower.transport])
def test_markers_give_the_answer_of_infinity(solve, scale, dtype):
    costs = scale * ordinary()
    for share in (0.99, 0.5, 0.1):
        pairs = allowed(costs.shape, share)
        expected = solve(cost_matrix=np.where(pairs, costs, np.inf).astype(dtype))
        for marker in (1e6, 1e9, 1e12, 1e20, FLOAT_MAX, float(np.finfo(dtype).max)):
            if marker >= 1e4 * scale:
                marked = np.where(pairs, costs, marker).astype(dtype)
                assert_same_solve(solve(cost_matrix=marked), expected)


@pytest.mark.parametrize("size", [60, 300])
def test_markers_of_several_kinds(size):
    costs, random = ordinary(size, size), np.random.default_rng(2)
    pairs = allowed(costs.shape, 0.4)
    expected = sower.transport(cost_matrix=np.where(pairs, costs, np.inf))
    for markers in (
        random.choice([1e6, 1e9, 1e20, DOUBLE_MAX, np.inf], costs.shape),
        costs + 1e9,
        10 ** random.uniform(25, 300, costs.shape),
    ):
        assert_same_solve(sower.transport(cost_matrix=np.where(pairs, costs, markers)), expected)


def test_a_marker_that_no_sample_sees():
    costs = ordinary(1500, 300)
    costs[701] = 1e20
    with pytest.raises(ValueError, match="row 701 has every pair forbidden"):
        sower.estimate(cost_matrix=costs)


def test_the_default_epsilon_where_nearly_every_pair_is_marked():
    random = np.random.default_rng(0)
    costs = np.full((3000, 700), 1e20, np.float32)
    costs[np.arange(3000), random.integers(700, size=3000)] = 1e-6 * random.random(3000)
    assert sower.estimate(cost_matrix=costs).epsilon == pytest.approx(0.02 * 0.8e-6, rel=0.3)


def test_large_costs_that_are_no_markers():
    costs = ordinary()
    plain = sower.transport(cost_matrix=costs)
    scaled = sower.transport(cost_matrix=1e20 * costs)
    assert scaled.objective == pytest.approx(1e20 * plain.objective)
    shifted = sower.transport(cost_matrix=costs + 1e8)
    assert shifted.objective - 1e8 == pytest.approx(plain.objective, rel=1e-6)
    unequal = 1 - np.eye(5)
    assert sower.transport(cost_matrix=1e20 * unequal).epsilon == pytest.approx(2e18)
    # The diagonal is zero but for rounding.
    assert sower.transport(cost_matrix=unequal + 1e-16 * np.diag(range(5))).epsilon > 0.01
    with pytest.raises(ValueError, match="divide the costs"):
        sower.transport(cost_matrix=1e200 * costs)


@pytest.mark.parametrize("gap", [1e2, 1e5, 1e8])
def test_distances_between_clusters_are_costs(gap):
    x, y = np.random.default_rng(0).normal(size=(2, 40, 2))
    x[:25, 0] += gap
    y[:15, 0] += gap
    fit = sower.transport(cost_matrix=squared_distances(x, y))
    assert fit.epsilon == pytest.approx(sower.transport(x, y).epsilon)
    assert fit.transport_cost == pytest.approx(gap**2 / 4, rel=0.05)


def test_a_marker_that_the_plan_needs_stays_a_cost():
    costs = np.where(blocks(columns=15), ordinary(), 1e6)
    with pytest.warns(sower.SowerWarning, match="the plan must use some"):
        fit = sower.transport(cost_matrix=costs, epsilon=20)
    assert fit.transport_cost == pytest.approx(1e6 / 6, rel=1e-3)


@pytest.mark.filterwarnings("ignore:.*try (epsilon|eta) =")
def test_a_marker_is_a_cost_beside_as_large_an_epsilon():
    pairs = blocks(columns=15)
    fit = sower.transport(cost_matrix=np.where(pairs, ordinary(), 1e20), epsilon=1e20)
    expected = sower.transport(cost_matrix=1.0 - pairs, epsilon=1)
    assert fit.objective == pytest.approx(1e20 * expected.objective)


@pytest.mark.parametrize("marker", [np.inf, 1e13, 1e20, DOUBLE_MAX])
def test_no_plan_is_refused_and_each_remedy_works(marker):
    costs = np.where(blocks(), ordinary(), marker)
    with pytest.raises(
        ValueError, match=r"rows 0 to 29.*0\.5 .*columns 0 to 21.*0\.4888"
    ) as caught:
        sower.transport(cost_matrix=costs, tolerance=1e-3)
    assert (caught.value.argument, caught.value.index) == ("cost_matrix", (0,))
    assert sower.estimate(cost_matrix=costs).converged
    balanced = np.where(np.arange(45) < 22, 1 / 22, 1 / 23)
    for weights in (balanced, balanced.astype(np.float32)):
        assert sower.transport(cost_matrix=costs, prior=weights).converged
    if suggested := re.search(r"epsilon = (\S+)", str(caught.value)):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            fit = sower.transport(cost_matrix=costs, epsilon=float(suggested[1]), tolerance=1e-3)
        assert fit.converged
    costs[:30, 22:] = 1
    assert sower.transport(cost_matrix=costs).converged


def is_refused(solve, **problem):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            solve(**problem, epsilon=1, max_iterations=1)
        except ValueError as refusal:
            assert re.search("no feasible plan|every pair forbidden", str(refusal))
            return True
    return False


def subsets(count):
    return np.array(list(itertools.product([0, 1], repeat=count)))


def test_refusals_are_those_of_halls_theorem():
    """Small whole weights make many patterns tight, and leave some points without mass."""
    random, refusals = np.random.default_rng(0), 0
    for _ in range(400):
        pairs = random.random((7, 6)) < random.uniform(0.3, 0.7)
        mu, nu = (random.multinomial(12, np.ones(size) / size) for size in pairs.shape)
        sets = subsets(7)
        overloaded = (sets @ mu > (sets @ pairs > 0) @ nu).any()
        costs = np.where(pairs, random.random(pairs.shape), np.inf)
        refused = is_refused(sower.transport, cost_matrix=costs, source_weights=mu, prior=nu)
        assert refused == overloaded
        refusals += refused
    assert 50 < refusals < 350


def test_a_tight_pattern_with_long_paths():
    """Only the diagonal of a shuffled triangle carries a plan, and a hair more mass has none."""
    random = np.random.default_rng(0)
    rows, columns = random.permutation(300), random.permutation(300)
    weights = random.uniform(1, 2, 300)
    for pairs in (rows[:, None] <= columns, np.isin(columns - rows[:, None], (0, 1))):
        problem = {"cost_matrix": np.where(pairs, 1.0, np.inf), "prior": weights[columns]}
        assert not is_refused(sower.transport, source_weights=weights[rows], **problem)
        heavier = (weights + 1e-7 * (np.arange(300) == 150))[rows]
        assert is_refused(sower.transport, source_weights=heavier, **problem)


def test_a_mixture_is_refused_only_if_no_proportions_have_a_plan():
    random, refusals = np.random.default_rng(0), 0
    shares = np.array([w for w in itertools.product(range(61), repeat=2) if sum(w) <= 60]) / 60
    proportions = np.c_[shares, 1 - shares.sum(1)]
    for _ in range(150):
        pairs = np.eye(6, dtype=bool) | (random.random((6, 6)) < 0.35)
        mu, components = random.dirichlet(np.ones(6)), random.dirichlet(np.ones(6), 3).T
        sets = subsets(6)
        room = proportions @ ((sets @ pairs > 0) @ components).T - sets @ mu
        best = room.min(1).max()
        costs = np.where(pairs, 1.0, np.inf)
        refused = is_refused(
            sower.mixture, cost_matrix=costs, source_weights=mu, components=components
        )
        # The grid of proportions is within 1 / 60 of the best.
        assert best < -1e-9 if refused else best > -1 / 60
        refusals += refused
    assert 20 < refusals < 130


def test_the_remedies_for_a_mixture():
    costs = np.where(blocks(columns=20), ordinary(), 1e20)
    with pytest.raises(ValueError, match="class of their own"):
        sower.mixture(cost_matrix=costs, labels=np.arange(45) % 2)
    fit = sower.mixture(cost_matrix=costs, labels=np.arange(45) < 20, tolerance=1e-6)
    assert_allclose(fit.weights, 0.5, atol=1e-3)

    costs, labels = ordinary(), np.arange(45) % 3
    costs[:, 4] = np.inf
    with pytest.raises(ValueError, match="column 4 has every pair forbidden"):
        sower.mixture(cost_matrix=costs, labels=labels)
    assert sower.mixture(cost_matrix=costs, labels=labels, prior=np.arange(45) != 4).converged
    assert sower.mixture(cost_matrix=costs, labels=labels, class_prior=[1, 0, 1]).converged


def test_points_without_mass_have_no_say():
    costs = np.where(allowed((60, 45), 0.5), ordinary(), 1e20)
    padded = np.pad(costs, (0, 3), constant_values=1e15)
    fit = sower.transport(None, None, np.arange(63) < 60, np.arange(48) < 45, cost_matrix=padded)
    assert fit.objective == pytest.approx(sower.transport(cost_matrix=costs).objective)


def test_markers_are_not_changed_and_survive_a_pickle():
    costs = np.where(allowed((60, 45), 0.5), ordinary(), 1e20)
    kept = costs.copy()
    fit = sower.transport(cost_matrix=costs)
    assert_array_equal(costs, kept)
    assert_allclose(pickle.loads(pickle.dumps(fit)).plan.dense(), fit.plan.dense(), atol=1e-6)


@pytest.mark.parametrize("marker", [1e6, 1e20, DOUBLE_MAX])
def test_a_cost_function_with_markers(marker):
    x, y = np.random.default_rng(0).normal(size=(2, 50, 2))

    def cost(forbidden, value):
        return lambda p, q: np.where(forbidden(p, q), value, ((p - q) ** 2).sum(-1))

    def scattered(p, q):
        return np.sin(50 * (p * q).sum(-1)) > 0

    expected = sower.transport(x, y, cost=cost(scattered, np.inf))
    assert_same_solve(sower.transport(x, y, cost=cost(scattered, marker)), expected)
    if marker > 1e6:
        with pytest.raises(ValueError, match="no feasible plan"):
            sower.transport(x + 0.5, y, cost=cost(lambda p, q: p[..., 0] * q[..., 0] < 0, marker))
