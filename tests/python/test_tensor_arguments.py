"""Awkward and wrong arguments to the tensor operations and graphs."""

import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_allclose, assert_array_equal

import bellmix
from bellmix import Graph, logsumexp, softmax, squared_difference
from tensor_reference import logits, quick

X = logits(0, (2, 3), "float32")
BYTES = np.zeros((2, 3), np.int8)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda out: softmax(X, 2, out), ValueError, "axis 2 is out of bounds"),
        (lambda out: softmax(X, -33, out), ValueError, "axis -33 is out of bounds"),
        (lambda out: softmax(X, (1, -1), out), ValueError, "axis 1 of x is given twice"),
        (lambda out: softmax(X, (1, 1), out), ValueError, "axis 1 is given twice"),
        (lambda out: softmax(X, (), out), ValueError, "at least one axis"),
        (lambda out: softmax(X, 1.0, out), TypeError, "axis must be an int"),
        (lambda out: softmax(BYTES, 1, out), ValueError, "x is int8, but must be float16"),
        (lambda out: softmax(np.arange(3)), TypeError, "int64; .* are bfloat16, .*, float64$"),
        (lambda out: softmax(X + 1j, 1, out), TypeError, "x is complex64"),
        (lambda out: softmax(np.ma.array(X), 1, out), TypeError, "masked"),
        (lambda out: softmax(np.zeros((1,) * 9), 1, out), ValueError, "9 axes; the limit is 8"),
        (lambda out: softmax(X.T, 1, out), ValueError, r"must have the shape \(3, 2\)"),
        (lambda out: softmax(X.astype(float), 1, out), ValueError, "out is float32, but must be"),
        (lambda out: softmax(out[::-1], 1, out), ValueError, "out overlaps x"),
        (lambda out: softmax(X, 1, as_strided(out, strides=(4, 4))), ValueError, "overlap one"),
        (lambda out: softmax(X, 1, np.broadcast_to(out, (2, 3))), ValueError, "read-only"),
        (lambda out: softmax(X, 1, out.tolist()), TypeError, "out must be an array"),
        (lambda out: softmax(X, 1, out, "tpu"), RuntimeError, 'no device "tpu"'),
        (lambda out: softmax(X, 1, out, n_threads=0), ValueError, "n_threads"),
        (lambda out: logsumexp(X, 1, out[:, :1]), ValueError, r"must have the shape \(2,\)"),
        (lambda out: logsumexp(out, 1, out[:, 0]), ValueError, "out overlaps x"),
        (lambda out: squared_difference(X, X.T, out), ValueError, "do not broadcast"),
        (lambda out: squared_difference(X, X.T), ValueError, "do not broadcast"),
        (lambda out: squared_difference(X, out[0], out), ValueError, "out overlaps b"),
        (lambda out: squared_difference(X, BYTES, out), ValueError, "a is float32, but b is int8"),
        (lambda out: squared_difference(np.arange(3), 1), TypeError, "a is int64"),
        (lambda out: squared_difference(BYTES, 0.5), ValueError, "a value that int8 cannot"),
        (
            lambda out: squared_difference(X, X, out, scales=(1, 1, 1)),
            ValueError,
            "can be quantised",
        ),
        (lambda out: squared_difference(BYTES, 1, scales=(1, 0, 1)), ValueError, "scale of b is 0"),
        (lambda out: squared_difference(BYTES, 1, scales=(1, 1, -1)), ValueError, "scale of out"),
        (lambda out: squared_difference(BYTES, 1, scales=1), ValueError, "three values"),
        (lambda out: squared_difference(BYTES, 1, zero_points=(1, 1, 1)), ValueError, "scale of"),
        (
            lambda out: squared_difference(BYTES, 1, scales=(1, 1, 1), zero_points=(128, 0, 0)),
            ValueError,
            "zero point of a is 128",
        ),
    ],
)
def test_refused_with_the_output_untouched(call, error, message):
    out = np.full((2, 3), 7, np.float32)
    with pytest.raises(error, match=message):
        call(out)
    assert_array_equal(out, 7)


def test_lists_numbers_and_foreign_bytes():
    assert_allclose(softmax([1, 2]), [0.2689414213699951, 0.7310585786300049], rtol=1e-15)
    assert isinstance(logsumexp([0, 0]), np.float64)
    assert_array_equal(squared_difference([[1], [2]], [0, 3]), [[1.0, 4], [4, 1]], strict=True)
    assert_array_equal(squared_difference(2, BYTES), BYTES + 4, strict=True)
    unaligned = np.frombuffer(b"." + X.tobytes(), np.float32, offset=1).reshape(X.shape)
    for x in (X.astype(">f4"), unaligned):
        assert_array_equal(softmax(x, np.int64(1)), softmax(X), strict=True)


