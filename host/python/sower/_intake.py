"""From a solver's arguments to a call of the library, and its result."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias, TypeVar

from sower._arrays import (
    ArrayLike,
    as_column,
    as_floats,
    as_rows,
    columns_of,
    in_column_order,
)
from sower._call import METRICS, Call
from sower._labels import (
    check_row_order,
    first_labels,
    in_matrix_order,
    labels_of,
)
from sower._results import (
    ConvergenceWarning,
    Result,
    SowerWarning,
)
from sower._shortfall import explain_shortfall

Cost: TypeAlias = str | Callable[[Any, Any], Any]
AnyResult = TypeVar("AnyResult", bound=Result)


def measure_of(
    points: Any, weights: Any, name: str, weights_name: str, copy: bool = True
) -> tuple[Any, Any]:
    if weights is not None:
        check_row_order(weights, labels_of(points), weights_name)
    return as_rows(points, name, copy), as_column(weights, weights_name, copy)


def number_of(value: Any, name: str) -> float | None:
    try:
        return None if value is None else float(value)
    except (TypeError, ValueError):
        raise ValueError(f"{name} is {value!r}; it must be a number") from None


def relaxation_of(source: Any, support: Any) -> dict[str, float | None]:
    return {
        "relax_source": number_of(source, "relax_source"),
        "relax_support": number_of(support, "relax_support"),
    }


def cost_of(cost: Cost, cost_matrix: ArrayLike = None) -> Any:
    if not callable(cost) and not (isinstance(cost, str) and cost in METRICS):
        raise ValueError(
            f"cost must be a function or one of {', '.join(METRICS)}; a matrix goes in cost_matrix"
        )
    if cost_matrix is None:
        return cost
    if cost != METRICS[0]:
        raise ValueError("cost and cost_matrix cannot both be given; leave one out")
    matrix = as_floats(cost_matrix, "cost_matrix", copy=True)
    if matrix.ndim != 2:
        raise ValueError(f"cost_matrix has shape {tuple(matrix.shape)}; it must have two axes")
    return matrix


def matched_weights(
    source: Any, support: Any, source_weights: Any, prior: Any, cost_matrix: ArrayLike
) -> tuple[Any, Any]:
    """Both sides' weights, in the order of a cost matrix that is a frame."""
    rows = labels_of(cost_matrix)
    if rows is None:
        return source_weights, prior
    places = getattr(cost_matrix, "columns", None)
    check_row_order(source, rows, "source")
    check_row_order(support, places, "support")
    return (
        in_matrix_order(source_weights, rows, "source_weights"),
        in_matrix_order(prior, places, "prior"),
    )


def call_of(
    task: str,
    source: Any,
    support: Any,
    source_weights: Any,
    prior: Any,
    epsilon: Any,
    eta: Any,
    cost: Cost = "sqeuclidean",
    cost_matrix: ArrayLike = None,
    columns: list[Any] | None = None,
) -> Call:
    """What every problem has, in arrays of its own."""
    rows, places = labels_of(cost_matrix), None
    if rows is None:
        rows, places = first_labels(source, source_weights), first_labels(support, prior)
    else:
        places = getattr(cost_matrix, "columns", None)
        source_weights, prior = matched_weights(source, support, source_weights, prior, cost_matrix)
    columns = columns or columns_of(source, support)
    support = in_column_order(support, columns, "support")
    fields = {
        "sources": (measure_of(source, source_weights, "source", "source_weights"),),
        "support": measure_of(support, prior, "support", "prior"),
        "epsilon": number_of(epsilon, "epsilon"),
        "eta": number_of(eta, "eta"),
        "cost": cost_of(cost, cost_matrix),
    }
    return Call(task, fields, columns, (rows,), places)


def warner(depth: int) -> Callable[[str], None]:
    """Advice comes before a long solve, not after it. `depth` counts from who calls Call.run()."""
    return lambda message: warnings.warn(message, SowerWarning, stacklevel=depth + 3)


def solve(
    kind: type[AnyResult], call: Call, options: Mapping[str, Any], depth: int = 3
) -> AnyResult:
    result = kind(call, call.run(options, warn=warner(depth)))
    if not result.converged:
        warnings.warn(explain_shortfall(result, options), ConvergenceWarning, stacklevel=depth)
    return result
