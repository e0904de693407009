import json
import re
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sower


@pytest.mark.filterwarnings("ignore:.*try (epsilon|eta) =")
def test_every_known_case(root):
    for case in json.loads((root / "tests/data/cases.json").read_text()):
        options = case["options"]
        if "cost_matrix" in options:
            options["cost_matrix"] = np.array(options["cost_matrix"], dtype=float)
        source = options.pop("source", None)
        fit = getattr(sower, case["command"])(source, **options)
        assert fit.converged, case["guards"]
        assert fit.objective == pytest.approx(case["objective"], rel=1e-6, abs=1e-6)
        if "weights" in case:
            assert np.abs(fit.weights - case["weights"]).sum() < 2e-4, case["guards"]


def test_the_reports_keys_are_attributes():
    fit = sower.estimate([0, 1], [0, 1], [8, 2], epsilon=0.5, eta=1, seed=7)
    assert fit.report == {key: getattr(fit, key) for key in fit.report}
    assert (fit.status, fit.method, fit.seed, fit.certified) == ("converged", "sinkhorn", 7, True)
    assert_allclose(
        [fit.transport_cost, fit.plan_kl, fit.prior_kl], [0.175182, 0.194283, 0.046815], atol=1e-5
    )
    assert repr(fit).startswith("<sower.Result converged: objective 0.3191385")


def test_every_plan_operation(clouds):
    x, y = clouds
    fit = sower.estimate(x, y, tolerance=1e-16)
    a, b = fit.potentials
    dense = np.exp((a[:, None] + b - ((x[:, None] - y) ** 2).sum(-1)) / fit.epsilon) / 600
    plan = fit.plan
    assert_allclose(plan.dense(), dense, atol=1e-9)
    assert_allclose(plan @ y, dense @ y, atol=1e-9)
    assert_allclose(x[:, 0] @ plan.exact(), x[:, 0] @ dense, atol=1e-9)
    assert_allclose(x.T @ plan, x.T @ dense, atol=1e-9)
    assert_allclose(plan.barycentric_map(), 30 * dense @ y, atol=1e-7)
    assert_allclose(plan.barycentric_map(x[:3]), 30 * dense[:3] @ y, atol=1e-7)
    assert plan.top(1).columns.tolist() == dense.argmax(1).tolist()
    rows, columns, masses = plan.above(0.004)
    assert_allclose(masses, dense[dense > 0.004], atol=1e-9)
    assert_allclose(masses, dense[rows, columns], atol=1e-9)
    assert plan.sample(100, seed=1).masses.sum() == pytest.approx(1)
    assert_allclose(fit.gradients().source, 2 * (x / 30 - dense @ y), atol=1e-8)


