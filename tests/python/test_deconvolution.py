import pickle
import time

import numpy as np
import pandas as pd
import pytest
import torch
from matplotlib import pyplot
from noises import highest_peak, log_densities, log_likelihoods, observe
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import logsumexp, softmax

import sower

COUNTS = ["poisson", "exposure", "trials"]
GAUSSIAN = ["sigma", "sigmas", "covariance", "covariances"]
KINDS = [(kind, 1) for kind in COUNTS] + [(kind, 2) for kind in GAUSSIAN]


def support_for(kind, dimension):
    if kind in COUNTS:
        return np.linspace(0, 1 if kind == "trials" else 15, 31)[:, None]
    return 3 * np.random.default_rng(1).normal(size=(40, dimension))


@pytest.mark.parametrize(
    ("kind", "dimension"), [*KINDS, ("sigma", 1), ("covariances", 4), ("sigmas", 10), ("sigma", 20)]
)
def test_found_atoms_are_optimal_over_the_whole_space(kind, dimension):
    given = observe(kind, 300 if dimension == 1 else 60, dimension)
    fit = sower.deconvolve(**given)
    assert fit.converged
    assert fit.certified == (dimension <= 2)
    assert fit.log_likelihood == pytest.approx(log_likelihoods(given, fit).sum(), abs=1e-9)
    assert highest_peak(given, fit, 20) <= fit.error <= 1e-8
    assert (fit.weights > 0).all()
    assert len(fit.weights) <= len(given["source"])


@pytest.mark.parametrize("kind", ["sigmas", "exposure"])
def test_samples_lead_to_the_optimum_of_all_the_rows(kind):
    given = observe(kind, 20000)
    given["source"][123] += 3000
    fit = sower.deconvolve(**given)
    assert fit.converged
    assert fit.certified
    grid = np.r_[np.linspace(-8, 8, 60) if kind == "sigmas" else np.linspace(0, 5, 60) ** 2]
    fixed = sower.deconvolve(**given, support=np.r_[grid, fit.support[:, 0]])
    assert fixed.log_likelihood == pytest.approx(fit.log_likelihood, abs=20000 * fit.error)


def test_peaks_where_sharp_rows_cross_are_found():
    for seed in range(6):
        given = observe("sigmas", 40, 4, seed)
        given["sigma"] *= 10 ** np.random.default_rng(seed).uniform(-3, 2, (40, 4))
        fit = sower.deconvolve(**given)
        assert fit.converged
        assert highest_peak(given, fit, 20) <= 1e-8
    x, sigma = [[0, 50, 0, 0], [50, 0, 0, 0]], [[0.01, 99, 1, 1], [99, 0.01, 1, 1]]
    assert_allclose(sower.deconvolve(x, sigma).support, np.zeros((1, 4)), atol=1e-3)


@pytest.mark.parametrize("eta", [0, 0.05])
@pytest.mark.parametrize(("kind", "dimension"), KINDS)
def test_each_noise_is_its_matrix_and_predicts_by_bayes_rule(kind, dimension, eta):
    given, support = observe(kind, 80, dimension), support_for(kind, dimension)
    fit = sower.deconvolve(**given, support=support, eta=eta)
    logs, scaled = log_densities(given, support), eta / fit.epsilon
    for matrix in ({"log_likelihoods": logs}, {"likelihoods": np.exp(logs)}):
        same = sower.deconvolve(**matrix, eta=scaled)
        assert same.log_likelihood == pytest.approx(fit.log_likelihood, abs=1e-3 if eta else 1e-7)
    assert fit.log_likelihood == pytest.approx(log_likelihoods(given, fit).sum(), abs=1e-9)
    assert fit.transport_cost + fit.epsilon * fit.plan_kl + eta * fit.prior_kl == pytest.approx(
        fit.objective, abs=1e-6
    )

    new = observe(kind, 25, dimension, seed=5)
    shares = softmax(log_densities(new, support) + np.log(fit.weights + 1e-320), 1)
    found = fit.predict(new["source"], **{key: new[key] for key in new.keys() - {"source"}})
    assert_allclose(found.log_likelihoods, log_likelihoods(new, fit), atol=1e-10)
    assert_allclose(found.means, shares @ support, atol=1e-10)
    spreads = np.einsum("ij,ijk->ik", shares, (support - found.means[:, None]) ** 2)
    assert_allclose(found.deviations, np.sqrt(spreads), atol=1e-10)
    assert_allclose(found.above(0), shares @ (support > 0), rtol=1e-9, atol=1e-200)
    assert_allclose(found.below([0.5])[0], shares @ (support < 0.5), rtol=1e-9, atol=1e-200)
    order = support[:, 0].argsort()
    for level, quantiles in zip((0.1, 0.8), found.quantiles([0.1, 0.8]), strict=True):
        expected = support[order, 0][(shares[:, order].cumsum(1) < level).sum(1)]
        assert_array_equal(quantiles[:, 0], expected)
    assert_allclose(fit.predict().means, fit.posterior()[0])


