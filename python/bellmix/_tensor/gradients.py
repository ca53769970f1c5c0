"""The tensor operations as PyTorch's autograd functions.

Each takes first the operation itself, as a function of its arrays. Below, g is the gradient of the
result y, and sums are over a group. The formulas are differentiable in turn.
"""

from functools import cache
from typing import Any

import numpy as np
import torch

from bellmix._input.tensors import in_transform
from bellmix._tensor.views import Axis, axis_list, reduction


@cache
def _in_one_step(function: Any) -> Any:
    """The same function, with `setup_context` inside `forward`."""

    def forward(ctx: Any, *inputs: Any) -> Any:
        output = function.forward(*inputs)
        function.setup_context(ctx, inputs, output)
        return output

    methods = {"forward": staticmethod(forward), "backward": staticmethod(function.backward)}
    return type(function.__name__, (torch.autograd.Function,), methods)


def apply(function: Any, *inputs: Any) -> Any:
    """Only torch.func needs `setup_context` apart, which doubles the time of a small call."""
    return (function if in_transform() else _in_one_step(function)).apply(*inputs)


def _widened(tensor: Any) -> Any:
    """16-bit floats are computed in float32, as they are forwards."""
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))


def _axes(axis: Axis, x: Any) -> list[int]:
    return (
        list(range(x.ndim)) if axis is None or not x.ndim else [a % x.ndim for a in axis_list(axis)]
    )


class _Normalization(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(operation: Any, x: Any, axis: Axis) -> Any:
        return operation(x.detach())

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.axis = inputs[2]
        ctx.save_for_backward(output)


class Softmax(_Normalization):
    """dx = y (g - sum(g y))."""

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> Any:
        y, g = _widened(*ctx.saved_tensors), _widened(gradient)
        return None, y * (g - (g * y).sum(_axes(ctx.axis, y), keepdim=True)), None


class LogSoftmax(_Normalization):
    """dx = g - exp(y) sum(g)."""

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> Any:
        y, g = _widened(*ctx.saved_tensors), _widened(gradient)
        return None, g - y.exp() * g.sum(_axes(ctx.axis, y), keepdim=True), None


class LogSumExp(torch.autograd.Function):  # type: ignore[misc]
    """dx = g softmax(x). Unlike exp(x - y), that is accurate where y is large."""

    @staticmethod
    def forward(operation: Any, x: Any, axis: Axis, softmax: Any) -> Any:
        return operation(x.detach())

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        _, x, ctx.axis, ctx.softmax = inputs
        ctx.save_for_backward(x)

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> Any:
        (x,) = ctx.saved_tensors
        _, kept_shape = reduction(ctx.axis, x.shape, True)
        return None, gradient.reshape(kept_shape) * ctx.softmax(x), None, None


class SquaredDifference(torch.autograd.Function):  # type: ignore[misc]
    """da = 2 (a - b) g = -db, summed over the axes that each was broadcast along."""

    @staticmethod
    def forward(operation: Any, a: Any, b: Any) -> Any:
        return operation(*(x.detach() if torch.is_tensor(x) else x for x in (a, b)))

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.save_for_backward(
            *(
                x if torch.is_tensor(x) else output.new_tensor(np.array(x, float))
                for x in inputs[1:]
            )
        )

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> Any:
        a, b = operands = ctx.saved_tensors
        da = 2 * (_widened(a).to(gradient.device) - _widened(b).to(gradient.device)) * gradient
        return None, *(
            (sign * da).sum_to_size(x.shape).to(x) if is_needed else None
            for sign, x, is_needed in zip((1, -1), operands, ctx.needs_input_grad[1:], strict=True)
        )
