"""PyTorch's tensors: knowing one without importing PyTorch, and giving results back as one."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any, Protocol, TypeVar, cast

from numpy.typing import NDArray


class _Tensor(Protocol):
    """What tells a tensor from an array, for a type checker that may not have PyTorch."""

    def data_ptr(self) -> int: ...


AnyTensor = TypeVar("AnyTensor", bound=_Tensor)
_Function = TypeVar("_Function", bound=Callable[..., Any])


def is_tensor(array: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(array, torch.Tensor)


def needs_gradient(array: Any) -> bool:
    """Whether PyTorch is following this array, in backward or in forward mode."""
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(array, torch.Tensor):
        return False
    if array.requires_grad and torch.is_grad_enabled():
        return True
    return torch.autograd.forward_ad.unpack_dual(array).tangent is not None


def in_transform() -> bool:
    """Whether a transform of torch.func may be at work. PyTorch must have been imported."""
    is_active = getattr(sys.modules["torch"]._C, "_are_functorch_transforms_active", None)
    return is_active is None or bool(is_active())


def uncompiled(function: _Function) -> _Function:
    """Keep torch.compile out of a function. It cannot see what a pointer needs to be kept alive."""

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        compiler: Any = sys.modules.get("torch.compiler")
        if hasattr(compiler, "is_compiling") and compiler.is_compiling():
            return compiler.disable(function)(*arguments, **keywords)
        return function(*arguments, **keywords)

    return cast(_Function, call)


def current_stream(torch: Any, card: int) -> int:
    """PyTorch's CUDA stream on a card, as a bmx_compute's queue."""
    # Triton asks in this way too. The public way makes an object, and takes microseconds.
    raw = getattr(torch._C, "_cuda_getCurrentRawStream", None)
    stream: int = raw(card) if raw else torch.cuda.current_stream(card).cuda_stream
    return stream or 1  # a null queue would mean none, so: cudaStreamLegacy


def as_tensor(result: NDArray[Any]) -> Any:
    """The same memory, as a tensor."""
    return sys.modules["torch"].from_numpy(result)


def like_input(result: NDArray[Any], given: Any) -> NDArray[Any]:
    """A finished result, as a tensor on the device of `given` if that is a tensor."""
    like: NDArray[Any] = as_tensor(result).to(given.device) if is_tensor(given) else result
    return like
