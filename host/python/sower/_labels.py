"""pandas labels: values are matched by them or refused, and never land on the wrong points."""

import sys
from typing import Any

from sower._arrays import in_column_order


def labels_of(values: Any) -> Any:
    """The index of a frame or a series, and otherwise None."""
    index = getattr(values, "index", None)
    return index if hasattr(index, "equals") else None


def first_labels(*arrays: Any) -> Any:
    for array in arrays:
        if (labels := labels_of(array)) is not None:
            return labels
    return None


def _as_index(labels: Any) -> Any:
    pandas = sys.modules["pandas"]
    return labels if isinstance(labels, pandas.Index) else pandas.Index(labels)


def _counts_from_zero(index: Any) -> bool:
    """pandas gives this index to values that have no labels."""
    return bool(index.dtype.kind in "iu" and index.equals(_as_index(range(len(index)))))


def _same_labels(ours: Any, theirs: Any) -> bool:
    unique = ours.is_unique and theirs.is_unique
    return bool(unique and len(ours) == len(theirs) and ours.isin(theirs).all())


def _reordered(values: Any, labels: Any) -> Any:
    return values.iloc[values.index.get_indexer(labels)]


def check_row_order(values: Any, labels: Any, name: str) -> None:
    """Refuses a frame or a series that has the points' `labels` in another order."""
    ours = labels_of(values)
    if ours is None or labels is None or len(ours) != len(labels):
        return
    theirs = _as_index(labels)
    if ours.equals(theirs):
        return
    shared = ours.isin(theirs)
    # Row numbers can overlap by chance, as after a filter. Names cannot.
    named = ours.dtype.kind not in "iu" and ours.nlevels == theirs.nlevels
    moved = named and (shared & (ours.to_numpy() != theirs.to_numpy())).any()
    if shared.all() or moved:
        raise ValueError(
            f"{name} lists the points' rows in another order; reindex it to theirs, "
            "or pass a plain array"
        )


def in_matrix_order(values: Any, labels: Any, name: str) -> Any:
    """Values by label, for the rows or the columns of a cost matrix that is a frame."""
    ours = labels_of(values)
    if ours is None or labels is None:
        return values
    if _same_labels(ours, labels) and not (_counts_from_zero(ours) or _counts_from_zero(labels)):
        return _reordered(values, labels)
    check_row_order(values, labels, name)
    return values


def in_class_order(prior: Any, classes: list[Any], named: bool) -> Any:
    """Classes that are not `named` are only numbered, so labels of other kinds say nothing."""
    ours = labels_of(prior)
    if ours is None:
        return prior
    theirs = _as_index(classes)
    if _same_labels(ours, theirs):
        return _reordered(prior, theirs)
    if named and not _counts_from_zero(ours) and not ours.equals(theirs):
        raise ValueError(
            f"class_prior has the labels {list(ours)}, but the classes are {classes}; "
            "give it one value for each class, or pass a plain array in that order"
        )
    return prior


def sigma_in_column_order(sigma: Any, columns: list[Any] | None, rows: Any) -> Any:
    """A frame, or a series of one value a coordinate. Names that are all its own say nothing."""
    index = labels_of(sigma)
    if columns is None or len(columns) == 1:
        return sigma
    if index is not None and sigma.ndim == 1:
        by_row = rows is not None and len(index) == len(rows) and index.isin(rows).all()
        if by_row or len(index) != len(columns):
            return sigma
        sigma = sigma.to_frame().T.reset_index(drop=True)
    names = list(getattr(sigma, "columns", ()))
    if len(names) <= 1 or set(names).isdisjoint(columns):
        return sigma
    return in_column_order(sigma, columns, "sigma")
