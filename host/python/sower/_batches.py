"""Many problems in one call."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Number
from typing import TYPE_CHECKING, Any

import numpy as np

import sower._core as _core
from sower._arrays import ArrayLike, Kind, as_floats, columns_of, library_of, on_host
from sower._call import Call, gpu_among, run_task
from sower._intake import Cost, call_of, relaxation_of, warner
from sower._options import Options
from sower._results import ConvergenceWarning, Result
from sower._shortfall import explain_shortfall

if TYPE_CHECKING:
    from typing_extensions import Unpack

# The axes of one problem's argument. With one more, it has a value for each problem.
_AXES = {"source": 2, "support": 2, "source_weights": 1, "prior": 1, "cost_matrix": 2}
_LISTED_SHORTFALLS = 5


def is_column_of_weights(shape: tuple[int, ...], others: Sequence[tuple[int, ...]]) -> bool:
    """Whether weights are one vector. A batch of single points has them in one column too."""
    return shape[1:] == (1,) and all(other[:2] != shape for other in others if len(other) == 3)


def _is_table_of_numbers(given: Sequence[Any]) -> bool:
    rows = [row for row in given if isinstance(row, list | tuple) and row]
    return len(rows) == len(given) > 0 and all(
        len(row) == len(rows[0]) and isinstance(row[0], Number) for row in rows
    )


def _check_column_orders(name: str, frames: Sequence[Any]) -> None:
    """For frames beside one shared array, which can follow only one order of their columns."""
    orders: dict[frozenset[Any], list[Any]] = {}
    for index, frame in enumerate(frames):
        columns = columns_of(frame)
        if columns and (first := orders.setdefault(frozenset(columns), columns)) != columns:
            raise ValueError(
                f"problem {index} of the batch: {name} has the columns {columns}, and an earlier "
                f"one {first}, but the points that they share have no names; put them in one order"
            )


class _Members:
    """Each problem's own arguments. The library takes small problems from the host."""

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        self._foreign: list[Any] = []
        self._own: dict[str, Sequence[Any]] = {}
        self._shared: dict[str, Any] = {}
        self._shapes = [tuple(one.shape) for one in arguments.values() if hasattr(one, "shape")]
        for name, given in arguments.items():
            self._take(name, given, _AXES.get(name, 0))
        for name, other in (("source", "support"), ("support", "source")):
            shared = self._shared.get(other)
            is_plain = shared is not None and columns_of(shared) is None
            if is_plain and isinstance(self._own.get(name), list):
                _check_column_orders(name, self._own[name])
        counts = {name: len(values) for name, values in self._own.items()}
        if not counts:
            raise ValueError(
                "a batch needs lists of problems, or arrays with a leading axis: points of shape "
                "(problems, points, coordinates), even with one coordinate"
            )
        if len(set(counts.values())) > 1:
            listed = ", ".join(f"{name} has {count}" for name, count in counts.items())
            raise ValueError(f"the arguments differ in their number of problems: {listed}")
        self.count = max(counts.values())
        self.kind = Kind.of(self._foreign)
        self.gpu = gpu_among(self._foreign)

    def stacks(self) -> dict[str, Any] | None:
        """If the problems differ only in stacked arrays, copies of those, with columns as the
        library takes them. One problem's checks then hold for all."""
        is_stack = [
            isinstance(one, np.ndarray) and name in _AXES for name, one in self._own.items()
        ]
        if not all(is_stack) or self.count == 0:
            return None
        return {
            name: np.array(one).reshape(*np.shape(one), *[1] * (3 - np.ndim(one)))
            for name, one in self._own.items()
        }

    def __getitem__(self, index: int) -> dict[str, Any]:
        return self._shared | {name: values[index] for name, values in self._own.items()}

    def _on_host(self, array: Any, name: str) -> Any:
        if library_of(array) == "numpy":
            return array
        values = as_floats(array, name)
        if name in _AXES:
            self._foreign.append(values)
        return on_host(values)

    def _take(self, name: str, given: Any, axes: int) -> None:
        if isinstance(given, list | tuple):
            if axes == 2 and _is_table_of_numbers(given):
                raise ValueError(
                    f"{name} is a list of lists of numbers, which could be one problem's rows or "
                    "a problem each; make it an array, or a list of arrays"
                )
            if axes == 0 or not given or not isinstance(given[0], Number):
                self._own[name] = [self._on_host(one, name) for one in given]
            else:
                self._shared[name] = given
            return
        values = self._on_host(given, name)
        shape = np.shape(values)
        if len(shape) <= axes or (axes == 1 and is_column_of_weights(shape, self._shapes)):
            self._shared[name] = values
        else:
            self._own[name] = as_floats(values, name)


def _call_of_member(task: str, members: _Members, index: int, cost: Cost) -> Call:
    given = members[index]
    try:
        call = call_of(
            task,
            given["source"],
            given["support"],
            given["source_weights"],
            given["prior"],
            given["epsilon"],
            given.get("eta"),
            cost,
            given["cost_matrix"],
        )
        if task == "transport":
            call.fields |= relaxation_of(given["relax_source"], given["relax_support"])
    except ValueError as error:
        raise ValueError(f"problem {index} of the batch: {error}") from None
    call.results = members.kind
    return call


