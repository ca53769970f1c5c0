"""What a mixture can do once it has parameters, however it got them."""

from __future__ import annotations

import os
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import DensityMixin

from bellmix._arguments import RandomState, check_arguments, check_choice, check_count, draw_seed
from bellmix._arrays import Float64Array, FloatArray, IndexArray, Rows
from bellmix._capi import Compute, Spread
from bellmix._columns import Columns, check_names, check_width
from bellmix._compute import Computation, Listener
from bellmix._fitted import FittedParameters
from bellmix._model import MODEL_FORMATS, Model

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Mixture(DensityMixin, FittedParameters):  # type: ignore[misc]
    """Scoring, sampling and saving. Per-row results are float32 for float32 rows, else float64."""

    random_state: RandomState
    device: str | None
    n_threads: int | None
    missing: str

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing == "marginalize"
        return tags

    def score_samples(self, X: ArrayLike) -> FloatArray:
        """Return each row's log density, of shape (n_samples,)."""
        model, rows = self._prepare(X)
        return self._fill(model, rows, "log_density", rows.new_result())

    def predict(self, X: ArrayLike) -> IndexArray:
        """Return each row's likeliest component. Ties go to the lower index."""
        return self._labels(*self._prepare(X))

    def predict_proba(self, X: ArrayLike) -> FloatArray:
        """Return each component's responsibility for each row: (n_samples, n_components)."""
        return self._by_component(X, "responsibilities")

    def predict_log_proba(self, X: ArrayLike) -> FloatArray:
        """Return the logarithms of `predict_proba`, which stay accurate where it underflows."""
        return self._by_component(X, "log_responsibilities")

    def mahalanobis(self, X: ArrayLike) -> FloatArray:
        """Return each row's distance (not squared) to each component: (n_samples, n_components)."""
        return self._by_component(X, "mahalanobis")

    def top_components(self, X: ArrayLike, n: int) -> tuple[IndexArray, FloatArray]:
        """Return each row's `n` likeliest components, best first, and their log joint densities.

        Both arrays have the shape (n_samples, n). A log joint density is the logarithm of the
        component's weight times its density at the row.
        """
        model, rows = self._prepare(X)
        n = check_count(n, "n", model.n_components)
        indices, log_joint = rows.new_result(n, dtype=np.int64), rows.new_result(n)
        with self._computation(rows) as compute:
            model.evaluate(rows, compute, n, top_components=indices, top_log_joint=log_joint)
        return indices, log_joint

    def score(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the mean log density of the rows, weighted by `sample_weight`. `y` is ignored."""
        _, log_likelihood, total_weight = self._totals(X, sample_weight)
        return log_likelihood / total_weight

    def sample(self, n_samples: int = 1) -> tuple[Float64Array, IndexArray]:
        """Draw rows under `random_state`; return them and their components, sorted by component."""
        model = self._model(Spread.COVARIANCES)
        check_arguments(self, "random_state")
        if isinstance(n_samples, (float, np.floating)) and float(n_samples).is_integer():
            n_samples = int(n_samples)  # scikit-learn takes sample(1e4)
        n_samples = check_count(n_samples, "n_samples")
        rows, labels = model.sample(n_samples, draw_seed(self.random_state))
        order = np.argsort(labels, kind="stable")
        return rows[order], labels[order]

    def plot(
        self,
        X: ArrayLike | None = None,
        *,
        columns: Columns | None = None,
        sample_weight: ArrayLike | None = None,
        max_points: int = 3000,
        ax: Axes | None = None,
    ) -> Figure:
        """Draw the components over the rows of X, and return matplotlib's figure.

        One column gives a histogram with the density, two the rows with 95% ellipses, and more a
        grid of both. `columns` holds names or indices; by default, the six that best tell the
        components apart are shown, or two on a given `ax`. Of more than `max_points` rows, a sample
        is drawn. `sample_weight` weights the histograms.
        """
        from bellmix._plot import plot

        return plot(self, X, columns, sample_weight, max_points, ax)

    def save(self, path: str | os.PathLike[str], format: str = "auto") -> None:
        """Write the parameters and column names to a file, whole or not at all.

        `format` is "bmx", "json", "kaldi", "kaldi-text" or "yael"; the last three have no place
        for names. "auto" goes by the end of the path: .json; .dubm, .ubm, .mdl or .kaldi; .txt;
        .gmm or .yael; and "bmx" for any other. `bellmix.load`, the `bellmix` command and the C
        library read them all.
        """
        self._model().save(path, check_choice(format, "format", MODEL_FORMATS))

    def _computation(
        self, rows: Rows, listener: Listener | None = None
    ) -> AbstractContextManager[Compute]:
        check_arguments(self, "device", "n_threads")
        return Computation(rows.device_for(self.device), self.n_threads, listener)

    def _rows(
        self, X: ArrayLike, sample_weight: ArrayLike | None = None, min_rows: int = 1
    ) -> Rows:
        check_arguments(self, "missing")
        return Rows(X, sample_weight, min_rows, self.missing)

    def _scoring_model(self) -> Model:
        return self._model()

    def _prepare(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> tuple[Model, Rows]:
        model = self._scoring_model()
        check_names(self, X)
        rows = self._rows(X, sample_weight)
        check_width(self, rows.n_columns, model.n_columns)
        return model, rows

    def _fill(self, model: Model, rows: Rows, output: str, result: NDArray[Any]) -> NDArray[Any]:
        with self._computation(rows) as compute:
            model.evaluate(rows, compute, 0, **{output: result})
        return result

    def _labels(self, model: Model, rows: Rows) -> IndexArray:
        return self._fill(model, rows, "labels", rows.new_result(dtype=np.int64))

    def _by_component(self, X: ArrayLike, output: str) -> FloatArray:
        model, rows = self._prepare(X)
        return self._fill(model, rows, output, rows.new_result(model.n_components))

    def _totals(self, X: ArrayLike, sample_weight: ArrayLike | None) -> tuple[Model, float, float]:
        model, rows = self._prepare(X, sample_weight)
        with self._computation(rows) as compute:
            log_likelihood, total_weight = model.log_likelihood(rows, compute)
        if total_weight == 0:
            raise ValueError("every sample_weight is zero")
        return model, log_likelihood, total_weight
