"""Squared difference, bit for bit."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bellmix import squared_difference
from tensor_reference import (
    FLOATS,
    INTEGERS,
    assert_only_view_changed,
    assert_same_values,
    logits,
    numpy_type,
    quantized_truth,
    quick,
    scattered,
    shapes,
    squared_difference_truth,
)


def any_bits(rng, shape, name):
    dtype = numpy_type(name)
    return np.frombuffer(rng.bytes(int(np.prod(shape)) * dtype.itemsize), dtype).reshape(shape)


@pytest.mark.parametrize("name", FLOATS + INTEGERS)
def test_any_values(name, device):
    rng = np.random.default_rng(0)
    a, b = any_bits(rng, (2, 20011), name)
    assert_same_values(squared_difference(a, b, device=device), squared_difference_truth(a, b))
    if name in INTEGERS:  # gaps on both sides of the one that saturates
        root = int(np.iinfo(name).max ** 0.5)
        b = a + rng.choice([1, -1], a.size).astype(name) * (
            root + rng.integers(-9, 3, a.size)
        ).astype(name)
    else:
        a, b = logits(1, (2, 20011), name, 100)
    assert_same_values(squared_difference(a, b, device=device), squared_difference_truth(a, b))


@pytest.mark.parametrize("name", ["uint8", "float16", "float32", "float64"])
@settings(quick, max_examples=40)
@given(shape=shapes(), seed=st.integers(0, 2**32))
def test_any_broadcast_and_layout(name, device, shape, seed):
    rng = np.random.default_rng(seed)
    operands = []
    for _ in "ab":
        own = [1 if rng.random() < 0.25 else n for n in shape][rng.integers(2) :]
        operands.append(scattered(rng, np.asarray(rng.integers(0, 15, own), name)))
    (a, memory), (b, _) = operands
    want = squared_difference_truth(a, b)
    assert_same_values(squared_difference(a, b, device=device), want)
    out = a
    if a.shape != want.shape or rng.random() < 0.5:
        out, memory = scattered(rng, np.zeros_like(want))
    assert squared_difference(a, b, out, device) is out
    assert_same_values(out, want)
    assert_only_view_changed(out, memory)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((300001,), (300001,)),
        ((100001, 3), (3,)),
        ((601, 1), (500,)),
        ((900, 1, 5), (70, 5)),
        ((5, 70001), ()),
    ],
)
def test_large(left, right, device):
    a, b = logits(2, left, "float32"), logits(3, right, "float32")
    assert_same_values(squared_difference(a, b, device=device), (a - b) ** 2)


@pytest.mark.parametrize("name", ["uint8", "float32"])
def test_output_larger_than_the_caches(name, device):
    a = np.resize(np.arange(13, dtype=name), (5, 5_100_001 // np.dtype(name).itemsize))
    for b in (a[:, 1:2], a[0, ::-1].copy()):
        assert np.array_equal(squared_difference(a, b, device=device), (a - b) ** 2)


@pytest.mark.parametrize(
    ("name", "a", "b", "want"),
    [
        ("uint8", 3, 20, 255),
        ("int16", 200, 0, 32767),
        ("int16", 32767, -32768, 32767),
        ("int32", 46341, 0, 2147483647),
        ("int32", 46340, 0, 46340**2),
        ("int32", [[1], [2]], [0, 3], [[1, 4], [4, 1]]),
        ("float32", np.full((2, 1, 2), 16777216), np.full((2, 2), -1), np.full((2, 2, 2), 2.0**48)),
        ("float32", np.zeros((0, 3)), np.zeros(3), np.zeros((0, 3))),
    ],
)
def test_known_values(name, a, b, want, device):
    got = squared_difference(np.array(a, name), np.array(b, name), device=device)
    assert_same_values(got, np.array(want, name))


@pytest.mark.parametrize(("name", "shift"), [("int8", 0), ("uint8", 128)])
def test_arm_eight_bit_values(name, shift, device):
    table = [[0, 5, -20, 2, 127], [-8, -8, 10, -8, -128], [-128, -125, -23, -128, 127]]
    a, b, want = (np.array(table) + shift).astype(name)
    zero_points = np.array([0, -8, -128]) + shift
    got = squared_difference(a, b, device=device, scales=(0.5, 0.25, 2), zero_points=zero_points)
    assert_same_values(got, want)


def test_arm_sixteen_bit_values(device):
    a, b, want = np.int16([[1000, 1001], [-1000, 0], [15625, 3914]])
    assert_same_values(squared_difference(a, b, device=device, scales=[1 / 256] * 3), want)


@pytest.mark.parametrize("name", ["int8", "uint8", "int16"])
@pytest.mark.parametrize("seed", range(4))
def test_quantized(name, seed, device):
    rng = np.random.default_rng(seed)
    a, b = any_bits(rng, (211, 1), name), any_bits(rng, 301, name)
    scales = rng.uniform(0.01, 0.1, 3) * [1, 1, 0.05 * np.iinfo(name).max]
    zero_points = any_bits(rng, 3, name) // 2
    got = squared_difference(a, b, device=device, scales=scales, zero_points=zero_points)
    assert len(np.unique(got)) > 20
    assert_same_values(got, quantized_truth(a, b, scales, zero_points))
