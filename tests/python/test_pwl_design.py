"""Designed tables: their error, how good they are, and their shape."""

import math
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bellmix import pwl
from pwl_rules import (
    FUNCTIONS,
    INT32,
    curve,
    errors,
    evaluate,
    fewest_segments,
    random_segments,
    telling_inputs,
)

DOMAINS = {"exp": (-10, 2), "log": (0.01, 100)}
MODES = [{}, {"segments": 12}, {"segments": 128}, {"segments": 30, "uniform": True}]
ENDS = np.array([INT32.min, INT32.max])


def check_error(table, function, x):
    """The report against every one of those inputs."""
    found = errors(table, function, x) / table.scale_out
    near = {"abs": 1e-9 / table.scale_out, "rel": 1e-12}
    assert table.max_error == pytest.approx(abs(found).max(), **near)
    assert table.error[3:] == pytest.approx((found.min(), found.max()), **near)
    assert abs(found[x == table.error.worst_input]) == pytest.approx([table.max_error], **near)


def check_shape(table, function, first, last):
    """Monotone, and from the function's value at one end of the domain to that at the other."""
    ends = curve(function, np.array([first, last]), table.scale_in, table.scale_out)
    sign = 1 if ends[1] >= ends[0] else -1
    y = sign * evaluate(table.tobytes(), telling_inputs(table.tobytes()))
    assert (sign * table.segments["slope"].astype(int) >= 0).all()
    assert (np.diff(y) >= 0).all()
    assert sign * ends[0] - 0.5 - 1e-9 <= y[0] <= y[-1] <= sign * ends[1] + 0.5 + 1e-9


@pytest.mark.parametrize("mode", MODES, ids=str)
@pytest.mark.parametrize("function", FUNCTIONS)
def test_the_reported_error_is_the_greatest_at_any_input(function, mode):
    scale = 30 if function == "leaky_relu" else 1000
    domain = DOMAINS.get(function)
    table = pwl.design(function, scale, domain=domain, **mode)
    if domain:
        x = np.arange(round(domain[0] * scale), round(domain[1] * scale) + 1)
    else:  # beyond these, both the table and the function are constant
        x = np.r_[INT32.min, np.arange(-60_000, 60_000), INT32.max]
    check_error(table, function, x)
    check_shape(table, function, x[0], x[-1])
    assert len(table) <= mode.get("segments", 128)


def test_the_reported_error_holds_with_many_inputs_to_a_step():
    table = pwl.design("tanh", 2**18, segments=40)
    check_error(table, "tanh", np.r_[INT32.min, np.arange(-6 * 2**18, 6 * 2**18), INT32.max])


@settings(max_examples=80, deadline=None, derandomize=True, database=None)
@given(
    function=st.sampled_from(list(FUNCTIONS)),
    scale_in=st.floats(-3, 32).map(lambda power: 2**power),
    scale_out=st.floats(-2, 17).map(lambda power: 2**power),
    first=st.integers(-3000, 3000) | st.sampled_from([INT32.min, INT32.max - 3000]),
    length=st.integers(0, 3000),
    segments=st.integers(3, 128),
    uniform=st.booleans(),
)
def test_any_scales_and_domain(function, scale_in, scale_out, first, length, segments, uniform):
    first = max(first, 1) if function == "log" else first
    x = np.arange(first, first + length + 1)
    domain = (x[0] / scale_in, x[-1] / scale_in)
    table = pwl.design(
        function, scale_in, scale_out, None, segments, domain=domain, uniform=uniform
    )
    assert len(table) <= segments
    check_error(table, function, x)
    check_shape(table, function, x[0], x[-1])


@pytest.mark.parametrize("scale_in", [2**11, 12345.6, 2**16, 2**20, 2**24])
@pytest.mark.parametrize(
    ("function", "intel"),
    [
        ("sigmoid", {12: 0.0045, 16: 0.0027, 30: 0.0012, 65: 0.0018}),
        ("tanh", {12: 0.0083, 16: 0.0044, 30: 0.0016, 65: 0.0030}),
    ],
)
def test_errors_are_below_those_of_intels_method(function, intel, scale_in):
    for segments, error in intel.items():
        assert pwl.design(function, scale_in, segments=segments).max_error < error
    assert pwl.design(function, scale_in, uniform=True).max_error < intel[65]