def _like(first: Call, own: Mapping[str, Any]) -> Call:
    """The first problem, with other arrays."""
    fields = first.fields
    ((source, weights),), (support, prior) = fields["sources"], fields["support"]
    changed = {
        "sources": ((own.get("source", source), own.get("source_weights", weights)),),
        "support": (own.get("support", support), own.get("prior", prior)),
        "cost": own.get("cost_matrix", fields["cost"]),
    }
    return Call(
        first.task,
        fields | changed,
        first.columns,
        first.source_labels,
        first.support_labels,
        first.results,
    )


def _calls_and_views(task: str, members: _Members, cost: Cost) -> tuple[list[Call], list[Any]]:
    stacks = members.stacks()
    if stacks is None or callable(cost):
        calls = [_call_of_member(task, members, index, cost) for index in range(members.count)]
        return calls, [call.views(None) for call in calls]
    # This way takes a third of the time, which is much of a small problem's.
    first = _call_of_member(task, members, 0, cost)
    viewed = replace(first, fields=first.views(None))
    calls = [
        _like(first, dict(zip(stacks, own, strict=True)))
        for own in zip(*stacks.values(), strict=True)
    ]
    slices = (
        _core.Array(stack.reshape(len(stack) * stack.shape[1], stack.shape[2])).split(len(stack))
        for stack in stacks.values()
    )
    return calls, [
        _like(viewed, dict(zip(stacks, own, strict=True))).fields
        for own in zip(*slices, strict=True)
    ]


def _solve_batch(
    task: str, cost: Cost, options: Mapping[str, Any], **arguments: Any
) -> list[Result]:
    members = _Members(arguments)
    calls, views = _calls_and_views(task, members, cost)
    if members.gpu is not None and options.get("device") in (None, "auto"):
        options = {**options, "device": "cuda"}
    solutions = run_task(f"{task}_batch", views, members.gpu, options, warn=warner(depth=2))
    results = list(map(Result, calls, solutions))
    if short := [index for index, result in enumerate(results) if not result.converged]:
        listed = ", ".join(map(str, short[:_LISTED_SHORTFALLS]))
        more = ", ..." if len(short) > _LISTED_SHORTFALLS else ""
        warnings.warn(
            f"{len(short)} of the batch's {len(results)} problems did not converge "
            f"({listed}{more}). Problem {short[0]} {explain_shortfall(results[short[0]], options)}",
            ConvergenceWarning,
            stacklevel=3,
        )
    return results


def estimate_batch(
    source: ArrayLike = None,
    support: ArrayLike = None,
    source_weights: ArrayLike = None,
    prior: ArrayLike = None,
    epsilon: ArrayLike = None,
    eta: ArrayLike = None,
    *,
    cost: Cost = "sqeuclidean",
    cost_matrix: ArrayLike = None,
    **options: Unpack[Options],
) -> list[Result]:
    """`estimate` for many problems, each with a result and a status of its own.

    An argument that is a list, or has a leading axis, has an entry for each problem: points or
    costs with three axes, weights with two, and numbers with one. Any other serves them all.
    `max_seconds` is for the whole batch, and there is no warm start or checkpoint.

    A ValueError names the problem at fault, whose position also leads its `index`.

    Args:
        source, support, source_weights, prior, epsilon, eta, cost_matrix: as in `estimate`, for
            each problem or for all.
        cost: as in `estimate`. All the problems share it.
        options: see `sower.Options`.
    """
    return _solve_batch(
        "estimate",
        cost,
        options,
        source=source,
        support=support,
        source_weights=source_weights,
        prior=prior,
        epsilon=epsilon,
        eta=eta,
        cost_matrix=cost_matrix,
    )


def transport_batch(
    source: ArrayLike = None,
    support: ArrayLike = None,
    source_weights: ArrayLike = None,
    prior: ArrayLike = None,
    epsilon: ArrayLike = None,
    *,
    cost: Cost = "sqeuclidean",
    cost_matrix: ArrayLike = None,
    relax_source: ArrayLike = None,
    relax_support: ArrayLike = None,
    **options: Unpack[Options],
) -> list[Result]:
    """`transport` for many problems; see `estimate_batch`.

    Args:
        source, support, source_weights, prior, epsilon, cost_matrix: as in `transport`, for each
            problem or for all.
        cost: as in `transport`. All the problems share it.
        relax_source, relax_support: the penalties of `transport`, for each problem or for all.
        options: see `sower.Options`.
    """
    return _solve_batch(
        "transport",
        cost,
        options,
        source=source,
        support=support,
        source_weights=source_weights,
        prior=prior,
        epsilon=epsilon,
        cost_matrix=cost_matrix,
        relax_source=relax_source,
        relax_support=relax_support,
    )
