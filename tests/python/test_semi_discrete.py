"""The samplers here draw from a finite set, so that the exact answer is known."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import rel_entr, softmax

import sower

rng = np.random.default_rng


def sampler_of(points, seed=0):
    random = rng(seed)
    return lambda count: points[random.integers(len(points), size=count)]


def coverage_error(fit, x, y, prior):
    scores = np.log(prior) + (fit.potentials[1] - cdist(x, y, "sqeuclidean")) / fit.epsilon
    return rel_entr(softmax(scores, 1).mean(0), prior).sum()


def problem(name):
    random = rng(1)
    x, y, prior = random.normal(size=(20000, 4)), random.normal(size=(100, 4)) + 1, np.ones(100)
    if name == "uneven":
        prior = random.lognormal(0, 2, 100)
    if name == "one heavy point":
        y, prior = y[:5], np.array([89.4, 0.2, 0.5, 3.9, 6])
    if name == "tight cluster":
        y[:8] = y[0] + 0.003 * y[:8]
    if name == "gap":
        x[:10060, 0] += 40
        y[:50, 0] += 40
    return x, y, prior / prior.sum()


@pytest.mark.parametrize(
    ("name", "epsilon"),
    [
        ("plain", None),
        ("plain", 0.02),
        ("uneven", 0.1),
        ("one heavy point", 0.04),
        ("tight cluster", 0.005),
        ("gap", 0.3),
    ],
)
def test_both_errors_hold(name, epsilon):
    x, y, prior = problem(name)
    # Across a gap, a sample's own noise keeps the objective from 0.1%.
    fit = sower.transport_stream(
        sampler_of(x), y, prior, epsilon, tolerance=1e-3 if name == "gap" else None
    )
    right = sower.transport(x, y, None, prior, fit.epsilon)
    assert fit.converged and not fit.certified and fit.error_kind == "marginal_kl"
    assert coverage_error(fit, x, y, prior) <= 2 * fit.error <= 2e-3
    assert abs(fit.objective - right.objective) <= 3 * fit.objective_error


def test_partners_of_gaussian_noise_cover_the_data():
    random = rng(2)
    y = random.normal(size=(300, 16))
    fit = sower.transport_stream(lambda count: random.normal(size=(count, 16)), y)
    counts = np.bincount(fit.plan.partners(random.normal(size=(300_000, 16))), minlength=300)
    assert rel_entr(counts / counts.sum(), 1 / 300).sum() < 3e-3


def test_small_batches_of_noise_cover_the_data_without_a_seed():
    random = rng(3)
    y = random.normal(size=(50, 2))
    plan = sower.transport_stream(lambda count: random.normal(size=(count, 2)), y, None, 1.0).plan
    drawn = [plan.partners(random.normal(size=(16, 2))) for _ in range(2000)]
    shares = np.bincount(np.concatenate(drawn), minlength=50) / 32000
    assert rel_entr(shares, 1 / 50).sum() < 3e-3


def test_one_array_is_no_stream():
    with pytest.raises(ValueError, match="source is one array"):
        sower.transport_stream(np.zeros((9, 2)), np.eye(2))


def test_a_warm_start_is_only_tested():
    x, y, _ = problem("plain")
    cold = sower.transport_stream(sampler_of(x), y, epsilon=0.1, tolerance=3e-4)
    warm = sower.transport_stream(sampler_of(x, 1), y, epsilon=0.1, tolerance=2e-3, warm_start=cold)
    assert warm.converged and warm.iterations <= 3


def test_a_checkpoint_resumes(tmp_path):
    x, y, _ = problem("plain")
    saving = {"epsilon": 0.1, "checkpoint": tmp_path / "state"}
    first = sower.transport_stream(sampler_of(x), y, tolerance=3e-4, **saving)
    again = sower.transport_stream(sampler_of(x, 1), y, tolerance=2e-3, resume=True, **saving)
    assert again.converged and again.samples < first.samples / 10


def test_sorted_chunks_are_proven():
    x, y, prior = problem("uneven")
    x = x[np.argsort(x[:3000, 0])]
    fit = sower.transport_stream(np.split(x, 10), y, prior, 0.1)
    right = sower.transport(x, y, None, prior, 0.1)
    assert fit.converged and fit.certified and coverage_error(fit, x, y, prior) <= fit.error
    assert abs(fit.objective - right.objective) <= fit.objective_error + right.objective_error


@pytest.mark.parametrize(
    "limit", [{"max_samples": 20000}, {"max_iterations": 5}, {"max_samples": 1}]
)
def test_limits(limit):
    x, y, prior = problem("plain")
    with pytest.warns(sower.ConvergenceWarning):
        fit = sower.transport_stream(sampler_of(x), y, epsilon=0.1, **limit)
    assert fit.status == next(iter(limit)) and coverage_error(fit, x, y, prior) <= 3 * fit.error


def test_samplers_that_misbehave():
    x, y, _ = problem("plain")
    draw = sampler_of(x)
    assert sower.transport_stream(lambda _: draw(100), y, tolerance=3e-3).converged
    with pytest.warns(sower.SowerWarning) as caught:
        fit = sower.transport_stream(lambda count: sampler_of(x)(count), y)
    assert fit.status == "stalled" and "same points twice" in str(caught[0].message)
