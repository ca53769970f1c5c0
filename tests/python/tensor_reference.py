"""Plain formulas for the tensor operations, and views that are awkward to work on."""

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st

FLOATS = ("float16", "bfloat16", "float32", "float64")
INTEGERS = ("int8", "uint8", "int16", "uint16", "int32", "uint32")
KINDS = ("softmax", "log_softmax", "logsumexp")
# Bits of fraction, and the exponent of the smallest normal number.
FORMATS = {
    "float16": (10, -14),
    "bfloat16": (7, -126),
    "float32": (23, -126),
    "float64": (52, -1022),
}
ULPS = {"float16": 1, "bfloat16": 1, "float32": 6, "float64": 32}

quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)


def numpy_type(name):
    return np.dtype(pytest.importorskip("ml_dtypes").bfloat16 if name == "bfloat16" else name)


def logits(seed, shape, dtype, limit=10):
    return np.random.default_rng(seed).uniform(-limit, limit, shape).astype(numpy_type(dtype))


def truth(kind, x, axis):
    """The result for finite x, in a wider type."""
    precise = x.astype(np.longdouble if x.dtype == np.float64 else np.float64)
    peak = precise.max(axis, keepdims=True)
    terms, ties = np.exp(precise - peak), precise == peak
    if kind == "softmax":
        return terms / terms.sum(axis, keepdims=True)
    excess = np.where(ties, 0, terms).sum(axis, keepdims=True) + (ties.sum(axis, keepdims=True) - 1)
    if kind == "log_softmax":
        return precise - peak - np.log1p(excess)
    return (peak + np.log1p(excess)).squeeze(axis)


def ulp(values, dtype):
    fraction, least = FORMATS[dtype]
    exponents = np.frexp(np.maximum(np.abs(values).astype(np.float64), 2.0**least))[1] - 1
    return np.ldexp(1.0, exponents - fraction)


def assert_accurate(kind, got, x, axis):
    want, dtype = truth(kind, x, axis), x.dtype.name
    assert got.dtype == x.dtype
    assert got.shape == want.shape
    unit = ulp(want, dtype)
    if kind == "logsumexp":  # a negative peak can cancel against the logarithm
        working = "float64" if dtype == "float64" else "float32"
        unit = np.maximum(unit, 6 / ULPS[dtype] * ulp(x.astype(np.float64).max(axis), working))
    errors = np.abs(np.asarray(got).astype(want.dtype) - want) / unit
    assert errors.max() <= ULPS[dtype]


def squared_difference_truth(a, b):
    if a.dtype.kind in "iu":
        exact = (a.astype(object) - b.astype(object)) ** 2
        return np.asarray(np.minimum(exact, np.iinfo(a.dtype).max, dtype=object)).astype(a.dtype)
    with np.errstate(all="ignore"):
        return np.asarray((a - b) * (a - b))


def quantized_truth(a, b, scales, zero_points):
    (sa, sb, so), (za, zb, zo) = np.float32(scales), np.float32(zero_points)
    gap = sa * (a.astype(np.float32) - za) - sb * (b.astype(np.float32) - zb)
    limits = np.iinfo(a.dtype)
    return np.clip(np.rint(gap * gap / so + zo), limits.min, limits.max).astype(a.dtype)


def assert_same_values(got, want):
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(got.astype(np.float64), want.astype(np.float64))


@st.composite
def shapes(draw, most=6000):
    shape = []
    for _ in range(draw(st.integers(1, 8))):
        lengths = [n for n in (1, 2, 3, 5, 8, 17, 33, 70, 300) if n * np.prod(shape) <= most]
        shape.append(draw(st.sampled_from(lengths)))
    return tuple(draw(st.permutations(shape)))


def scattered(rng, values):
    """A copy with its axes in any order, some reversed and some with gaps; and all its memory."""
    order = rng.permutation(values.ndim) if rng.random() < 0.6 else np.arange(values.ndim)
    steps = rng.choice([1, 1, 1, 1, 1, -1, 2, -2], values.ndim)
    stored = [values.shape[a] * abs(steps[a]) + (rng.random() < 0.2) for a in order]
    memory = np.full(stored, 7, values.dtype)
    cuts = [slice(None, None, step) for step in steps]
    view = memory.transpose(np.argsort(order))[(*cuts, ...)][(*map(slice, values.shape), ...)]
    view[...] = values
    return view, memory


def assert_only_view_changed(view, memory):
    view[...] = 7
    assert (memory == 7).all()
