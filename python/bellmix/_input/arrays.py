"""The caller's arrays as the library takes them, and the arrays that it fills."""

import ctypes
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from sklearn import config_context
from sklearn.utils import check_array

from bellmix import _capi
from bellmix._capi import Compute
from bellmix._capi.computation import Computation, Listener
from bellmix._input.dlpack import GpuMatrix, exported_address, is_on_gpu, to_host
from bellmix._input.errors import Errors, choose_errors, lower_triangles
from bellmix._input.tensors import as_tensor, is_tensor

Float64Array = NDArray[np.float64]
FloatArray = NDArray[np.floating[Any]]
IndexArray = NDArray[np.int64]

_DTYPE_CODES: dict[np.dtype[Any], int] = {
    np.dtype(name): _capi.DTYPES.index(name) for name in ("float64", "float32")
}


def address(array: NDArray[Any] | None) -> int | None:
    """Where an array's data starts. The caller keeps the array alive."""
    if array is None:
        return None
    return array.ctypes.data if isinstance(array, np.ndarray) else exported_address(array)


def copy_from(pointer: int, shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Copy an array that the library owns."""
    array = np.empty(shape, dtype)
    ctypes.memmove(array.ctypes.data, pointer, array.nbytes)
    return array


def _nat_as_nan(floats: NDArray[Any], source: Any) -> NDArray[Any]:
    """NumPy converts NaT, the missing time, to the least int64. Only NaT differs from itself."""
    is_nat = np.asarray(floats == -(2.0**63))
    if not is_nat.any():
        return floats
    suspects = np.asarray(source)[is_nat]
    is_nat[is_nat.copy()] = suspects != suspects
    return np.where(is_nat, np.nan, floats)


def as_doubles(values: ArrayLike, name: str, shape: tuple[int, ...] | None = None) -> Float64Array:
    """Convert to C-ordered float64, naming the argument in any error."""
    try:
        given = np.asarray(to_host(values))
        if given.dtype.kind == "c":
            raise ValueError("it is complex")
        array = np.asarray(given, dtype=np.float64, order="C")
        if given.dtype.kind in "mMO":
            array = _nat_as_nan(array, given)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name} must be an array of real numbers: {error}") from None
    if shape is not None and array.shape != shape:
        raise ValueError(f"{name} must have the shape {shape}, not {array.shape}")
    return array if array.flags.aligned else array.copy()


def as_integers(values: ArrayLike, dtype: type[np.integer[Any]], name: str) -> NDArray[Any]:
    """Convert to a C-ordered array of that type, refusing what it would not hold exactly."""
    if is_on_gpu(values):
        raise TypeError(f"{name} is on a GPU, but this runs on the CPU")
    array, limits = np.asarray(values), np.iinfo(dtype)
    if array.size and not np.can_cast(array.dtype, dtype):
        if array.dtype.kind not in "iu":
            raise TypeError(f"{name} must be integers that fit {limits.dtype}, not {array.dtype}")
        for extreme in (int(array.min()), int(array.max())):
            if not limits.min <= extreme <= limits.max:
                raise ValueError(f"{name} has the value {extreme}, beyond {limits.dtype}")
    return np.require(array, dtype, ["C", "A"])


def is_known(value: Any) -> bool:
    """Whether a class is there. NaN and NaT differ from themselves, and pandas' NA does not say."""
    same = value == value
    return value is not None and isinstance(same, bool | np.bool_) and bool(same)


def is_bare(X: object) -> bool:
    """Whether X is a NumPy array and no more, so that it has no column names."""
    return type(X) is np.ndarray or type(X) is np.memmap


def _as_matrix(X: Any, min_rows: int) -> FloatArray:
    if is_bare(X) and X.ndim == 2 and X.dtype in _DTYPE_CODES and X.size and len(X) >= min_rows:
        matrix: FloatArray = X
        return matrix
    if isinstance(X, np.ma.MaskedArray):  # check_array would take what lies under the mask
        X = np.where(X.mask, np.nan, X.data) if X.mask.any() else X.data
    # The library looks for NaN and infinity itself, and names the row and column.
    with config_context(array_api_dispatch=False):
        matrix = check_array(
            X,
            dtype=list(_DTYPE_CODES),
            order="C",
            ensure_all_finite=False,
            ensure_min_samples=min_rows,
            input_name="X",
        )
    return _nat_as_nan(matrix, X)


def _row_stride(matrix: FloatArray) -> int | None:
    """Elements from one row to the next, or None if the library cannot read the rows in place."""
    if not matrix.flags.aligned:
        return None
    if matrix.flags.c_contiguous:
        return int(matrix.shape[1])
    stride = matrix.strides[0] // matrix.itemsize
    return stride if matrix.strides[1] == matrix.itemsize and stride >= matrix.shape[1] else None


class Rows:
    """A bmx_rows, with the arrays that it points into."""

    def __init__(
        self,
        X: ArrayLike,
        sample_weight: ArrayLike | None = None,
        min_rows: int = 1,
        missing: str | None = None,
    ) -> None:
        """`missing` is None where the caller has no such argument."""
        self.missing = missing
        self._matrix: FloatArray | GpuMatrix
        self.device: str | None = None  # the GPU that holds the rows
        self._gives_tensors = is_tensor(X)
        if not is_bare(X) and is_on_gpu(X):
            self._matrix = on_gpu = GpuMatrix(X, min_rows)
            self.device, data, stride = on_gpu.device, on_gpu.address, on_gpu.stride
        else:
            matrix = _as_matrix(X if is_bare(X) else to_host(X), min_rows)
            stride = _row_stride(matrix) or 0
            self._matrix = matrix if stride else matrix.copy()
            data = address(self._matrix)
        self.n_rows, self.n_columns = self._matrix.shape
        self._weights = None if sample_weight is None else self._as_weights(sample_weight)
        self.struct = _capi.Rows(
            data=data,
            dtype=_DTYPE_CODES[self._matrix.dtype],
            n_rows=self.n_rows,
            n_columns=self.n_columns,
            stride=stride,
            weights=address(self._weights),
            on_device=self.device is not None,
            missing=_capi.MISSING.index(missing or "error"),
        )

    def _as_weights(self, sample_weight: ArrayLike) -> Float64Array:
        if np.isscalar(sample_weight):
            sample_weight = np.full(self.n_rows, sample_weight)
        return as_doubles(sample_weight, "sample_weight", (self.n_rows,))

    def add_errors(self, given: Errors) -> None:
        if not (chosen := choose_errors(given, self.n_rows, self.n_columns)):
            return
        kind, name, shape = chosen
        values = as_doubles(dict(given)[name], name, shape)  # type: ignore[arg-type]
        values = lower_triangles(values) if values.ndim == 3 else values
        self._errors = np.ascontiguousarray(values, self._matrix.dtype)
        self.struct.error_kind, self.struct.errors = kind, address(self._errors)

    def has_errors(self) -> bool:
        return bool(self.struct.error_kind)

    def null_state(self) -> Float64Array:
        """What bmx_find_nulls keeps of each column, once it has seen these rows."""
        state, nulls = np.zeros((self.n_columns, _capi.NULL_STATE)), np.empty(self.n_columns)
        if not isinstance(self._matrix, GpuMatrix):
            _capi.lib.bmx_find_nulls(self.struct, address(state), address(nulls))
        elif self.n_rows and (columns := self._may_hold_nulls(self._matrix)):
            state[columns] = Rows(self._matrix.columns(columns), self._weights).null_state()
        return state

    def _may_hold_nulls(self, on_gpu: GpuMatrix) -> list[int]:
        """The columns to copy to the host: those with a NaN, or an extreme that is a code."""
        if self._weights is not None and not self._weights.all():
            return list(range(self.n_columns))  # the extremes may be rows that do not count
        extremes, nulls = on_gpu.extremes(), np.empty(self.n_columns)
        beside_zero = Rows(np.vstack([extremes, np.zeros(self.n_columns)]))
        _capi.lib.bmx_find_nulls(beside_zero.struct, None, address(nulls))
        return list(np.flatnonzero((nulls != 0) | ~np.isfinite(extremes).all(axis=0)).tolist())

    def checked(self) -> tuple[FloatArray, Float64Array]:
        """The matrix, which must be on the host, and its weights. Refuses what a fit would."""
        matrix = self._matrix
        assert not isinstance(matrix, GpuMatrix)
        weights = np.ones(self.n_rows) if self._weights is None else self._weights
        if len(bad := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))):
            raise ValueError(f"the weight of row {bad[0]} must be finite and not negative")
        faults = np.isinf(matrix) if self.missing == "marginalize" else ~np.isfinite(matrix)
        if faults.any():
            row, column = np.argwhere(faults)[0]
            value = "NaN" if np.isnan(matrix[row, column]) else "infinity"
            raise ValueError(f"X has {value} in row {row}, column {column}")
        return matrix, weights

    def refuse_chunks(self, name: str) -> None:
        """Raise if the rows are not all in this process, as `name` needs."""

    def labels(self, values: ArrayLike, name: str) -> Any:
        """A whole number for each row, as a C array."""
        self.refuse_chunks(name)
        if any(isinstance(value, str) for value in np.ravel(to_host(values))[:100]):
            raise ValueError(
                f"{name} must be components' numbers, not text; pandas.factorize gives them"
            )
        labels = as_doubles(values, name, (self.n_rows,))
        if len(bad := np.flatnonzero((labels != labels.round()) | (np.abs(labels) > 2**31))):
            raise ValueError(
                f"{name} must be components' numbers, or -1 if unknown, but row {bad[0]} has "
                f"{labels[bad[0]]}"
            )
        return (ctypes.c_int64 * len(labels)).from_buffer(labels.astype(np.int64).data)

    def total_weight(self) -> float:
        return float(self.n_rows if self._weights is None else self._weights.sum())

    @contextmanager
    def computation(
        self, device: str | None, n_threads: int | None, listener: Listener | None = None
    ) -> Iterator[Compute]:
        """Give the bmx_compute for a call on these rows. A GPU that holds them does the work."""
        if self.device and device not in (None, "cuda", self.device):
            raise ValueError(f"X is on {self.device}, but device={device!r}")
        try:
            with Computation(self.device or device, n_threads, listener) as compute:
                yield compute
        except ValueError as error:
            if self.missing == "error" and self.n_rows and self._holds_nan():
                error.args = (
                    f'{error}; to take NaN as a missing value, pass missing="marginalize"',
                )
            raise

    def _holds_nan(self) -> bool:
        matrix = self._matrix
        return math.isnan((matrix.extremes() if isinstance(matrix, GpuMatrix) else matrix).min())

    def new_result(self, *columns: int, dtype: DTypeLike | None = None) -> NDArray[Any]:
        """An array or a tensor with an entry for each row, by default of the rows' float type."""
        new = self._matrix.new_array if isinstance(self._matrix, GpuMatrix) else np.empty
        result = new((self.n_rows, *columns), np.dtype(dtype or self._matrix.dtype))
        if self._gives_tensors and not self.device:
            result = as_tensor(result)
        return result
