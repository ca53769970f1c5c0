"""Softmax, log_softmax and logsumexp against wider arithmetic."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import bellmix
from tensor_reference import (
    FLOATS,
    KINDS,
    assert_accurate,
    assert_only_view_changed,
    assert_same_values,
    logits,
    quick,
    scattered,
    shapes,
)


@pytest.mark.parametrize("name", FLOATS)
@quick
@given(shape=shapes(), kind=st.sampled_from(KINDS), seed=st.integers(0, 2**32))
def test_any_shape_layout_and_axes(name, device, shape, kind, seed):
    rng = np.random.default_rng(seed)
    axes = rng.permutation(len(shape))[: rng.integers(len(shape)) + 1 if rng.random() < 0.5 else 1]
    axes = tuple(int(axis) - len(shape) * (rng.random() < 0.5) for axis in axes)
    values = logits(seed, shape, name)
    x, memory = scattered(rng, values)
    function = getattr(bellmix, kind)
    assert_accurate(kind, function(x, axes, device=device), values, axes)
    out = x
    if kind == "logsumexp" or rng.random() < 0.5:
        out, memory = scattered(rng, np.zeros_like(values.max(axes) if kind == "logsumexp" else x))
    assert function(x, axes, out, device) is out
    assert_accurate(kind, out, values, axes)
    assert_only_view_changed(out, memory)


SHAPES = [
    ((3001, 10), 1),
    ((131, 257), 1),
    ((17, 4099), 1),
    ((16, 33000), 1),
    ((3, 21, 33, 35), 1),
    ((700, 300), 0),
    ((40000, 3), 0),
    ((9, 5, 4001), (0, 2)),
    ((300007,), None),
]


@pytest.mark.parametrize("name", FLOATS)
@pytest.mark.parametrize(("shape", "axis"), SHAPES)
def test_each_route(name, shape, axis, device):
    x = logits(1, shape, name)
    for kind in KINDS if name != "float64" or x.size < 150_000 else KINDS[:1]:
        assert_accurate(kind, getattr(bellmix, kind)(x, axis, device=device), x, axis)


@pytest.mark.parametrize(
    ("shape", "axis"), [((1, 3_000_000), 1), ((16, 100_000), 1), ((100_000, 16), 0)]
)
def test_equal_terms_do_not_build_up_rounding(shape, axis, device):
    x = np.full(shape, -3.7, np.float32)
    x[(0, slice(None)) if axis == 0 else (slice(None), 0)] = 2.3
    assert_accurate("softmax", bellmix.softmax(x, axis, device=device), x, axis)


@pytest.mark.parametrize("name", ["bfloat16", "float32", "float64"])
@pytest.mark.parametrize("centre", [0, 100, -250, 260, 2040, -1e4, 1e7])
def test_logits_of_any_size(name, centre, device):
    x = (logits(2, (50, 70), "float64", 40) + centre).astype(logits(0, 0, name).dtype)
    for axis in (0, 1):
        got = bellmix.softmax(x, axis, device=device).astype(np.float64)
        precise = x.astype(np.float64)
        want = np.exp(precise - precise.max(axis, keepdims=True))
        rtol = {"bfloat16": 2.0**-7, "float32": 1e-6, "float64": 3e-14}[name]
        np.testing.assert_allclose(got, want / want.sum(axis, keepdims=True), rtol=rtol, atol=1e-37)


@pytest.mark.parametrize(
    ("shape", "axis"), [((30001, 10), 1), ((300, 1000), 1), ((1000, 300), 0), ((400000,), 0)]
)
def test_bits_do_not_depend_on_threads(shape, axis, device):
    x = logits(3, shape, "float32")
    for kind in KINDS:
        results = [getattr(bellmix, kind)(x, axis, device=device, n_threads=n) for n in (1, 2, 5)]
        assert_array_equal(results[0], results[1])
        assert_array_equal(results[0], results[2])


def test_repeated_input(device):
    x = np.broadcast_to(logits(4, (1, 9, 1), "float32"), (20, 9, 60))
    for kind in KINDS:
        for axis in (0, 1, 2, (0, 2), None):
            assert_accurate(kind, getattr(bellmix, kind)(x, axis, device=device), x, axis)


@pytest.mark.parametrize("name", FLOATS)
def test_empty_tensors_and_single_values(name, device):
    empty = logits(0, (3, 0, 2), name)
    for axis in (0, 1, None):
        assert_same_values(bellmix.softmax(empty, axis, device=device), empty)
    assert bellmix.logsumexp(empty, 0, device=device).shape == (0, 2)
    assert_same_values(
        bellmix.logsumexp(empty, 1, device=device), np.full((3, 2), -np.inf, empty.dtype)
    )
    single = np.array(2.5, empty.dtype)
    assert [getattr(bellmix, kind)(single, device=device) for kind in KINDS] == [1, 0, 2.5]


def test_result_keeps_the_layout(device):
    x = logits(5, (4, 5, 6), "float32").transpose(2, 0, 1)
    assert bellmix.softmax(x, 1, device=device).strides == x.strides
    assert bellmix.logsumexp(x, (0, 2), device=device, keepdims=True).shape == (1, 4, 1)
