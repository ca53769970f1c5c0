"""A Dask collection as the library's rows: each chunk is a block that stays where it is."""

import math
from functools import cached_property, partial
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from numpy.typing import NDArray

from bellmix._input.arrays import Float64Array, Rows, as_doubles
from bellmix._input.errors import Errors, choose_errors
from bellmix.dask._passes import Passes
from bellmix.dask._source import add_replies, answer_request


def _is_frame(X: object) -> bool:
    return dask.is_dask_collection(X) and hasattr(X, "to_dask_array")


def _as_matrix(X: Any) -> Any:
    """An array of float32 or float64 whose chunks are whole rows."""
    if _is_frame(X) and X.ndim == 2:
        is_float32 = all(dtype == np.float32 for dtype in X.dtypes)
        X = X.astype(np.float32 if is_float32 else np.float64).to_dask_array()
        return X.map_blocks(np.ascontiguousarray, dtype=X.dtype)  # frames are stored by column
    if getattr(X, "ndim", None) != 2:
        raise ValueError(f"X must be a Dask array or frame of two dimensions, not {X!r}")
    if X.dtype.kind not in "fiub":
        raise ValueError(f"X must hold real numbers, not {X.dtype}")
    if math.isnan(X.shape[1]):
        raise ValueError("X has an unknown number of columns; call X.compute_chunk_sizes() first")
    X = X.astype(np.float32 if X.dtype == np.float32 else np.float64)
    return X.rechunk({1: -1}) if X.numblocks[1] > 1 else X


def _with_sizes(array: Any) -> Any:
    return array.copy().compute_chunk_sizes() if math.isnan(array.shape[0]) else array


def _aligned(values: Any, name: str, matrix: Any, shape: tuple[int, ...] = ()) -> Any:
    """An array with a chunk for each of the matrix's, and that shape for each row."""
    array = values.to_dask_array() if _is_frame(values) else values
    if not dask.is_dask_collection(array):
        array = da.from_array(as_doubles(array, name), chunks=-1)
    unsized = math.isnan(matrix.shape[0]) and math.isnan(array.size)
    if unsized and array.shape[1:] == shape and array.npartitions == matrix.numblocks[0]:
        return array  # as when both come from one frame; each block checks its length
    sizes = _with_sizes(matrix).chunks[0]
    array = _with_sizes(array) if array.ndim else da.broadcast_to(array, (sum(sizes),))
    if array.shape != (sum(sizes), *shape):
        raise ValueError(f"{name} must have the shape {(sum(sizes), *shape)}, not {array.shape}")
    return array.rechunk((sizes, *shape))


def _join(chunk: Any, errors: Any) -> Any:
    flat = np.reshape(errors, (len(errors), math.prod(errors.shape[1:])))
    return np.hstack([chunk, flat.astype(chunk.dtype)])


class Layout(NamedTuple):
    """What a chunk's columns hold: d values, and then any errors under that name."""

    d: int
    name: str = ""
    shape: tuple[int, ...] = ()

    def split(self, chunk: Any) -> tuple[Any, Any]:
        """The values, and the keywords that give their errors."""
        if not self.name:
            return chunk, {}
        return chunk[:, : self.d], {self.name: chunk[:, self.d :].reshape(-1, *self.shape)}


def _answer(
    request: bytes,
    index: int,
    chunk: Any,
    weights: Any = None,
    *,
    device: str | None,
    n_threads: int,
    missing: str | None,
    layout: Layout,
) -> bytes:
    values, errors = layout.split(chunk)
    rows = Rows(values, weights, 0, missing)
    rows.add_errors(errors)
    with rows.computation(device, n_threads) as compute:
        return answer_request(request, index, rows, compute)


def _null_state(
    _request: bytes, _index: int, chunk: Any, weights: Any = None, *, layout: Layout
) -> bytes:
    return Rows(layout.split(chunk)[0], weights, min_rows=0).null_state().tobytes()


def _call_split(function: Any, layout: Layout, chunk: Any, *arguments: Any) -> Any:
    return function(*layout.split(chunk), *arguments)


def _merge_null_states(*states: bytes) -> bytes:
    return bytes(np.max([np.frombuffer(state) for state in states], axis=0).tobytes())


class ChunkedRows(Rows):
    """Rows with a source in place of data. Their number is not known."""

    def __init__(self, X: Any, sample_weight: Any, missing: str) -> None:
        self.matrix = _as_matrix(X)
        # No rows, but the right type and width.
        super().__init__(np.empty((0, self.matrix.shape[1]), self.matrix.dtype), None, 0, missing)
        self.struct.data = None
        self._arrays = [self.matrix]
        if sample_weight is not None:
            self._arrays.append(_aligned(sample_weight, "sample_weight", self.matrix))
        self.layout = Layout(self.n_columns)

    def add_errors(self, given: Errors) -> None:
        """Widen the matrix by them, so that each chunk brings its own."""
        if not (chosen := choose_errors(given, None, self.n_columns)):
            return
        self.struct.error_kind, name, (_, *shape) = chosen
        self.layout = Layout(self.n_columns, name, tuple(shape))
        errors = _aligned(dict(given)[name], name, self.matrix, self.layout.shape)
        self.matrix = self._arrays[0] = da.blockwise(
            *(_join, "iz", self.matrix, "ij", errors, "iab"[: errors.ndim]),
            new_axes={"z": self.n_columns + math.prod(shape)},
            concatenate=True,
            align_arrays=False,
            meta=self.matrix._meta,
        )

    @cached_property
    def _passes(self) -> Passes:
        return Passes(self._arrays)

    def ask(self, request: bytes, device: str | None, n_threads: int) -> bytes:
        """Have every chunk answer a request, and add the replies."""
        answer = partial(
            _answer, device=device, n_threads=n_threads, missing=self.missing, layout=self.layout
        )
        return self._passes.run(answer, request, add_replies)

    def refuse_chunks(self, name: str) -> None:
        raise ValueError(f"{name} cannot go with a Dask collection: give the rows as one array")

    def null_state(self) -> Float64Array:
        merged = self._passes.run(partial(_null_state, layout=self.layout), b"", _merge_null_states)
        return np.frombuffer(merged).reshape(self.n_columns, -1).copy()

    def map(self, function: Any, *arguments: Any, like: NDArray[Any]) -> Any:
        """A lazy array of `function(values, errors, *arguments)`, with rows like `like`'s."""
        return self.matrix.map_blocks(
            partial(_call_split, function, self.layout),
            *arguments,
            chunks=(self.matrix.chunks[0], *like.shape[1:]),
            drop_axis=[1] if like.ndim == 1 else None,
            meta=like,
        )