SMALL = {  # the function, its scales, the first of 64 inputs, and which way it goes
    "sigmoid": ("sigmoid", 6, 200, -32, 1),
    "tanh": ("tanh", 20, 60, -20, 1),
    "exp": ("exp", 20, 15, -24, 1),
    "log": ("log", 8, 40, 8, 1),
    "softplus": ("softplus", 7, 30, -36, 1),
    "cube": (lambda x: x**3, 32, 60, -32, 1),
    "ripple": (lambda x: x + np.sin(3 * x) / 3.1, 13.973, 244.736, -20, 1),
    "decay": (lambda x: np.exp(-x), 20, 80, 0, -1),
    "wave": (np.sin, 7, 20, -8, 0),
}


@pytest.mark.parametrize("segments", [3, 5, 7])
@pytest.mark.parametrize("case", SMALL)
def test_the_error_is_within_a_quarter_step_of_an_exhaustive_search(case, segments):
    function, scale_in, scale_out, first, direction = SMALL[case]
    x = np.arange(first, first + 64)
    table = pwl.design(
        function, scale_in, scale_out, segments=segments, domain=x[[0, -1]] / scale_in
    )
    y, steps = curve(function, x, scale_in, scale_out), table.max_error * scale_out
    assert fewest_segments(y, steps + 1e-9, direction) <= segments
    assert fewest_segments(y, steps - 0.25, direction) > segments


@pytest.mark.parametrize("function", ["sigmoid", "tanh"])
def test_an_error_gets_the_fewest_segments_that_meet_it(function):
    for max_error in (0.05, 0.002, 0.0005):
        table = pwl.design(function, 4096, max_error=max_error)
        assert table.max_error <= max_error
        assert pwl.design(function, 4096, segments=len(table) - 1).max_error > max_error
    for segments in (5, 17, 60):
        reached = pwl.design(function, 4096, segments=segments).max_error
        assert len(pwl.design(function, 4096, max_error=reached)) <= segments


@pytest.mark.parametrize(("function", "allowed"), [("sigmoid", 0.005), ("tanh", 0.01)])
def test_the_default_is_one_percent_of_the_range_on_one_side(function, allowed):
    table = pwl.design(function, 2048)
    assert table.tobytes() == pwl.design(function, 2048, max_error=allowed).tobytes()
    assert table.error.max_error_percent == pytest.approx(table.max_error / allowed)
    assert pwl.design(function, 2048, max_error_percent=0.1).max_error <= allowed / 10


@pytest.mark.parametrize("most", [None, 8])
def test_an_error_that_cannot_be_met_is_refused_with_one_that_can(most):
    with pytest.raises(ValueError, match="cannot be met") as refusal:
        pwl.design("sigmoid", 2048, max_error=1e-5, segments=most)
    best, percent = map(float, re.search(r"is (\S+) \((\S+)%", str(refusal.value)).groups())
    assert best == pytest.approx(pwl.design("sigmoid", 2048, segments=most or 128).max_error, 2e-3)
    assert pwl.design("sigmoid", 2048, max_error=best, segments=most).max_error <= best
    assert pwl.design("sigmoid", 2048, max_error_percent=percent, segments=most)


@pytest.mark.parametrize("mode", [*MODES, {"max_error": 0}], ids=str)
@pytest.mark.parametrize("scale", [1, 2049])
def test_relu_at_equal_scales_is_exact(scale, mode):
    table = pwl.design("relu", scale, scale, **mode)
    x = np.r_[ENDS, np.arange(-100, 40_000)]
    assert table.max_error == 0
    assert (table(x) == np.clip(x, 0, 32767)).all()


def test_slack_in_one_segment_is_not_spent_in_another():
    x = np.arange(32768)
    assert (pwl.design("leaky_relu", 2048)(x) == x).all()


@pytest.mark.parametrize("mode", MODES, ids=str)
@pytest.mark.parametrize("domain", [None, (-10, 10)])
def test_sigmoid_runs_from_0_to_1_over_all_of_int32(domain, mode):
    table = pwl.design("sigmoid", 2**16, domain=domain, **mode)
    assert table(ENDS).tolist() == table([-9 << 16, 9 << 16]).tolist() == [0, 2048]
    assert table.segments["slope"][[0, -1]].tolist() == [0, 0]


def test_uniform_segments_join_equally_spaced_points():
    table = pwl.design("tanh", 2048, segments=42, uniform=True, domain=(-5, 5))
    x, y, _ = table.lines[1:].T
    assert x == pytest.approx(np.linspace(-5, 5, 41))
    assert y == pytest.approx(np.tanh(x), abs=0.5 / 2048)


