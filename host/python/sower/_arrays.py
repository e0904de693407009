"""Arrays of any library in, and arrays of the same kind out."""

import sys
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

import sower._core as _core

ArrayLike: TypeAlias = Any
"""A NumPy, torch, JAX or CuPy array, a pandas frame or series, or nested lists."""

_DLPACK_CUDA = (2, 13)
# In DLPack, 1 is CUDA's default stream. A solve's own stream waits for that one.
_DEFAULT_STREAM = 1
_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


def library_of(array: object) -> str:
    if type(array) is np.ndarray:
        return "numpy"
    for library, name in (("torch", "Tensor"), ("jax", "Array"), ("cupy", "ndarray")):
        if isinstance(array, getattr(sys.modules.get(library), name, ())):
            return library
    return "numpy"


def gpu_of(array: Any) -> int | None:
    if library_of(array) == "numpy":
        return None
    kind, ordinal = array.__dlpack_device__()
    return int(ordinal) if kind in _DLPACK_CUDA else None


def on_host(array: Any) -> Any:
    library = library_of(array)
    if library == "torch":
        return array.detach().cpu().numpy()
    return array.get() if library == "cupy" else np.asarray(array)


def _numpy_floats(array: Any, name: str, copy: bool) -> NDArray[Any]:
    if np.ma.is_masked(array):
        raise ValueError(f"{name} has masked values; fill them in or leave their rows out")
    try:
        values = np.asarray(array)
        if values.dtype.kind == "O":
            values = values.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} is not a rectangular array of numbers: {error}") from None
    if values.dtype.kind not in "biuf":
        raise ValueError(f"{name} holds {values.dtype}; it must hold real numbers")
    single = values.dtype.kind == "f" and values.dtype.itemsize <= 4
    dtype = np.float32 if single else np.float64
    return np.array(values, dtype, order="C") if copy else np.require(values, dtype, ["C", "A"])


def as_floats(array: Any, name: str, copy: bool = False) -> Any:
    """Contiguous floats or doubles where the array is.

    With `copy` they share no memory with it. Without, one that already is so is not copied.
    """
    # The usual case, for which the checks below would take a tenth of a small solve's time.
    if type(array) is np.ndarray and array.dtype in _FLOATS and array.flags.carray:
        return array.copy() if copy else array
    library = library_of(array)
    if library == "numpy":
        return _numpy_floats(array, name, copy)
    dtype = str(array.dtype).removeprefix("torch.")
    if dtype.startswith("complex"):
        raise ValueError(f"{name} holds {dtype}; it must hold real numbers")
    as_it_is = dtype in ("float32", "float64")
    if library == "torch":
        torch = sys.modules["torch"]
        wide = array.dtype if as_it_is else torch.float64
        values = array.detach().to(wide, copy=copy, memory_format=torch.contiguous_format)
        return values.resolve_neg().contiguous()
    if library == "cupy":
        with array.device:
            return array.astype(dtype if as_it_is else "float64", order="C", copy=copy)
    if not as_it_is:
        return array.astype(float)
    # A JAX array cannot be written, but it can be deleted, or be a view of a NumPy array.
    return array.copy().block_until_ready() if copy else array


def as_rows(array: Any, name: str, copy: bool = False) -> Any:
    """One row a point. A vector is points in one dimension."""
    if array is None:
        return None
    values = as_floats(array, name, copy)
    if values.ndim not in (1, 2):
        raise ValueError(f"{name} has shape {tuple(values.shape)}; it needs one row a point")
    return values[:, None] if values.ndim == 1 else values


def as_column(array: Any, name: str, copy: bool = False) -> Any:
    values = as_rows(array, name, copy)
    if values is not None and values.shape[1] != 1:
        raise ValueError(f"{name} has shape {tuple(values.shape)}; it must be a vector")
    return values


def _on_its_device(array: Any) -> Any:
    """torch and CuPy export only from the current device, whose stream they wait for."""
    library = library_of(array)
    if library == "torch":
        return sys.modules["torch"].cuda.device(array.device)
    return array.device if library == "cupy" else nullcontext()


def view(array: Any, stream: int | None = None) -> _core.Array | None:
    """Through DLPack, whose producer orders its pending work before the stream's."""
    if array is None:
        return None
    if library_of(array) == "numpy":
        return _core.Array(array)
    if gpu_of(array) is not None:
        with _on_its_device(array):
            return _core.Array(array.__dlpack__(stream=stream or _DEFAULT_STREAM))
    return _core.Array(array.__dlpack__())


def columns_of(*arrays: Any) -> list[Any] | None:
    """The column names of the first of them that is a frame."""
    for array in arrays:
        if hasattr(array, "columns"):
            return list(array.columns)
    return None


def in_column_order(frame: Any, columns: list[Any] | None, name: str) -> Any:
    """A frame is matched to `columns` by name, never by position. Other arrays pass as they are."""
    if columns is None or not hasattr(frame, "columns"):
        return frame
    ours = list(frame.columns)
    if ours == columns or len(ours) == len(columns) == 1:
        return frame
    if len(ours) != len(columns) or set(ours) != set(columns):
        raise ValueError(
            f"{name} has the columns {ours}, but the problem's are {columns}; "
            "give every frame the same columns, or pass plain arrays"
        )
    if len(set(ours)) < len(ours):
        raise ValueError(
            f"{name} has the columns {ours}, and a repeated name cannot be matched to {columns}; "
            "give each column a name of its own, or pass plain arrays"
        )
    return frame[columns]


@dataclass(frozen=True)
class Kind:
    """The library, device and width of the arrays that go back."""

    library: str = "numpy"
    device: Any = None
    single: bool = False

    @staticmethod
    def of(arrays: list[Any]) -> "Kind":
        for array in arrays:
            if (library := library_of(array)) != "numpy":
                return Kind(library, array.device, str(array.dtype).endswith("32"))
        return _NUMPY

    def dress(self, values: NDArray[Any] | None) -> Any:
        if self.library == "numpy" or values is None:
            return values
        if self.single and values.dtype.kind == "f":
            values = values.astype(np.float32)
        module = sys.modules[self.library]
        if self.library == "torch":
            return module.as_tensor(values, device=self.device)
        if self.library == "jax":
            return module.device_put(values, self.device)
        with self.device:
            return module.asarray(values)


_NUMPY = Kind()
