"""Differentiable losses, for fitting a parametric model by gradient descent.

Each is a solver's objective, with its gradient in the points and the weights by the envelope
theorem. Second derivatives are refused. `epsilon` has no default, since one that followed the data
would move with the parameters.

A loss has the width of its inputs, but at least that of floats. Gradients have each input's dtype.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import torch

import sower

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["barycenter_loss", "divergence_loss", "estimate_loss", "transport_loss"]

_NOT_FOR_LOSSES = {
    "cost_matrix": "its gradients are those of a metric between the points; "
    "for the value on a matrix, use sower.transport or sower.estimate",
    "free_support": "its gradients are taken at the given support; "
    "solve with free_support first, and pass that result's support",
}


class _Objective(torch.autograd.Function):  # type: ignore[misc]
    """Takes a value, a function that returns its gradient in each input, and the inputs.

    Both are in doubles, and are rounded once: a divergence is a small difference of large terms.
    """

    @staticmethod
    def forward(context: Any, value: float, gradients: Callable[[], Any], *inputs: Any) -> Any:
        tensors = [given for given in inputs if torch.is_tensor(given)]
        like = next((given for given in tensors if given.is_floating_point()), torch.zeros(()))
        context.gradients = gradients
        context.forms = [
            (given.shape, given.dtype, given.device) if torch.is_tensor(given) else None
            for given in inputs
        ]
        dtype = torch.float64 if like.dtype == torch.float64 else torch.float32
        return like.new_tensor(value, dtype=dtype)

    @staticmethod
    def backward(context: Any, upstream: Any) -> tuple[Any, ...]:
        # Under create_graph the gradients would pass for constants, and a Hessian for 0.
        if torch.is_grad_enabled():
            raise RuntimeError("sower's losses have no second derivatives")

        def chained(part: Any, shape: Any, dtype: Any, device: Any) -> Any:
            exact = torch.as_tensor(part, device=device).reshape(shape)
            return (exact * upstream.to(device, torch.float64)).to(dtype)

        needed = context.needs_input_grad[2:]
        gradients = [
            chained(part, *form) if wanted else None
            for part, form, wanted in zip(context.gradients(), context.forms, needed, strict=True)
        ]
        return (None, None, *gradients)


def _solved(solve: Callable[..., Any], inputs: tuple[Any, ...], cost: str, **rest: Any) -> Any:
    if not isinstance(cost, str):
        raise ValueError("a differentiable loss needs a metric as its cost")
    if rest["epsilon"] is None:
        raise ValueError("a differentiable loss needs epsilon")
    for name in ("epsilon", "eta", "theta"):
        values = rest.get(name)
        listed = values if isinstance(values, list | tuple) else [values]
        if any(getattr(value, "requires_grad", False) for value in listed):
            raise ValueError(f"{name} requires a gradient, and the loss has none in it; detach it")
    for name, reason in _NOT_FOR_LOSSES.items():
        if (given := rest.pop(name, None)) is not None and given is not False:
            raise ValueError(f"a differentiable loss cannot take {name}: {reason}")
    return solve(*inputs, cost=cost, **rest)


def _gradients(result: sower.Result) -> sower.Gradients:
    """As NumPy doubles, whatever the inputs were."""
    return sower.Gradients(*result._solution.gradients())


def _loss(value: float, gradients: Callable[[], sower.Gradients], inputs: tuple[Any, ...]) -> Any:
    """The support goes first, since the first tensor gives the loss its width and its device."""

    def support_first(four: Sequence[Any]) -> tuple[Any, ...]:
        source, support, source_weights, prior = four
        return support, prior, source, source_weights

    return _Objective.apply(value, lambda: support_first(gradients()), *support_first(inputs))


def estimate_loss(
    source: Any,
    support: Any,
    source_weights: Any = None,
    prior: Any = None,
    *,
    epsilon: float,
    eta: float | None = None,
    cost: str = "sqeuclidean",
    **options: Unpack[sower.Options],
) -> Any:
    """min over nu of OT_epsilon(source, nu) + eta KL(nu | prior); see `sower.estimate`."""
    inputs = (source, support, source_weights, prior)
    result = _solved(sower.estimate, inputs, cost, epsilon=epsilon, eta=eta, **options)
    return _loss(result.objective, lambda: _gradients(result), inputs)


def transport_loss(
    source: Any,
    support: Any,
    source_weights: Any = None,
    prior: Any = None,
    *,
    epsilon: float,
    cost: str = "sqeuclidean",
    **options: Unpack[sower.Options],
) -> Any:
    """OT_epsilon between two measures; see `sower.transport`."""
    inputs = (source, support, source_weights, prior)
    result = _solved(sower.transport, inputs, cost, epsilon=epsilon, **options)
    return _loss(result.objective, lambda: _gradients(result), inputs)


def divergence_loss(
    source: Any,
    support: Any,
    source_weights: Any = None,
    prior: Any = None,
    *,
    epsilon: float,
    cost: str = "sqeuclidean",
    **options: Unpack[sower.Options],
) -> Any:
    """The Sinkhorn divergence, which is 0 between equal measures."""
    inputs = (source, support, source_weights, prior)
    divergence = _solved(sower.sinkhorn_divergence, inputs, cost, epsilon=epsilon, **options)

    def gradients() -> sower.Gradients:
        across = _gradients(divergence.across)
        first = _gradients(divergence.within_source)
        second = _gradients(divergence.within_target)
        return sower.Gradients(
            across.source - (first.source + first.support) / 2,
            across.support - (second.source + second.support) / 2,
            across.source_weights - (first.source_weights + first.prior) / 2,
            across.prior - (second.source_weights + second.prior) / 2,
        )

    return _loss(divergence.value, gradients, inputs)


def barycenter_loss(
    sources: Sequence[Any],
    support: Any,
    source_weights: Sequence[Any] | None = None,
    prior: Any = None,
    *,
    epsilon: float,
    eta: float | None = None,
    theta: Any = None,
    cost: str = "sqeuclidean",
    **options: Unpack[sower.Options],
) -> Any:
    """The barycenter's objective; see `sower.barycenter`."""
    if support is None:
        raise ValueError(
            "a differentiable loss needs a support; a chosen one would follow the data"
        )
    inputs = (sources, support, source_weights, prior)
    result = _solved(
        sower.barycenter, inputs, cost, epsilon=epsilon, eta=eta, theta=theta, **options
    )
    sizes = [len(points) for points in sources]

    def gradients() -> tuple[Any, ...]:
        whole = _gradients(result)
        of_points = torch.as_tensor(whole.source).split(sizes)
        of_weights = torch.as_tensor(whole.source_weights).split(sizes)
        return (whole.support, whole.prior, *of_points, *of_weights)

    weights = [None] * len(sources) if source_weights is None else source_weights
    return _Objective.apply(result.objective, gradients, support, prior, *sources, *weights)
