"""PyTorch and CuPy arrays in CUDA memory, read and written in place through DLPack."""

import ctypes
import sys
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from typing import Any

import numpy as np

from bellmix._capi import members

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
    return hasattr(array, "__dlpack_device__") and array.__dlpack_device__()[0] in CUDA_MEMORY


def array_library(array: Any) -> Any:
    """The module torch or cupy, if the array is one of theirs."""
    for name, class_name in (("torch", "Tensor"), ("cupy", "ndarray")):
        if name in sys.modules and isinstance(array, getattr(sys.modules[name], class_name)):
            return sys.modules[name]
    return None


def _library(array: Any) -> Any:
    if library := array_library(array):
        return library
    raise TypeError(f"an array on a GPU must be PyTorch's or CuPy's, not {type(array).__name__}")


def _is_torch(array: Any) -> bool:
    return bool(_library(array).__name__ == "torch")


def to_host(array: Any) -> Any:
    """A NumPy copy of an array that is on a GPU; anything else as it is."""
    if not is_on_gpu(array):
        return array
    return array.detach().cpu().numpy() if _is_torch(array) else array.get()


def export(array: Any, stream: int) -> tuple[object, _Tensor]:
    """A capsule, and the description that lasts as long as it does."""
    on_gpu = getattr(array, "is_cuda", True)  # only PyTorch's arrays can be anywhere else
    capsule = array.__dlpack__(stream=stream) if on_gpu else array.__dlpack__()
    return capsule, _open_capsule(capsule, b"dltensor").contents


def gpu_address(array: Any) -> int | None:
    """Where an array's data starts. The caller keeps the array alive."""
    _capsule, tensor = export(array, LEGACY_DEFAULT_STREAM)
    return int(tensor.data + tensor.byte_offset) if tensor.data else None


class GpuMatrix:
    """Rows of float32 or float64 that the library can read. Others are converted on the GPU."""

    def __init__(self, X: Any, min_rows: int) -> None:
        library, self._torch = _library(X), _is_torch(X)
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
        wanted = getattr(library, self.dtype.name)
        X = X.detach().to(wanted) if self._torch else X.astype(wanted, copy=False)
        strides = X.stride() if self._torch else [step // X.itemsize for step in X.strides]
        in_place = strides[1] == 1 and strides[0] >= X.shape[1]
        self.stride: int = strides[0] if in_place else X.shape[1]
        self._array = X if in_place else X.contiguous() if self._torch else X.copy(order="C")
        self.address = gpu_address(self._array)
        self.device = f"cuda:{self._array.__dlpack_device__()[1]}"

    def min(self) -> float:
        return float(self._array.min())

    def new_array(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
        """An empty array of the rows' library, on their device."""
        library = _library(self._array)
        if self._torch:
            return self._array.new_empty(shape, dtype=getattr(library, dtype.name))
        with self._array.device:
            return library.empty(shape, dtype)
