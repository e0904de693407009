"""The transport plan."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import sower._core as _core
from sower._arrays import ArrayLike, Kind, as_floats, as_rows, in_column_order, view
from sower._call import Call
from sower._labels import check_row_order


class Entries(NamedTuple):
    """Some entries of a plan. Entry e joins source point rows[e] and support point columns[e].

    Attributes:
        rows: each entry's source point, counting from 0.
        columns: each entry's support point, counting from 0.
        masses: the mass that each entry moves.
    """

    rows: Any
    columns: Any
    masses: Any


def _checked_seed(seed: int) -> int:
    if not 0 <= operator.index(seed) < 2**64:
        raise ValueError(f"seed is {seed}; it must be from 0 to 2**64 - 1")
    return operator.index(seed)


class Plan:
    """The transport plan, with a row for each source point and `Result.mass` in all.

    It is never stored: each call is a pass over the pairs. After a multiscale solve, maps and
    products go through the coarse cells, in linear time, if a check on exact rows allows it.
    `plan @ v` and `u @ plan` multiply by it.
    """

    # So that `array @ plan` comes here.
    __array_ufunc__ = None

    def __init__(self, plan: _core.Plan, kind: Kind, owner: Call, input: int = 0) -> None:
        self._plan = plan
        self._kind = kind
        self._owner = owner
        self._input = input

    def __repr__(self) -> str:
        return "<sower.Plan, evaluated on demand>"

    def _multiply(self, method: Callable[[Any], Any], values: ArrayLike) -> Any:
        prepared = as_floats(values, "values")
        product = method(view(as_rows(prepared, "values")))
        return self._kind.dress(product[:, 0] if prepared.ndim == 1 else product)

    def _entries(self, arrays: tuple[Any, ...]) -> Entries:
        return Entries(*map(self._kind.dress, arrays))

    def _new_points(self, points: ArrayLike) -> _core.Array | None:
        return view(as_rows(in_column_order(points, self._owner.columns, "points"), "points"))

    def barycentric_map(self, points: ArrayLike = None) -> Any:
        """The mean of the support points that each source point, or each new point, is sent to.

        Args:
            points: new points, one a row, in the source's place. The cost must be a metric.
        """
        new = self._new_points(points)
        means = self._plan.barycentric_map() if new is None else self._plan.map_of(new)
        return self._kind.dress(means)

    def times(self, values: ArrayLike) -> Any:
        """The plan times a vector or a matrix, as `plan @ values`.

        Args:
            values: with a row for each support point.
        """
        check_row_order(values, self._owner.support_labels, "values")
        return self._multiply(self._plan.times, values)

    def transposed_times(self, values: ArrayLike) -> Any:
        """The plan's transpose times a vector or a matrix.

        Args:
            values: with a row for each source point.
        """
        if self._owner.source_labels:
            check_row_order(values, self._owner.source_labels[self._input], "values")
        return self._multiply(self._plan.transposed_times, values)

    def __matmul__(self, values: ArrayLike) -> Any:
        return self.times(values)

    def __rmatmul__(self, values: ArrayLike) -> Any:
        prepared = values if hasattr(values, "iloc") else as_floats(values, "values")
        if prepared.ndim == 1:
            return self.transposed_times(prepared)
        return self.transposed_times(prepared.T).T

    def top(self, count: int) -> Entries:
        """Each row's largest entries, largest first.

        Args:
            count: how many a row. One whose other pairs are forbidden has fewer.
        """
        return self._entries(self._plan.top(count))

    def above(self, mass: float) -> Entries:
        """The entries over a threshold, by row and then by column.

        Args:
            mass: what an entry must exceed.
        """
        return self._entries(self._plan.above(mass))

    def sample(self, count: int, seed: int = 0) -> Entries:
        """Independent draws of pairs, each with an equal share of the plan's mass.

        Args:
            count: how many to draw.
            seed: the same one gives the same draws, so vary it in a loop.
        """
        return self._entries(self._plan.sample(count, _checked_seed(seed)))

    def partners(self, points: ArrayLike = None, seed: int = 0) -> Any:
        """For each source point, or each new point, the index of a support point drawn for it.

        It is -1 for a source point whose pairs are all forbidden.

        Args:
            points: new points, one a row, in the source's place. The cost must be a metric.
            seed: keys the draws. New points are mixed into it, so fresh ones get independent draws.
        """
        new, seed = self._new_points(points), _checked_seed(seed)
        drawn = self._plan.partners(seed) if new is None else self._plan.partners_of(new, seed)
        return self._kind.dress(drawn)

    def dense(self) -> Any:
        """The whole matrix. Refused beyond 2^28 entries."""
        return self._kind.dress(self._plan.dense())

    def exact(self) -> "Plan":
        """The same plan, with every call going over all pairs."""
        return Plan(self._plan.exact(), self._kind, self._owner, self._input)

    def approximate(self) -> "Plan":
        """The same plan, going through a multiscale solve's cells with no check."""
        return Plan(self._plan.approximate(), self._kind, self._owner, self._input)
