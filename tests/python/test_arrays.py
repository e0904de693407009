import gc
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sower
from sower._arrays import as_rows, view


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", ">i4", "u8", "f2", "f4", ">f8", "g", "O"])
def test_every_real_dtype(dtype):
    points = np.array([[0, 1], [1, 1], [1, 0]])
    expected = sower.estimate(points.astype(float), [[0, 0], [1, 1]], [1, 1, 0])
    fit = sower.estimate(points.astype(dtype), [[0, 0], [1, 1]], np.array([1, 1, 0], dtype))
    assert_array_equal(fit.weights, expected.weights)


def test_any_strides(clouds):
    x, y = clouds
    unaligned = np.frombuffer(b"." + x.tobytes(), offset=1).reshape(x.shape)
    for strided in (
        np.asfortranarray(x),
        np.repeat(x, 2, axis=1)[:, ::2],
        x[::-1].copy()[::-1],
        unaligned,
    ):
        assert_array_equal(sower.estimate(strided, y).weights, sower.estimate(x, y).weights)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([[1, 2], [3]], "rectangular"),
        (np.ones((2, 2), complex), "real numbers"),
        ([["a", "b"]], "real numbers"),
        (np.ones((2, 2, 2)), "one row a point"),
        (np.ones((0, 2)), "no points"),
        ([[0, None]], r"points\(0, 1\) is nan"),
        (np.ma.masked_equal([[0, 1]], 1), "masked"),
    ],
)
def test_what_is_not_points(source, message):
    with pytest.raises(ValueError, match=message):
        sower.estimate(source, [[0, 0]])


def test_frames_are_matched_by_name(clouds):
    x, y = (pd.DataFrame(points, columns=["u", "v"]) for points in clouds)
    assert_array_equal(sower.estimate(x, y[["v", "u"]]).weights, sower.estimate(*clouds).weights)
    with pytest.raises(ValueError, match="same columns"):
        sower.estimate(x, y.rename(columns={"v": "w"}))
    with pytest.raises(ValueError, match="another order"):
        sower.estimate(x, y, x["u"].sort_values())


def test_a_borrowed_matrix_lives_as_long_as_the_plan():
    costs = np.random.default_rng(0).random((300, 200))
    expected = sower.estimate(cost_matrix=costs).plan.dense()
    plan = sower.estimate(cost_matrix=costs.copy()).plan
    gc.collect()
    scribbles = [np.full((300, 200), 7.0) for _ in range(8)]
    assert_array_equal(plan.dense(), expected)
    del scribbles


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_torch_goes_in_without_a_copy_and_comes_back(clouds, device):
    torch = pytest.importorskip("torch")
    if device == "cuda" and not (torch.cuda.is_available() and sower.cuda_device_count()):
        pytest.skip("there is no GPU")
    x, y = (torch.tensor(points, dtype=torch.float32, device=device) for points in clouds)
    assert view(as_rows(x.requires_grad_(), "x")).address == x.data_ptr()
    fit = sower.estimate(x, y.T.contiguous().T, torch.ones(30, dtype=torch.int32, device=device))
    for result in (fit.weights, fit.plan.barycentric_map(), fit.plan @ y):
        assert (result.dtype, result.device) == (torch.float32, x.device)
    assert fit.plan.top(1).columns.dtype == torch.int64
    assert_allclose(fit.weights.cpu(), sower.estimate(*clouds).weights, atol=1e-5)
    assert sower.estimate(x.bfloat16(), y).converged


def test_jax_goes_in_without_a_copy_and_comes_back(clouds):
    jax = pytest.importorskip("jax")
    x, y = map(jax.numpy.asarray, clouds)
    assert view(as_rows(x, "x")).address == x.unsafe_buffer_pointer()
    fit = sower.estimate(x, y, jax.numpy.arange(30))
    assert isinstance(fit.weights, jax.Array)
    assert_allclose(fit.weights, sower.estimate(*clouds, np.arange(30)).weights, atol=1e-5)


def test_cupy_goes_in_without_a_copy_and_comes_back(clouds):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        x, y = map(cupy.asarray, clouds)
        assert view(as_rows(x, "x")).address == x.data.ptr
        fit = sower.estimate(x, y)
    assert_allclose(fit.weights.get(), sower.estimate(*clouds).weights, atol=1e-5)


def test_a_tensor_is_exported_from_its_own_device(monkeypatch):
    """torch refuses to export from any other. A stand-in plays the tensor on the second GPU."""
    torch = pytest.importorskip("torch")
    current = [0]

    @contextmanager
    def select(device):
        current.append(device.index)
        yield
        current.pop()

    class OnSecondGpu(torch.Tensor):
        device = torch.device("cuda:1")

        def __dlpack_device__(self):
            return 2, 1

        def __dlpack__(self, stream):
            if current[-1] != 1:
                raise BufferError("not the current device")
            return np.zeros((2, 1)).__dlpack__()

    monkeypatch.setattr(torch.cuda, "device", select)
    assert sower._arrays.view(torch.zeros(2, 1).as_subclass(OnSecondGpu)).address != 0
    assert current == [0]