def test_the_slope_and_the_clip_can_be_set():
    assert pwl.design("clip", 256, 256)([-20_000, 77, 20_000]).tolist() == [-12_800, 77, 12_800]
    assert pwl.design("clip", 256, 256, clip=(0, 6))([-1, 77, 9999]).tolist() == [0, 77, 1536]
    assert pwl.design("leaky_relu", 8, 8, negative_slope=0.25)([-400, 9]).tolist() == [-100, 9]


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x / (1 + np.exp(-x)),
        lambda x: np.sin(x / 3) * 9,
        lambda x: np.tanh(x.astype(np.float32)).astype(float),
        lambda x: np.tanh(x) + 0.25 * (x == 1235 / 2048),
        lambda x: np.floor(x / 7),
        lambda x: -np.exp(x),
        lambda x: 0.3 + 0 * x,
    ],
    ids=["swish", "wave", "float32", "spike", "stairs", "falling", "constant"],
)
@pytest.mark.parametrize("limit", [5, 50])
def test_the_error_is_true_for_any_function(function, limit):
    table = pwl.design(function, 2048, segments=24, domain=(-limit, limit))
    check_error(table, function, np.arange(-limit * 2048, limit * 2048 + 1))


@pytest.mark.parametrize("mode", MODES, ids=str)
@pytest.mark.parametrize(
    "function", [math.erf, lambda x: -x / (1 + abs(x))], ids=["erf", "falling"]
)
def test_a_function_that_is_promised_monotone_is_only_sampled(function, mode):
    table = pwl.design(function, 64, monotone=True, **mode)
    x = np.r_[INT32.min, np.arange(-(2**14), 2**14), INT32.max]
    assert abs(errors(table, np.vectorize(function), x)).max() <= table.max_error * 2048 + 1e-9
    worst = errors(table, np.vectorize(function), np.array([table.error.worst_input]))
    assert abs(worst) == pytest.approx([table.max_error * 2048])
    check_shape(table, np.vectorize(function), *ENDS)


@pytest.mark.parametrize("function", ["tanh", np.cos])
@pytest.mark.parametrize("seed", range(4))
def test_any_table_can_be_measured(seed, function):
    table = pwl.Table(random_segments(seed, 1 + 40 * seed), 4096, 30000)
    found = errors(table, function, np.arange(-81920, 81921)) / 30000
    error = table.measure(function, domain=(-20, 20))
    assert (error.lowest, error.highest) == pytest.approx((found.min(), found.max()), abs=1e-12)


@pytest.mark.parametrize(
    ("function", "arguments", "cause"),
    [
        ("gelu", {}, "must be callable or in"),
        ("log", {}, "log needs a domain above 0"),
        ("log", {"domain": (0, 1)}, "log needs a domain above 0"),
        ("exp", {}, "exp needs a domain"),
        ("tanh", {"scale_in": 0}, "input scale must be positive"),
        ("tanh", {"scale_out": math.nan}, "output scale must be positive"),
        ("tanh", {"domain": (1, -1)}, "from low to high"),
        ("tanh", {"domain": (1e9, 2e9)}, "no int32 lies in the domain"),
        ("tanh", {"segments": 129}, "at most 128 segments"),
        ("tanh", {"segments": 0}, "at least 1"),
        ("tanh", {"segments": 1}, "at least 2 segments"),
        ("tanh", {"segments": 2, "uniform": True}, "at least 3"),
        ("tanh", {"max_error": -1}, "at least 0"),
        ("tanh", {"max_error": 1, "max_error_percent": 1}, "not both"),
        ("tanh", {"max_error": 1, "uniform": True}, "not an error"),
        ("tanh", {"clip": (0, 1)}, "is for the function 'clip'"),
        ("clip", {"clip": (1, 0)}, "from low to high"),
        ("leaky_relu", {"negative_slope": -1}, "at least 0"),
        (np.sqrt, {"domain": (-1, 1)}, r"NaN at -1 \(input -2048\)"),
        (np.cos, {"monotone": True}, "not monotone"),
        (np.abs, {"monotone": True, "domain": (-1, 1)}, "not monotone"),
        (lambda x: 16 * np.sin(999 * x), {}, "narrower domain"),
        (lambda x: x[:1], {"domain": (0, 1)}, "gave the shape"),
    ],
)
def test_mistakes_are_named(function, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        pwl.design(function, **{"scale_in": 2048} | arguments)


@pytest.mark.parametrize("exception", [KeyboardInterrupt, ZeroDivisionError])
def test_what_the_function_raises_comes_through(exception):
    def function(x):
        if x.max() > -1e6:
            raise exception
        return x

    with pytest.raises(exception):
        pwl.design(function, 2**10, domain=(-1e6 - 100, 0))


def test_a_function_of_one_number_warns_before_a_long_scan():
    with (
        pytest.warns(RuntimeWarning, match="one number at a time"),
        pytest.raises(ValueError, match="NaN"),
    ):
        pwl.design(lambda x: math.nan * float(x), 2048)
