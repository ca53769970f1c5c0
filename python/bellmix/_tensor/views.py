"""NumPy, PyTorch, CuPy and JAX arrays as the library's tensors, read and written where they lie."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from bellmix._capi import DTYPES
from bellmix._capi.tensor import ALL_AXES, MAX_RANK, Tensor
from bellmix._input.dlpack import (
    CUDA_MEMORY,
    HOST_MEMORY,
    LEGACY_DEFAULT_STREAM,
    NO_STREAM,
    array_library,
    export,
    is_on_gpu,
    new_like,
)
from bellmix._input.tensors import current_stream, needs_gradient

Axis = int | Sequence[int] | None
Shape = tuple[int, ...]

# A smaller call is over before Ctrl-C could matter, so it is spared a progress callback.
INTERRUPTIBLE = 1 << 22

_CODES = {name: code for code, name in enumerate(DTYPES)}
_NUMPY_CODES = {np.dtype(name): code for name, code in _CODES.items() if name != "bfloat16"}
_DLPACK_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat"}
_PLAIN = (bool, int, float, list, tuple, range)


def dtype_code(dtype: Any, name: str, types: Sequence[str] = DTYPES) -> int:
    """The bmx_dtype of a type's name, or of a type of NumPy's, PyTorch's or ml_dtypes'."""
    text = str(dtype).removeprefix("torch.")
    if text not in _CODES and not str(dtype).startswith("torch."):
        text = np.dtype(dtype).name
    if text not in types:
        raise TypeError(f"{name} is {text}; the supported types are {', '.join(sorted(types))}")
    return _CODES[text]


def check_rank(rank: int, name: str) -> int:
    if rank > MAX_RANK:
        raise ValueError(f"{name} has {rank} axes; the limit is {MAX_RANK}")
    return rank


def axis_list(axis: Axis) -> list[int]:
    """The axes that `axis` names, if it is not None."""
    items = axis if isinstance(axis, (tuple, list, range)) else [axis]
    if any(isinstance(item, bool) or not hasattr(item, "__index__") for item in items):
        raise TypeError(f"axis must be an int, a tuple of ints or None, not {axis!r}")
    if not items:
        raise ValueError("axis must name at least one axis; None means all")
    return [operator.index(item) for item in items]  # type: ignore[arg-type]


def axis_bits(axes: list[int] | None, rank: int = MAX_RANK) -> int:
    """A bmx_axes."""
    if axes is None:
        return ALL_AXES
    for axis in axes:
        if not -rank <= axis < rank:
            raise np.exceptions.AxisError(axis, rank)
        if axes.count(axis) > 1:
            raise ValueError(f"axis {axis} is given twice")
    return sum(1 << axis % 32 for axis in axes)


def reduction(axis: Axis, shape: Shape, keepdims: bool | None) -> tuple[int, Shape]:
    """A bmx_axes, and the shape without those axes. As in PyTorch, a single value has an axis."""
    rank = len(shape)
    axes = None if axis is None else axis_list(axis)
    bits = axis_bits(axes, max(rank, 1))
    if not rank:
        return ALL_AXES, ()
    gone = range(rank) if axes is None else {a % rank for a in axes}
    return bits, tuple(
        1 if a in gone else n for a, n in enumerate(shape) if keepdims or a not in gone
    )


def broadcast_shape(a: Shape, b: Shape) -> Shape:
    try:
        return a if a == b else np.broadcast_shapes(a, b)
    except ValueError:
        raise ValueError(
            f"the shapes of a and b, {tuple(a)} and {tuple(b)}, do not broadcast"
        ) from None


def is_plain(value: object) -> bool:
    """Whether this is a Python number or list, which has no type of its own."""
    return type(value) in _PLAIN


class View:
    """A bmx_tensor, with the array that it points into."""

    def __init__(
        self,
        array: Any,
        name: str,
        *,
        writes: bool = False,
        stream: int = NO_STREAM,
        types: Sequence[str] = DTYPES,
    ) -> None:
        """`stream` is the CUDA stream that must wait for the array's pending work.

        `types` are listed if the library has no type like the array's. It refuses others itself.
        """
        self._types = types
        self.struct = Tensor(strided=True)
        self.device: str | None = None  # the GPU that holds it
        self.library: Any = np if isinstance(array, np.ndarray) else array_library(array) or np
        if self.library is not np:
            self.array = self._take_exported(array, name, writes, stream)
        elif not isinstance(array, np.ndarray) and is_on_gpu(array):
            raise TypeError(f"{name} is on a GPU, so it must be PyTorch's, CuPy's or JAX's")
        else:
            self.array = self._take_numpy(array, name, writes)
        self.shape: tuple[int, ...] = tuple(self.array.shape)
        self.struct.rank = len(self.shape)
        self.struct.shape = self.shape

    @property
    def dtype(self) -> str:
        return DTYPES[int(self.struct.dtype)]

    def _take_numpy(self, given: Any, name: str, writes: bool) -> Any:
        if isinstance(given, np.ma.MaskedArray):
            raise TypeError(f"{name} is a masked array, and its mask would be ignored; fill it")
        if writes and not isinstance(given, np.ndarray):
            raise TypeError(f"{name} must be an array, not {type(given).__name__}")
        array = np.asarray(given)
        if is_plain(given) and array.dtype.kind in "biu":
            array = array.astype(np.float64)
        code = _NUMPY_CODES.get(array.dtype)
        self.struct.dtype = dtype_code(array.dtype, name, self._types) if code is None else code
        check_rank(array.ndim, name)
        size, flags = array.itemsize, array.flags
        if writes and not flags.writeable:
            raise ValueError(f"{name} is read-only")
        if not (flags.aligned and array.dtype.isnative):
            if writes:
                raise ValueError(f"{name} must be aligned, and in this machine's byte order")
            array = array.astype(array.dtype.newbyteorder("="))
        self.struct.data = array.ctypes.data
        self.struct.strides = tuple([step // size for step in array.strides])
        return array

    def _take_exported(self, array: Any, name: str, writes: bool, stream: int) -> Any:
        if self.library.__name__ == "torch" and (array.requires_grad or array.is_neg()):
            if writes and (array.is_neg() or needs_gradient(array)):
                raise ValueError(f"{name} must be a plain tensor that needs no gradient")
            array = array.detach().resolve_neg()
        self._capsule, tensor = export(array, stream)
        kind = f"{_DLPACK_KINDS.get(tensor.type_code)}{tensor.type_bits}"
        self.struct.dtype = (
            _CODES[kind] if kind in _CODES else dtype_code(array.dtype, name, self._types)
        )
        rank = check_rank(tensor.ndim, name)
        self.struct.data = (tensor.data or 0) + tensor.byte_offset
        self.struct.strided = bool(tensor.strides)
        if tensor.strides:
            self.struct.strides = tuple(tensor.strides[:rank])
        if tensor.device_type in CUDA_MEMORY:
            self.device = f"cuda:{tensor.device_id}"
            self.struct.on_device = True
        elif tensor.device_type not in HOST_MEMORY:
            raise TypeError(f"{name} is on {array.device}; arrays must be on the CPU or on CUDA")
        return array

    def new_array(self, shape: tuple[int, ...], dtype: str | None = None) -> Any:
        """An empty row-major array of the same library, on the same device."""
        if self.library is np:
            return np.empty(shape, dtype or self.array.dtype)
        return new_like(self.array, shape, dtype)

    def new_result(self, shape: tuple[int, ...]) -> Any:
        """As `new_array`, but with this one's order in memory if it has that shape."""
        strides = self.struct.strides
        repeats = any(n > 1 and strides[axis] == 0 for axis, n in enumerate(self.shape))
        if shape != self.shape or repeats or self.library.__name__ in ("cupy", "jax"):
            return self.new_array(shape)
        return self.library.empty_like(self.array)

    def mark_written(self) -> None:
        """Raise a tensor's version, so that PyTorch refuses a gradient that needs the old one."""
        if self.library.__name__ == "torch" and not self.array.is_inference():
            self.library.autograd.graph.increment_version(self.array)

    def current_stream(self) -> int | None:
        """The CUDA stream that the array's library is working in. Without one, calls wait."""
        if self.library.__name__ == "jax":
            return None
        if self.library.__name__ == "torch":
            return current_stream(self.library, self.array.get_device())
        stream = self.library.cuda.get_current_stream(self.array.device.id).ptr
        return int(stream) or LEGACY_DEFAULT_STREAM


