"""What the losses of sower.torch and sower.jax share: values and gradients, in NumPy doubles.

A gradient is the dual's at its maximum, by the envelope theorem.
"""

import math
import threading
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

import sower
from sower._arrays import columns_of, in_column_order, on_host
from sower._batches import is_column_of_weights
from sower._intake import matched_weights
from sower._labels import check_row_order, first_labels, labels_of

NO_SECOND_DERIVATIVES = "sower's losses have no second derivatives"
# The axes of one problem's argument. With one more, the loss is of a batch.
POINTS, WEIGHTS, COSTS = 2, 1, 2

# As in a single divergence.
_SHARE_OF_DIVERGENCE = 0.01
_REMEMBERED_LOOPS = 4
_NEVER_REUSED = ("warm_start", "checkpoint", "stream")


class Input(NamedTuple):
    name: str
    array: Any
    axes: int

    def shape(self) -> tuple[int, ...]:
        if isinstance(self.array, list | tuple) and first_labels(*self.array) is not None:
            raise ValueError(
                f"{self.name} is a list of frames or series, whose labels a batch would lose; "
                "put them in one order, and stack their values on a leading axis"
            )
        try:
            return tuple(np.shape(self.array))
        except (TypeError, ValueError, RuntimeError):
            raise ValueError(
                f"{self.name} is not a rectangular array of numbers. For a batch, stack its "
                "problems on a leading axis, and pad the smaller ones with points of weight 0"
            ) from None


class Term(NamedTuple):
    """One problem's value. Told which inputs need one, it gives a gradient or None for each."""

    value: float
    gradients: Callable[[Sequence[bool]], Sequence[Any]]


def is_listed(number: Any) -> bool:
    """Whether it has a value for each problem. A single value serves all, whatever its shape."""
    return math.prod(np.shape(number)) != 1


def _gradients(result: sower.Result) -> sower.Gradients:
    """As NumPy doubles, whatever the inputs were."""
    return sower.Gradients(*result._solution.gradients())


def _pair_term(result: sower.Result) -> Term:
    def gradients(needed: Sequence[bool]) -> list[Any]:
        whole = _gradients(result) if any(needed[:4]) else sower.Gradients(None, None, None, None)
        plan = result._solution.plan(0).dense() if needed[4] else None
        return [whole.support, whole.prior, whole.source, whole.source_weights, plan]

    return Term(result.objective, gradients)


def _excess_mass(arrays: Sequence[Any], numbers: Mapping[str, Any]) -> float:
    """The source's total less the support's, which counts only if a side is relaxed."""
    if all(numbers[side] in (None, math.inf) for side in ("relax_source", "relax_support")):
        return 0.0
    prior, source = (1.0 if w is None else on_host(_widened(w)).sum() for w in arrays[1:4:2])
    return float(source - prior)


def _widened(array: Any) -> Any:
    return array.double() if hasattr(array, "double") else np.asarray(array, np.float64)


def _divergence_term(divergence: sower.Divergence, slope_in_mass: float) -> Term:
    def gradients(needed: Sequence[bool]) -> list[Any]:
        across = _gradients(divergence.across)
        sides = (
            (divergence.within_target, across.support, across.prior - slope_in_mass),
            (divergence.within_source, across.source, across.source_weights + slope_in_mass),
        )
        found: list[Any] = []
        for (within, points, weights), wanted in zip(sides, (needed[:2], needed[2:4]), strict=True):
            own = _gradients(within) if any(wanted) else None
            found += [
                own and points - (own.source + own.support) / 2,
                own and weights - (own.source_weights + own.prior) / 2,
            ]
        return [*found, None]

    return Term(divergence.value, gradients)