def test_a_conic_solver_finds_no_higher_likelihood():
    import cvxpy

    matrix = np.exp(log_densities(observe("exposure", 150), np.linspace(0, 20, 30)))
    counts = 1 + np.arange(150) % 3
    weights = cvxpy.Variable(30, nonneg=True)
    conic = cvxpy.Problem(cvxpy.Maximize(counts @ cvxpy.log(matrix @ weights)), [sum(weights) == 1])
    fit = sower.deconvolve(likelihoods=matrix, source_weights=counts)
    assert fit.log_likelihood == pytest.approx(conic.solve("CLARABEL"), abs=1e-4)


def test_matrices_of_any_scale_width_and_order():
    logs = log_densities(observe("poisson", 700), np.linspace(0, 400, 50))
    fit = sower.deconvolve(log_likelihoods=logs)
    assert fit.pair_evaluations < logs.size * fit.iterations / 2
    shifted = sower.deconvolve(log_likelihoods=np.asfortranarray(logs) - 1e5)
    assert shifted.log_likelihood == pytest.approx(fit.log_likelihood - 7e7, abs=1e-4)
    floats = sower.deconvolve(likelihoods=torch.tensor(np.exp(logs), dtype=torch.float32))
    assert_allclose(floats.weights.numpy(), fit.weights, atol=1e-5)
    with pytest.raises(ValueError, match="components' points"):
        fit.posterior()
    frame = pd.DataFrame([[1, 0], [1, 0], [0, 1]], columns=["null", "effect"])
    named = sower.deconvolve(likelihoods=frame, support=pd.Series({"effect": 5.0, "null": 0.0}))
    assert_allclose(named.predict(likelihoods=frame[["effect", "null"]]).means[:, 0], [0, 0, 5])


@pytest.mark.parametrize("eta", [0, 0.01])
@pytest.mark.filterwarnings("ignore:epsilon is 1")
def test_components_and_rows_that_are_far_beyond_a_doubles_range(eta):
    given = {"source": np.array([0, 1, 2, 5000, 90000]), "exposure": 1.0}
    support = np.r_[0, np.geomspace(0.1, 1e7, 400)]
    fit = sower.deconvolve(**given, support=support, eta=eta)
    plain = sower.estimate(cost_matrix=-log_densities(given, support), epsilon=1, eta=eta)
    assert fit.converged
    assert_allclose(fit.weights, plain.weights, atol=1e-4)
    assert fit.log_likelihood == pytest.approx(log_likelihoods(given, fit).sum(), abs=1e-7)


def test_large_counts_keep_their_digits():
    fit = sower.deconvolve([10**12, 10**12 + 10**6], noise="poisson", tolerance=1e-5)
    assert fit.converged
    assert fit.log_likelihood == pytest.approx(2 * stats.norm.logpdf(5e5, 0, 1e6), abs=1e-5)


def test_a_rate_of_0_is_an_atom():
    fit = sower.deconvolve([0, 9, 10], None, None, [50, 3, 3], noise="poisson")
    assert fit.support[0, 0] == 0
    assert sower.deconvolve([0, 0], noise="poisson").log_likelihood == 0