def writable(out: Any, name: str = "out") -> Any:
    """The caller's array for a result, unless it may not be changed."""
    if getattr(array_library(out), "__name__", None) == "jax":
        raise TypeError(f"{name} is JAX's, whose arrays cannot be changed")
    return out


def plain_view(value: Any, name: str, dtype: str) -> View:
    """A Python number or list in that type. A float may be rounded, but an integer must fit."""
    exact = View(value, name).array
    if dtype == "bfloat16":  # NumPy lacks it: round float32's bits, with ties to even
        bits = np.where(np.isnan(exact), np.nan, exact).astype(np.float32).view(np.uint32)
        view = View(np.asarray((bits + 0x7FFF + (bits >> 16 & 1)) >> 16, np.uint16), name)
        view.struct.dtype = _CODES[dtype]
        return view
    with np.errstate(invalid="ignore"):
        array = exact.astype(dtype)
    if "int" in dtype and not np.array_equal(array, exact):
        raise ValueError(f"{name} holds a value that {dtype} cannot")
    return View(array, name)


def leader(views: dict[str, View], device: str | None) -> View:
    """The view whose library and device results follow: the first on a GPU, or else not NumPy's."""
    if device is not None and not isinstance(device, str):
        raise TypeError(f"device must be a string such as 'cuda:0', or None, not {device!r}")
    name = max(views, key=lambda name: (bool(views[name].device), views[name].library is not np))
    first = views[name]
    for other_name, other in views.items():
        if other.device and (other.device != first.device or other.library is not first.library):
            raise ValueError(
                f"{name} is {first.library.__name__}'s on {first.device}, "
                f"but {other_name} is {other.library.__name__}'s on {other.device}"
            )
    if first.device and device not in (None, "cuda", first.device):
        raise ValueError(f"{name} is on {first.device}, but device={device!r}")
    return first