STRIDES = st.lists(st.integers(-12, 12), min_size=3, max_size=3)


@settings(quick, max_examples=300)
@given(st.lists(st.integers(1, 4), min_size=3, max_size=3), STRIDES, STRIDES, st.integers(-9, 9))
def test_overlap_is_found_exactly(shape, x_strides, out_strides, shift):
    memory = np.arange(300, dtype=np.float32)
    x = as_strided(memory[150:], shape, [4 * stride for stride in x_strides])
    out = as_strided(memory[150 + shift :], shape, [4 * stride for stride in out_strides])
    shared = np.intersect1d(x, out).size > 0 and not np.array_equal(x, out)
    if shared or np.unique(out).size < out.size:
        with pytest.raises(ValueError, match=r"overlaps x|overlap one"):
            softmax(x, out=out)
    else:
        want = softmax(x.copy())
        assert_allclose(softmax(x, out=out), want, rtol=1e-6, atol=1e-44)


def test_large_interleaved_views_are_told_apart():
    memory = np.zeros((3000, 40, 6), np.float32)
    assert_array_equal(squared_difference(memory[::2, :, ::2], 1, memory[1::2, ::-1, 1::2]), 1)
    assert_array_equal(squared_difference(memory[..., 0], 2, memory[::-1, :, 2]), 4)


def small_graph():
    graph = Graph()
    graph.softmax("inner", graph.input("x", (None, 3)))
    graph.output(graph.log_softmax("y", "inner"))
    return graph


MODEL = bellmix.GaussianMixture.from_parameters([1], [[0, 0]], [1], "spherical")


@pytest.mark.parametrize(
    ("add", "message"),
    [
        (lambda g: g.softmax("bad", "x", 2), r"axis 2 is out of range for x, of shape \(2, 3\)"),
        (lambda g: g.softmax("bad", g.input("i", (3,), np.int32)), "i is int32"),
        (lambda g: g.squared_difference("bad", "y", g.input("v", (4,))), "do not broadcast"),
        (lambda g: g.squared_difference("bad", "x", "y", scale=1), "can be quantised"),
        (lambda g: g.squared_difference("bad", g.input("q", (), "int8", scale=1), "q"), "no scale"),
        (lambda g: g.mixture("bad", "x", MODEL), "the model's 2 columns"),
        (lambda g: g.mixture("bad", g.input("h", (2,), "float16"), MODEL), "h is float16"),
        (lambda g: g.input("bad", (2**40, 2**40)), "overflows"),
    ],
)
def test_compiling_names_the_node(add, message):
    graph = small_graph()
    add(graph)
    with pytest.raises(ValueError, match=f'node "bad": .*{message}'):
        graph.compile(2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda g: g.input("x", (1,)), 'already a node "x"'),
        (lambda g: g.input("", (1,)), "not empty"),
        (lambda g: g.input("n" * 256, (1,)), "more than 255 bytes"),
        (lambda g: g.input("v", (-1, 3)), "a length of v"),
        (lambda g: g.softmax("z", "w"), 'node "z": there is no node "w"'),
        (lambda g: g.output("x"), "is an input"),
        (lambda g: Graph().compile(), "no output"),
        (lambda g: g.compile(-1), "batch_size"),
        (lambda g: g.compile(3).run({"x": X}), r"x has the shape \(2, 3\), but must"),
        (lambda g: g.compile(2).run({"x": X.astype(float)}), "x is float64, but must be float32"),
        (lambda g: g.compile(2).run({}), "no array is given for the input 'x'"),
        (lambda g: g.compile(2).run({"x": X}, {"inner": X}), "no output 'inner'"),
        (lambda g: g.compile(2).run({"x": X}, {"y": X}), "y overlaps x"),
        (lambda g: g.compile(2).run({"x": X}, {"y": X.copy(order="F")}), "y must be dense"),
    ],
)
def test_a_mistake_leaves_the_graph_usable(call, message):
    graph = small_graph()
    with pytest.raises(ValueError, match=message):
        call(graph)
    assert_array_equal(graph.compile(2).run({"x": X})["y"], bellmix.log_softmax(softmax(X)))


def test_a_closed_program_refuses_to_run():
    with small_graph().compile(2) as program, pytest.raises(TypeError, match="cannot be copied"):
        copy.copy(program)
    program.close()
    with pytest.raises(ValueError, match="closed"):
        program.run({"x": X})
