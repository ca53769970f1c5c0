"""A Dask collection as the library's rows: each chunk is a block that stays where it is."""

import math
from functools import cached_property, partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from numpy.typing import NDArray

from bellmix._input.arrays import Float64Array, Rows, as_doubles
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


def _as_weights(sample_weight: Any, matrix: Any) -> Any:
    """An array with a chunk for each of the matrix's."""
    weights = sample_weight.to_dask_array() if _is_frame(sample_weight) else sample_weight
    if not dask.is_dask_collection(weights):
        weights = da.from_array(as_doubles(weights, "sample_weight"), chunks=-1)
    unsized = math.isnan(matrix.shape[0]) and math.isnan(weights.size)
    if unsized and weights.numblocks == matrix.numblocks[:1]:
        return weights  # as when both come from one frame; each block checks its length
    sizes = _with_sizes(matrix).chunks[0]
    weights = _with_sizes(weights) if weights.ndim else da.broadcast_to(weights, (sum(sizes),))
    if weights.shape != (sum(sizes),):
        raise ValueError(f"sample_weight must have the shape {(sum(sizes),)}, not {weights.shape}")
    return weights.rechunk((sizes,))


def _answer(
    request: bytes,
    index: int,
    chunk: Any,
    weights: Any = None,
    *,
    device: str | None,
    n_threads: int,
    missing: str | None,
) -> bytes:
    rows = Rows(chunk, weights, 0, missing)
    with rows.computation(device, n_threads) as compute:
        return answer_request(request, index, rows, compute)


def _null_state(_request: bytes, _index: int, chunk: Any, weights: Any = None) -> bytes:
    return Rows(chunk, weights, min_rows=0).null_state().tobytes()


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
            self._arrays.append(_as_weights(sample_weight, self.matrix))

    @cached_property
    def _passes(self) -> Passes:
        return Passes(self._arrays)

    def ask(self, request: bytes, device: str | None, n_threads: int) -> bytes:
        """Have every chunk answer a request, and add the replies."""
        answer = partial(_answer, device=device, n_threads=n_threads, missing=self.missing)
        return self._passes.run(answer, request, add_replies)

    def refuse_chunks(self, name: str) -> None:
        raise ValueError(f"{name} cannot go with a Dask collection: give the rows as one array")

    def null_state(self) -> Float64Array:
        merged = self._passes.run(_null_state, b"", _merge_null_states)
        return np.frombuffer(merged).reshape(self.n_columns, -1).copy()

    def map(self, function: Any, *arguments: Any, like: NDArray[Any]) -> Any:
        """A lazy array of `function(chunk, *arguments)`, with rows like those of `like`."""
        return self.matrix.map_blocks(
            function,
            *arguments,
            chunks=(self.matrix.chunks[0], *like.shape[1:]),
            drop_axis=[1] if like.ndim == 1 else None,
            meta=like,
        )
