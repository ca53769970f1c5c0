"""Piecewise-linear tables from int32 to int16, in Intel GNA's format, with their true error."""

import ctypes
from operator import index
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from bellmix._capi import Handle, Owner, lib
from bellmix._capi.computation import Computation
from bellmix._capi.fixed import NO_LIMIT, PwlError, PwlOptions, Region
from bellmix._input.arguments import check_count, check_threads
from bellmix._input.arrays import Float64Array, address, as_doubles, as_integers
from bellmix.pwl._target import Function, Range, TargetScope, as_number

__all__ = ["Design", "Error", "Table", "design", "encode", "reference"]

_SEGMENT = np.dtype([("x_base", "<i4"), ("y_base", "<i2"), ("slope", "<i2")])

_Span = tuple[int, int] | None


class Error(NamedTuple):
    """A table's error over every integer input in the domain, in the function's units."""

    max_error: float
    max_error_percent: float
    worst_input: int
    lowest: float  # the extremes of table - function
    highest: float


def _as_error(found: PwlError) -> Error:
    return Error(*(getattr(found, name) for name in Error._fields))


def _bytes_of(handle: Handle) -> bytes:
    segments, count = ctypes.c_void_p(), ctypes.c_size_t()
    lib.bmx_pwl_segments(handle, segments, count)
    return ctypes.string_at(segments, count.value * _SEGMENT.itemsize)


def _take_bytes(handle: Handle) -> bytes:
    """The segments of a table, which this frees."""
    try:
        return _bytes_of(handle)
    finally:
        lib.bmx_pwl_free(handle)


def _as_scales(scale_in: float, scale_out: float) -> Range:
    return as_number(scale_in, "scale_in"), as_number(scale_out, "scale_out")


def _output(x: NDArray[Any], out: NDArray[Any] | None, dtype: DTypeLike) -> NDArray[Any]:
    if out is None:
        return np.zeros(x.shape, dtype)
    if not isinstance(out, np.ndarray) or out.dtype != dtype or out.shape != x.shape:
        raise ValueError(f"out must be an array of {np.dtype(dtype)} with the shape {x.shape}")
    if not (out.flags.c_contiguous and out.flags.aligned and out.flags.writeable):
        raise ValueError("out must be writeable, aligned and C-contiguous")
    return out


def _region(shape: tuple[int, ...], rows: _Span, columns: _Span) -> Region:
    if rows is None and columns is None:
        shape = (1, int(np.prod(shape)))
    if len(shape) != 2:
        raise ValueError(f"rows and columns need x to have two dimensions, not {len(shape)}")
    ends: list[int] = []
    for name, span, count in (("rows", rows, shape[0]), ("columns", columns, shape[1])):
        pair = (0, count - 1) if span is None else span
        if not isinstance(pair, (tuple, list)) or len(pair) != 2:
            raise TypeError(f"{name} must be (first, last), both included, not {span!r}")
        if not 0 <= index(pair[0]) <= index(pair[1]) < count:
            raise ValueError(f"{name} {pair[0]} to {pair[1]} are not a range of the {count} {name}")
        ends += map(index, pair)
    return Region(*shape, *ends)


class Table(Owner):
    """A table, made from the bytes of its 8-byte segments, which are checked. It never changes.

    The scales say what the integers stand for; only `lines` and `measure` use them.
    """

    def __init__(self, segments: bytes, scale_in: float = 2048, scale_out: float = 2048) -> None:
        given = memoryview(segments).tobytes()
        self._scales = _as_scales(scale_in, scale_out)
        self._handle = Handle()
        lib.bmx_pwl_create(given, len(given), self._handle)
        self._own(self._handle, lib.bmx_pwl_free)
        self._bytes = _bytes_of(self._handle)

    def __reduce__(self) -> tuple[Any, ...]:
        return Table, (self._bytes, *self._scales)

    def __len__(self) -> int:
        return len(self._bytes) // _SEGMENT.itemsize

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self)} segments>"

    def tobytes(self) -> bytes:
        """Return the segments, 8 bytes each, as GNA takes them."""
        return self._bytes

    @property
    def scale_in(self) -> float:
        """The input that stands for 1."""
        return self._scales[0]

    @property
    def scale_out(self) -> float:
        """The output that stands for 1."""
        return self._scales[1]

    @property
    def segments(self) -> NDArray[np.void]:
        """The segments, as a read-only array with the fields x_base, y_base and slope."""
        return np.frombuffer(self._bytes, _SEGMENT)

    @property
    def lines(self) -> Float64Array:
        """The segments in real units: a row of x, y and slope for each, as `encode` takes them."""
        lines = np.empty((len(self), 3))
        lib.bmx_pwl_lines(self._handle, *self._scales, address(lines))
        return lines

    def __call__(
        self,
        x: ArrayLike,
        out: NDArray[np.int16] | None = None,
        *,
        rows: _Span = None,
        columns: _Span = None,
        n_threads: int | None = None,
    ) -> NDArray[np.int16]:
        """Return the int16 result for each int32 in x. See `apply`."""
        return self.apply(x, out, rows=rows, columns=columns, n_threads=n_threads)[0]

    def apply(
        self,
        x: ArrayLike,
        out: NDArray[np.int16] | None = None,
        *,
        rows: _Span = None,
        columns: _Span = None,
        n_threads: int | None = None,
    ) -> tuple[NDArray[np.int16], int]:
        """Return the results, and how many of them were clamped to the int16 range.

        For a matrix, `rows` and `columns` are each (first, last), both included as in GNA. Other
        cells keep what `out` held, or are 0.
        """
        inputs = as_integers(x, np.int32, "x")
        y, n_saturated = _output(inputs, out, np.int16), ctypes.c_size_t()
        if np.may_share_memory(inputs, y):
            inputs = inputs.copy()
        threads = check_threads(n_threads)
        if inputs.size:
            region = _region(inputs.shape, rows, columns)
            with Computation(None, threads) as compute:
                lib.bmx_pwl_apply_region(
                    self._handle, address(inputs), region, compute, address(y), n_saturated
                )
        return y, n_saturated.value

    def measure(
        self,
        function: Function,
        *,
        domain: Range | None = None,
        negative_slope: float | None = None,
        clip: Range | None = None,
        monotone: bool = False,
    ) -> Error:
        """Return the table's true error against a function. The arguments are as in `design`."""
        found = PwlError()
        scope = TargetScope(function, self._scales, domain, negative_slope, clip, monotone)
        with Computation(None, None) as compute, scope as target:
            lib.bmx_pwl_measure(self._handle, target, compute, found)
        return _as_error(found)


