"""Piecewise-linear tables in graphs."""

import gc

import numpy as np
import pytest

import bellmix
from bellmix import pwl
from pwl_rules import (
    GNA_INPUTS,
    GNA_OUTPUTS,
    GNA_SEGMENTS,
    evaluate,
    random_segments,
    telling_inputs,
)


def table_graph(data, shape, dtype="int32"):
    graph = bellmix.Graph()
    graph.output(graph.pwl("y", graph.input("x", shape, dtype), pwl.Table(data)))
    return graph


def test_gnas_own_results(device):
    with table_graph(GNA_SEGMENTS, (None,)).compile(12, device) as program:
        gc.collect()
        y = program.run({"x": np.array(GNA_INPUTS, np.int32)})["y"]
    assert (y.tolist(), y.dtype) == (GNA_OUTPUTS, np.int16)


@pytest.mark.parametrize(
    ("count", "shape"),
    [
        (1, (1, 3)),
        (2, (7, 1)),
        (13, (3, 1667)),
        (64, (0, 5)),
        (65, (2, 4, 700)),
        (128, (1001, 301)),
    ],
)
def test_every_device_gives_the_same_bits(count, shape, device):
    data = random_segments(count, count)
    with table_graph(data, (None, *shape[1:])).compile(shape[0], device) as program:
        for seed in range(2):
            x = np.resize(
                np.random.default_rng(seed).permutation(telling_inputs(data, seed)), shape
            )
            np.testing.assert_array_equal(program.run({"x": x})["y"], evaluate(data, x))


def test_tables_work_among_other_operations(device):
    tables = {name: pwl.design(name, 2**14, 100) for name in ("tanh", "softplus")}
    graph = bellmix.Graph()
    squares = graph.squared_difference("squares", *(graph.input(n, (None,), "int32") for n in "ab"))
    graph.output(
        graph.squared_difference("gap", *(graph.pwl(n, squares, tables[n]) for n in tables))
    )
    a = np.arange(-99, 100, dtype=np.int32)
    with graph.compile(len(a), device) as program:
        gap = program.run({"a": a, "b": -a})["gap"]
    tanh, softplus = (evaluate(table.tobytes(), 4 * a * a) for table in tables.values())
    np.testing.assert_array_equal(gap, np.minimum((tanh - softplus) ** 2, 32767))


def test_the_input_must_be_int32(device):
    with pytest.raises(ValueError, match="x is int16, but must be int32"):
        table_graph(GNA_SEGMENTS, (4,), "int16").compile(1, device)
    with pytest.raises(TypeError, match=r"pwl\.Table"):
        bellmix.Graph().pwl("y", "x", GNA_SEGMENTS)
