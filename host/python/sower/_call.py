"""One call of the C++ library, in a form that can be stored and made again."""

import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import sower._core as _core
from sower._arrays import Kind, as_floats, gpu_of, library_of, on_host, view
from sower._options import Bar, for_core

METRICS = ("sqeuclidean", "euclidean", "manhattan", "cosine", "haversine")
_NEVER_ARRAYS = frozenset((type(None), bool, int, float, str))


def _map_arrays(value: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, np.ndarray):
        return change(value)
    if isinstance(value, tuple):
        return tuple([item if item is None else _map_arrays(item, change) for item in value])
    if isinstance(value, dict):
        return {
            key: item if type(item) in _NEVER_ARRAYS else _map_arrays(item, change)
            for key, item in value.items()
        }
    return value if library_of(value) == "numpy" else change(value)


def _checked_cost(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def cost(x: Any, y: Any) -> Any:
        values = on_host(as_floats(function(x, y), "the cost function's result"))
        shape = np.broadcast_shapes(x.shape[:-1], y.shape[:-1])
        if values.shape != shape:
            raise ValueError(
                f"the cost function returned shape {values.shape} for points of shapes {x.shape} "
                f"and {y.shape}; it must broadcast them and reduce the last axis, to {shape}"
            )
        return view(values)

    return cost


@dataclass
class Call:
    """`fields` hold prepared arrays, alone or in tuples. A measure is (points, weights).

    The arrays are copies that nothing else holds, so the library shares a cost matrix.
    """

    task: str
    fields: dict[str, Any]
    columns: list[Any] | None = None
    """The names of the coordinates: the source frame's columns, or else the support's."""
    source_labels: tuple[Any, ...] = ()
    """For each source, its rows' labels or None. It is empty if nothing is known."""
    support_labels: Any = None
    results: Kind | None = None
    """The kind of array that goes back, where that is not the fields' own."""
    # The library borrows these for as long as the solution lives.
    _views: dict[str, Any] = field(default_factory=dict)
    _arrays: list[Any] | None = field(default=None, init=False)

    def arrays(self) -> list[Any]:
        if self._arrays is None:
            self._arrays = []
            _map_arrays(self.fields, self._arrays.append)
        return self._arrays

    def kind(self) -> Kind:
        return self.results or Kind.of(self.arrays())

    def stored_fields(self) -> dict[str, Any]:
        return dict(_map_arrays(self.fields, on_host))

    def stored_names(self) -> dict[str, Any]:
        """Labels go as NumPy arrays, so that a pickle opens without pandas."""

        def plain(labels: Any) -> Any:
            return None if labels is None else np.asarray(labels)

        return {
            "columns": self.columns,
            "source_labels": tuple(map(plain, self.source_labels)),
            "support_labels": plain(self.support_labels),
        }

    def forget(self, key: str) -> None:
        self.fields.pop(key, None)
        self._views.pop(key, None)

    def views(self, stream: int | None) -> dict[str, Any]:
        """The fields, as the library takes them."""
        self._views = dict(_map_arrays(self.fields, lambda array: view(array, stream)))
        cost = self.fields.get("cost")
        if isinstance(cost, str):
            self._views["cost"] = METRICS.index(cost)
        elif callable(cost):
            # Held here, where the collector can see it: the function's globals may hold the result.
            self._views["function"] = _checked_cost(cost)
            self._views["cost"] = weakref.proxy(self._views["function"])
        return self._views

    def run(self, options: Mapping[str, Any], **extra: Any) -> Any:
        """`extra` goes to the library beside the options."""
        gpu = gpu_among(self.arrays())
        return run_task(self.task, self.views(options.get("stream")), gpu, options, **extra)


def gpu_among(arrays: list[Any]) -> int | None:
    gpus = {gpu_of(array) for array in arrays} - {None}
    if len(gpus) > 1:
        raise ValueError("the arrays are on several GPUs; move them to one")
    return gpus.pop() if gpus else None


def run_task(
    task: str, views: Any, gpu: int | None, options: Mapping[str, Any], **extra: Any
) -> Any:
    bar = Bar(len(views) if isinstance(views, list) else None)
    settings = for_core(options, gpu, bar, extra.get("methods")) | extra
    if "max_samples" in settings and settings.get("method") in ("sinkhorn", "multiscale"):
        settings["warn"]("max_samples has no effect without method='sgd'; use max_iterations")
    try:
        return getattr(_core, task)(views, settings)
    finally:
        bar.close()
