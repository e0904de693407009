"""Races of the methods against a problem's true answer."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, fields
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from sower._arrays import ArrayLike
from sower._call import METRICS, Call
from sower._intake import Cost, call_of, number_of, warner
from sower._options import METHODS, Options
from sower._plot import draw_curves

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class CurvePoint:
    """One of a run's reports.

    Attributes:
        seconds: the run's time so far, without the scoring.
        pair_evaluations: how many costs the run has evaluated so far.
        true_error: KL(truth | nu), for the weights nu at this report.
        gradient_norm: the norm of the dual's gradient, as the method reported it.
        error: what the method itself said of its error.
    """

    seconds: float
    pair_evaluations: int
    true_error: float
    gradient_norm: float
    error: float


@dataclass(frozen=True)
class ComparedRun:
    """One method on one problem. Its times leave out the scoring.

    Attributes:
        method: the one that was asked for.
        points: how many points the source has.
        support_points: how many points the support has.
        dimension: the coordinates of a point; 0 for a cost matrix.
        epsilon: the plan's blur, as given or as chosen.
        eta: the prior's pull, as given or as chosen.
        device: where it ran, "cpu" or "cuda:N".
        solver: the method that ran, which may differ for "auto".
        status: why the run ended, as in `Result.status`.
        seconds: the time of the whole run.
        pair_evaluations: how many costs it evaluated.
        true_error: KL(truth | nu) at its end.
        truth_bound: a proven bound on the truth's own error.
        seconds_to_tolerance: the time until the true error was within the tolerance. None if it
            never was, and nothing says when.
        projected: whether that time is projected from a run that stopped before it.
        warnings: the advice that the run gave.
        curve: its reports, in order. The last is its result.
    """

    method: str
    points: int
    support_points: int
    dimension: int
    epsilon: float
    eta: float
    device: str
    solver: str
    status: str
    seconds: float
    pair_evaluations: int
    true_error: float
    truth_bound: float
    seconds_to_tolerance: float | None
    projected: bool
    warnings: list[str]
    curve: list[CurvePoint] = field(repr=False)


def _run_of(found: dict[str, Any]) -> ComparedRun:
    curve = [CurvePoint(*point) for point in found["curve"]]
    known = found["summary"] | found
    known.update(solver=found["summary"]["method"], true_error=curve[-1].true_error, curve=curve)
    return ComparedRun(**{one.name: known[one.name] for one in fields(ComparedRun)})


@dataclass(frozen=True, repr=False)
class Comparison:
    """What `compare` returns. Printed, it is a table.

    Attributes:
        runs: problem by problem, in the order of the methods.
        tolerance: the true error that they raced to.
        cancelled: whether the callback ended it early, so that runs are missing or cut short.
    """

    runs: list[ComparedRun]
    tolerance: float
    cancelled: bool
    _table: str

    def __repr__(self) -> str:
        return self._table.rstrip()

    @property
    def report(self) -> dict[str, Any]:
        """The runs with their curves, as `sower compare --report` writes them."""
        runs = [asdict(run) for run in self.runs]
        return {"tolerance": self.tolerance, "cancelled": self.cancelled, "runs": runs}

    def plot(self) -> Any:
        """A matplotlib figure of the true error and the gradient norm against time."""
        races = groupby(self.runs, lambda run: (run.points, run.dimension))
        return draw_curves([list(runs) for _, runs in races], self.tolerance)


def _counts(given: int | Iterable[int], name: str) -> list[int]:
    values = np.atleast_1d(list(given) if isinstance(given, Iterable) else given)
    if values.dtype.kind not in "iuf" or values.ndim > 1 or np.any(values % 1 != 0):
        raise ValueError(f"{name} is {given!r}; it must be a whole number, or a list of them")
    return [int(value) for value in values]


def compare(
    source: ArrayLike = None,
    support: ArrayLike = None,
    source_weights: ArrayLike = None,
    prior: ArrayLike = None,
    epsilon: float | None = None,
    eta: float | None = None,
    *,
    points: int | Iterable[int] | None = None,
    dimension: int | Iterable[int] | None = None,
    methods: str | Sequence[str] = ("sgd", "sinkhorn", "multiscale"),
    cost: Cost = "sqeuclidean",
    cost_matrix: ArrayLike = None,
    **options: Unpack[Options],
) -> Comparison:
    """Races the methods on a problem of `estimate`, on the GPU where there is one.

    Args:
        source, support, source_weights, prior, epsilon, eta, cost, cost_matrix: as for `estimate`.
            The truth is a proven solve, which no limit applies to.
        points, dimension: in place of data, made problems with known answers, of each of these
            sizes in each of these dimensions (by default 3).
        methods: of "sgd", "sinkhorn", "multiscale" and "auto".
        options: see `sower.Options`. `tolerance` is the true error that they race to, 1e-4 by
            default. The limits are for each run; without any, a run gets 60 seconds.
    """
    names = (
        [name.strip() for name in methods.split(",")] if isinstance(methods, str) else [*methods]
    )
    if unknown := [name for name in names if name not in METHODS]:
        raise ValueError(f"methods has {unknown[0]!r}; each must be one of {', '.join(METHODS)}")
    if "method" in options:
        raise ValueError("a comparison takes methods, not method")
    if points is None:
        if dimension is not None:
            raise ValueError("dimension needs points")
        if source is None and cost_matrix is None:
            raise ValueError("there is no problem; give points, or a source and a support")
        call = call_of(
            "compare", source, support, source_weights, prior, epsilon, eta, cost, cost_matrix
        )
    else:
        data = (source, support, source_weights, prior, cost_matrix)
        if any(given is not None for given in data) or cost != METRICS[0]:
            raise ValueError("points makes its own problems, so no data or cost can be given")
        problem = {
            "points": _counts(points, "points"),
            "dimensions": _counts(3 if dimension is None else dimension, "dimension"),
            "epsilon": number_of(epsilon, "epsilon"),
            "eta": number_of(eta, "eta"),
        }
        call = Call("compare", problem)
    found = call.run(options, methods=names, warn=warner(depth=2))
    runs = [_run_of(run) for run in found["runs"]]
    return Comparison(runs, found["tolerance"], found["cancelled"], found["table"])
