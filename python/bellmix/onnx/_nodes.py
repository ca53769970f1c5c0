"""Adds nodes to the graph that skl2onnx is building."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Value = str | NDArray[Any] | float  # the name of a node's result, or a constant

_OLDEST_OPSET = 13
_AXES_AS_INPUT = {"ReduceSum": 13, "ReduceMax": 18, "ReduceSumSquare": 18}  # from these opsets on


class Nodes:
    """Each method adds a node or a few, and returns the name of the result."""

    def __init__(self, scope: Any, container: Any) -> None:
        self._scope, self._container = scope, container
        self._opset: int = container.target_opset
        self._body: list[Any] | None = None  # the nodes of a loop that is being built
        if self._opset < _OLDEST_OPSET:
            raise ValueError(
                f"bellmix's estimators need a target_opset of {_OLDEST_OPSET} or more, "
                f"not {self._opset}"
            )

    def add(self, op_type: str, *inputs: Value, **attributes: Any) -> str:
        result = self._new_name(op_type)
        self._emit(op_type, inputs, [result], **attributes)
        return result

    def reduce_rows(self, op_type: str, matrix: str, keepdims: bool = True) -> str:
        if self._opset >= _AXES_AS_INPUT[op_type]:
            return self.add(op_type, matrix, np.array([1]), keepdims=int(keepdims))
        return self.add(op_type, matrix, axes=[1], keepdims=int(keepdims))

    def columns(self, column: Callable[..., str], rows: str, *arrays: NDArray[Any]) -> str:
        """The matrix whose column j is `column(rows, *(array[j] for array in arrays))`.

        It is a loop, so only one column's intermediate results exist at a time.
        """
        inputs = [self._new_name("argument") for _ in range(1 + len(arrays))]
        body = self._body = []
        outputs = self.add("Identity", inputs[0]), column(*inputs)
        self._body = None
        graph = helper.make_graph(body, self._new_name("loop"), *map(_doubles, (inputs, outputs)))
        results = [self._new_name("rows"), self._new_name("columns")]
        self._emit("Scan", (rows, *arrays), results, body=graph, num_scan_inputs=len(arrays))
        return self.add("Transpose", results[1])

    def to_float64(self, variable: Any) -> str:
        return self.add("Cast", variable.full_name, to=TensorProto.DOUBLE)

    def write(self, variable: Any, value: str) -> None:
        """Make a value one of the operator's outputs, in that one's type."""
        to = variable.type.to_onnx_type().tensor_type.elem_type
        if to == TensorProto.STRING:
            self._emit("Identity", (value,), [variable.full_name])
        else:
            self._emit("Cast", (value,), [variable.full_name], to=to)

    def _emit(
        self, op_type: str, inputs: tuple[Value, ...], outputs: list[str], **attributes: Any
    ) -> None:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        label = self._scope.get_unique_operator_name(op_type)
        if self._body is None:
            self._container.add_node(
                op_type, names, outputs, op_version=self._opset, name=label, **attributes
            )
        else:
            self._body.append(helper.make_node(op_type, names, outputs, label, **attributes))

    def _constant(self, value: NDArray[Any] | float) -> str:
        return self.add("Constant", value=numpy_helper.from_array(np.asarray(value)))

    def _new_name(self, stem: str) -> str:
        return str(self._scope.get_unique_variable_name(f"bellmix_{stem}"))


def _doubles(names: Any) -> list[Any]:
    return [helper.make_tensor_value_info(name, TensorProto.DOUBLE, None) for name in names]
