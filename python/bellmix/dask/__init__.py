"""Gaussian mixtures on Dask arrays and frames. It needs `pip install "bellmix[dask]"`."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import dask
import numpy as np
from numpy.typing import NDArray

import bellmix
from bellmix._capi import Compute
from bellmix._capi.computation import Computation, Listener
from bellmix._input.arguments import check_arguments
from bellmix._input.arrays import Rows
from bellmix._model.handle import Model
from bellmix.dask._chunks import ChunkedRows
from bellmix.dask._passes import as_node
from bellmix.dask._source import source

__all__ = ["GaussianMixture", "StudentMixture"]


class GaussianMixture(bellmix.GaussianMixture):
    """`bellmix.GaussianMixture`, with the same arguments, for Dask arrays and frames too.

    Each chunk is worked on by the worker that holds it. A fit gives what it would in one process,
    to rounding and from the same start, whatever the chunks. Results for each row are lazy Dask
    arrays; `score`, `bic` and `aic` are numbers. `sample_weight` may be a Dask array or series.

    `device` names a device of each worker. `n_threads` is for each task, and is 1 by default,
    since Dask already runs a task on each core.

    Examples
    --------
    >>> import dask.array as da
    >>> from bellmix.dask import GaussianMixture
    >>> X = da.from_array([[-1.0], [1], [99], [101]], chunks=3)
    >>> model = GaussianMixture(2, random_state=0).fit(X)
    >>> sorted(model.means_.round(6).ravel().tolist())
    [0.0, 100.0]
    """

    def _rows(self, X: Any, sample_weight: Any = None, min_rows: int = 1) -> Rows:
        if dask.is_dask_collection(X):
            check_arguments(self, "missing")
            return ChunkedRows(X, sample_weight, self.missing)
        return super()._rows(X, sample_weight, min_rows)

    @contextmanager
    def _computation(self, rows: Rows, listener: Listener | None = None) -> Iterator[Compute]:
        if not isinstance(rows, ChunkedRows):
            with super()._computation(rows, listener) as compute:
                yield compute
            return
        check_arguments(self, "device", "n_threads")
        ask = partial(rows.ask, device=self.device, n_threads=self.n_threads or 1)
        # This process, which may have no GPU, does only the M-steps and the start on its sample.
        with (
            Computation(None, self.n_threads, listener) as compute,
            source(rows.matrix.numblocks[0], ask) as rows.struct.source,
        ):
            yield compute

    def _fill(self, model: Model, rows: Rows, output: str, result: NDArray[Any]) -> Any:
        if not isinstance(rows, ChunkedRows):
            return super()._fill(model, rows, output, result)
        return rows.map(_fill_chunk, as_node(self._bare()), output, result, like=result)

    def top_components(self, X: Any, n: int, **errors: Any) -> tuple[Any, Any]:
        """Return each row's `n` likeliest components, best first, and their log joint densities."""
        if not dask.is_dask_collection(X):
            return super().top_components(X, n, **errors)
        return self._by_chunk(X, "top_components", errors, n=n)

    def impute(self, X: Any, *, return_variance: bool = False) -> Any:
        """Return X with each NaN replaced by its mean given the rest of its row."""
        if not dask.is_dask_collection(X):
            return super().impute(X, return_variance=return_variance)  # type: ignore[call-overload]
        means, variances = self._by_chunk(X, "impute", {}, return_variance=True)
        return (means, variances) if return_variance else means

    def denoise(self, X: Any, *, return_variance: bool = False, **errors: Any) -> Any:
        """Return the mean of each row's true values, given the row and its measurement errors."""
        if not dask.is_dask_collection(X):
            return super().denoise(X, return_variance=return_variance, **errors)  # type: ignore[call-overload]
        means, variances = self._by_chunk(X, "denoise", errors, return_variance=True)
        return (means, variances) if return_variance else means

    def _by_chunk(self, X: Any, method: str, errors: Any, **options: Any) -> tuple[Any, Any]:
        """Apply a method that gives two arrays of one shape. A row of zeros shows their types."""
        _, rows = self._prepare(X, **errors)
        assert isinstance(rows, ChunkedRows)
        call = partial(getattr(bellmix.GaussianMixture, method), **options)
        zeros, errors = rows.layout.split(np.zeros((1, rows.matrix.shape[1]), rows.matrix.dtype))
        first, second = call(self._bare().set_params(device=None), zeros, **errors)
        like = np.empty((0, first.shape[1]), [("first", first.dtype), ("second", second.dtype)])
        pairs = rows.map(_pair_of_chunk, as_node(self._bare()), call, like, like=like)
        return pairs["first"], pairs["second"]

    def _bare(self) -> bellmix.GaussianMixture:
        """A copy for tasks, which takes the chunks as bare arrays."""
        check_arguments(self, "device", "n_threads")
        state = copy.deepcopy(self.__getstate__()) | {"n_threads": self.n_threads or 1}
        state.pop("feature_names_in_", None)
        mixture = bellmix.GaussianMixture()
        mixture.__setstate__(state)
        return mixture


class StudentMixture(GaussianMixture, bellmix.StudentMixture):
    """`bellmix.StudentMixture`, for Dask arrays and frames too."""


def _fill_chunk(
    chunk: Any, errors: Any, mixture: GaussianMixture, output: str, like: NDArray[Any]
) -> Any:
    rows = mixture._rows(chunk, min_rows=0)
    rows.add_errors(errors)
    result = rows.new_result(*like.shape[1:], dtype=like.dtype)
    return mixture._fill(mixture._model(), rows, output, result)


def _pair_of_chunk(
    chunk: Any, errors: Any, mixture: GaussianMixture, call: Any, like: NDArray[Any]
) -> Any:
    pairs = np.empty((len(chunk), like.shape[1]), like.dtype)
    if len(chunk):
        pairs["first"], pairs["second"] = call(mixture, chunk, **errors)
    return pairs
