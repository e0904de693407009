"""The law of values that were observed with noise, and what it says of each observation."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from sower._arrays import ArrayLike, Kind, as_rows, in_column_order, on_host, view
from sower._intake import call_of, matched_weights, solve
from sower._labels import in_matrix_order, labels_of
from sower._noise import KINDS, MATRICES, chosen_noise, noise_array
from sower._options import Options
from sower._plot import draw_bars, draw_cv_curve, draw_law_in_plane, draw_law_on_line, titled
from sower._results import Result

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Prediction:
    """What a fit says of some observations, with its law as their prior.

    Each array but `log_likelihoods` has a row for each observation and a column for each
    coordinate. After a matrix of likelihoods, those need the components' values as `support`.
    """

    def __init__(self, prediction: Any, kind: Kind) -> None:
        self._prediction = prediction
        self._kind = kind

    def __reduce__(self) -> Any:
        raise TypeError("a Prediction is not pickled; store its arrays, or the fit")

    @cached_property
    def log_likelihoods(self) -> Any:
        """Each observation's log-density under the fit, with the densities' constants. Only an
        exact observation that is no atom has -inf."""
        return self._kind.dress(self._prediction.log_likelihoods())

    @cached_property
    def means(self) -> Any:
        """Each observation's expected true value."""
        return self._kind.dress(self._prediction.means())

    @cached_property
    def deviations(self) -> Any:
        """The posterior's standard deviations."""
        return self._kind.dress(self._prediction.deviations())

    def quantiles(self, level: ArrayLike) -> Any:
        """The least value with a given share of the posterior at or below it.

        Args:
            level: that share, strictly between 0 and 1. Several give a leading axis.
        """
        return self._for_each(self._prediction.quantiles, level, "level")

    def above(self, threshold: ArrayLike) -> Any:
        """The posterior probability of a true value strictly above a threshold.

        Args:
            threshold: one number, or several, which give a leading axis.
        """
        return self._for_each(self._prediction.above, threshold, "threshold")

    def below(self, threshold: ArrayLike) -> Any:
        """The posterior probability of a true value strictly below a threshold.

        Args:
            threshold: one number, or several, which give a leading axis.
        """
        return self._for_each(self._prediction.below, threshold, "threshold")

    def _for_each(self, call: Callable[[float], Any], given: ArrayLike, name: str) -> Any:
        values = on_host(given)
        if values.ndim > 1 or values.size == 0 or values.dtype.kind not in "iuf":
            raise ValueError(f"{name} is {given!r}; it must be a number, or a list of them")
        found = [call(float(value)) for value in values.reshape(-1)]
        return self._kind.dress(np.stack(found) if values.ndim else found[0])


class CvCurve(NamedTuple):
    """The etas that cross-validation tried, and how well each predicted.

    Attributes:
        etas: those that were tried, ascending.
        log_likelihoods: each one's score, of all the observations, each under the fit that did not
            see it.
        standard_errors: of each score's difference from the best.
    """

    etas: Any
    log_likelihoods: Any
    standard_errors: Any

    def plot(self, axes: Any = None) -> Any:
        """Draws the curve with matplotlib, and returns the axes.

        Args:
            axes: where to draw; a new figure if left out.
        """
        return draw_cv_curve(axes, *self)


class MarginalFit(NamedTuple):
    """One coordinate of the observations beside what the fit expects, as shares in bins.

    Counts are over their exposures or trials, so that the support is on the same axis.

    Attributes:
        edges: the bins' bounds, ascending, and one more than the bins.
        observed: the share of the observations in each bin.
        fitted: the share that the recovered law, seen through the noise, puts in each bin.
    """

    edges: Any
    observed: Any
    fitted: Any


