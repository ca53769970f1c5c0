"""Choosing the columns and rows that a picture of a mixture shows."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bellmix._capi.forms import component_shape
from bellmix._input.arguments import check_count
from bellmix._input.arrays import Float64Array, IndexArray, as_doubles
from bellmix._input.columns import Columns, find_columns
from bellmix._input.dlpack import to_host
from bellmix._model.handle import Model

_USUAL_SHOWN, _MAX_SHOWN = 6, 12
_HISTOGRAM_ROWS = 200_000


class Scene(NamedTuple):
    """A mixture in the m columns to be shown, and n labelled rows in random order."""

    title: str
    names: list[str]
    weights: Float64Array  # (k,)
    means: Float64Array  # (k, m)
    covariances: Float64Array  # (k, m, m)
    rows: Float64Array  # (n, m), with NaN where a value is missing
    labels: IndexArray
    row_weights: Float64Array
    n_points: int  # the first so many rows are drawn as points
    n_rows: int  # of which they are a sample


def make_scene(
    model: Model,
    predict: Callable[[Any], IndexArray],
    X: ArrayLike | None,
    columns: Columns | None,
    sample_weight: ArrayLike | None,
    max_points: int,
    one_panel: bool,
) -> Scene:
    max_points = check_count(max_points, "max_points")
    names = model.column_names()
    if columns is None:
        shown = _most_telling(model, 2 if one_panel else _USUAL_SHOWN)
    else:
        shown = find_columns(columns, names, model.n_columns)
    if not 0 < len(shown) <= (most := 2 if one_panel else _MAX_SHOWN):
        raise ValueError(f"{'ax' if one_panel else 'a picture'} holds from 1 to {most} columns")

    rows, labels, weights = np.empty((0, len(shown))), np.empty(0, np.int64), np.empty(0)
    n_rows = 0
    if X is not None:
        labels, X = to_host(predict(X)), to_host(X)
        weights = _row_weights(sample_weight, len(labels))
        n_rows = len(present := np.flatnonzero(weights))
        size = min(n_rows, max(max_points, _HISTOGRAM_ROWS))
        picked = np.random.default_rng(0).choice(present, size, replace=False)
        rows = as_doubles(_as_array(X)[picked[:, None], shown], "X")
        labels, weights = labels[picked], weights[picked]
    k = model.n_components
    return Scene(
        f"{k} component{'s' * (k > 1)}, {model.covariance_type} covariance",
        [names[a] if names else f"column {a}" for a in shown],
        model.weights(),
        model.means()[:, shown],
        _covariances(model, shown),
        rows,
        labels,
        weights,
        max_points,
        n_rows,
    )


def _as_array(X: Any) -> Any:
    """pandas has a missing value of its own, which NumPy cannot convert."""
    return X.to_numpy(float, na_value=np.nan) if hasattr(X, "iloc") else np.asarray(X)


def _row_weights(sample_weight: ArrayLike | None, n: int) -> Float64Array:
    if sample_weight is None:
        return np.ones(n)
    weights = as_doubles(sample_weight, "sample_weight", (n,))
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("sample_weight must be finite and not negative")
    return weights


def _variances(model: Model) -> Float64Array:
    covariances, k = model.covariances(), model.n_components
    if len(component_shape(model.covariance_type, 1)) == 2:
        return np.broadcast_to(covariances.diagonal(axis1=-2, axis2=-1), (k, model.n_columns))
    return np.broadcast_to(covariances.reshape(k, -1), (k, model.n_columns))


def _covariances(model: Model, shown: list[int]) -> Float64Array:
    if len(component_shape(model.covariance_type, 1)) == 2:
        matrices = model.covariances()[..., shown, :][..., shown]
        return np.broadcast_to(matrices, (model.n_components, len(shown), len(shown)))
    return np.asarray(_variances(model)[:, shown, None] * np.equal.outer(shown, shown), np.float64)


def _most_telling(model: Model, count: int) -> list[int]:
    """The columns whose variance between components is largest beside that within them."""
    weights, means = model.weights(), model.means()
    between = weights @ (means - np.average(means, axis=0, weights=weights)) ** 2
    order = np.argsort(-between / (weights @ _variances(model)), kind="stable")
    return sorted(order[:count].tolist())
