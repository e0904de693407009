"""Each library's ways to solve a problem with uniform weights.

A way takes the problem and an effort from 1 up, and returns the call to time. That gives nu, or the
support's potential for transport. Conversions of the points are made before it.
"""

import importlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bench.known import Penalties

Call = Callable[[], Any]


@dataclass(frozen=True)
class Task:
    problem: Penalties
    source: Any
    support: Any
    device: str

    def centred(self) -> tuple[Any, Any]:
        """Products of floats would cancel otherwise."""
        centre = self.source.mean(axis=0)
        return self.source - centre, self.support - centre

    def tensors(self) -> tuple[Any, Any]:
        import torch

        # Subnormal entries of a kernel would slow its products several times.
        torch.set_flush_denormal(True)
        convert = partial(torch.tensor, dtype=torch.float32, device=self.device)
        source, support = self.centred()
        return convert(source), convert(support)

    def from_potential(self, potential: Any) -> Any:
        problem = self.problem
        if problem.is_transport:
            return potential
        return np.exp((potential.min() - potential) / (problem.eta - problem.epsilon))


def iterations(effort: int) -> int:
    """1, 2, 3, 4, 5, then a quarter more each time."""
    return effort if effort <= 5 else round(5 * 1.25 ** (effort - 5))


def _solve(task: Task, source: Any, support: Any, **options: Any) -> Any:
    import sower

    problem = task.problem
    options |= {"epsilon": problem.epsilon, "device": task.device}
    if problem.is_transport:
        return _on_host(sower.transport(source, support, **options).potentials[1])
    return _on_host(sower.estimate(source, support, eta=problem.eta, **options).weights)


def _on_host(array: Any) -> Any:
    return array.cpu().numpy() if hasattr(array, "cpu") else np.asarray(array)


def _arrays(task: Task) -> tuple[Any, Any]:
    return (task.source, task.support) if task.device == "cpu" else task.tensors()


def ours(task: Task, effort: int) -> Call:
    return partial(_solve, task, *_arrays(task), tolerance=2.0**-effort)


def subsample(task: Task, effort: int) -> Call:
    """A random part of the source against the whole support, with sower's own Sinkhorn."""
    source, support = _arrays(task)
    count = min(len(source), 16 << effort)
    rows = np.random.default_rng(0).permutation(len(source))[:count]
    tolerance = 2.0 ** -(effort + (4 if task.problem.is_transport else 0))
    return partial(_solve, task, source[rows], support, method="sinkhorn", tolerance=tolerance)


def pot(task: Task, effort: int, in_torch: bool) -> Call:
    import ot

    problem = task.problem
    x, y = task.tensors() if in_torch else (task.source, task.support)
    uniform = [0 * points[:, 0] + 1 / len(points) for points in (x, y)]
    stop = {"numItermax": iterations(effort), "stopThr": 0}

    def call() -> Any:
        given = (*uniform, ot.dist(x, y), problem.epsilon)
        if problem.is_transport:
            scalings = ot.sinkhorn(*given, log=True, warn=False, **stop)[1]
            return problem.epsilon * np.log(_on_host(scalings["v"]))
        pull = (math.inf, problem.eta - problem.epsilon)
        plan = ot.unbalanced.sinkhorn_unbalanced(*given, pull, reg_type="kl", **stop)
        return _on_host(plan.sum(0))

    return call


