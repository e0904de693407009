import gc
import pickle
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sower
from sower._arrays import as_rows, in_column_order, view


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


def frames(clouds):
    return (
        pd.DataFrame(points, [f"{side}{k}" for k in range(len(points))], ["u", "v"])
        for points, side in zip(clouds, "xy", strict=True)
    )


def test_every_frame_of_points_is_matched_by_name(clouds):
    x, y = frames(clouds)
    swapped = ["v", "u"]
    expected = sower.barycenter([clouds[0], x, y], y).weights
    assert_array_equal(sower.barycenter([clouds[0], x, y[swapped]], y[swapped]).weights, expected)
    expected = sower.estimate_stream([x[:9], x[9:]], y).weights
    for support in (y, clouds[1]):
        fit = sower.estimate_stream([x[:9], x[9:][swapped]], support)
        assert_array_equal(fit.weights, expected)
        assert fit._call.columns == ["u", "v"]
    divergence = pickle.loads(pickle.dumps(sower.sinkhorn_divergence(x, y[swapped])))
    assert divergence.within_target._call.columns == ["u", "v"]
    assert sower.estimate(clouds[0], y[swapped])._call.columns == swapped


def test_repeated_column_names_are_matched_only_in_one_order():
    frame = pd.DataFrame(np.eye(3), columns=["u", "u", "v"])
    assert in_column_order(frame, ["u", "u", "v"], "points") is frame
    with pytest.raises(ValueError, match="repeated name"):
        in_column_order(frame, ["u", "v", "u"], "points")


def test_sigma_is_matched_by_name(clouds):
    x, y = frames(clouds)
    expected = sower.deconvolve(x, [0.1, 0.3], y).log_likelihood
    by_row = pd.DataFrame({"v": 0.3, "u": 0.1}, x.index)
    unrelated = by_row.set_axis(["sd v", "sd u"], axis=1).iloc[:, ::-1]
    for sigma in (pd.Series({"v": 0.3, "u": 0.1}), by_row, by_row[:1], unrelated):
        assert sower.deconvolve(x, sigma, y).log_likelihood == pytest.approx(expected)
    with pytest.raises(ValueError, match="same columns"):
        sower.deconvolve(x, pd.Series({"v": 0.3, "w": 0.1}), y)
    with pytest.raises(ValueError, match="another order"):
        sower.deconvolve(x, by_row[::-1], y)


def test_classes_are_matched_by_name(clouds):
    x, y = frames(clouds)
    labels = pd.Series(["b", "a"] * 10, y.index)
    components, prior = pd.get_dummies(labels), pd.Series({"b": 9, "a": 1})
    expected = sower.mixture(x, y, labels, class_prior=[1, 9]).weights
    for given in ({"labels": labels}, {"components": components}):
        for class_prior in (prior, pd.Series([1, 9])):
            fit = sower.mixture(x, y, **given, class_prior=class_prior)
            assert_allclose(fit.weights, expected, atol=1e-8)
        with pytest.raises(ValueError, match="one value for each class"):
            sower.mixture(x, y, **given, class_prior=prior.rename({"b": "c"}))
        with pytest.raises(ValueError, match="another order"):
            sower.mixture(x, y[::-1], **given)


def test_a_frame_of_costs_is_matched_to_labelled_weights(clouds):
    x, y = frames(clouds)
    costs = pd.DataFrame(clouds[0] @ clouds[1].T, x.index, y.index)
    mu, nu, labels = x["u"], y["v"], y["u"] > 0.5
    expected = sower.mixture(None, None, labels, mu, nu, cost_matrix=costs.to_numpy()).weights
    fit = sower.mixture(None, None, labels[::-1], mu[::-1], nu.sort_values(), cost_matrix=costs)
    assert_array_equal(fit.weights, expected)
    with pytest.raises(ValueError, match="another order"):
        sower.transport(x, y[::-1], cost_matrix=costs)
    with pytest.raises(ValueError, match="another order"):
        sower.transport(cost_matrix=costs, prior=nu[::-1].rename({"y0": "z"}))


