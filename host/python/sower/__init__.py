"""Regularized Wasserstein estimators, barycenters, deconvolutions and mixture fits.

>>> fit = sower.estimate(data, grid, epsilon=0.01, eta=0.02)
>>> fit.weights, fit.plan.barycentric_map()

`sower.torch` and `sower.jax` have differentiable losses, and need those libraries.
"""

import sower._core as _core
from sower._batches import estimate_batch, transport_batch
from sower._compare import ComparedRun, Comparison, CurvePoint, compare
from sower._deconvolution import CvCurve, Deconvolution, MarginalFit, Prediction, deconvolve
from sower._options import Options, Progress
from sower._plan import Entries, Plan
from sower._problems import (
    barycenter,
    estimate,
    mixture,
    sinkhorn_divergence,
    transport,
)
from sower._results import (
    ConvergenceWarning,
    Divergence,
    Gradients,
    Mixture,
    Result,
    SowerWarning,
)
from sower._streams import estimate_stream, transport_stream

__version__: str = _core.version()


def cuda_device_count() -> int:
    """How many GPUs CUDA finds: 0 without one, without a driver, or in a build without CUDA."""
    return _core.cuda_device_count()


__all__ = [
    "ComparedRun",
    "Comparison",
    "ConvergenceWarning",
    "CurvePoint",
    "CvCurve",
    "Deconvolution",
    "Divergence",
    "Entries",
    "Gradients",
    "MarginalFit",
    "Mixture",
    "Options",
    "Plan",
    "Prediction",
    "Progress",
    "Result",
    "SowerWarning",
    "barycenter",
    "compare",
    "cuda_device_count",
    "deconvolve",
    "estimate",
    "estimate_batch",
    "estimate_stream",
    "mixture",
    "sinkhorn_divergence",
    "transport",
    "transport_batch",
    "transport_stream",
]

# Pickles name a class by its module, which must be one that will stay.
for _name in __all__:
    globals()[_name].__module__ = __name__