class Deconvolution(Result):
    """The law of the true values, as `weights` on `support`.

    At eta = 0, `error` times the number of observations bounds what the log-likelihood lacks: over
    the support if one was given, and otherwise over the whole space.
    """

    @cached_property
    def log_likelihood(self) -> float:
        """Of all the observations, each counted as often as its weight, with all constants."""
        return float(self._solution.log_likelihood())

    def posterior(self) -> tuple[Any, Any]:
        """The mean and the standard deviation of each observation's true position."""
        means, deviations = self._solution.posterior()
        return self._kind.dress(means), self._kind.dress(deviations)

    def predict(
        self,
        points: ArrayLike = None,
        sigma: ArrayLike = None,
        *,
        covariance: ArrayLike = None,
        noise: str | None = None,
        exposure: ArrayLike = None,
        trials: ArrayLike = None,
        likelihoods: ArrayLike = None,
        log_likelihoods: ArrayLike = None,
    ) -> Prediction:
        """Posteriors and likelihoods of observations, with this fit as their prior.

        With no arguments, it is for the fit's own observations.

        Args:
            points: new observations, one a row. A matrix of likelihoods needs none.
            sigma, covariance, noise, exposure, trials, likelihoods, log_likelihoods: their noise,
                as `deconvolve` takes it. It may be left out if all the fit's observations had the
                same.
        """
        arrays = (sigma, covariance, exposure, trials, likelihoods, log_likelihoods)
        given = dict(zip(KINDS, arrays, strict=True))
        # Naming the fit's own kind of noise again must not replace its exposure or its trials.
        own = next(name for name in KINDS if name in self._call.fields)
        repeats = all(one is None for one in arrays) and (
            noise is None or str(noise).lower() == KINDS[own]
        )
        chosen = None if repeats else chosen_noise(noise, given)
        if points is None and chosen is None:
            return Prediction(self._solution.predict(), self._kind)
        columns = self._call.columns
        rows = as_rows(in_column_order(points, columns, "points"), "points")
        fields = {"points": rows}
        if chosen is not None:
            name, values = chosen
            if name in MATRICES and own in MATRICES and self._call.support_labels is not None:
                values = in_column_order(values, list(self._call.support_labels), name)
            if rows is None and name not in MATRICES:
                raise ValueError(f"points is missing; {name} is the noise of new observations")
            fields[name] = noise_array(name, values, rows, columns, labels_of(points))
        views = {name: view(array) for name, array in fields.items()}
        kind = Kind.of([array for array in fields.values() if array is not None])
        return Prediction(self._solution.predict_new(views), kind)

    @cached_property
    def _cv_curve(self) -> list[dict[str, float]]:
        return list(self._solution.cv_curve())

    @property
    def cv_curve(self) -> CvCurve | None:
        """How `eta="cv"` chose, and otherwise None."""
        if not self._cv_curve:
            return None
        return CvCurve(*np.array([list(score.values()) for score in self._cv_curve]).T)

    @property
    def report(self) -> dict[str, Any]:
        """The keys of the command line's report."""
        curve = {"cv_curve": [dict(score) for score in self._cv_curve]} if self._cv_curve else {}
        return super().report | {"log_likelihood": self.log_likelihood} | curve

    def marginal(self, coordinate: int = 0) -> MarginalFit:
        """The histograms behind `plot`. A matrix of likelihoods has none.

        Args:
            coordinate: which column of the observations, counting from 0.
        """
        return MarginalFit(*self._solution.marginal(coordinate))

    def plot(self, axes: Any = None) -> Any:
        """Draws the data, the fitted marginal and the recovered law with matplotlib, and returns
        the axes. It shows two coordinates at most, and after a matrix only the weights.

        Args:
            axes: where to draw; a new figure if left out.
        """
        fields, support, weights = self._call.fields, self._support, self._weights
        if not fields.keys().isdisjoint(MATRICES):
            return draw_bars(axes, self._title, range(len(weights)), weights)
        axes = titled(axes, f"eta = {self.eta:.3g}: {self.status}")
        if support.shape[1] > 1:
            marginals = [self.marginal(0), self.marginal(1)]
            draw_law_in_plane(axes, marginals, fields["sources"][0], support, weights)
        else:
            draw_law_on_line(axes, self.marginal(), support, weights, self.eta > 0)
        names = self._call.columns or []
        if "exposure" in fields or "trials" in fields:
            names = ["count / exposure" if "exposure" in fields else "successes / trials"]
        axes.set(**dict(zip(("xlabel", "ylabel"), map(str, names), strict=False)))
        return axes

    def __getstate__(self) -> dict[str, Any]:
        state: dict[str, Any] = super().__getstate__() | {"cv_curve": self._cv_curve}
        state["fields"] |= {"eta": self.eta, "folds": None}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._cv_curve = state.get("cv_curve", [])


