"""Graphs of operations, compiled once and run many times."""

from __future__ import annotations

import operator
import threading
import weakref
from collections.abc import Mapping, Sequence
from ctypes import POINTER, c_char_p, pointer
from typing import Any, NoReturn

from bellmix._capi import DTYPES, Compute, Handle, c_string, lib
from bellmix._capi.tensor import BATCH, Tensor
from bellmix._estimators.base import Mixture
from bellmix._input.arguments import check_threads
from bellmix._input.columns import check_same_names
from bellmix._input.dlpack import LEGACY_DEFAULT_STREAM, row_major
from bellmix._input.tensors import needs_gradient
from bellmix._tensor.views import (
    Axis,
    View,
    axis_bits,
    axis_list,
    check_rank,
    dtype_code,
    is_plain,
    leader,
    plain_view,
    writable,
)
from bellmix.pwl import Table


def _bits(axis: Axis) -> int:
    return axis_bits(None if axis is None else axis_list(axis))


def _length(value: Any, name: str) -> int:
    if not 0 <= operator.index(value) < 2**63:
        raise ValueError(f"{name} must be from 0 to 2**63 - 1, not {value}")
    return operator.index(value)


class _Native:
    """Owns one of the library's objects, which one thread at a time may use."""

    def __init__(self, handle: Handle, free: Any, borrowed: list[object]) -> None:
        self._handle = handle
        self._lock = threading.Lock()
        self._borrowed = borrowed  # what the object points into
        self._free = weakref.finalize(self, lambda: (free(handle), borrowed))

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} cannot be copied or pickled; build another")


class Graph(_Native):
    """Named inputs, operations and outputs.

    Each method that adds a node takes its new name, then the names of earlier nodes that it reads,
    and returns the new name. Types and shapes are checked by `compile`.
    """

    def __init__(self) -> None:
        handle = Handle()
        lib.bmx_graph_create(handle)
        super().__init__(handle, lib.bmx_graph_free, [])
        self._inputs: list[str] = []
        self._outputs: list[str] = []
        self._columns: list[tuple[str, list[str] | None]] = []  # what each mixture reads, by name

    def _add(self, function: Any, names: tuple[str, ...], *arguments: Any) -> str:
        for name in names:
            if not isinstance(name, str):
                raise TypeError(f"nodes are named by strings, not by {type(name).__name__}")
        with self._lock:
            function(self._handle, *map(c_string, names), *arguments)
        return names[0]

    def input(
        self,
        name: str,
        shape: Sequence[int | None],
        dtype: Any = "float32",
        *,
        scale: float | None = None,
        zero_point: int = 0,
    ) -> str:
        """Add an input. None in `shape` stands for the batch size. A `scale` makes it quantised."""
        like = Tensor(dtype=dtype_code(dtype, name), rank=check_rank(len(shape), name))
        like.shape = tuple(BATCH if n is None else _length(n, f"a length of {name}") for n in shape)
        like.quantize(scale, zero_point, name)
        self._inputs.append(self._add(lib.bmx_graph_input, (name,), like))
        return name

    def softmax(self, name: str, x: str, axis: Axis = -1) -> str:
        """Add `bellmix.softmax` of the node `x`."""
        return self._add(lib.bmx_graph_softmax, (name, x), _bits(axis))

    def log_softmax(self, name: str, x: str, axis: Axis = -1) -> str:
        """Add `bellmix.log_softmax` of the node `x`."""
        return self._add(lib.bmx_graph_log_softmax, (name, x), _bits(axis))

    def logsumexp(self, name: str, x: str, axis: Axis = -1, *, keepdims: bool = False) -> str:
        """Add `bellmix.logsumexp` of the node `x`."""
        return self._add(lib.bmx_graph_logsumexp, (name, x), _bits(axis), keepdims)

    def squared_difference(
        self, name: str, a: str, b: str, *, scale: float | None = None, zero_point: int = 0
    ) -> str:
        """Add `bellmix.squared_difference`. Quantised inputs need the result's `scale`."""
        result = Tensor()
        result.quantize(scale, zero_point, name)
        return self._add(
            lib.bmx_graph_squared_difference, (name, a, b), result.scale, result.zero_point
        )

    def mixture(self, name: str, x: str, model: Mixture) -> str:
        """Add the log joint densities, (..., k), of rows (..., d) under the model as it is now."""
        if not isinstance(model, Mixture):
            raise TypeError(f"model must be a bellmix.GaussianMixture, not {type(model)}")
        fixed = model._scoring_model()
        self._borrowed.append(fixed)
        self._add(lib.bmx_graph_mixture, (name, x), fixed.handle)
        self._columns.append((x, fixed.column_names()))
        return name

    def pwl(self, name: str, x: str, table: Table) -> str:
        """Add a piecewise-linear table's int16 results for the int32 node `x`."""
        if not isinstance(table, Table):
            raise TypeError(f"table must be a bellmix.pwl.Table, not {type(table).__name__}")
        self._borrowed.append(table)
        return self._add(lib.bmx_graph_pwl, (name, x), table._handle)

    def output(self, name: str) -> None:
        """Make an operation's result an output."""
        self._add(lib.bmx_graph_output, (name,))
        if name not in self._outputs:
            self._outputs.append(name)

    def compile(
        self, batch_size: int = 1, device: str | None = None, *, n_threads: int | None = None
    ) -> Program:
        """Check the graph, and take all the memory that it needs. `device=None` is the CPU."""
        compute = Compute(n_threads=check_threads(n_threads))
        device = "cpu" if device is None else device
        compute.device = c_string(device)
        handle = Handle()
        with self._lock:
            lib.bmx_graph_compile(self._handle, _length(batch_size, "batch_size"), compute, handle)
            return Program(handle, self, device)


