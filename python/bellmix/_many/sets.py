"""The caller's arrays as an array of bmx_rows.

Checking and describing each array apart would take about as long as its fit. So a batch of them
is joined into one table, which is checked once, and the sets are its slices.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bellmix import _capi
from bellmix._input.arrays import Float64Array, FloatArray, IndexArray, Rows, as_doubles, is_bare
from bellmix._input.columns import column_names
from bellmix._input.dlpack import to_host
from bellmix._input.errors import lower_triangles

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
_STRUCT = np.dtype(
    {
        "names": ["data", "n_rows", "weights", "errors"],
        "formats": [np.uintp] * 4,
        "offsets": [getattr(_capi.Rows, n).offset for n in ("data", "n_rows", "weights", "errors")],
        "itemsize": _capi.Rows().size,
    }
)


def _as_floats(values: Any, name: str, index: int) -> FloatArray:
    """Float32 stays so, as in a fit of its own. Masked values and pandas' NA become NaN."""
    if is_bare(values) and values.dtype in _FLOATS:
        floats: FloatArray = values
        return floats
    if isinstance(values, np.ma.MaskedArray):
        return np.where(values.mask, np.nan, _as_floats(values.data, name, index))
    try:
        array = np.asarray(to_host(values))
        if array.dtype == object and hasattr(values, "iloc"):
            array = values.to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name}[{index}] must be an array of real numbers: {error}") from None
    return array if array.dtype in _FLOATS else as_doubles(array, f"{name}[{index}]")


def _listed(values: Any, name: str) -> list[Any]:
    if isinstance(values, Mapping) or hasattr(values, "columns"):
        hint = "its values()" if isinstance(values, Mapping) else "its to_numpy().T for each column"
        raise TypeError(f"{name} must hold an array for each fit, in order; pass {hint}")
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must hold an array for each fit, not be {values!r}")
    return list(values)


def _names_of(arrays: list[Any]) -> list[str] | None:
    names = column_names(arrays[0])
    for i, X in enumerate(arrays if names else ()):
        if hasattr(X, "columns") and list(X.columns) != names:
            raise ValueError(
                f"arrays[{i}] has the columns {list(X.columns)}, but arrays[0] has {names}"
            )
    return names


def _as_matrices(arrays: list[Any]) -> list[FloatArray]:
    matrices = [_as_floats(X, "arrays", i) for i, X in enumerate(arrays)]
    first = next((i for i, X in enumerate(matrices) if X.shape != (0,)), 0)
    d = matrices[first].shape[1] if matrices[first].ndim == 2 else 1
    for i, X in enumerate(matrices):
        if X.ndim == 1 and (d == 1 or not len(X)):
            matrices[i] = X.reshape(len(X), d)
        elif X.ndim not in (1, 2):
            raise ValueError(
                f"arrays[{i}] has the shape {X.shape}, but each array must be 1-D or 2-D"
            )
        elif X.shape[1:] != (d,):
            raise ValueError(
                f"arrays[{i}] has the shape {X.shape}, but arrays[{first}] has {d} "
                f"column{'s' * (d != 1)}"
            )
    return matrices


def _beside(values: Any, name: str, lengths: IndexArray, rest: tuple[int, ...]) -> list[FloatArray]:
    """An argument that has an entry of the shape `rest` for every row of every array."""
    arrays = [_as_floats(each, name, i) for i, each in enumerate(_listed(values, name))]
    if len(arrays) != len(lengths):
        raise ValueError(f"{name} holds {len(arrays)} arrays, but there are {len(lengths)} fits")
    for i, (array, n) in enumerate(zip(arrays, lengths.tolist(), strict=True)):
        if array.shape == (n,) and (not n or set(rest) <= {1}):
            arrays[i] = array.reshape(n, *rest)
        elif array.shape != (n, *rest):
            raise ValueError(f"{name}[{i}] must have the shape {(n, *rest)}, not {array.shape}")
    return arrays


def _check_symmetry(covariances: list[FloatArray]) -> None:
    for i, matrices in enumerate(covariances):
        try:
            lower_triangles(matrices)
        except ValueError as error:
            raise ValueError(f"for arrays[{i}], {error}") from None


def _slices(table: Rows, lengths: IndexArray) -> NDArray[Any]:
    whole = table.struct
    structs = np.frombuffer(bytearray(whole) * len(lengths), _STRUCT)
    starts = (np.cumsum(lengths) - lengths).astype(np.uintp)
    d, size = table.n_columns, np.dtype(_capi.DTYPES[whole.dtype]).itemsize
    n_errors = {_capi.STANDARD_ERRORS: d, _capi.ERROR_COVARIANCES: d * (d + 1) // 2}
    structs["n_rows"] = lengths
    structs["data"] += starts * ((whole.stride or d) * size)
    structs["weights"] += starts * (8 if whole.weights else 0)
    structs["errors"] += starts * (n_errors.get(whole.error_kind, 0) * size)
    return structs


class Sets:
    """The arrays, and what goes with their rows, with their shapes checked."""

    def __init__(self, arrays: Any, missing: str, **per_row: Any) -> None:
        """`per_row` has sample_weight, errors and error_covariances. Any may be None."""
        if not (listed := _listed(arrays, "arrays")):
            raise ValueError("arrays is empty, so there is nothing to fit")
        matrices = _as_matrices(listed)
        self.missing, self.names = missing, _names_of(listed)
        self.n_columns = d = matrices[0].shape[1]
        self.lengths = np.fromiter(map(len, matrices), np.int64, len(matrices))
        if not self.lengths.any() or not d:
            raise ValueError(f"the arrays have no {'rows' if d else 'columns'}")
        shapes = {"sample_weight": (), "errors": (d,), "error_covariances": (d, d)}
        self.parts = {"X": matrices} | {
            name: _beside(values, name, self.lengths, shapes[name])
            for name, values in per_row.items()
            if values is not None
        }
        _check_symmetry(self.parts.get("error_covariances", []))

    def __len__(self) -> int:
        return len(self.lengths)


class Batch:
    """A run of the sets. `structs` has the bytes of their bmx_rows, which point into `tables`."""

    def __init__(self, sets: Sets, span: slice) -> None:
        parts, lengths = {name: each[span] for name, each in sets.parts.items()}, sets.lengths[span]
        sizes = np.array([X.itemsize for X in parts["X"]])
        self.span = span
        self.tables: list[Rows] = []  # one for each dtype
        self.structs = np.empty((len(sizes), _STRUCT.itemsize), np.uint8)
        for size in np.unique(sizes):
            members = np.flatnonzero(sizes == size).tolist()
            joined: Any = {
                name: np.concatenate([each[i] for i in members]) for name, each in parts.items()
            }
            table = Rows(joined.pop("X"), joined.pop("sample_weight", None), 0, sets.missing)
            table.add_errors(joined)
            self.tables.append(table)
            slices = _slices(table, lengths[members])
            self.structs[members] = slices.view(np.uint8).reshape(len(members), -1)


class SeenRows(Rows):
    """Stands for the rows of all the batches so far, in the search for null values."""

    def __init__(self, n_columns: int) -> None:
        super().__init__(np.empty((0, n_columns)), min_rows=0)
        self._state = super().null_state()

    def add(self, batch: Batch) -> None:
        for table in batch.tables:
            self._state = np.maximum(self._state, table.null_state())

    def null_state(self) -> Float64Array:
        return self._state
