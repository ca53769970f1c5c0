"""Softmax and its relatives, and squared difference."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from bellmix._capi import Compute, c_string, lib
from bellmix._capi.computation import Computation
from bellmix._input.arguments import check_threads
from bellmix._input.tensors import needs_gradient, uncompiled
from bellmix._tensor import small
from bellmix._tensor.views import (
    INTERRUPTIBLE,
    Axis,
    View,
    broadcast_shape,
    is_plain,
    leader,
    plain_view,
    reduction,
    writable,
)

_FLOATS = ("float16", "bfloat16", "float32", "float64")


def _call(
    function: Any,
    inputs: dict[str, View],
    arguments: tuple[Any, ...],
    out: View,
    device: str | None,
    n_threads: int | None,
) -> None:
    views = {**inputs, "out": out}
    first = leader(views, device)
    threads = check_threads(n_threads)
    if first.device or all(math.prod(view.shape) < INTERRUPTIBLE for view in views.values()):
        compute = Compute(n_threads=threads)
        if first.device:
            compute.device, compute.queue = first.device.encode(), first.current_stream()
        elif device is not None:
            compute.device = c_string(device)
        function(*arguments, compute, out.struct)
        out.mark_written()
    else:
        out.mark_written()  # first, since Ctrl-C leaves it partly written
        with Computation(device, threads) as compute:
            function(*arguments, compute, out.struct)


def _with_gradient(name: str, operation: Any, out: Any, *arguments: Any) -> Any:
    """Call an operation, which takes only its arrays, through its class in gradients.py."""
    if out is not None:
        raise ValueError("out cannot take a result that needs a gradient; drop it, or detach()")
    from bellmix._tensor import gradients  # not sooner: PyTorch is optional

    return gradients.apply(getattr(gradients, name), operation, *arguments)


def _normalize(
    name: str, x: Any, axis: Axis, out: Any, device: str | None, n_threads: int | None
) -> Any:
    is_usual = device is None and n_threads is None
    if is_usual and (result := small.normalize(name, x, axis, out)) is not None:
        return result
    view = View(x, "x", types=_FLOATS)
    bits, _ = reduction(axis, view.shape, True)
    result = view.new_result(view.shape) if out is None else writable(out)
    _call(
        getattr(lib, f"bmx_{name}"),
        {"x": view},
        (view.struct, bits),
        View(result, "out", writes=True),
        device,
        n_threads,
    )
    return result


@uncompiled
def softmax(
    x: Any,
    axis: Axis = -1,
    out: Any = None,
    device: str | None = None,
    *,
    n_threads: int | None = None,
) -> Any:
    """Return exp(x) divided by its sum along `axis`: an int, a tuple, or None for all axes.

    `x` is a NumPy, PyTorch or CuPy array of float16, bfloat16, float32 or float64, and the result
    is of the same kind. `out` receives it, and may be `x`. `device=None` works where `x` is.
    A NaN, a +inf or nothing but -inf makes its whole group NaN. PyTorch's gradients are carried.
    """
    if needs_gradient(x):
        operation = partial(softmax, axis=axis, device=device, n_threads=n_threads)
        return _with_gradient("Softmax", operation, out, x, axis)
    return _normalize("softmax", x, axis, out, device, n_threads)


@uncompiled
def log_softmax(
    x: Any,
    axis: Axis = -1,
    out: Any = None,
    device: str | None = None,
    *,
    n_threads: int | None = None,
) -> Any:
    """Return the logarithm of `softmax`, which stays accurate where that underflows."""
    if needs_gradient(x):
        operation = partial(log_softmax, axis=axis, device=device, n_threads=n_threads)
        return _with_gradient("LogSoftmax", operation, out, x, axis)
    return _normalize("log_softmax", x, axis, out, device, n_threads)


@uncompiled
def logsumexp(
    x: Any,
    axis: Axis = -1,
    out: Any = None,
    device: str | None = None,
    *,
    keepdims: bool = False,
    n_threads: int | None = None,
) -> Any:
    """Return log(sum(exp(x))) along `axis`. The arguments are those of `softmax`.

    `keepdims` leaves those axes in the result, with length 1. An empty group gives -inf.
    """
    if needs_gradient(x):
        where: dict[str, Any] = {"axis": axis, "device": device, "n_threads": n_threads}
        operation = partial(logsumexp, keepdims=keepdims, **where)
        return _with_gradient("LogSumExp", operation, out, x, axis, partial(softmax, **where))
    is_usual = device is None and n_threads is None
    if (
        is_usual
        and (result := small.normalize("logsumexp", x, axis, out, bool(keepdims))) is not None
    ):
        return result
    view = View(x, "x", types=_FLOATS)
    bits, shape = reduction(axis, view.shape, keepdims)
    result = view.new_array(shape) if out is None else writable(out)
    target = View(result, "out", writes=True)
    if target.shape != shape:
        raise ValueError(f"out has the shape {target.shape}, but must have the shape {shape}")
    _call(lib.bmx_logsumexp, {"x": view}, (view.struct, bits), target, device, n_threads)
    return result[()] if out is None and view.library is np and not shape else result


def _three(values: Sequence[Any] | None, name: str, default: Any) -> Sequence[Any]:
    if values is not None and (not hasattr(values, "__len__") or len(values) != 3):
        raise ValueError(f"{name} must hold three values: those of a, b and the result")
    return [default] * 3 if values is None else values


@uncompiled
def squared_difference(
    a: Any,
    b: Any,
    out: Any = None,
    device: str | None = None,
    *,
    scales: Sequence[float] | None = None,
    zero_points: Sequence[int] | None = None,
    n_threads: int | None = None,
) -> Any:
    """Return (a - b) ** 2, broadcast as in NumPy. Integers saturate.

    `a` and `b` have one type: a float, or an integer of up to 32 bits. A Python number or list
    takes the other's type. For quantised uint8, int8 or int16, where q stands for scale * (q - zero
    point), give `scales` and `zero_points` for `a`, `b` and the result.
    """
    is_real = scales is None and zero_points is None
    if is_real and (needs_gradient(a) or needs_gradient(b)):
        operation = partial(squared_difference, device=device, n_threads=n_threads)
        return _with_gradient("SquaredDifference", operation, out, a, b)
    is_usual = is_real and device is None and n_threads is None
    if is_usual and (result := small.squared_difference(a, b, out)) is not None:
        return result
    if is_plain(a) and not is_plain(b):
        right = View(b, "b")
        left = plain_view(a, "a", right.dtype)
    else:
        left = View(a, "a")
        right = plain_view(b, "b", left.dtype) if is_plain(b) else View(b, "b")
    inputs = {"a": left, "b": right}
    result = writable(out)
    if out is None:
        shape = broadcast_shape(left.shape, right.shape)
        follows_b = is_plain(a) or (left.shape != shape and not is_plain(b))
        result = leader({"b": right, "a": left} if follows_b else inputs, device).new_result(shape)
    target = View(result, "out", writes=True)
    if not is_real:
        levels = zip(
            _three(scales, "scales", None), _three(zero_points, "zero_points", 0), strict=True
        )
        for (name, view), level in zip({**inputs, "out": target}.items(), levels, strict=True):
            view.struct.quantize(*level, name)
    _call(
        lib.bmx_squared_difference, inputs, (left.struct, right.struct), target, device, n_threads
    )
    return result
