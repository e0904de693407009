"""Differentiable losses, for fitting a parametric model by gradient descent.

Each is a solver's objective, with its gradient in the points and the weights by the envelope
theorem. Second derivatives are refused. `epsilon` has no default, since one that followed the data
would move with the parameters.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import torch

import sower

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["barycenter_loss", "divergence_loss", "estimate_loss", "transport_loss"]


class _Objective(torch.autograd.Function):  # type: ignore[misc]
    """Takes a result, then its support and prior, then its sources, then their weights."""

    @staticmethod
    def forward(context: Any, result: sower.Result, *inputs: Any) -> Any:
        tensors = [given for given in inputs if torch.is_tensor(given)]
        like = next((given for given in tensors if given.is_floating_point()), torch.zeros(()))
        context.result = result
        context.forms = [
            (given.shape, given.dtype, given.device) if torch.is_tensor(given) else None
            for given in inputs
        ]
        context.sizes = [len(points) for points in inputs[2 : len(inputs) // 2 + 1]]
        return like.new_tensor(result.objective)

    @staticmethod
    def backward(context: Any, upstream: Any) -> tuple[Any, ...]:
        # Under create_graph the gradients would pass for constants, and a Hessian for 0.
        if torch.is_grad_enabled():
            raise RuntimeError("sower's losses have no second derivatives")
        whole = context.result.gradients()
        parts = [whole.support, whole.prior]
        for joined in (whole.source, whole.source_weights):
            parts += torch.as_tensor(joined).split(context.sizes)
        gradients = [
            torch.as_tensor(part).reshape(form[0]).to(form[2], form[1]) * upstream.to(form[2])
            if needed
            else None
            for part, form, needed in zip(
                parts, context.forms, context.needs_input_grad[1:], strict=True
            )
        ]
        return (None, *gradients)


def _loss(
    solve: Callable[..., sower.Result], inputs: tuple[Any, ...], cost: str, **rest: Any
) -> Any:
    if not isinstance(cost, str):
        raise ValueError("a differentiable loss needs a metric as its cost")
    if rest["epsilon"] is None:
        raise ValueError("a differentiable loss needs epsilon")
    for name in ("epsilon", "eta", "theta"):
        if getattr(rest.get(name), "requires_grad", False):
            raise ValueError(f"{name} requires a gradient, and the loss has none in it")
    sources, support, weights, prior = inputs
    result = solve(sources, support, weights, prior, cost=cost, **rest)
    if solve is not sower.barycenter:
        sources, weights = [sources], [weights]
    weights = [None] * len(sources) if weights is None else weights
    return _Objective.apply(result, support, prior, *sources, *weights)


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
    return _loss(sower.estimate, inputs, cost, epsilon=epsilon, eta=eta, **options)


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
    return _loss(sower.transport, inputs, cost, epsilon=epsilon, **options)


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

    def between(first: tuple[Any, Any], second: tuple[Any, Any]) -> Any:
        inputs = (first[0], second[0], first[1], second[1])
        return _loss(sower.transport, inputs, cost, epsilon=epsilon, **options)

    mu, nu = (source, source_weights), (support, prior)
    return between(mu, nu) - (between(mu, mu) + between(nu, nu)) / 2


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
    return _loss(sower.barycenter, inputs, cost, epsilon=epsilon, eta=eta, theta=theta, **options)