@pytest.mark.parametrize("eta", [0, 0.1])
def test_a_sigma_of_0_is_an_exact_observation(eta):
    x, sigma = np.array([0.3, 0.3, 2, 2.5, 9]), np.array([0, 0, 1, 0, 1])
    fit = sower.deconvolve(x, sigma, eta=eta)
    assert fit.converged
    assert fit.certified
    y, (means, deviations) = fit.support[:, 0], fit.posterior()
    assert_array_equal(means[sigma == 0, 0], x[sigma == 0])
    assert not deviations[sigma == 0].any()
    chances = np.where(sigma[:, None] > 0, stats.norm.pdf(x[:, None] - y), x[:, None] == y)
    assert fit.log_likelihood == pytest.approx(np.log(chances @ fit.weights).sum())
    stray = fit.predict([0.3, 4.321], 0)
    assert_array_equal(stray.log_likelihoods == -np.inf, [False, True])
    assert_array_equal(stray.quantiles(0.5), [[0.3], [4.321]])


def test_exact_coordinates_hold_their_atoms():
    assert_allclose(sower.deconvolve([3, 1, 3, 3], 0).weights, [0.25, 0.75])
    fit = sower.deconvolve([[0, 0], [0, 1], [1, 0.2]], [0, 1])
    assert fit.converged
    assert_allclose(fit.support, [[0, 0.5], [1, 0.2]], atol=1e-3)
    assert_array_equal(fit.support[:, 0], [0, 1])


def test_one_covariance_is_matched_by_name_and_has_gradients():
    given, y = observe("covariance", 12, 2), support_for("covariance", 2)
    x, covariance = given["source"], given["covariance"]
    frame = pd.DataFrame(covariance, ["u", "v"], ["u", "v"])
    fit = sower.deconvolve(x, None, y, eta=0.5, covariance=covariance)
    for turned in (frame.iloc[::-1, ::-1], frame.iloc[::-1], frame.iloc[:, ::-1]):
        same = sower.deconvolve(
            pd.DataFrame(x, columns=["u", "v"]), None, y, eta=0.5, covariance=turned
        )
        assert same.log_likelihood == pytest.approx(fit.log_likelihood)
    step = 1e-4 * np.random.default_rng(0).normal(size=x.shape)
    up, down = (
        sower.deconvolve(x + s, None, y, eta=0.5, covariance=covariance) for s in (step, -step)
    )
    slope = (fit.gradients().source * step).sum()
    assert up.objective - down.objective == pytest.approx(2 * slope, rel=1e-2)


def test_cross_validation_scores_what_it_held_out():
    given, support = observe("exposure", 12), np.linspace(0, 20, 15)
    fit = sower.deconvolve(**given, support=support, eta="cv", folds=12)
    logs, (etas, scores, errors) = log_densities(given, support), fit.cv_curve
    for eta, score in zip(etas[::2], scores[::2], strict=True):
        fits = (sower.deconvolve(log_likelihoods=np.delete(logs, i, 0), eta=eta) for i in range(12))
        expected = sum(logsumexp(row, b=one.weights) for row, one in zip(logs, fits, strict=True))
        assert score == pytest.approx(expected, abs=0.1)
    assert fit.eta == etas[scores.argmax()]
    assert errors[scores.argmax()] == 0
    assert_allclose(fit.weights, sower.deconvolve(**given, support=support, eta=fit.eta).weights)


def test_cross_validation_follows_the_truth_and_splits_frequencies():
    random = np.random.default_rng(0)
    smooth = sower.deconvolve(2 * random.normal(size=1000), 1.0, eta="cv")
    spikes = sower.deconvolve(
        random.choice([-3, 3], 1000) + random.normal(size=1000), 1.0, eta="cv", folds=2
    )
    assert smooth.eta >= 0.02 > spikes.eta
    counts = observe("poisson", 5000)["source"]
    values, often = np.unique(counts, return_counts=True)
    table = sower.deconvolve(values, source_weights=often, noise="poisson", eta="cv")
    listed = sower.deconvolve(counts, noise="poisson", eta="cv")
    assert table.cv_curve.log_likelihoods.max() == pytest.approx(
        listed.cv_curve.log_likelihoods.max(), abs=15
    )
    opened = pickle.loads(pickle.dumps(smooth))
    assert_array_equal(opened.cv_curve, smooth.cv_curve)
    assert opened.report["log_likelihood"] == pytest.approx(smooth.log_likelihood, abs=1e-2)
    with pytest.warns(sower.ConvergenceWarning):
        assert sower.deconvolve(counts, noise="poisson", eta="cv", max_seconds=1e-9).status == (
            "max_seconds"
        )


