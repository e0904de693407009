"""Differentiable losses, for fitting a parametric model by gradient descent.

Each is a solver's objective, with gradients in the points, the weights and a cost matrix. Second
derivatives are refused. `epsilon` has no default, since one that followed the data would move with
the parameters. With a leading axis on any argument, a loss has one value for each problem.

A loss has the width of its inputs, but at least that of floats. Gradients have each input's dtype.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from sower._arrays import as_floats, gpu_of, on_host
from sower._intake import number_of
from sower._loss_functions import Losses
from sower._losses import NO_SECOND_DERIVATIVES, Request, Term, is_listed

__all__ = ["barycenter_loss", "divergence_loss", "estimate_loss", "transport_loss"]


class _Objective(torch.autograd.Function):  # type: ignore[misc]
    """Takes the terms, the shape of their values, which inputs are batched, and the inputs.

    All is in doubles, and rounded once: a divergence is a small difference of large terms.
    """

    @staticmethod
    def forward(context: Any, terms: Sequence[Term], shape: Any, batched: Any, *inputs: Any) -> Any:
        tensors = [given for given in inputs if torch.is_tensor(given)]
        like = next((given for given in tensors if given.is_floating_point()), torch.zeros(()))
        context.terms, context.batched = terms, batched
        context.forms = [
            (given.shape, given.dtype, given.device) if torch.is_tensor(given) else None
            for given in inputs
        ]
        dtype = torch.float64 if like.dtype == torch.float64 else torch.float32
        return like.new_tensor(np.reshape([term.value for term in terms], shape), dtype=dtype)

    @staticmethod
    def backward(context: Any, upstream: Any) -> tuple[Any, ...]:
        # Under create_graph the gradients would pass for constants, and a Hessian for 0.
        if torch.is_grad_enabled():
            raise RuntimeError(NO_SECOND_DERIVATIVES)
        needed = context.needs_input_grad[3:]
        parts = [term.gradients(needed) for term in context.terms]
        factors = on_host(upstream.double()).reshape(-1)

        def chained(k: int, shape: Any, dtype: Any, device: Any) -> Any:
            scaled = np.array([by * part[k] for by, part in zip(factors, parts, strict=True)])
            whole = scaled if context.batched[k] else scaled.sum(axis=0)
            return torch.as_tensor(whole).reshape(shape).to(device, dtype)

        forms = enumerate(context.forms)
        return (None, None, None, *(chained(k, *form) if needed[k] else None for k, form in forms))


def _refuse_gradients(settings: dict[str, Any]) -> None:
    for name, values in settings.items():
        listed = values if isinstance(values, list | tuple) else [values]
        if any(getattr(value, "requires_grad", False) for value in listed):
            raise ValueError(f"{name} requires a gradient, and the loss has none in it; detach it")


def _terms_of_batch(request: Request, count: int) -> list[Term]:
    """The library takes small problems from the host, so each input comes there once."""
    loss, columns = request.loss, []
    for (name, array, _), batched in zip(request.inputs, request.batched(), strict=True):
        if gpu_of(array) is not None and loss.options.get("device") in (None, "auto"):
            loss = replace(loss, options={**loss.options, "device": f"cuda:{gpu_of(array)}"})
        values = None if array is None else on_host(as_floats(array, name))
        columns.append(values if batched else [values] * count)
    numbers = [
        {
            name: None
            if value is None
            else float(np.ravel(on_host(value))[k if is_listed(value) else 0])
            for name, value in request.numbers.items()
        }
        for k in range(count)
    ]
    return loss.many(list(zip(*columns, strict=True)), numbers)


def _evaluate(request: Request) -> Any:
    _refuse_gradients({**request.numbers, "theta": request.loss.options.get("theta")})
    arrays = [given.array for given in request.inputs]
    count = request.count()
    if count is None:
        numbers = {name: number_of(value, name) for name, value in request.numbers.items()}
        return _Objective.apply([request.loss.one(arrays, numbers)], (), request.batched(), *arrays)
    return _Objective.apply(_terms_of_batch(request, count), (count,), request.batched(), *arrays)


def _evaluate_eagerly(request: Request) -> Any:
    """torch.compile cannot trace the library. Saying so imports the compiler, which is slow."""
    is_compiling = getattr(torch.compiler, "is_compiling", bool)
    return (torch.compiler.disable(_evaluate) if is_compiling() else _evaluate)(request)


_LOSSES = Losses(_evaluate_eagerly)
barycenter_loss = _LOSSES.barycenter_loss
divergence_loss = _LOSSES.divergence_loss
estimate_loss = _LOSSES.estimate_loss
transport_loss = _LOSSES.transport_loss
