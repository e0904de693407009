"""The losses of `sower.torch`, for JAX. They work under jit, grad, jvp and vmap.

The library runs as a callback on the host, and what vmap gathers goes to it as one batch. Bad input
is then found when the callback runs, and comes as JAX's runtime error with the library's message.
Second derivatives are refused, and so are those in epsilon and the other numbers.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_derivatives import SymbolicZero

from sower._loss_functions import Losses
from sower._losses import NO_SECOND_DERIVATIVES, Loss, Request, is_listed

__all__ = ["barycenter_loss", "divergence_loss", "estimate_loss", "transport_loss"]


@dataclass(frozen=True, eq=False)
class _Callback:
    """Its operands are the inputs and then the numbers, or None. All have equally many leading
    axes, which broadcast, and then `axes` of their own."""

    loss: Loss
    names: Sequence[str]
    axes: Sequence[int]
    inputs: int
    dtype: Any

    def _leading(self, operands: Sequence[Any]) -> tuple[int, ...]:
        both = zip(operands, self.axes, strict=True)
        return np.broadcast_shapes(
            *(one.shape[: one.ndim - own] for one, own in both if one is not None)
        )

    def _on_host(self, needed: Sequence[bool], *operands: Any) -> list[Any]:
        leading = self._leading(operands)
        arrays: list[Any] = [
            None if one is None else np.broadcast_to(one, leading + one.shape[len(leading) :])
            for one in operands
        ]
        members, numbers = [], []
        for index in np.ndindex(leading):
            own = [None if array is None else array[index] for array in arrays]
            members.append(own[: self.inputs])
            named = zip(self.names[self.inputs :], own[self.inputs :], strict=True)
            numbers.append({name: None if one is None else float(one) for name, one in named})
        settings = [self._with_theta(own) for own in numbers]
        if leading:
            terms = self.loss.many(members, settings)
        else:
            terms = [self.loss.one(members[0], settings[0])]
        parts = [term.gradients(needed) for term in terms if any(needed)]
        return [
            np.array([term.value for term in terms], self.dtype).reshape(leading),
            *(
                np.array([part[k] for part in parts], self.dtype).reshape(np.shape(arrays[k]))
                for k, wanted in enumerate(needed)
                if wanted
            ),
        ]

    @staticmethod
    def _with_theta(numbers: dict[str, Any]) -> dict[str, Any]:
        theta = [numbers.pop(name) for name in list(numbers) if name.startswith("theta")]
        return numbers | {"theta": theta} if theta else numbers

    def __call__(self, needed: Sequence[bool], *operands: Any) -> Any:
        """The values, and then the gradients that are needed."""
        leading = self._leading(operands)
        cores = [operands[k].shape[len(leading) :] for k, wanted in enumerate(needed) if wanted]
        forms = [jax.ShapeDtypeStruct(leading + core, self.dtype) for core in [(), *cores]]
        work = partial(self._on_host, needed)
        return jax.pure_callback(work, forms, *operands, vmap_method="expand_dims")


def _value(callback: _Callback, *operands: Any) -> Any:
    return callback((), *operands)[0]


def _with_gradients(callback: _Callback, needed: tuple[bool, ...], *operands: Any) -> Any:
    return callback(needed, *operands)


def _refuse_second_derivatives(*_arguments: Any) -> Any:
    raise NotImplementedError(NO_SECOND_DERIVATIVES)


def _value_and_tangent(callback: _Callback, operands: Any, tangents: Any) -> tuple[Any, Any]:
    moving = [one is not None and not isinstance(one, SymbolicZero) for one in tangents]
    for name, moves in list(zip(callback.names, moving, strict=True))[callback.inputs :]:
        if moves:
            raise ValueError(f"the loss has no derivative in {name}; use jax.lax.stop_gradient")
    value, *gradients = _once_differentiable(callback, tuple(moving[: callback.inputs]), *operands)
    ways = [tangent for tangent, moves in zip(tangents, moving, strict=True) if moves]
    changes = (
        (gradient * way).sum(tuple(range(value.ndim, way.ndim)))
        for gradient, way in zip(gradients, ways, strict=True)
    )
    return value, sum(changes, jnp.zeros_like(value))


_once_differentiable = jax.custom_jvp(_with_gradients, nondiff_argnums=(0, 1))
_once_differentiable.defjvp(_refuse_second_derivatives)
_differentiable = jax.custom_jvp(_value, nondiff_argnums=(0,))
_differentiable.defjvp(_value_and_tangent, symbolic_zeros=True)


def _operand(given: Any, axes: int, batched: bool, in_batch: bool) -> Any:
    """Floats or doubles, with exactly those axes after the batch's."""
    if given is None:
        return None
    array = jnp.asarray(given)
    if jnp.iscomplexobj(array):
        raise ValueError(f"an input holds {array.dtype}; it must hold real numbers")
    if array.dtype not in (jnp.float32, jnp.float64):
        array = array.astype(jnp.float32 if jnp.issubdtype(array.dtype, jnp.floating) else float)
    own = array.ndim - batched
    if (own, axes) == (1, 2):
        array = array[..., None]
    elif (own, axes) == (2, 1) and array.shape[-1] == 1:
        array = array[..., 0]
    elif own != axes:
        raise ValueError(f"an input has shape {array.shape}; it needs {axes} axes, or one more")
    return array[None] if in_batch and not batched else array


def _evaluate(request: Request) -> Any:
    in_batch = request.count() is not None
    options, numbers = dict(request.loss.options), dict(request.numbers)
    if (theta := options.pop("theta", None)) is not None:
        numbers |= {f"theta[{k}]": share for k, share in enumerate(theta)}
    operands = [
        _operand(given.array, given.axes, batched, in_batch)
        for given, batched in zip(request.inputs, request.batched(), strict=True)
    ]
    dtype = jnp.result_type(*(one for one in operands if one is not None), jnp.float32)
    operands += [
        _operand(
            value
            if np.ndim(value) == 0 or is_listed(value)
            else jnp.reshape(jnp.asarray(value), ()),
            0,
            is_listed(value),
            in_batch,
        )
        for value in numbers.values()
    ]
    callback = _Callback(
        replace(request.loss, options=options),
        [given.name for given in request.inputs] + list(numbers),
        [given.axes for given in request.inputs] + [0] * len(numbers),
        len(request.inputs),
        dtype,
    )
    return _differentiable(callback, *operands)


_LOSSES = Losses(_evaluate)
barycenter_loss = _LOSSES.barycenter_loss
divergence_loss = _LOSSES.divergence_loss
estimate_loss = _LOSSES.estimate_loss
transport_loss = _LOSSES.transport_loss