class _LastDivergences:
    """The last divergence of each of a few training loops, known by their settings and shapes."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last: OrderedDict[str, sower.Divergence] = OrderedDict()

    def solve(self, arrays: Sequence[Any], settings: dict[str, Any]) -> sower.Divergence:
        forms = [(np.shape(array), str(getattr(array, "device", ""))) for array in arrays]
        key = repr((forms, sorted(item for item in settings.items() if item[0] != "progress")))
        with self._lock:
            earlier = self._last.pop(key, None)
        settings["warm_start"] = earlier
        divergence = sower.sinkhorn_divergence(*arrays, **settings)
        with self._lock:
            self._last[key] = divergence
            if len(self._last) > _REMEMBERED_LOOPS:
                self._last.popitem(last=False)
        return divergence


_LAST_DIVERGENCES = _LastDivergences()


def _in_solvers_order(arrays: Sequence[Any]) -> tuple[Any, ...]:
    support, prior, source, source_weights = arrays[:4]
    return source, support, source_weights, prior


@dataclass(frozen=True)
class Loss:
    """A loss, less its inputs and its numbers, which are what a batch's problems may differ in.

    The inputs start with the support and its weights, since the first gives the loss its width.
    """

    task: str
    options: Mapping[str, Any]
    reuses: bool = False

    def one(self, arrays: Sequence[Any], numbers: Mapping[str, Any]) -> Term:
        settings = {**self.options, **numbers}
        if self.task == "barycenter":
            return self._barycenter(arrays, settings)
        given = _in_solvers_order(arrays)
        if self.task != "divergence":
            return _pair_term(getattr(sower, self.task)(*given, cost_matrix=arrays[4], **settings))
        if self.reuses and all(settings.get(key) is None for key in _NEVER_REUSED):
            divergence = _LAST_DIVERGENCES.solve(given, settings)
        else:
            divergence = sower.sinkhorn_divergence(*given, **settings)
        return _divergence_term(divergence, numbers["epsilon"] * _excess_mass(arrays, numbers))

    def many(
        self, members: Sequence[Sequence[Any]], numbers: Sequence[Mapping[str, Any]]
    ) -> list[Term]:
        if self.task == "barycenter" or not members:
            return list(map(self.one, members, numbers))
        if self.task == "divergence":
            return self._divergences(members, numbers)
        *given, matrices = (list(column) for column in zip(*members, strict=True))
        settings = {key: [own[key] for own in numbers] for key in numbers[0]}
        solve = getattr(sower, f"{self.task}_batch")
        results = solve(*_in_solvers_order(given), cost_matrix=matrices, **settings, **self.options)
        return list(map(_pair_term, results))

    def _divergences(
        self, members: Sequence[Sequence[Any]], numbers: Sequence[Mapping[str, Any]]
    ) -> list[Term]:
        x, y, a, b = (list(column) for column in zip(*map(_in_solvers_order, members), strict=True))
        settings: dict[str, Any] = {key: [own[key] for own in numbers] for key in numbers[0]}
        batches = [
            sower.transport_batch(p, q, u, v, **settings, **self.options)
            for p, q, u, v in ((x, y, a, b), (x, x, a, a), (y, y, b, b))
        ]
        terms = []
        for arrays, own, across, first, second in zip(members, numbers, *batches, strict=True):
            excess = _excess_mass(arrays, own)
            within = (first.objective + second.objective - own["epsilon"] * excess**2) / 2
            divergence = sower.Divergence(across.objective - within, across, first, second)
            error = divergence.objective_error
            is_rough = error > _SHARE_OF_DIVERGENCE * (abs(divergence.value) - error)
            if is_rough and divergence.converged and self.options.get("tolerance") is None:
                given = {**self.options, **own, "warm_start": divergence}
                divergence = sower.sinkhorn_divergence(*_in_solvers_order(arrays), **given)
            terms.append(_divergence_term(divergence, own["epsilon"] * excess))
        return terms

    @staticmethod
    def _barycenter(arrays: Sequence[Any], settings: dict[str, Any]) -> Term:
        support, prior, *rest = arrays
        sources, weights = rest[: len(rest) // 2], rest[len(rest) // 2 :]
        result = sower.barycenter(sources, support, weights, prior, **settings)
        ends = np.cumsum([len(points) for points in sources[:-1]])

        def gradients(_needed: Sequence[bool]) -> list[Any]:
            whole = _gradients(result)
            of_inputs = (*np.split(whole.source, ends), *np.split(whole.source_weights, ends))
            return [whole.support, whole.prior, *of_inputs]

        return Term(result.objective, gradients)


@dataclass(frozen=True)
class Request:
    """One call of a loss."""

    loss: Loss
    inputs: Sequence[Input]
    numbers: Mapping[str, Any]

    def batched(self) -> list[bool]:
        """Which inputs have a leading axis. Weights in one column are a vector, as elsewhere."""
        shapes = [given.shape() for given in self.inputs]
        return [
            len(shape) > given.axes
            and not (given.axes == WEIGHTS and is_column_of_weights(shape, shapes))
            for given, shape in zip(self.inputs, shapes, strict=True)
        ]

    def count(self) -> int | None:
        """Of the batch's problems, if it is one."""
        counts = {
            given.name: given.shape()[0]
            for given, batched in zip(self.inputs, self.batched(), strict=True)
            if batched
        }
        counts |= {name: len(value) for name, value in self.numbers.items() if is_listed(value)}
        if len(set(counts.values())) > 1:
            listed = ", ".join(f"{name} has {count}" for name, count in counts.items())
            raise ValueError(f"the arguments differ in their number of problems: {listed}")
        return next(iter(counts.values()), None)


