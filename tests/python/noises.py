"""Observations of each kind, with their textbook densities."""

import numpy as np
from scipy import stats
from scipy.special import logsumexp


def observe(kind, count, dimension=1, seed=0):
    """The keywords of `deconvolve`."""
    random = np.random.default_rng(seed)
    shape = (count, dimension)
    truth = 2 * random.normal(size=(3, dimension))[random.integers(3, size=count)]
    rates = random.gamma(2, 2, count) * (random.random(count) < 0.7)
    if kind in ("poisson", "exposure"):
        exposure = random.lognormal(0, 1, count) if kind == "exposure" else 2.5
        return {"source": random.poisson(exposure * rates), "exposure": exposure}
    if kind == "trials":
        trials = random.integers(0, 40, count)
        return {"source": random.binomial(trials, np.minimum(rates / 6, 1)), "trials": trials}
    if kind in ("sigma", "sigmas"):
        sigma = random.uniform(0.4, 1.5, shape) if kind == "sigmas" else 0.8
        return {"source": truth + sigma * random.normal(size=shape), "sigma": sigma}
    roots = random.normal(size=(count, dimension, dimension)) / dimension**0.5
    covariance = roots @ roots.transpose(0, 2, 1) + 0.1 * np.eye(dimension)
    covariance = covariance if kind == "covariances" else covariance[0]
    errors = np.linalg.cholesky(covariance) @ random.normal(size=(*shape, 1))
    return {"source": truth + errors[..., 0], "covariance": covariance}


def log_densities(given, support):
    x = np.asarray(given["source"], float).reshape(len(given["source"]), -1)
    support = np.reshape(support, (len(support), -1))
    if "exposure" in given:
        return stats.poisson.logpmf(x, np.reshape(given["exposure"], (-1, 1)) * support.T)
    if "trials" in given:
        return stats.binom.logpmf(x, np.reshape(given["trials"], (-1, 1)), support.T)
    gaps = x[:, None] - support
    if "sigma" in given:
        return stats.norm.logpdf(gaps, 0, np.broadcast_to(given["sigma"], x.shape)[:, None]).sum(2)
    covariance = np.broadcast_to(given["covariance"], (*x.shape, x.shape[1]))
    squares = ((gaps @ np.linalg.inv(covariance)) * gaps).sum(2)
    return -(squares + np.linalg.slogdet(2 * np.pi * covariance)[1][:, None]) / 2


def log_likelihoods(given, fit):
    return logsumexp(log_densities(given, fit.support), 1, fit.weights)


def log_heights(given, fit, places):
    """The optimum is where these are nowhere above 0."""
    ratios = log_densities(given, places) - log_likelihoods(given, fit)[:, None]
    return logsumexp(ratios, 0) - np.log(len(ratios))


def highest_peak(given, fit, steps=100):
    """On a fine line for counts, and by EM from every observation and atom for Gaussians."""
    if "trials" in given:
        return log_heights(given, fit, np.sin(np.linspace(0, np.pi / 2, 2001)) ** 2).max()
    if "exposure" in given:
        top = np.max(given["source"] / given["exposure"])
        return log_heights(given, fit, np.linspace(0, top**0.5, 4001) ** 2).max()
    x = given["source"]
    count, dimension = x.shape
    if "sigma" in given:
        precisions = np.broadcast_to(given["sigma"], x.shape)[..., None] ** -2 * np.eye(dimension)
    else:
        precisions = np.broadcast_to(np.linalg.inv(given["covariance"]), (*x.shape, dimension))
    pulls, own = (precisions @ x[..., None])[..., 0], log_likelihoods(given, fit)[:, None]
    places = np.r_[x, fit.support]
    for _ in range(steps):
        ratios = log_densities(given, places) - own
        shares = np.exp(ratios - ratios.max(0)).T
        total = (shares @ precisions.reshape(count, -1)).reshape(-1, dimension, dimension)
        places = np.linalg.solve(total, (shares @ pulls)[..., None])[..., 0]
    return log_heights(given, fit, places).max()
