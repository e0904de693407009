"""From the keywords that describe a deconvolution's noise to the library's one array."""

from collections.abc import Mapping
from typing import Any

from sower._arrays import as_column, as_floats, as_rows, in_column_order
from sower._labels import check_row_order, sigma_in_column_order

#: Each keyword, and the `noise` that it belongs to.
KINDS = {
    "sigma": "gaussian",
    "covariance": "gaussian",
    "exposure": "poisson",
    "trials": "binomial",
    "likelihoods": None,
    "log_likelihoods": None,
}
MATRICES = ("likelihoods", "log_likelihoods")


def chosen_noise(noise: str | None, arrays: Mapping[str, Any]) -> tuple[str, Any] | None:
    """The one keyword that was given or is implied, with its value."""
    given = [(name, value) for name, value in arrays.items() if value is not None]
    if len(given) > 1:
        raise ValueError(
            f"{given[0][0]} and {given[1][0]} are both given; the noise is of one kind"
        )
    if noise is None:
        return given[0] if given else None
    kind = noise.lower() if isinstance(noise, str) else noise
    if kind not in ("gaussian", "poisson", "binomial"):
        raise ValueError(f"noise is {noise!r}; it must be gaussian, poisson or binomial")
    if given and KINDS[given[0][0]] != kind:
        raise ValueError(f"noise is {noise!r}, which takes no {given[0][0]}; leave one out")
    if given or kind == "poisson":
        return given[0] if given else ("exposure", 1.0)
    needed = "trials" if kind == "binomial" else "sigma or covariance"
    raise ValueError(f"noise is {noise!r}, which needs {needed}")


def _sigma(sigma: Any, rows: int, width: int) -> Any:
    values = as_floats(sigma, "sigma", copy=True)
    if values.ndim == 1 and len(values) == rows == width > 1:
        raise ValueError(
            f"sigma has {rows} values, which could be one a row or one a coordinate; "
            f"give it shape ({rows}, 1) or (1, {rows})"
        )
    if values.ndim == 0 or (values.ndim == 1 and len(values) == width):
        return values.reshape(1, -1)
    return as_rows(values, "sigma")


def _covariance(given: Any, rows: int, width: int, columns: list[Any] | None) -> Any:
    names = list(getattr(given, "columns", ()))
    if columns is not None and len(names) == width > 1 and not set(names).isdisjoint(columns):
        # The rows follow their own labels if those are the names, and otherwise the columns.
        if set(given.index) != set(names):
            given = given.set_axis(names) if len(given) == width else given
        given = in_column_order(
            in_column_order(given, columns, "covariance").T, columns, "covariance"
        ).T
    values = as_floats(given, "covariance", copy=True)
    shape = tuple(values.shape)
    if shape == (width, width):
        return values
    allowed = [(1, width, width), (rows, width, width), (rows, width * width)]
    if shape not in allowed + [(), (1,), (rows,)] * (width == 1):
        raise ValueError(
            f"covariance has shape {shape}; for these observations it needs ({width}, {width}), "
            f"or ({rows}, {width}, {width}) with one for each row"
        )
    return values.reshape(-1, width * width)


def noise_array(name: str, given: Any, points: Any, columns: list[Any] | None, labels: Any) -> Any:
    """A copy with two axes. `columns` and `labels` are those of the points' frame."""
    rows, width = (0, 0) if points is None else points.shape
    if name == "sigma":
        given = sigma_in_column_order(given, columns, labels)
    if name != "covariance" or getattr(given, "shape", None) != (width, width):
        check_row_order(given, labels, name)
    if name == "sigma":
        return _sigma(given, rows, width)
    if name == "covariance":
        return _covariance(given, rows, width, columns)
    values = as_floats(given, name, copy=True)
    if name not in MATRICES:
        return values.reshape(1, 1) if values.ndim == 0 else as_column(values, name)
    if values.ndim != 2:
        raise ValueError(
            f"{name} has shape {tuple(values.shape)}; it needs a row for each observation, "
            "and a column for each component"
        )
    return values