class Design(Table):
    """A table from `design`, with its error."""

    def __init__(self, segments: bytes, scale_in: float, scale_out: float, error: Error) -> None:
        super().__init__(segments, scale_in, scale_out)
        self.error = error

    def __reduce__(self) -> tuple[Any, ...]:
        return Design, (self._bytes, *self._scales, self.error)

    def __repr__(self) -> str:
        return f"<Design of {len(self)} segments, max_error {self.max_error:.6g}>"

    @property
    def max_error(self) -> float:
        """The greatest error at any integer input in the domain, in the function's units."""
        return self.error.max_error


def _as_limit(value: float | None, name: str) -> float:
    if value is None:
        return NO_LIMIT
    if not as_number(value, name) >= 0:
        raise ValueError(f"{name} must be at least 0, not {value!r}")
    return float(value)


def design(
    function: Function,
    scale_in: float,
    scale_out: float = 2048,
    max_error: float | None = None,
    segments: int | None = None,
    *,
    max_error_percent: float | None = None,
    uniform: bool = False,
    domain: Range | None = None,
    negative_slope: float | None = None,
    clip: Range | None = None,
    monotone: bool = False,
) -> Design:
    """Design a table for `scale_out * function(x / scale_in)`, clamped to the int16 range.

    `function` is "sigmoid", "tanh", "relu", "leaky_relu" (`negative_slope` 0.01), "identity",
    "clip" (to `clip`, -50 to 50), "exp", "log" or "softplus", or a callable on float64 arrays.
    `domain` is the (low, high) of `x / scale_in`; the default is all of int32.

    With `max_error` or `max_error_percent`, the table has the fewest segments that meet it, and
    ValueError gives the best that can be done if none do. With `segments` alone it has the least
    error, or with `uniform` equally spaced segments. The default is 1 percent.

    A callable is evaluated at every input in the domain, which for all of int32 takes a minute or
    so. If it never falls or never rises, `monotone=True` gives the same guarantee at once.
    """
    scales = _as_scales(scale_in, scale_out)
    options = PwlOptions(
        segments=0 if segments is None else check_count(segments, "segments"),
        max_error=_as_limit(max_error, "max_error"),
        max_error_percent=_as_limit(max_error_percent, "max_error_percent"),
        uniform=bool(uniform),
    )
    handle, found = Handle(), PwlError()
    scope = TargetScope(function, scales, domain, negative_slope, clip, monotone)
    with Computation(None, None) as compute, scope as target:
        lib.bmx_pwl_design(target, options, compute, handle, found)
    return Design(_take_bytes(handle), *scales, _as_error(found))


def encode(lines: ArrayLike, scale_in: float, scale_out: float = 2048) -> Table:
    """Make a table from real-valued segments: a row of x, y and slope for each, by rising x."""
    scales, rows, handle = _as_scales(scale_in, scale_out), as_doubles(lines, "lines"), Handle()
    if rows.ndim != 2 or rows.shape[1] != 3:
        raise ValueError(f"lines must have the shape (n_segments, 3), not {rows.shape}")
    lib.bmx_pwl_encode(address(rows), len(rows), *scales, handle)
    return Table(_take_bytes(handle), *scales)


def reference(
    function: Function,
    x: ArrayLike,
    out: NDArray[np.float32] | None = None,
    *,
    rows: _Span = None,
    columns: _Span = None,
    negative_slope: float | None = None,
    clip: Range | None = None,
) -> NDArray[np.float32]:
    """Return the function itself, in float32, on the same cells as `Table.apply` would take."""
    inputs = as_doubles(x, "x").astype(np.float32)
    y = _output(inputs, out, np.float32)
    with TargetScope(function, (1, 1), None, negative_slope, clip, True) as target:
        if inputs.size:
            region = _region(inputs.shape, rows, columns)
            lib.bmx_pwl_reference(target, address(inputs), region, address(y))
    return y
