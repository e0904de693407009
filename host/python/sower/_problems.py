"""The solvers. The numerics are all in C++."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np

from sower._arrays import (
    ArrayLike,
    as_column,
    as_floats,
    as_rows,
    check_same_rows,
    on_host,
    view,
    with_columns_of,
)
from sower._call import METRICS, Call
from sower._options import Options
from sower._results import (
    ConvergenceWarning,
    Deconvolution,
    Divergence,
    Mixture,
    Result,
    SowerWarning,
)

if TYPE_CHECKING:
    from typing_extensions import Unpack

Cost: TypeAlias = str | Callable[[Any, Any], Any]
AnyResult = TypeVar("AnyResult", bound=Result)


def _measure(points: Any, weights: Any, name: str, weights_name: str) -> tuple[Any, Any]:
    check_same_rows(weights, points, weights_name)
    return as_rows(points, name), as_column(weights, weights_name)


def _number(value: Any, name: str) -> float | None:
    try:
        return None if value is None else float(value)
    except (TypeError, ValueError):
        raise ValueError(f"{name} is {value!r}; it must be a number") from None


def _cost(cost: Cost, cost_matrix: ArrayLike = None) -> Any:
    if not callable(cost) and not (isinstance(cost, str) and cost in METRICS):
        raise ValueError(
            f"cost must be a function or one of {', '.join(METRICS)}; a matrix goes in cost_matrix"
        )
    if cost_matrix is None:
        return cost
    if cost != METRICS[0]:
        raise ValueError("cost and cost_matrix cannot both be given")
    matrix = as_floats(cost_matrix, "cost_matrix")
    if matrix.ndim != 2:
        raise ValueError(f"cost_matrix has shape {tuple(matrix.shape)}; it must have two axes")
    return matrix


def _fields(
    source: Any, support: Any, source_weights: Any, prior: Any, epsilon: Any, eta: Any, **rest: Any
) -> dict[str, Any]:
    return {
        "sources": (_measure(source, source_weights, "source", "source_weights"),),
        "support": _measure(with_columns_of(support, source, "support"), prior, "support", "prior"),
        "epsilon": _number(epsilon, "epsilon"),
        "eta": _number(eta, "eta"),
        **rest,
    }


def _warner(depth: int) -> Callable[[str], None]:
    """Advice comes before a long solve, not after it. `depth` counts from the caller of run()."""
    return lambda message: warnings.warn(message, SowerWarning, stacklevel=depth + 2)


def _warn_if_short(result: Result, depth: int) -> None:
    if not result.converged:
        warnings.warn(
            f"stopped short ({result.status}) with error {result.error:.3g} "
            f"and tolerance {result.tolerance:.3g}",
            ConvergenceWarning,
            stacklevel=depth,
        )


def _solve(kind: type[AnyResult], call: Call, options: Mapping[str, Any]) -> AnyResult:
    result = kind(call, call.run(options, warn=_warner(depth=3)))
    _warn_if_short(result, depth=4)
    return result


def estimate(
    source: ArrayLike = None,
    support: ArrayLike = None,
    source_weights: ArrayLike = None,
    prior: ArrayLike = None,
    epsilon: float | None = None,
    eta: float | None = None,
    *,
    cost: Cost = "sqeuclidean",
    cost_matrix: ArrayLike = None,
    free_support: bool = False,
    **options: Unpack[Options],
) -> Result:
    """Minimises OT_epsilon(source, nu) + eta KL(nu | prior) over weights nu on the support.

    Args:
        source, support: one row a point.
        source_weights, prior: on any scale; uniform if left out.
        epsilon: the plan's blur, in the cost's units. By default it follows the cost's spread.
        eta: the prior's pull; by default 2 epsilon. 0 is maximum likelihood.
        cost: sqeuclidean (with no factor 1/2), euclidean, manhattan, cosine or haversine; or a
            function of two NumPy arrays of points that broadcasts them and reduces the last axis.
        cost_matrix: in the place of points. inf forbids a pair.
        free_support: moves the support's points too, to a local minimum.
        options: see `sower.Options`.

    Raises ValueError for bad input. Stopping short gives a ConvergenceWarning and a status.
    """
    fields = _fields(source, support, source_weights, prior, epsilon, eta)
    fields |= {"cost": _cost(cost, cost_matrix), "free_support": free_support}
    return _solve(Result, Call("estimate", fields), options)


def transport(
    source: ArrayLike = None,
    support: ArrayLike = None,
    source_weights: ArrayLike = None,
    prior: ArrayLike = None,
    epsilon: float | None = None,
    *,
    cost: Cost = "sqeuclidean",
    cost_matrix: ArrayLike = None,
    **options: Unpack[Options],
) -> Result:
    """OT_epsilon between two given measures. `prior` weights the support; see `estimate`."""
    fields = _fields(source, support, source_weights, prior, epsilon, None)
    return _solve(Result, Call("transport", fields | {"cost": _cost(cost, cost_matrix)}), options)


def sinkhorn_divergence(
    source: ArrayLike,
    support: ArrayLike,
    source_weights: ArrayLike = None,
    prior: ArrayLike = None,
    epsilon: float | None = None,
    *,
    cost: Cost = "sqeuclidean",
    **options: Unpack[Options],
) -> Divergence:
    """`transport`, less half of each measure's transport to itself: 0 for equal measures."""
    fields = _fields(source, support, source_weights, prior, epsilon, None, cost=_cost(cost))
    whole = Call("sinkhorn_divergence", fields)
    solved = whole.run(options, warn=_warner(depth=2))

    def part(rows: Any, columns: Any, solution: Any) -> Result:
        call = replace(
            whole, task="transport", fields=fields | {"sources": (rows,), "support": columns}
        )
        result = Result(call, solution)
        _warn_if_short(result, depth=4)
        return result

    first, second = fields["sources"][0], fields["support"]
    return Divergence(
        solved.value,
        part(first, second, solved.across),
        part(first, first, solved.within_source),
        part(second, second, solved.within_target),
    )


