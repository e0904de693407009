"""Tries the wheel on a GPU, with the arrays of each library that can use one here.

Usage: check_wheel.py cuda|emulator
"""

import importlib
import os
import sys
import traceback

import numpy as np
from numpy.testing import assert_allclose

import sower

# JAX would otherwise take most of the GPU's memory.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

GPU = sys.argv[1]
LAST = sower.cuda_device_count() - 1
POINTS = 4000 if GPU == "cuda" else 130
SOURCE, SUPPORT = np.random.default_rng(0).random((2, POINTS, 3))
EXPECTED = sower.estimate(SOURCE, SUPPORT, epsilon=0.3, device="cpu").weights


class Absent(Exception):
    pass


def library(name):
    if GPU != "cuda":
        raise Absent(f"{name} cannot use the emulator")
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise Absent(error) from None


def check_on(ordinal, move, back, **options):
    fit = sower.estimate(move(SOURCE), move(SUPPORT), epsilon=0.3, **options)
    assert fit.device == f"{GPU}:{ordinal}" and fit.converged, fit
    assert_allclose(back(fit.weights), EXPECTED, rtol=1e-3)


def numpy_arrays():
    check_on(LAST, np.asarray, np.asarray, device=f"cuda:{LAST}")
    fit = sower.estimate(SOURCE, SUPPORT, epsilon=0.3, method="sgd", device="cuda")
    assert fit.converged and fit.pair_evaluations > fit.samples, fit
    assert EXPECTED @ np.log(EXPECTED / fit.weights) <= 3 * fit.tolerance


def comparison():
    race = sower.compare(points=POINTS, epsilon=0.3, tolerance=1e-2)
    print(race)
    assert all(run.device == f"{GPU}:0" and run.true_error <= 1e-2 for run in race.runs)


def torch_tensors():
    torch = library("torch")
    # With several GPUs, the last is not the current one.
    check_on(LAST, lambda x: torch.as_tensor(x, device=f"cuda:{LAST}"), lambda x: x.cpu().numpy())
    assert torch.cuda.current_device() == 0
    points = torch.tensor(SOURCE, device="cuda", requires_grad=True)
    library("sower.torch").estimate_loss(points, SUPPORT, epsilon=0.3).backward()
    expected = sower.estimate(SOURCE, SUPPORT, epsilon=0.3, device="cpu").gradients().source
    assert_allclose(points.grad.cpu().numpy(), expected, atol=1e-3 / POINTS)
    stack = points.detach().reshape(-1, 40, 3)
    batch = sower.transport_batch(stack, stack.flip(0), relax_source=1.0)
    assert all(fit.converged and fit.device == "cuda:0" for fit in batch)
    assert batch[0].weights.is_cuda
    assert library("sower.torch").divergence_loss(stack, stack.flip(0), epsilon=0.3).is_cuda


def cupy_arrays():
    cupy = library("cupy")

    def move(values):
        with cupy.cuda.Device(LAST):
            return cupy.asarray(values)

    check_on(LAST, move, cupy.asnumpy)


def jax_arrays():
    jax = library("jax")
    check_on(LAST, lambda x: jax.device_put(x, jax.devices("gpu")[LAST]), np.asarray)


failures = 0
for check in (numpy_arrays, comparison, torch_tensors, cupy_arrays, jax_arrays):
    try:
        check()
        print(f"{check.__name__}: passed")
    except Absent as reason:
        print(f"{check.__name__}: NOT RUN, since {reason}")
    except Exception:
        failures += 1
        print(f"{check.__name__}: FAILED\n{traceback.format_exc()}")
sys.exit(failures)