def test_a_cost_function(clouds):
    def manhattan(x, y):
        return np.abs(x - y).sum(-1)

    expected = sower.estimate(*clouds, cost="manhattan")
    assert_allclose(sower.estimate(*clouds, cost=manhattan).weights, expected.weights, atol=1e-5)
    sampled = sower.estimate(*clouds, cost=manhattan, method="sgd", tolerance=1e-2)
    assert np.abs(sampled.weights - expected.weights).sum() < 0.25
    with pytest.raises(ValueError, match="broadcast"):
        sower.estimate(*clouds, cost=lambda x, y: np.abs(x - y).sum())
    with pytest.raises(ValueError, match="NaN"):
        sower.estimate(*clouds, cost=lambda x, y: np.nan * manhattan(x, y))
    with pytest.raises(ZeroDivisionError):
        sower.estimate(*clouds, cost=lambda x, y: 1 // 0)


def test_barycenter_with_a_chosen_and_a_free_support():
    fit = sower.barycenter([[0.0], [4.0]], theta=[1, 3], epsilon=0.01, debiased=True)
    assert fit.weights @ fit.support[:, 0] == pytest.approx(3, abs=1e-3)
    assert fit.plan_of(1).dense().shape == (1, len(fit.weights))
    moved = sower.barycenter([[0.0], [4.0]], [1.0], theta=[1, 3], epsilon=0.1, free_support=True)
    assert moved.support[0, 0] == pytest.approx(3, abs=1e-2)


def test_deconvolution_takes_each_shape_of_sigma(clouds):
    x, y = clouds
    expected = sower.deconvolve(x, 0.2, y)
    for sigma in ([0.2, 0.2], np.full(30, 0.2), np.full((30, 2), 0.2)):
        fit = sower.deconvolve(x, sigma, y)
        assert fit.log_likelihood == pytest.approx(expected.log_likelihood, abs=1e-7)
        assert_allclose(fit.posterior(), expected.posterior(), atol=1e-5)
    with pytest.raises(ValueError, match="one a row or one a coordinate"):
        sower.deconvolve(x[:2], [0.1, 0.2])


def test_mixture_labels():
    source, support = [0, 0.1, 0.2, 5], [5, 0, 0.1]
    fit = sower.mixture(source, support, ["far", "near", "near"], epsilon=0.1)
    assert fit.classes.tolist() == ["far", "near"]
    assert fit.assignments().tolist() == ["near", "near", "near", "far"]
    assert_allclose(fit.memberships().mean(0), fit.weights, atol=1e-5)
    same = sower.mixture(source, support, components=[[1, 0], [0, 1], [0, 1]], epsilon=0.1)
    assert_allclose(same.weights, fit.weights, atol=1e-6)
    with pytest.raises(ValueError, match=r"labels\[1\] is missing"):
        sower.mixture(source, support, ["far", np.nan, "near"])


def test_streams(clouds):
    x, y = clouds
    expected = sower.estimate(x, y, epsilon=0.05)
    chunks = [x[:7], (x[7:], np.ones(23))]
    fit = sower.estimate_stream(chunks, y, epsilon=0.05, tolerance=1e-10)
    assert_allclose(fit.weights, expected.weights, atol=1e-5)
    random = np.random.default_rng(1)
    drawn = sower.estimate_stream(lambda count: random.choice(x, count), y, epsilon=0.05)
    assert np.abs(drawn.weights - expected.weights).sum() < 0.08


def test_the_divergence_of_a_shift(clouds):
    divergence = sower.sinkhorn_divergence(clouds[0], clouds[0] + [0.3, 0.4])
    assert divergence.converged
    assert float(divergence) == pytest.approx(0.25)
    assert abs(divergence.value - 0.25) <= divergence.objective_error


def test_warm_starts_and_checkpoints(clouds, tmp_path):
    cold = sower.estimate(*clouds, checkpoint=tmp_path / "state")
    assert sower.estimate(*clouds, warm_start=cold).iterations < cold.iterations / 2
    resumed = sower.estimate(*clouds, checkpoint=tmp_path / "state", resume=True)
    assert resumed.iterations < cold.iterations / 2


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"epsilon": -1}, "epsilon is -1"),
        ({"eta": "large"}, "eta is 'large'"),
        ({"prior": [1, 2]}, "2 values"),
        ({"source_weights": -np.ones(30)}, r"weights\[0\] is -1"),
        ({"method": "fast"}, "method is 'fast'"),
        ({"device": "gpu"}, "device is 'gpu'"),
        ({"cost": "l2"}, "cost must be"),
        ({"seed": -1}, "seed is -1"),
        ({"method": "sinkhorn", "batch_size": 4}, "batch_size has no effect"),
        ({"method": "multiscale", "skip_tiles": False}, "without method='sinkhorn'"),
        ({"block": 4, "skip_tiles": False}, "without method='sinkhorn'"),
        ({"cost": "cosine", "cost_matrix": np.ones((30, 20))}, "cannot both"),
        ({"cost_matrix": np.ones((31, 20))}, "has 30 rows"),
        ({"cost_matrix": np.ones((30, 20)), "free_support": True}, "needs a Metric"),
        ({"resume": True}, "checkpoint"),
    ],
)
def test_bad_input_is_a_value_error(clouds, keywords, message):
    with pytest.raises(ValueError, match=message):
        sower.estimate(*clouds, **keywords)