def barycenter(
    sources: Sequence[ArrayLike],
    support: ArrayLike = None,
    source_weights: Sequence[ArrayLike] | None = None,
    prior: ArrayLike = None,
    epsilon: float | None = None,
    eta: float | None = None,
    *,
    theta: ArrayLike = None,
    debiased: bool = False,
    cost: Cost = "sqeuclidean",
    free_support: bool = False,
    **options: Unpack[Options],
) -> Result:
    """Minimises sum_k theta_k OT_epsilon(sources[k], nu) + eta KL(nu | prior).

    Args:
        sources: arrays of points, of any sizes.
        support: left out, one is chosen, and is the result's `support`.
        source_weights: one array, or None, for each source.
        theta: one weight for each source, on any scale; equal if left out.
        debiased: sets eta to epsilon / 2, which cancels the blur to first order.

    The rest is as in `estimate`.
    """
    weights = [None] * len(sources) if source_weights is None else source_weights
    if len(weights) != len(sources):
        raise ValueError(
            f"source_weights has {len(weights)} arrays; it needs one for each of the "
            f"{len(sources)} sources"
        )
    first = sources[0] if len(sources) > 0 else None
    fields = _fields(None, with_columns_of(support, first, "support"), None, prior, epsilon, eta)
    fields |= {
        "sources": tuple(
            _measure(with_columns_of(points, first, name), given, name, f"source_weights[{k}]")
            for k, (points, given) in enumerate(zip(sources, weights, strict=True))
            for name in [f"sources[{k}]"]
        ),
        "theta": [] if theta is None else on_host(as_column(theta, "theta"))[:, 0].tolist(),
        "debiased": debiased,
        "cost": _cost(cost),
        "free_support": free_support,
    }
    return _solve(Result, Call("barycenter", fields), options)


def _sigma(sigma: ArrayLike, rows: int, width: int) -> Any:
    values = as_floats(sigma, "sigma")
    if values.ndim == 1 and len(values) == rows == width > 1:
        raise ValueError(
            f"sigma has {rows} values, which could be one a row or one a coordinate; "
            f"give it shape ({rows}, 1) or (1, {rows})"
        )
    if values.ndim == 0 or (values.ndim == 1 and len(values) == width):
        return values.reshape(1, -1)
    return as_rows(values, "sigma")