def _folds(folds: Any) -> int:
    try:
        return max(-(2**31), min(operator.index(folds), 2**31 - 1))
    except TypeError:
        raise ValueError(f"folds is {folds!r}; it must be a whole number") from None


def deconvolve(
    source: ArrayLike = None,
    sigma: ArrayLike = None,
    support: ArrayLike = None,
    source_weights: ArrayLike = None,
    prior: ArrayLike = None,
    eta: float | Literal["cv"] = 0.0,
    *,
    covariance: ArrayLike = None,
    noise: str | None = None,
    exposure: ArrayLike = None,
    trials: ArrayLike = None,
    likelihoods: ArrayLike = None,
    log_likelihoods: ArrayLike = None,
    folds: int | None = None,
    **options: Unpack[Options],
) -> Deconvolution:
    """The law of values that were observed with noise, of which one kind is given.

    Args:
        source, source_weights: the observations, and how often each was seen.
        sigma: Gaussian noise's standard deviation: one value, one for each coordinate, one for each
            row, or an array of the source's shape. 0 is an exact observation. A frame or a series
            that has the source's column names is matched by them.
        covariance: one d x d matrix, or one for each row.
        noise: "poisson", whose support is rates, or "binomial", whose support is probabilities.
        exposure, trials: for those two: one number, or one for each row. An exposure is 1 if it is
            left out.
        likelihoods, log_likelihoods: in the place of `source`, a row for each observation and a
            column for each component. `support` may then give the components' values.
        support: left out, maximum likelihood finds its atoms anywhere, and a positive eta takes a
            grid, or a sample of the source above three dimensions.
        eta: 0 is maximum likelihood, and more smooths. With one positive sigma, epsilon is
            2 sigma^2 and eta is in the same units; otherwise epsilon is 1. "cv" chooses it by the
            likelihood of held-out observations; see `cv_curve`.
        folds: for "cv"; 5 if left out. `seed` deals them.
        prior: the support's weights, which a positive eta pulls towards; uniform if left out.
        options: see `sower.Options`.
    """
    arrays = (sigma, covariance, exposure, trials, likelihoods, log_likelihoods)
    chosen = chosen_noise(noise, dict(zip(KINDS, arrays, strict=True)))
    if chosen is None:
        raise TypeError(
            "deconvolve needs the noise: sigma, covariance, noise='poisson', trials, likelihoods "
            "or log_likelihoods"
        )
    name, values = chosen
    by_cv = isinstance(eta, str) and eta.lower() == "cv"
    if folds is not None and not by_cv:
        raise ValueError("folds needs eta='cv'")
    places = getattr(values, "columns", None) if name in MATRICES else None
    if places is not None:
        support = in_matrix_order(support, places, "support")
        source_weights, prior = matched_weights(source, support, source_weights, prior, values)
    call = call_of("deconvolve", source, support, source_weights, prior, None, 0 if by_cv else eta)
    if places is not None:
        call.source_labels, call.support_labels = (labels_of(values),), places
    points = call.fields["sources"][0][0]
    if points is None and name not in MATRICES:
        raise ValueError("source is missing; only a matrix of likelihoods needs no observations")
    call.fields[name] = noise_array(name, values, points, call.columns, call.source_labels[0])
    if by_cv:
        call.fields["folds"] = _folds(5 if folds is None else folds)
    return solve(Deconvolution, call, options)
