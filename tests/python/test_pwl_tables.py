"""Evaluating, encoding and checking tables."""

import itertools
import pickle

import numpy as np
import pytest

from bellmix import pwl
from pwl_rules import (
    FUNCTIONS,
    GNA_INPUTS,
    GNA_OUTPUTS,
    GNA_SEGMENTS,
    SEGMENT,
    evaluate,
    random_segments,
    telling_inputs,
    unclamped,
)


@pytest.fixture(params=["scalar", "avx2", ""])
def isa(request, monkeypatch):
    monkeypatch.setenv("BELLMIX_ISA", request.param)


def test_gnas_own_results(isa):
    assert GNA_SEGMENTS[:8].hex() == "01f0ffff9cffe803"
    y, n_saturated = pwl.Table(GNA_SEGMENTS).apply(GNA_INPUTS)
    assert (y.tolist(), y.dtype, n_saturated) == (GNA_OUTPUTS, np.int16, 2)


@pytest.mark.parametrize("n_threads", [1, 3])
def test_many_inputs_follow_the_rule(isa, n_threads):
    data = random_segments(0, 77)
    x = np.tile(telling_inputs(data), 41)
    y, n_saturated = pwl.Table(data).apply(x, n_threads=n_threads)
    assert (y == evaluate(data, x)).all()
    assert n_saturated == (y != unclamped(data, x)).sum() > 0


def test_a_region_includes_its_last_row_and_column_and_nothing_else():
    table, x = pwl.Table(GNA_SEGMENTS), np.resize(GNA_INPUTS, (6, 35))
    out, expected = np.full((2, 6, 35), 7, np.int16)
    expected[1:4, 2:34] = evaluate(GNA_SEGMENTS, x)[1:4, 2:34]
    y, n_saturated = table.apply(x, out, rows=(1, 3), columns=(2, 33))
    assert y is out
    assert (out == expected).all()
    assert n_saturated == (x[1:4, 2:34] >= 2**30 + 768).sum()
    assert (table(x, rows=(0, 1)) == table(x) * (np.arange(6) < 2)[:, None]).all()


@pytest.mark.parametrize("function", [*FUNCTIONS, np.cbrt])
def test_the_float_reference_is_the_function_on_the_same_region(function):
    x = np.linspace(0.01 if function == "log" else -15, 60, 4 * 1100, dtype=np.float32).reshape(
        4, -1
    )
    out, expected = np.full((2, *x.shape), 7, np.float32)
    expected[1:3, 5:] = FUNCTIONS.get(function, function)(x.astype(float))[1:3, 5:]
    pwl.reference(function, x, out, rows=(1, 2), columns=(5, 1099))
    np.testing.assert_allclose(out, expected, rtol=2**-23)
    assert np.isnan(pwl.reference(function, np.nan))


def test_inputs_of_any_layout_and_integer_type():
    table, x = pwl.Table(GNA_SEGMENTS), np.arange(-3000, 3000).reshape(20, 30, 10)
    for given in (x.T, x[::-2, :, 3], x.astype(">i4"), x.astype(np.int16), x[:0], 999, []):
        y = table(given)
        assert y.shape == np.shape(given)
        assert (y == evaluate(GNA_SEGMENTS, given)).all()
    shared = np.arange(64, dtype=np.int32)
    assert (table(shared, shared.view(np.int16)[64:]) == evaluate(GNA_SEGMENTS, range(64))).all()