def ott(task: Task, effort: int, form: str) -> Call:
    import jax
    from ott.geometry import geometry, pointcloud
    from ott.solvers import linear
    from ott.solvers.linear import acceleration

    problem = task.problem
    count = iterations(effort)
    options: dict[str, Any] = {"min_iterations": count, "max_iterations": count}
    if problem.is_transport:
        options["momentum"] = acceleration.Momentum(value=1.5)
    else:
        options["tau_b"] = 1 - problem.epsilon / problem.eta

    def solve(x: Any, y: Any) -> Any:
        batch = min(len(x), 256) if form == "batched" else None
        costs = pointcloud.PointCloud(x, y, epsilon=problem.epsilon, batch_size=batch)
        if form == "kernel":
            costs = geometry.Geometry(kernel_matrix=costs.kernel_matrix, epsilon=problem.epsilon)
        return linear.solve(costs, lse_mode=form != "kernel", inner_iterations=count, **options).g

    device = jax.devices(task.device)[0]
    points = [jax.device_put(np.float32(cloud), device) for cloud in task.centred()]
    compiled = jax.jit(solve).lower(*points).compile()
    return lambda: task.from_potential(np.asarray(compiled(*points)))


def geomloss(task: Task, effort: int, backend: str) -> Call:
    """Its cost is half of ours, and it has no count of iterations but its annealing's.

    Annealing from just above the blur is many times faster to these errors than from the clouds'
    diameter. The multiscale back end spends three quarters of it on clusters.
    """
    from geomloss import SamplesLoss

    blur, start = math.sqrt(task.problem.epsilon / 2), 1.004
    loss = SamplesLoss(
        blur=blur,
        diameter=start * blur,
        scaling=start ** (-1 / (4 * iterations(effort))),
        cluster_scale=start**0.25 * blur,
        debias=False,
        potentials=True,
        backend=backend,
    )
    x, y = task.tensors()
    return lambda: 2 * _on_host(loss(x, y)[1])


def flash_sinkhorn(task: Task, effort: int, tf32: bool) -> Call:
    from flash_sinkhorn import SamplesLoss

    problem = task.problem
    loss = SamplesLoss(
        backend="alternating",
        use_epsilon_scaling=False,
        eps=problem.epsilon,
        n_iters=iterations(effort),
        reach_y=None if problem.is_transport else math.sqrt(problem.eta - problem.epsilon),
        potentials=True,
        allow_tf32=tf32,
    )
    x, y = task.tensors()
    return lambda: task.from_potential(_on_host(loss(x, y)[1]))


@dataclass(frozen=True)
class Way:
    library: str
    modules: tuple[str, ...]
    prepare: Callable[[Task, int], Call]
    applies: Callable[[Task], bool] = lambda _task: True


def _suits_geomloss(task: Task, backend: str) -> bool:
    """It relaxes both marginals or neither, and clusters points in up to three dimensions."""
    return task.problem.is_transport and (backend != "multiscale" or task.source.shape[1] <= 3)


def _suits_ott(_task: Task, form: str) -> bool:
    """Its batches of rows call a function that later versions of JAX lack."""
    return form != "batched" or hasattr(
        importlib.import_module("jax.interpreters.batching"), "is_vmappable"
    )


WAYS = {
    "sower": Way("sower", ("sower",), ours),
    "subsampling": Way("subsampling", ("sower",), subsample),
    "POT, NumPy": Way(
        "POT", ("ot",), partial(pot, in_torch=False), lambda task: task.device == "cpu"
    ),
    "POT, torch": Way("POT", ("ot",), partial(pot, in_torch=True)),
    **{
        f"OTT-JAX, {form}": Way(
            "OTT-JAX", ("ott",), partial(ott, form=form), partial(_suits_ott, form=form)
        )
        for form in ("kernel", "log", "batched")
    },
    **{
        f"GeomLoss, {name}": Way(
            "GeomLoss",
            ("geomloss",) if name == "tensorized" else ("geomloss", "pykeops"),
            partial(geomloss, backend=name),
            partial(_suits_geomloss, backend=name),
        )
        for name in ("tensorized", "online", "multiscale")
    },
    **{
        f"FlashSinkhorn, {name}": Way(
            "FlashSinkhorn",
            ("flash_sinkhorn",),
            partial(flash_sinkhorn, tf32=name == "tf32"),
            lambda task: task.device == "cuda",
        )
        for name in ("f32", "tf32")
    },
}
