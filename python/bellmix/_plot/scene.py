"""What a picture of a mixture shows: its columns, a sample of rows, and the library's shapes."""

import math
from collections.abc import Mapping
from ctypes import POINTER, c_size_t
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bellmix._capi import display, lib
from bellmix._input.arrays import Float64Array, IndexArray, address, as_doubles, copy_from, is_known
from bellmix._input.columns import Columns, find_columns
from bellmix._input.dlpack import to_host
from bellmix._model.handle import Model

_USUAL_SHOWN, _MAX_SHOWN, _MAX_CLASSES = 6, 12, 48
_HISTOGRAM_ROWS = 200_000


class Shape(NamedTuple):
    """A bmx_shape."""

    kind: str
    number: int
    x: Float64Array
    y: Float64Array


class Scene:
    """A mixture in the m columns to be shown, and n rows in random order, each in a group."""

    def __init__(
        self, model: Model, columns: Columns | None, one_panel: bool, contours: bool
    ) -> None:
        self.model, self.contours = model, bool(contours)
        self.noise_weight: float = model.family().get("noise_weight_", 0)
        names, d = model.column_names(), model.n_columns
        if columns is None:
            telling = (c_size_t * min(d, 2 if one_panel else _USUAL_SHOWN))()
            lib.bmx_telling_columns(model.handle, len(telling), telling)
            columns = list(telling)
        self.shown = find_columns(columns, names, d)
        if not 0 < len(self.shown) <= (most := 2 if one_panel else _MAX_SHOWN):
            raise ValueError(f"{'ax' if one_panel else 'a picture'} holds from 1 to {most} columns")
        self.names = [names[a] if names else f"column {a}" for a in self.shown]
        self.limits = np.full((len(self.shown), 2), math.nan)
        self.rows: Float64Array = np.empty((0, len(self.shown)))  # NaN where a value is missing
        self.weights: Float64Array = np.empty(0)
        self.groups: IndexArray = np.empty(0, np.int64)  # -1 for a row that has none
        self.n_points = self.n_rows = 0  # those to draw as points; those in all the data
        self.class_column: str | None = None  # if the groups are not the components
        self.classes: list[str] = []

    def add_rows(
        self, X: Any, labels: Any, sample_weight: ArrayLike | None, max_points: int, classes: Any
    ) -> None:
        """Keep a sample of X. Its groups are the components in `labels`, unless it has classes."""
        groups = to_host(labels)
        weights = _row_weights(sample_weight, len(groups))
        self.n_rows = len(present := np.flatnonzero(weights))
        size = min(self.n_rows, max(max_points, _HISTOGRAM_ROWS))
        picked = np.random.default_rng(0).choice(present, size, replace=False)
        if classes is not None:
            self.classes, groups = _number_classes(classes, len(weights))
            name = getattr(classes, "name", None)
            self.class_column = name if isinstance(name, str) and name else "class"
        self.rows = as_doubles(_as_array(to_host(X))[picked[:, None], self.shown], "X")
        self.weights, self.groups = weights[picked], np.array(groups, np.int64)[picked]
        self.n_points = min(size, max_points)

    def set_limits(self, given: Mapping[Any, Any] | None) -> None:
        """Take the given ends of the axes, and choose the rest."""
        if not isinstance(given, Mapping | None):
            raise TypeError(f"limits must be a dict from columns to (low, high), not {given!r}")
        for column, ends in (given or {}).items():
            places = find_columns([column], self.model.column_names(), self.model.n_columns)
            if places[0] not in self.shown:
                raise ValueError(f"limits names {column!r}, which is not shown: add it to columns")
            self.limits[np.equal(self.shown, places)] = as_doubles(
                ends, f"limits[{column!r}]", (2,)
            )
        lib.bmx_scene_limits(self._struct(), address(self.limits))

    def draw(self, a: int, b: int) -> tuple[list[Shape], float]:
        """The shapes of shown column b against a, and the top of any axis of densities."""
        pointer = POINTER(display.Drawing)()
        try:
            lib.bmx_draw_panel(self._struct(), address(self.limits), a, b, pointer)
            drawing = pointer.contents
            return [_copy(shape) for shape in drawing.shapes[: drawing.n_shapes]], drawing.top
        finally:
            lib.bmx_drawing_free(pointer)

    def _struct(self) -> display.Scene:
        return display.Scene(
            model=self.model.handle,
            n_shown=len(self.shown),
            columns=(c_size_t * len(self.shown))(*self.shown),
            n_rows=len(self.rows),
            values=address(self.rows),
            weights=address(self.weights),
            groups=address(self.groups),
            contours=self.contours,
        )


def split_frame(X: Any, column: str, names: list[str] | None) -> tuple[Any, Any]:
    """A frame's columns for a model that has these names or none, and its column of classes."""
    if column not in list(getattr(X, "columns", ())):
        raise ValueError(f"color_by is {column!r}, but X is not a frame with such a column")
    return X[names or [name for name in X.columns if name != column]], X[column]


def _copy(shape: display.Shape) -> Shape:
    x, y = (copy_from(values, (shape.n_points,)) for values in (shape.x, shape.y))
    return Shape(display.SHAPE_KINDS[shape.kind], shape.index, x, y)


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


def _number_classes(classes: Any, n: int) -> tuple[list[str], list[int]]:
    """The classes' names in order, and each row's place among them."""
    values = np.asarray(to_host(classes), object)
    if values.shape != (n,):
        raise ValueError(f"color_by must have the shape {(n,)}, not {values.shape}")
    known = list(filter(is_known, set(values)))
    if len(known) > _MAX_CLASSES:
        raise ValueError(f"color_by has {len(known)} classes, but a picture holds {_MAX_CLASSES}")
    known.sort(key=None if all(isinstance(value, int | float) for value in known) else str)
    places = {value: place for place, value in enumerate(known)}
    names = [f"{value:.15g}" if isinstance(value, float) else str(value) for value in known]
    return names, [places.get(value, -1) for value in values]
