"""The short way from small PyTorch tensors to the library.

Describing a tensor through DLPack and ctypes' fields takes many times as long as a small operation
does. Here a bmx_tensor is packed in one step. The functions take only the usual cases, and return
None for the rest, which operations.py then does or refuses. Their callers deal with gradients.
"""

import math
import struct
import sys
from ctypes import byref, sizeof
from functools import lru_cache
from typing import Any

from bellmix._capi import DTYPES, Compute, check_status, lib
from bellmix._capi.tensor import MAX_RANK, Tensor
from bellmix._input.tensors import current_stream, needs_gradient
from bellmix._tensor.views import INTERRUPTIBLE, Axis, broadcast_shape, plain_view, reduction

_SIZE = sizeof(Tensor)
_CODES = {f"torch.{name}": code for code, name in enumerate(DTYPES)}


def _packer(rank: int) -> Any:
    """Takes size, data, rank, the lengths, the strides, strided, on_device and dtype."""
    rest = f"{8 * (MAX_RANK - rank)}x"
    return struct.Struct(f"NP8xN{rank}N{rest}{rank}q{rest}??i8x").pack


_PACKERS = [_packer(rank) for rank in range(MAX_RANK + 1)]

# With no argument types, ctypes passes bytes as a pointer and an int as 32 bits, and does no more.
_FUNCTIONS = {
    name: lib[f"bmx_{name}"]
    for name in ("softmax", "log_softmax", "logsumexp", "squared_difference")
}

_reduction = lru_cache(256, typed=True)(reduction)
_broadcast_shape = lru_cache(256)(broadcast_shape)


@lru_cache(None)
def _code(dtype: Any) -> int:
    return _CODES[str(dtype)]


@lru_cache(256)
def _number(value: float, dtype: Any, name: str) -> tuple[bytes, object]:
    """Its bmx_tensor, and what that points into."""
    view = plain_view(value, name, DTYPES[_code(dtype)])
    return bytes(view.struct), view


@lru_cache(256)
def _on_card(index: int, stream: int) -> Any:
    return byref(Compute(device=f"cuda:{index}".encode(), queue=stream))


def _pack(x: Any) -> bytes:
    shape = x.shape
    rank = len(shape)
    packed: bytes = _PACKERS[rank](
        _SIZE, x.data_ptr(), rank, *shape, *x.stride(), True, x.is_cuda, _code(x.dtype)
    )
    return packed


def _describe(x: Any, torch: Any) -> bytes | None:
    """The bmx_tensor of an ordinary tensor, unless work on it could be long enough for Ctrl-C."""
    if type(x) is not torch.Tensor and type(x) is not torch.nn.Parameter:
        return None
    try:
        if x.is_neg() or not (x.is_cuda or (x.is_cpu and x.numel() < INTERRUPTIBLE)):
            return None
        return _pack(x)
    except (RuntimeError, LookupError):  # no strides or storage; another type; too many axes
        return None


def _run(
    name: str, first: bytes, second: bytes | int, x: Any, shape: Any, out: Any, torch: Any
) -> Any:
    """Call the function on x's device. A new result is like x, or has `shape` if that is given."""
    card = x.get_device()
    if out is None:
        result = torch.empty_like(x) if shape is None else x.new_empty(shape)
        target: bytes | None = _pack(result)
    else:
        result, target = out, _describe(out, torch)
        if not target or out.get_device() != card or needs_gradient(out):
            return None
        if shape is not None and out.shape != shape:
            return None
    compute = None if card < 0 else _on_card(card, current_stream(torch, card))
    if status := _FUNCTIONS[name](first, second, compute, target):
        check_status(status)
    if out is not None and not out.is_inference():
        torch.autograd.graph.increment_version(out)
    return result


def normalize(name: str, x: Any, axis: Axis, out: Any, keepdims: bool | None = None) -> Any:
    """Softmax or its logarithm or, given `keepdims`, logsumexp."""
    torch = sys.modules.get("torch")
    if not torch or not (packed := _describe(x, torch)):
        return None
    if type(axis) is not int and axis is not None:
        bits, reduced = reduction(axis, x.shape, keepdims)
    else:
        bits, reduced = _reduction(axis, x.shape, keepdims)
    return _run(name, packed, bits, x, None if keepdims is None else reduced, out, torch)


def squared_difference(a: Any, b: Any, out: Any) -> Any:
    """Of two tensors on one device, or of a tensor and a number."""
    if not (torch := sys.modules.get("torch")):
        return None
    left, right, x, shape = _describe(a, torch), _describe(b, torch), a, None
    if left and right:
        if a.get_device() != b.get_device():
            return None
        if a.shape != b.shape:
            whole = _broadcast_shape(a.shape, b.shape)
            if a.is_cpu and math.prod(whole) >= INTERRUPTIBLE:
                return None
            x = a if a.shape == whole else b
            shape = None if x.shape == whole else whole
    elif left and type(b) in (int, float):
        right, _kept = _number(b, a.dtype, "b")
    elif right and type(a) in (int, float):
        (left, _kept), x = _number(a, b.dtype, "a"), b
    else:
        return None
    return _run("squared_difference", left, right, x, shape, out, torch)