def _checked(task: str, cost: Any, epsilon: Any, options: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(cost, str):
        raise ValueError("a differentiable loss needs a metric as its cost, or a cost_matrix")
    if epsilon is None:
        raise ValueError("a differentiable loss needs epsilon")
    if options.pop("free_support", False):
        raise ValueError(
            "a differentiable loss cannot take free_support: its gradients are taken at the given "
            "support; solve with free_support first, and pass that result's support"
        )
    if options.pop("cost_matrix", None) is not None:
        raise ValueError(
            f"a {task} cannot take cost_matrix: one matrix does not hold all its costs"
        )
    return options | {"cost": cost}


def _measure(
    name: str, points: Any, weights_name: str, weights: Any, columns: list[Any] | None
) -> tuple[Input, Input]:
    """Frames are matched here, since batches and JAX hand the solver plain arrays."""
    check_row_order(weights, labels_of(points), weights_name)
    return (
        Input(name, in_column_order(points, columns, name), POINTS),
        Input(weights_name, weights, WEIGHTS),
    )


def pair_request(
    task: str,
    arrays: Sequence[Any],
    cost: Any,
    options: Mapping[str, Any],
    reuses: bool = False,
    **numbers: Any,
) -> Request:
    """`arrays` are the source, the support, their weights, and the cost matrix."""
    source, support, source_weights, prior, matrix = arrays
    if matrix is not None and not (source is None and support is None):
        raise ValueError(
            "a differentiable loss cannot take cost_matrix beside points, whose gradients would be "
            "0; pass None for them, and they get theirs through the matrix"
        )
    source_weights, prior = matched_weights(*arrays)
    columns = columns_of(source, support)
    inputs = [
        *_measure("support", support, "prior", prior, columns),
        *_measure("source", source, "source_weights", source_weights, columns),
        Input("cost_matrix", matrix, COSTS),
    ]
    loss = Loss(task, _checked(task, cost, numbers["epsilon"], dict(options)), reuses)
    return Request(loss, inputs, numbers)


def barycenter_request(
    arrays: Sequence[Any], cost: Any, options: Mapping[str, Any], **numbers: Any
) -> Request:
    """`arrays` are the sources, the support, and their weights."""
    sources, support, source_weights, prior = arrays
    if support is None:
        raise ValueError(
            "a differentiable loss needs a support; a chosen one would follow the data"
        )
    weights = [None] * len(sources) if source_weights is None else source_weights
    if len(weights) != len(sources):
        raise ValueError(
            f"source_weights has {len(weights)} arrays; it needs one for each of the "
            f"{len(sources)} sources"
        )
    columns = columns_of(*sources, support)
    measures = [
        _measure(f"sources[{k}]", points, f"source_weights[{k}]", own, columns)
        for k, (points, own) in enumerate(zip(sources, weights, strict=True))
    ]
    inputs = [
        *_measure("support", support, "prior", prior, columns),
        *(points for points, _ in measures),
        *(own for _, own in measures),
    ]
    loss = Loss("barycenter", _checked("barycenter", cost, numbers["epsilon"], dict(options)))
    return Request(loss, inputs, numbers)