@pytest.mark.parametrize(
    ("x", "arguments", "cause"),
    [
        ([0.5], {}, "must be integers"),
        ([2**31], {}, "2147483648, beyond int32"),
        ([1], {"out": np.zeros(1, np.int32)}, "array of int16"),
        ([1, 2], {"out": np.zeros(4, np.int16)[::2]}, "C-contiguous"),
        ([1], {"rows": (0, 0)}, "two dimensions"),
        ([[1]], {"rows": (0, 1)}, "rows 0 to 1 are not a range of the 1 rows"),
        ([[1]], {"columns": (-1, 0)}, "columns -1 to 0"),
        ([[1]], {"columns": slice(0, 1)}, r"\(first, last\)"),
    ],
)
def test_bad_inputs_are_refused(x, arguments, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        pwl.Table(GNA_SEGMENTS)(x, **arguments)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "at least one segment"),
        (GNA_SEGMENTS[:-1], "39 bytes are not a whole number"),
        (GNA_SEGMENTS + GNA_SEGMENTS[:8], "segment 5 starts at input -4096"),
        (np.array([(4, 0, 0), (7, 0, 0)], SEGMENT), "segment 1 starts at input 4"),
        (bytes(8 * 129), "at most 128 segments, not 129"),
    ],
)
def test_tables_from_outside_are_checked(data, cause):
    with pytest.raises(ValueError, match=cause):
        pwl.Table(data)


def test_the_encoder_takes_the_largest_shift_and_rounds_halves_away_from_zero():
    lines = [
        (-np.inf, -99, 0),
        (-2.5, -2.5, 1),
        (6, 2.5, -0.5),
        (8, 0, 2**-10),
        (12, 0, -2.5 / 2**32),
    ]
    lines += [(16, 0, 32767.4 / 2**16), (20, 0, 32767.5 / 2**16), (24, 1e9, 0)]
    assert pwl.encode(lines, 1, 1).segments.tolist() == [
        (-(2**31) + 3, -99, 0),
        (-4, -3, 256),
        (5, 3, -32768),
        (10, 0, 16384),
        (15, 0, -3),
        (17, 0, 32767),
        (20, 0, 128),
        (27, 32767, 0),
    ]
    assert pwl.encode([(1, 0.5, 0.25)], 4096, 2048).segments[-1].tolist() == (4097, 1024, 8192)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([(0, 0, 128)], "line 0 has slope 128"),
        ([(0, 0, 0), (4, 40000, 1)], "line 1 starts at y = 40000"),
        ([(0, np.nan, 0)], "NaN"),
        ([(0, 0, 0), (3, 0, 0)], "segment 1 starts at input 0"),
        ([0, 0, 0], "shape"),
    ],
)
def test_lines_that_do_not_fit_are_refused(lines, cause):
    with pytest.raises(ValueError, match=cause):
        pwl.encode(lines, 1, 1)


def test_lines_encode_back_to_the_table():
    table = pwl.design("softplus", 3000.7, 1234.5, segments=40)
    assert pwl.encode(table.lines, 3000.7, 1234.5).tobytes() == table.tobytes()
    table = pwl.Table(random_segments(1, 128), 0.3, 77)
    x = telling_inputs(table.tobytes())
    assert (pwl.encode(table.lines, 0.3, 77)(x) == table(x)).all()


def test_a_design_survives_pickling():
    table = pwl.design("tanh", 512, 100)
    copy = pickle.loads(pickle.dumps(table))
    assert (copy.tobytes(), copy.error) == (table.tobytes(), table.error)
    assert copy.measure("tanh") == table.error


@pytest.mark.parametrize("start", [-(2**31), -(2**31) + 4, 0, 2**31 - 4])
def test_a_lone_segment_gains_the_second_that_gna_needs(start):
    for k, y_base, slope in itertools.product(range(4), (-32768, 5), (0, 1, -1, 32767, -4001)):
        lone = np.array([(start | k, y_base, slope)], SEGMENT).tobytes()
        table, x = pwl.Table(lone), np.r_[telling_inputs(lone), 2**31 - np.arange(1, 10)]
        assert len(table) == 2
        assert (table(x) == evaluate(lone, x)).all()


def test_a_constant_is_designed_and_encoded_with_two_segments():
    for table in (
        pwl.design(lambda x: 0 * x + 1, 2048, monotone=True),
        pwl.design("clip", 2048, domain=(60, 70), clip=(0, 1), segments=2),
        pwl.encode([(0, 1, 0)], 2048),
    ):
        assert len(table) == 2
        assert (table([-(2**31), 0, 2**31 - 1]) == 2048).all()
