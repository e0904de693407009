"""The gridded, sparse and stored operators, at the sizes and settings that they were made for."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import ot

import sower
from bench import clouds
from bench.known import save_clouds
from bench.programs import run_command
from bench.timing import Figures, best_seconds


def _proven(result: sower.Result) -> sower.Result:
    assert result.converged and result.certified, result
    return result


def _by_command(folder: Path, task: str, pair: clouds.Pair, *options: object) -> dict[str, Any]:
    """The report, with the whole process's peak memory."""
    report = folder / "report.json"
    megabytes = run_command(task, *save_clouds(folder, *pair), *options, "--report", report)
    found: dict[str, Any] = json.loads(report.read_text())
    assert found["status"] == "converged"
    return found | {"megabytes": megabytes}


def _against_dense(folder: Path, name: str, pair: clouds.Pair, *options: object) -> Figures:
    """Dense sweeps are timed on 2^16 of the points, and projected by the square."""
    part = 2**16
    x, y = pair
    report = _by_command(folder, "estimate", pair, *options, "--tolerance", 1e-8)
    assert report["certified"]
    dense = sower.estimate(
        x[:part], y[:part], epsilon=report["epsilon"], tolerance=1e-8, skip_tiles=False
    )
    projected = _proven(dense).seconds * (len(x) / part) ** 2
    return {
        f"{name}_seconds": report["seconds"],
        f"{name}_projected_speedup": projected / report["seconds"],
        f"{name}_bytes_a_point": 1e6 * report["megabytes"] / (len(x) + len(y)),
    }


def proven_million(folder: Path) -> Figures:
    """The wider clouds take their default epsilon. At 0.01 no lattice serves the Gaussians."""
    count, sharp = 2**20, ("--epsilon", 0.01)
    figures = _against_dense(folder, "cubes", clouds.make(clouds.cubes, count, 3), *sharp)
    for name, shape in clouds.SHAPES.items():
        figures |= _against_dense(folder, name, clouds.make(shape, count, 3))
    fewer = clouds.make(clouds.gaussians, count // 4, 3)
    return figures | _against_dense(folder, "sharp_gaussians", fewer, *sharp)


def two_million(_folder: Path) -> Figures:
    x, y = clouds.make(clouds.cubes, 2**21, 3)
    figures: Figures = {}
    for name, solve in (("estimate", sower.estimate), ("transport", sower.transport)):
        figures[f"{name}_seconds"] = solve(x, y, epsilon=1e-3, tolerance=1e-4).seconds
        proof = solve(x, y, epsilon=1e-3, tolerance=1e-4, certify=True)
        figures[f"{name}_proven_seconds"] = _proven(proof).seconds
    return figures


def transport_growth(folder: Path) -> Figures:
    """With every default."""
    figures: Figures = {}
    for shape in (clouds.cubes, *clouds.SHAPES.values()):
        small, large = (
            _by_command(folder, "transport", clouds.make(shape, count, 3))
            for count in (10**5, 10**6)
        )
        name = shape.__name__
        figures[f"{name}_seconds"] = large["seconds"]
        figures[f"{name}_time_ratio"] = large["seconds"] / small["seconds"]
        figures[f"{name}_memory_ratio"] = large["megabytes"] / small["megabytes"]
    return figures


def _product_seconds(x: Any, y: Any) -> float:
    """One product of the points in floats, by NumPy's OpenBLAS, into memory that exists."""
    left, right = x.astype(np.float32), y.astype(np.float32)
    out = np.zeros((len(x), len(y)), np.float32)
    return best_seconds(4, lambda: np.matmul(left, right.T, out=out))[0]


def _in_products(name: str, x: Any, y: Any) -> Figures:
    product = _product_seconds(x, y)
    estimate, transport = best_seconds(
        2,
        lambda: _proven(sower.estimate(x, y, tolerance=1e-6)),
        lambda: _proven(sower.transport(x, y, tolerance=1e-6)),
    )
    return {
        f"{name}_product_seconds": product,
        f"{name}_estimate": estimate / product,
        f"{name}_transport": transport / product,
    }


def many_dimensions(_folder: Path) -> Figures:
    figures: Figures = {}
    for count, dimension in ((20000, 64), (4096, 512)):
        for name, shape in clouds.SHAPES.items():
            figures |= _in_products(f"{name}_d{dimension}", *clouds.make(shape, count, dimension))
    return figures


def _exact_cost(x: Any, y: Any) -> Any:
    return ot.emd(ot.unif(len(x)), ot.unif(len(y)), ot.dist(x, y))


def minibatch(_folder: Path) -> Figures:
    figures: Figures = {}
    for name, shape in clouds.SHAPES.items():
        x, y = clouds.make(shape, 256, 784)
        solve = partial(sower.transport, x, y, epsilon=0.1)
        _proven(solve())
        # One after the other, since OpenBLAS's threads spin for a while after a product.
        (ours,), (exact,) = best_seconds(30, solve), best_seconds(30, partial(_exact_cost, x, y))
        figures |= {f"{name}_seconds": ours, f"{name}_over_emd": ours / exact}
    return figures


def plan_product(_folder: Path) -> Figures:
    """Twenty columns against one, which is a pass."""
    count = 16000
    values = np.random.default_rng(1).normal(size=(count, 20))
    figures: Figures = {}
    for dimension in (3, 8, 64):
        plan = sower.estimate(*clouds.make(clouds.gaussians, count, dimension)).plan.exact()
        one, twenty = best_seconds(
            5, partial(plan.__matmul__, values[:, 0]), partial(plan.__matmul__, values)
        )
        figures |= {f"d{dimension}_seconds": twenty, f"d{dimension}_over_one": twenty / one}
    return figures