@pytest.mark.parametrize(
    ("keywords", "argument", "index"),
    [
        ({"epsilon": -1}, "epsilon", ()),
        ({"tolerance": -1}, "tolerance", ()),
        ({"source_weights": [1, -1]}, "source_weights", (1,)),
        ({"prior": [0, 0]}, "prior", ()),
        ({"support": [[0, 0], [0, np.inf]]}, "support", (1, 1)),
    ],
)
def test_a_value_error_holds_the_argument_at_fault(keywords, argument, index):
    with pytest.raises(ValueError) as caught:
        sower.estimate(**({"source": np.eye(2), "support": np.eye(2)} | keywords))
    assert type(caught.value) is ValueError
    assert (caught.value.argument, caught.value.index) == (argument, index)


def test_a_value_error_names_the_form_of_the_argument_that_was_given():
    with pytest.raises(ValueError, match="class 'b' has no mass") as caught:
        sower.mixture([0, 1], [0, 1], ["a", "b"], prior=[1, 0])
    assert caught.value.argument == "labels"
    with pytest.raises(ValueError, match="every pair forbidden") as caught:
        sower.transport(cost_matrix=[[0, np.inf], [0, np.inf]])
    assert (caught.value.argument, caught.value.index) == ("cost_matrix", np.s_[:, 1])


def test_a_misspelt_option_is_a_type_error(clouds):
    with pytest.raises(TypeError, match="'tol'"):
        sower.estimate(*clouds, tol=1e-3)


def test_warnings(clouds):
    with pytest.warns(sower.ConvergenceWarning, match="max_iterations") as caught:
        assert not sower.estimate(*clouds, max_iterations=1).converged
    assert caught[0].filename == __file__
    with pytest.warns(sower.SowerWarning, match="try eta"):
        sower.estimate(*clouds, eta=1e6)
    with pytest.warns(sower.SowerWarning, match="max_samples has no effect") as caught:
        sower.estimate(*clouds, method="sinkhorn", max_samples=5)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("options", "advice", "remedy"),
    [
        ({"max_iterations": 2}, "raise max_iterations", {"max_iterations": 1000}),
        ({"max_seconds": 1e-9}, "raise max_seconds", {"max_seconds": 60}),
        ({"method": "sgd", "max_samples": 50}, "raise max_samples", {"max_samples": 10**9}),
        ({"precision": "f32", "tolerance": 1e-18}, "precision='auto'", {"precision": "auto"}),
        ({"tolerance": 1e-40}, "finer than doubles", {"tolerance": 1e-15}),
        ({"progress": lambda _: "cancel"}, "warm_start", {"progress": None}),
    ],
)
def test_stopping_short_names_a_remedy_that_works(clouds, options, advice, remedy):
    with pytest.warns(sower.ConvergenceWarning, match=advice) as caught:
        short = sower.estimate(*clouds, **options)
    assert sower.estimate(*clouds, **options | remedy, warm_start=short).converged
    if looser := re.search(r"accept tolerance=(\S+)", str(caught[0].message)):
        assert sower.estimate(*clouds, **options | {"tolerance": float(looser[1])}).converged


def test_a_divergence_that_stops_short_warns_once(clouds):
    with pytest.warns(sower.ConvergenceWarning, match="max_iterations") as caught:
        sower.sinkhorn_divergence(*clouds, max_iterations=1)
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    "settings",
    [
        {"epsilon": 50},
        {"epsilon": 1e-9},
        {"epsilon": 1e-10, "eta": 1},
        {"epsilon": 0.01, "eta": 1e4},
        {"epsilon": 0.1, "eta": 1e-6},
        {"epsilon": 1e-4, "method": "sgd"},
    ],
)
def test_the_value_that_advice_suggests_works(clouds, settings):
    with pytest.warns(sower.SowerWarning) as heard:
        sower.estimate(*clouds, max_iterations=1, **settings)
    name, value = re.search(r"try (\w+) ?= ?(\S+)$", str(heard[0].message)).groups()
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        assert sower.estimate(*clouds, **settings | {name: float(value)}).converged
    assert not [warning for warning in heard if "; try" in str(warning.message)]
