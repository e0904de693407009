"""The solvers. The numerics are all in C++."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

import sower._core as _core
from sower._arrays import (
    ArrayLike,
    as_column,
    as_rows,
    columns_of,
    in_column_order,
    on_host,
)
from sower._intake import Cost, call_of, measure_of, relaxation_of, solve, warner
from sower._labels import (
    check_row_order,
    first_labels,
    in_class_order,
    in_matrix_order,
    labels_of,
)
from sower._options import Options
from sower._results import (
    ConvergenceWarning,
    Divergence,
    Mixture,
    Result,
)
from sower._shortfall import explain_shortfall

if TYPE_CHECKING:
    from typing_extensions import Unpack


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
            The plan calls it again, so the data that it reads must not change.
        cost_matrix: in the place of points. inf forbids a pair, and so does a finite marker that
            is vastly above the other costs.
        free_support: moves the support's points too, to a local minimum.
        options: see `sower.Options`.

    Raises ValueError for bad input. Stopping short gives a ConvergenceWarning and a status.
    """
    call = call_of(
        "estimate", source, support, source_weights, prior, epsilon, eta, cost, cost_matrix
    )
    call.fields["free_support"] = free_support
    return solve(Result, call, options)


def transport(
    source: ArrayLike = None,
    support: ArrayLike = None,
    source_weights: ArrayLike = None,
    prior: ArrayLike = None,
    epsilon: float | None = None,
    *,
    cost: Cost = "sqeuclidean",
    cost_matrix: ArrayLike = None,
    relax_source: float | None = None,
    relax_support: float | None = None,
    **options: Unpack[Options],
) -> Result:
    """OT_epsilon between two given measures.

    Args:
        source, support: one row a point. Mass goes from the source to the support.
        source_weights, prior: the weights of the source and of the support; uniform if left out.
        epsilon, cost, cost_matrix: as in `estimate`.
        relax_source, relax_support: KL penalties on the plan's marginals, in the cost's units. A
            side that is left out is fixed. With either, the weights a and b keep their scale, or
            total 1 if they are left out, and the plan P has any `mass`. It minimises
            <C, P> + epsilon KL(P | a x b) + relax_source KL(P 1 | a) + relax_support KL(P^T 1 | b).
        options: see `sower.Options`.
    """
    call = call_of(
        "transport", source, support, source_weights, prior, epsilon, None, cost, cost_matrix
    )
    call.fields |= relaxation_of(relax_source, relax_support)
    return solve(Result, call, options)


def sinkhorn_divergence(
    source: ArrayLike,
    support: ArrayLike,
    source_weights: ArrayLike = None,
    prior: ArrayLike = None,
    epsilon: float | None = None,
    *,
    cost: Cost = "sqeuclidean",
    relax_source: float | None = None,
    relax_support: float | None = None,
    **options: Unpack[Options],
) -> Divergence:
    """`transport`, less half of each measure's transport to itself: 0 for equal measures.

    Args:
        source, support, source_weights, prior, epsilon, cost: as in `transport`.
        relax_source, relax_support: as in `transport`. With either, the value also has epsilon / 2
            times the squared difference of the two totals.
        options: see `sower.Options`. `warm_start` may be an earlier Divergence, on any points. Each
            term then starts from that one's potentials, and a measure's own term is kept if nothing
            in it has changed.
    """
    whole = call_of(
        "sinkhorn_divergence", source, support, source_weights, prior, epsilon, None, cost
    )
    whole.fields |= relaxation_of(relax_source, relax_support)
    settings: dict[str, Any] = dict(options)
    if isinstance(earlier := settings.get("warm_start"), Divergence):
        terms = (earlier.across, earlier.within_source, earlier.within_target)
        whole.fields["earlier"] = _core.Divergence(earlier.value, *(one._solution for one in terms))
        del settings["warm_start"]
    solved = whole.run(settings, warn=warner(depth=2))
    # Or each divergence of a loop would keep all those before it.
    whole.forget("earlier")

    def part(rows: tuple[Any, Any], columns: tuple[Any, Any], solution: Any) -> Result:
        call = replace(
            whole,
            task="transport",
            fields=whole.fields | {"sources": (rows[0],), "support": columns[0]},
            source_labels=(rows[1],),
            support_labels=columns[1],
        )
        return Result(call, solution)

    first = whole.fields["sources"][0], whole.source_labels[0]
    second = whole.fields["support"], whole.support_labels
    parts = (
        part(first, second, solved.across),
        part(first, first, solved.within_source),
        part(second, second, solved.within_target),
    )
    divergence = Divergence(solved.value, *parts)
    if not divergence.converged:
        # A part that missed its tolerance says more than one that missed only the value's accuracy.
        short = [one for one in parts if not one.converged]
        worst = max(short, key=lambda one: one.error / one.tolerance)
        warnings.warn(explain_shortfall(worst, options, divergence), ConvergenceWarning, 2)
    return divergence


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
        epsilon: the plans' blur. By default it follows each source's spread about its own centre.
        prior, eta, cost, free_support: as in `estimate`.
        options: see `sower.Options`.
    """
    if hasattr(sources, "columns"):
        raise ValueError("sources is one frame; it must be a list, with a frame for each input")
    weights = [None] * len(sources) if source_weights is None else source_weights
    if len(weights) != len(sources):
        raise ValueError(
            f"source_weights has {len(weights)} arrays; it needs one for each of the "
            f"{len(sources)} sources"
        )
    columns = columns_of(*sources, support)
    call = call_of("barycenter", None, support, None, prior, epsilon, eta, cost, columns=columns)
    call.source_labels = tuple(map(first_labels, sources, weights))
    call.fields |= {
        "sources": tuple(
            measure_of(in_column_order(points, columns, name), given, name, f"source_weights[{k}]")
            for k, (points, given) in enumerate(zip(sources, weights, strict=True))
            for name in [f"sources[{k}]"]
        ),
        "theta": [] if theta is None else on_host(as_column(theta, "theta"))[:, 0].tolist(),
        "debiased": debiased,
        "free_support": free_support,
    }
    return solve(Result, call, options)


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
        source, source_weights: the data, one row a point, and their weights.
        support: the points that the components live on.
        labels: a number or a text for each support point. `prior` then shapes each class.
        components: in their place, a matrix with a row for each support point, whose columns are
            the components' weights.
        class_prior: what eta pulls w towards, in the order of `classes`; uniform if left out. A
            series is matched to the labels, or to the columns of a frame of components.
        prior: with labels, the support's weights within each class; uniform if left out.
        eta: the pull of `class_prior`; by default 2 epsilon.
        epsilon, cost, cost_matrix: as in `estimate`.
        options: see `sower.Options`.
    """
    if (labels is None) == (components is None):
        raise ValueError("a mixture needs either labels or components")
    call = call_of(
        "mixture", source, support, source_weights, prior, epsilon, eta, cost, cost_matrix
    )
    name, given = ("components", components) if labels is None else ("labels", labels)
    if labels_of(cost_matrix) is not None:
        given = in_matrix_order(given, call.support_labels, name)
    check_row_order(given, call.support_labels, name)
    if labels is None:
        matrix = call.fields["components"] = as_rows(given, "components", copy=True)
        numbers = list(range(matrix.shape[1]))
        classes = columns_of(given) or numbers
        class_prior = in_class_order(class_prior, classes, named=classes != numbers)
    else:
        call.fields |= _classes(given)
        class_prior = in_class_order(class_prior, call.fields["classes"], named=True)
    call.fields["class_prior"] = as_column(class_prior, "class_prior", copy=True)
    return solve(Mixture, call, options)