@pytest.mark.parametrize(("kind", "dimension"), KINDS)
def test_pickles_predict_and_the_marginal_follows_the_data(kind, dimension):
    given = observe(kind, 2000, dimension)
    fit = sower.deconvolve(**given, tolerance=1e-3)
    opened = pickle.loads(pickle.dumps(fit))
    assert opened.log_likelihood == pytest.approx(fit.log_likelihood, abs=1e-6)
    assert_allclose(opened.predict().means, fit.predict().means, atol=1e-6)
    edges, observed, fitted = fit.marginal(dimension - 1)
    assert len(edges) == len(observed) + 1
    assert observed.sum() > 0.95
    assert np.abs(observed - fitted).sum() < 0.15


def test_plots():
    line = observe("trials", 100)
    for fit in (
        sower.deconvolve(**line),
        sower.deconvolve(**observe("sigma", 50, 3)),
        cv := sower.deconvolve(**observe("sigma", 100), eta="cv"),
    ):
        labels = " ".join(fit.plot().get_legend_handles_labels()[1])
        assert all(word in labels for word in ("data", "fitted marginal", "recovered"))
    assert cv.cv_curve.plot().get_xlabel() == "eta"
    assert len(sower.deconvolve(likelihoods=np.eye(3)).plot().patches) == 3
    pyplot.close("all")


def test_a_search_for_atoms_stops_honestly_and_goes_on(tmp_path):
    given = observe("sigmas", 400, 3)
    best, path = sower.deconvolve(**given), tmp_path / "state"
    for limit in ({"max_seconds": 1e-9}, {"max_iterations": 1}, {"max_iterations": 3}):
        with pytest.warns(sower.ConvergenceWarning):
            early = sower.deconvolve(**given, **limit, checkpoint=path)
        assert 0 < best.log_likelihood - early.log_likelihood <= 400 * early.error
    resumed = sower.deconvolve(**given, checkpoint=path, resume=True)
    assert resumed.log_likelihood == pytest.approx(best.log_likelihood, abs=1e-5)
    assert resumed.iterations < best.iterations
    with pytest.warns(sower.ConvergenceWarning):
        cold, warm = (
            sower.deconvolve(**given, warm_start=start, max_iterations=1) for start in (None, best)
        )
    assert warm.objective - best.objective < (cold.objective - best.objective) / 20
    assert sower.deconvolve(**observe("sigmas", 400), eta=1, warm_start=best).converged
    assert sower.deconvolve(**given, threads=1).log_likelihood == best.log_likelihood

    def cancel(progress):
        assert progress.weights.sum() == pytest.approx(1, abs=0.5)
        time.sleep(0.01)
        return "cancel"

    with pytest.warns(sower.ConvergenceWarning):
        assert sower.deconvolve(**given, progress=cancel).status == "cancelled"
    with pytest.warns(sower.SowerWarning, match="no proof"):
        sower.deconvolve(np.eye(4), 1.0, certify=True)


EYES = np.array([np.eye(2)] * 3)


