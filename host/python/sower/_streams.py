"""The solvers for a source that is never held whole."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from sower._arrays import ArrayLike, columns_of, in_column_order, on_host, view
from sower._intake import call_of, measure_of, solve
from sower._options import Options
from sower._results import Result

if TYPE_CHECKING:
    from typing_extensions import Unpack

Stream: TypeAlias = Callable[[int], ArrayLike] | Sequence[Any]


def _solve_stream(
    task: str,
    source: Stream,
    support: ArrayLike,
    prior: ArrayLike,
    epsilon: float | None,
    eta: float | None,
    cost: str,
    options: Mapping[str, Any],
) -> Result:
    if callable(cost):
        raise ValueError("a stream's cost must be a metric")
    if not callable(source) and not hasattr(source, "__getitem__"):
        raise ValueError(
            "source must be a function or a sequence; an iterator cannot be read again by index"
        )
    if hasattr(source, "columns"):
        raise ValueError("source is one frame; give a list of chunks, or use estimate")
    call = call_of(task, None, support, None, prior, epsilon, eta, cost)
    # In one dimension, its rows can be chunks.
    if getattr(source, "ndim", 0) == 2 and np.shape(support)[1:] > (1,):
        raise ValueError("source is one array; give a list of chunks, or a function that draws")
    # The first frame among the support and the chunks names the coordinates.
    columns = call.columns

    def read(number: int) -> list[Any]:
        nonlocal columns
        piece = source(number) if callable(source) else source[number]
        points, weights = piece if isinstance(piece, tuple) else (piece, None)
        if callable(source) and weights is not None:
            raise ValueError("a source that is a function must return points alone")
        columns = columns or columns_of(points)
        points = in_column_order(points, columns, "a chunk")
        measure = measure_of(points, weights, "a chunk", "its weights", copy=False)
        return [None if array is None else view(on_host(array)) for array in measure]

    call.fields |= {"read": read, "chunks": None if callable(source) else len(source)}
    result = solve(Result, call, options, depth=4)
    call.columns = columns
    return result


def estimate_stream(
    source: Stream,
    support: ArrayLike,
    prior: ArrayLike = None,
    epsilon: float | None = None,
    eta: float | None = None,
    *,
    cost: str = "sqeuclidean",
    **options: Unpack[Options],
) -> Result:
    """`estimate`, for a source that is never held whole.

    Of the plan's methods, only `barycentric_map(points)` and `partners(points)` can be used.

    Args:
        source: a function that returns about as many fresh, independent points as it is asked
            for; or a sequence of chunks, which is indexed again in each pass. A chunk is an array
            of points, or a tuple of points and weights.
        support, prior, eta: as in `estimate`.
        epsilon: the plan's blur. By default it follows the cost's spread in the first piece.
        cost: the name of a metric, as in `estimate`. A function is refused.
        options: see `sower.Options`.
    """
    return _solve_stream("estimate_stream", source, support, prior, epsilon, eta, cost, options)


def transport_stream(
    source: Stream,
    support: ArrayLike,
    prior: ArrayLike = None,
    epsilon: float | None = None,
    *,
    cost: str = "sqeuclidean",
    **options: Unpack[Options],
) -> Result:
    """Semi-discrete transport: `transport`, from a source as `estimate_stream` takes it.

    `plan.partners(points)` then pairs new draws with the support. `error` is the KL of their
    coverage to `prior`: measured on fresh draws for a function, and proven for chunks.

    Args:
        source, epsilon, cost: as in `estimate_stream`.
        support, prior: the target's points, one a row, and their weights; uniform if left out.
        options: see `sower.Options`.
    """
    return _solve_stream("transport_stream", source, support, prior, epsilon, None, cost, options)