class Program(_Native):
    """What `Graph.compile` returns. Leaving a `with` block closes it."""

    def __init__(self, handle: Handle, graph: Graph, device: str) -> None:
        super().__init__(handle, lib.bmx_program_free, graph._borrowed.copy())
        self._device = device
        self._columns = graph._columns.copy()
        self._inputs = {name: self._describe(name) for name in graph._inputs}
        self._outputs = {name: self._describe(name) for name in graph._outputs}

    def _describe(self, name: str) -> tuple[tuple[int, ...], str]:
        tensor = Tensor()
        lib.bmx_program_tensor(self._handle, c_string(name), tensor)
        return tuple(tensor.shape[: tensor.rank]), DTYPES[tensor.dtype]

    def run(
        self, inputs: Mapping[str, Any], out: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        """Return every output by name, in the inputs' kind of array and on their device.

        `out` gives row-major arrays to receive some or all of them.
        """
        out = {} if out is None else out
        for role, given, known in (("input", inputs, self._inputs), ("output", out, self._outputs)):
            if not isinstance(given, Mapping):
                raise TypeError(f"the {role}s must be a dict from names to arrays")
            for name in given.keys() - known.keys():
                raise ValueError(f"there is no {role} {name!r}; the graph has {list(known)}")
        for name in self._inputs.keys() - inputs.keys():
            raise ValueError(f"no array is given for the input {name!r}")
        for name, wanted in self._columns:
            check_same_names(inputs.get(name), wanted, name)
        views = {name: self._dense(inputs[name], name) for name in self._inputs}
        first = leader(views, self._device)
        results = {
            name: writable(out[name], name) if name in out else first.new_array(*kind)
            for name, kind in self._outputs.items()
        }
        for name, array in results.items():
            views[name] = View(array, name, writes=True, stream=LEGACY_DEFAULT_STREAM)
        names = (c_char_p * len(views))(*map(c_string, views))
        tensors = (POINTER(Tensor) * len(views))(*(pointer(view.struct) for view in views.values()))
        with self._lock:
            if not self._free.alive:
                raise ValueError("the program is closed")
            lib.bmx_program_run(self._handle, len(views), names, tensors)
        for name in out:
            views[name].mark_written()
        return results

    def _dense(self, array: Any, name: str) -> View:
        if needs_gradient(array):
            raise ValueError(
                f"{name} needs a gradient, which a program does not carry. Detach it, or call the "
                "operations one by one."
            )
        if is_plain(array):
            return plain_view(array, name, self._inputs[name][1])
        view = View(array, name, stream=LEGACY_DEFAULT_STREAM)
        if view.library.__name__ != "numpy":
            dense = row_major(view.array)
        else:
            dense = view.array if view.array.flags.c_contiguous else view.array.copy(order="C")
        return view if dense is view.array else View(dense, name, stream=LEGACY_DEFAULT_STREAM)

    def close(self) -> None:
        """Free the program's memory now, rather than when it is collected."""
        with self._lock:
            self._free()

    def __enter__(self) -> Program:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
