"""PyTorch, CuPy and JAX arrays in CUDA memory, read and written in place through DLPack."""

import ctypes
import sys
from contextlib import AbstractContextManager, nullcontext
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from typing import Any

import numpy as np

from bellmix._capi import members
from bellmix._input.tensors import is_tensor

HOST_MEMORY = (1, 3)  # kDLCPU and kDLCUDAHost
CUDA_MEMORY = (2, 13)  # kDLCUDA and kDLCUDAManaged
# bellmix works in this stream, and has finished when it returns. Exporting an array to it makes it
# wait for the work that PyTorch or CuPy has queued.
LEGACY_DEFAULT_STREAM = 1
NO_STREAM = -1  # export without waiting, for work in PyTorch's or CuPy's own current stream


class _Tensor(ctypes.Structure):
    """A DLTensor, which a DLManagedTensor starts with."""

    _fields_ = members(
        (c_void_p, "data"),
        (c_int32, "device_type device_id ndim"),
        (c_uint8, "type_code type_bits"),
        (c_uint16, "type_lanes"),
        (POINTER(c_int64), "shape strides"),
        (c_uint64, "byte_offset"),
    )


_open_capsule = ctypes.PYFUNCTYPE(POINTER(_Tensor), ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def is_on_gpu(array: Any) -> bool:
    if is_tensor(array) and array.is_cpu:
        return False
    return hasattr(array, "__dlpack_device__") and array.__dlpack_device__()[0] in CUDA_MEMORY


def array_library(array: Any) -> Any:
    """The module torch, cupy or jax, if the array is theirs. On the CPU, JAX's pass for NumPy's."""
    for name, class_name in (("torch", "Tensor"), ("cupy", "ndarray"), ("jax", "Array")):
        if name in sys.modules and isinstance(array, getattr(sys.modules[name], class_name)):
            return sys.modules[name] if name != "jax" or is_on_gpu(array) else None
    return None


def _library(array: Any) -> Any:
    if library := array_library(array):
        return library
    raise TypeError(
        f"an array on a GPU must be PyTorch's, CuPy's or JAX's, not {type(array).__name__}"
    )


def _working_on(array: Any, library: Any) -> AbstractContextManager[object]:
    """Make the array's card the current one, or let JAX keep 64-bit types."""
    guard: AbstractContextManager[object]
    if library.__name__ == "torch":
        guard = library.cuda.device(array.device) if array.is_cuda else nullcontext()
    elif library.__name__ == "cupy":
        guard = library.cuda.Device(array.device.id)
    else:
        guard = (library if hasattr(library, "enable_x64") else library.experimental).enable_x64(
            True
        )
    return guard


def to_host(array: Any) -> Any:
    """A tensor of PyTorch's, or any array on a GPU, as NumPy's; anything else as it is."""
    if isinstance(array, np.ndarray) or not (array_library(array) or is_on_gpu(array)):
        return array
    name = _library(array).__name__
    if name == "torch":
        is_short = array.is_floating_point() and array.element_size() < 4  # as on a GPU
        return (array.detach().float() if is_short else array).numpy(force=True)
    return array.get() if name == "cupy" else np.asarray(array)


def new_like(array: Any, shape: tuple[int, ...], dtype: str | None = None) -> Any:
    """An empty row-major array of the same library and device, and by default the same type."""
    library = _library(array)
    if library.__name__ == "torch":
        return array.new_empty(shape, dtype=dtype and getattr(library, dtype))
    with _working_on(array, library):
        if library.__name__ == "cupy":
            return library.empty(shape, dtype or array.dtype)
        # JAX's arrays never change, but nothing can read this one until it has been filled.
        return library.numpy.empty(shape, dtype or array.dtype, device=array.device)


def row_major(array: Any) -> Any:
    """The array itself if it is dense and row-major, or else such a copy."""
    library = _library(array)
    if library.__name__ == "torch":
        return array.contiguous()
    if library.__name__ == "jax" or array.flags.c_contiguous:
        return array
    with _working_on(array, library):
        return array.copy(order="C")


def export(array: Any, stream: int) -> tuple[object, _Tensor]:
    """A capsule, and the description that lasts as long as it does."""
    library = _library(array)
    if library.__name__ == "jax":  # it has no current stream to follow
        capsule = array.block_until_ready().__dlpack__()
    elif getattr(array, "is_cuda", True):
        with _working_on(array, library):
            capsule = array.__dlpack__(stream=stream)
    else:
        capsule = array.__dlpack__()
    tensor = _open_capsule(capsule, b"dltensor").contents
    if library.__name__ == "cupy":  # it exports a negative stride as if it were unsigned
        for axis, step in enumerate(array.strides):
            tensor.strides[axis] = step // array.itemsize
    return capsule, tensor


def exported_address(array: Any) -> int | None:
    """Where an array's data starts. The caller keeps the array alive."""
    if is_tensor(array) and array.is_cpu:
        return int(array.data_ptr())
    _capsule, tensor = export(array, LEGACY_DEFAULT_STREAM)
    return int(tensor.data + tensor.byte_offset) if tensor.data else None


class GpuMatrix:
    """Rows of float32 or float64 that the library can read. Others are converted on the GPU."""

    def __init__(self, X: Any, min_rows: int) -> None:
        library = _library(X)
        if X.ndim != 2 or X.shape[0] < min_rows or X.shape[1] < 1:
            raise ValueError(
                f"X must be a 2D array of at least {min_rows} row(s) and 1 column, "
                f"but its shape is {tuple(X.shape)}"
            )
        kind = str(X.dtype).removeprefix("torch.")
        if "complex" in kind:
            raise ValueError("Complex data not supported")
        self.dtype = np.dtype(np.float32 if "float" in kind and kind != "float64" else np.float64)
        self.shape: tuple[int, int] = (X.shape[0], X.shape[1])
        with _working_on(X, library):
            if library.__name__ == "torch":
                X = X.detach().resolve_neg().to(getattr(library, self.dtype.name))
            else:
                X = X.astype(self.dtype, copy=False)
            _capsule, tensor = export(X, NO_STREAM)
            strides = tensor.strides[:2] if tensor.strides else (X.shape[1], 1)
            in_place = strides[1] == 1 and strides[0] >= X.shape[1]
            self.stride: int = strides[0] if in_place else X.shape[1]
            self._array = X if in_place else row_major(X)
        self.address = exported_address(self._array)
        self.device = f"cuda:{self._array.__dlpack_device__()[1]}"

    def extremes(self) -> Any:
        """Each column's least and greatest value, or NaN if it has one: (2, d), on the host."""
        X, library = self._array, _library(self._array)
        with _working_on(X, library):
            ends = (X.amin(0), X.amax(0)) if library.__name__ == "torch" else (X.min(0), X.max(0))
            return np.array([to_host(end) for end in ends])

    def columns(self, indices: list[int]) -> Any:
        """A copy of some columns, on the host."""
        with _working_on(self._array, _library(self._array)):
            return to_host(self._array[:, indices])

    def new_array(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
        """An empty array of the rows' library, on their device."""
        return new_like(self._array, shape, dtype.name)