@pytest.mark.parametrize(
    ("given", "words", "argument", "row"),
    [
        ({"source": [1, -1], "noise": "poisson"}, "not negative", "source", 1),
        ({"source": [1, 2, 2.0000001], "noise": "poisson"}, "2.0000001; a count", "source", 2),
        ({"source": [1, 5], "trials": [3, 4]}, "more successes", "source", 1),
        ({"source": [1, 2], "trials": [3, 4.5]}, "whole number", "trials", 1),
        ({"source": [1, 2], "exposure": [np.nan, 1]}, "exposure must be", "exposure", 0),
        ({"source": [0, 2], "exposure": [0, 0]}, "without exposure", "source", 1),
        ({"source": [0, 2], "exposure": 1, "support": [0]}, "no component can", "source", 1),
        ({"source": [0, 2], "trials": 3, "support": [0, 1.5]}, "from 0 to 1", "support", 1),
        ({"source": [0, 2], "sigma": 0, "support": [0, 1]}, "exact observation", "source", 1),
        ({"likelihoods": [[1, 1], [0, 0], [0, 0]]}, "none can explain", "likelihoods", 1),
        ({"likelihoods": [[1, 1], [0, 1]], "prior": [1, 0]}, "none can", "likelihoods", 1),
        ({"likelihoods": [[1, 1], [1, -1]]}, "not negative", "likelihoods", 1),
        ({"log_likelihoods": [[1, np.inf], [1, 0]]}, "must be finite", "log_likelihoods", 0),
        (
            {"source": EYES[:, 0], "covariance": EYES - np.reshape([0, 0, 0.6], (3, 1, 1))},
            "definite",
            "covariance",
            2,
        ),
        ({"source": EYES[:, 0], "covariance": [[1, 0.5], [0, 1]]}, "symmetric", "covariance", 1),
    ],
)
def test_bad_input_names_its_row(given, words, argument, row):
    with pytest.raises(ValueError, match=words) as raised:
        sower.deconvolve(**given)
    assert (raised.value.argument, raised.value.index[0]) == (argument, row)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"sigma": 1, "trials": 3}, "both given"),
        ({"noise": "poisson", "sigma": 1}, "takes no sigma"),
        ({"noise": "binomial"}, "needs trials"),
        ({"noise": "gamma"}, "gaussian, poisson or binomial"),
        ({"exposure": [1, 2]}, "each of the 3 rows"),
        ({"covariance": np.eye(2)}, "shape"),
        ({"likelihoods": np.eye(2)}, "3 rows, but likelihoods has 2"),
        ({"sigma": 1, "folds": 3}, "needs eta='cv'"),
        ({"sigma": 1, "eta": "cv"}, "3 observations"),
        ({"sigma": 0, "eta": "cv", "folds": 3}, "cannot be chosen"),
    ],
)
def test_keywords_that_do_not_fit(given, words):
    with pytest.raises(ValueError, match=words):
        sower.deconvolve([0, 1, 2], **given)


def test_new_observations_need_their_noise_unless_it_was_shared():
    shared = sower.deconvolve([0, 3, 9], exposure=2)
    expected = shared.predict([4], exposure=2).means
    assert shared.predict([4], noise="Poisson").means == expected
    assert_allclose(sower.deconvolve([0, 3, 9], exposure=[2, 2, 2]).predict([4]).means, expected)
    with pytest.raises(ValueError, match="exposure is missing"):
        sower.deconvolve([0, 3, 9], exposure=[1, 2, 2]).predict([4])
    with pytest.raises(ValueError, match="exposure") as raised:
        shared.predict([4, 5], exposure=[1, -1])
    assert (raised.value.argument, raised.value.index) == ("exposure", (1, 0))
    with pytest.raises(ValueError, match="level is 95"):
        shared.predict().quantiles(95)


@pytest.mark.parametrize("noise", [{"sigma": 1}, {"sigma": [[1]]}, {"covariance": [[1]]}])
@pytest.mark.parametrize("far", [999999, 1e15, 9.97e36])
def test_a_fill_value_leaves_the_other_rows_their_digits(noise, far):
    x = observe("sigma", 100)["source"][:, 0]
    plain, fit = sower.deconvolve(x, 1.0), sower.deconvolve(np.r_[x, far], **noise)
    assert fit.converged
    assert fit.certified
    assert_allclose(fit.posterior()[0][:-1], plain.posterior()[0], atol=1e-3)
    with pytest.raises(ValueError, match="row 1 is over 1e12"):
        plain.predict([0, 1e17])


def test_weights_of_many_decades_converge():
    for seed in range(4):
        random = np.random.default_rng(seed)
        x, sigma = 3 * random.standard_t(1, 80), 10 ** random.uniform(-2, 0.5, 80)
        fit = sower.deconvolve(x, sigma, source_weights=10 ** random.uniform(-12, 0, 80))
        assert fit.converged
        assert fit.iterations < 60


def test_cross_validation_is_swayed_by_neither_an_outlier_nor_its_own_support():
    random = np.random.default_rng(0)
    x = random.normal(size=200) + random.choice([-2, 2], 200)
    assert sower.deconvolve(np.r_[x, 300], 1.0, eta="cv", folds=3).eta < 0.5
    noise = random.normal(size=(200, 10))
    scores = sower.deconvolve(noise, 1.0, eta="cv", folds=3).cv_curve.log_likelihoods
    assert scores.max() < stats.norm.logpdf(noise).sum()
    sigma = np.arange(200) % 50 > 0
    assert sower.deconvolve(x, sigma, eta="cv", folds=2).converged