def deconvolve(
    source: ArrayLike,
    sigma: ArrayLike,
    support: ArrayLike = None,
    source_weights: ArrayLike = None,
    prior: ArrayLike = None,
    eta: float = 0.0,
    **options: Unpack[Options],
) -> Deconvolution:
    """The law of points that were observed with Gaussian noise.

    Args:
        sigma: the noise's standard deviation: one value, one for each coordinate, one for each
            row, or an array of the source's shape.
        support: left out, a grid in up to three dimensions, and a sample of the source above.
        eta: 0 is maximum likelihood, and more smooths. With one sigma, epsilon is 2 sigma^2 and eta
            is in the same units; with several, epsilon is 1.
    """
    fields = _fields(source, support, source_weights, prior, None, eta)
    check_same_rows(sigma, source, "sigma")
    points = fields["sources"][0][0]
    fields["sigma"] = _sigma(sigma, *((0, 0) if points is None else points.shape))
    return _solve(Deconvolution, Call("deconvolve", fields), options)


def _classes(labels: ArrayLike) -> dict[str, Any]:
    # As objects, or a NaN among strings would become the label "nan".
    values = np.array(labels, dtype=object) if isinstance(labels, list) else on_host(labels)
    if values.ndim != 1:
        raise ValueError(f"labels has shape {values.shape}; it needs one for each support point")
    listed = values.tolist()
    for position, label in enumerate(listed):
        if label is None or str(label) in ("", "<NA>") or label != label:
            raise ValueError(f"labels[{position}] is missing; every support point needs a label")
    try:
        classes = sorted(set(listed))
    except TypeError:
        raise ValueError("labels mixes numbers and text; make them all one or the other") from None
    positions = {label: position for position, label in enumerate(classes)}
    return {"labels": [positions[label] for label in listed], "classes": classes}


def mixture(
    source: ArrayLike = None,
    support: ArrayLike = None,
    labels: ArrayLike = None,
    source_weights: ArrayLike = None,
    prior: ArrayLike = None,
    epsilon: float | None = None,
    eta: float | None = None,
    *,
    components: ArrayLike = None,
    class_prior: ArrayLike = None,
    cost: Cost = "sqeuclidean",
    cost_matrix: ArrayLike = None,
    **options: Unpack[Options],
) -> Mixture:
    """The proportions w of given components whose mixture is nearest the source.

    Args:
        labels: a number or a text for each support point. `prior` then shapes each class.
        components: in their place, a matrix with a row for each support point, whose columns are
            the components' weights.
        class_prior: what eta pulls w towards, in the order of `classes`; uniform if left out.

    The rest is as in `estimate`.
    """
    if (labels is None) == (components is None):
        raise ValueError("a mixture needs either labels or components")
    check_same_rows(labels, support, "labels")
    fields = _fields(source, support, source_weights, prior, epsilon, eta)
    fields |= (
        {"components": as_rows(components, "components")} if labels is None else _classes(labels)
    )
    fields |= {
        "cost": _cost(cost, cost_matrix),
        "class_prior": as_column(class_prior, "class_prior"),
    }
    return _solve(Mixture, Call("mixture", fields), options)


def estimate_stream(
    source: Callable[[int], ArrayLike] | Sequence[Any],
    support: ArrayLike,
    prior: ArrayLike = None,
    epsilon: float | None = None,
    eta: float | None = None,
    *,
    cost: str = "sqeuclidean",
    **options: Unpack[Options],
) -> Result:
    """`estimate`, for a source that is never held whole.

    Args:
        source: a function that returns about as many fresh, independent points as it is asked
            for; or a sequence of chunks, which is indexed again in each pass. A chunk is an array
            of points, or a tuple of points and weights.

    Of the plan's methods, only `barycentric_map(points)` can be used.
    """
    if callable(cost):
        raise ValueError("a stream's cost must be a metric")
    if not callable(source) and not hasattr(source, "__getitem__"):
        raise ValueError(
            "source must be a function or a sequence; an iterator cannot be read again"
        )

    def read(number: int) -> list[Any]:
        piece = source(number) if callable(source) else source[number]
        points, weights = piece if isinstance(piece, tuple) else (piece, None)
        if callable(source) and weights is not None:
            raise ValueError("a source that is a function must return points alone")
        measure = _measure(
            with_columns_of(points, support, "a chunk"), weights, "a chunk", "its weights"
        )
        return [None if array is None else view(on_host(array)) for array in measure]

    fields = _fields(None, support, None, prior, epsilon, eta, cost=_cost(cost), read=read)
    fields["chunks"] = None if callable(source) else len(source)
    return _solve(Result, Call("estimate_stream", fields), options)