def contents(fit):
    opened = pickle.loads(pickle.dumps(fit))
    return [
        np.asarray(values)
        for one in (fit, opened)
        for values in (one.weights, one.support, *one.potentials, one.plan_of(0).dense())
    ] + [len(fit.warnings), len(opened.report["warnings"])]


SOLVES = {
    "estimate": lambda a: sower.estimate(a["x"], a["y"], a["mu"], a["nu"], warm_start=a["start"]),
    "matrix": lambda a: sower.transport(None, a["y"], a["mu"], cost_matrix=a["costs"]),
    "divergence": lambda a: sower.sinkhorn_divergence(a["x"], a["y"], a["mu"]).within_source,
    "barycenter": lambda a: sower.barycenter([a["x"], a["y"]], a["y"], [a["mu"], a["nu"]]),
    "deconvolve": lambda a: sower.deconvolve(a["x"], a["mu"], a["y"]),
    "mixture": lambda a: sower.mixture(a["x"], a["y"], components=a["y"], class_prior=a["two"]),
}


@pytest.mark.parametrize("library", ["numpy", "pandas", "torch"])
@pytest.mark.parametrize("name", SOLVES)
def test_a_result_owns_its_arrays(name, library):
    def solved():
        random = np.random.default_rng(0)
        shapes = {"x": (9, 2), "y": (7, 2), "mu": 9, "nu": 7, "costs": (9, 7), "two": 2}
        arrays = {key: random.uniform(0.2, 1, shape) for key, shape in shapes.items()}
        given = {key: wrap(values) for key, values in arrays.items()}
        return SOLVES[name](given | {"start": (given["mu"], given["nu"])}), arrays.values()

    def wrap(values):
        if library == "pandas":
            return (pd.Series if values.ndim == 1 else pd.DataFrame)(values, copy=False)
        return pytest.importorskip("torch").from_numpy(values) if library == "torch" else values

    fit, arrays = solved()
    weights = np.asarray(fit.weights).copy()
    for values in (*arrays, fit.weights, fit.support, *fit.potentials):
        values[0] = 5
    # As released, `weights` is an attribute that keeps what is done to it.
    assert fit.weights[0] == 5
    fit.weights = weights
    fit.report["warnings"].append("a note")
    for found, expected in zip(contents(fit), contents(solved()[0]), strict=True):
        assert_array_equal(found, expected)


def test_a_result_outlives_a_deleted_jax_array(clouds):
    jax = pytest.importorskip("jax")
    x, y = map(jax.numpy.asarray, clouds)
    fit = sower.estimate(x, y)
    y.delete()
    assert_allclose(fit.support, clouds[1], rtol=1e-6)


def test_a_matrix_lives_as_long_as_the_plan():
    costs = np.random.default_rng(0).random((300, 200))
    expected = sower.estimate(cost_matrix=costs).plan.dense()
    plan = sower.estimate(cost_matrix=costs.copy()).plan
    gc.collect()
    scribbles = [np.full((300, 200), 7.0) for _ in range(8)]
    assert_array_equal(plan.dense(), expected)
    del scribbles


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_torch_goes_in_where_it_is_and_comes_back(clouds, device):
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


def test_jax_goes_in_where_it_is_and_comes_back(clouds):
    jax = pytest.importorskip("jax")
    x, y = map(jax.numpy.asarray, clouds)
    assert view(as_rows(x, "x")).address == x.unsafe_buffer_pointer()
    fit = sower.estimate(x, y, jax.numpy.arange(30))
    assert isinstance(fit.weights, jax.Array)
    assert_allclose(fit.weights, sower.estimate(*clouds, np.arange(30)).weights, atol=1e-5)


def test_cupy_goes_in_where_it_is_and_comes_back(clouds):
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
