"""The cases of clDNN, IDLF and ONNX, and faults that other implementations have had."""

import mmap

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bellmix
from tensor_reference import FLOATS, KINDS, assert_accurate, assert_same_values, numpy_type

INF, NAN = np.inf, np.nan


def numbers(text):
    return np.array(text.split(), np.float32)


A = numbers(".1 -.1 .9 1.5 .2 .2 -10 5.2 .2 .2 -10 5.2 3 .5 7 12 4 .5 8 8.2 .2 .2 -10 5.2")
B = numbers(""".1 -.1 .9 1.5 .2 -.2 .9 2.5 .2 .2 -10 5.2 .3 .1 -11 6.2 .2 .2 -10 5.2 .1 .3 -9 4.2
    3 .5 7 12 5 .1 6 22 4 .5 8 8.2 2.2 .3 6 5.2 .2 .2 -10 5.2 1.2 .3 -12 2.2""")
C = numbers(""".1 -.1 .9 1.5 .15 -.01 .19 .45 .41 -.12 .39 .65
    .2 .2 -10 5.2 .01 .015 .29 .05 .41 -.31 .29 1.35""")
D = numbers("2 2 2 2 2 2 3 3 5 5 4 4 3 3 2 2 2 2 2 2")
P, Q, R, S = 0.524979, 0.731059, 0.880797, 0.952574


def cldnn(values, layout, sizes, mode, device):
    """Softmax in one of clDNN's modes, with sizes in the layout's order. Gives the axes too."""
    letters = layout if mode == "all" else "fzyx" if mode == "fyx" else mode
    axes = tuple(index for index, letter in enumerate(layout) if letter in letters)
    y = bellmix.softmax(values.reshape(sizes), axes, device=device)
    assert_allclose(y.sum(axes, dtype=np.float64), 1, atol=1e-3 if y.itemsize == 2 else 1e-6)
    return y, axes


@pytest.mark.parametrize(
    ("values", "want"),
    [
        (np.ones(20, np.float32), np.full(20, 0.1)),
        (np.tile(np.float32([1, 2]), 10), np.full(20, 0.1)),
        (D, np.array([0.02569957, 0.069858674, 0.189895565, 0.516189665])[D.astype(int) - 2]),
    ],
)
def test_cldnn_values(values, want, device):
    y, _ = cldnn(values, "yxfb", (1, 10, 1, 2), "fyx", device)
    assert_allclose(y.ravel(), want, rtol=1e-6)


MAXIMA = {
    "fyx": (A, "bfyx", (2, 3, 2, 2), numbers(".481618381 .953259517")),
    "y": (
        A,
        "bfyx",
        (2, 3, 2, 2),
        numbers(""".689974481 .832018385 .999962831 .993307149 .999962831 .993307149 .98201379
            .99998987 .98201379 .999547378 .999962831 .993307149"""),
    ),
    "f": (
        A,
        "bfyx",
        (2, 3, 2, 2),
        numbers(""".344253346 .364854551 .999963085 .493894592
            .719294981 .364854551 .73105857 .977054322"""),
    ),
    "x": (A, "bfyx", (2, 3, 2, 2), numbers(".549834 .6456563 .5 .9999997")),
    "fyx-yxfb": (
        C,
        "yxfb",
        (1, 2, 1, 12),
        numbers(""".524979174 .574442506 .999981523 .975872993 .534942925 .506249666
            .524979174 .598687649 .5 .547357619 .524979174 .668187797"""),
    ),
    "z": (
        B,
        "bfzyx",
        (2, 3, 2, 2, 2),
        [
            *(P, P, 0.5, Q, P, P, Q, Q, P, P, Q, Q),
            *(R, 0.598688, Q, 0.999955, 0.858149, 0.549834, R, S, Q, P, R, S),
        ],
    ),
}


@pytest.mark.parametrize("case", MAXIMA)
def test_cldnn_maxima(case, device):
    values, layout, sizes, want = MAXIMA[case]
    y, axes = cldnn(values, layout, sizes, case.split("-")[0], device)
    assert_allclose(y.max(axes).ravel()[: len(want)], want, rtol=2e-6)


@pytest.mark.parametrize("name", ["float32", "float16"])
@pytest.mark.parametrize(
    ("values", "layout", "sizes", "largest"),
    [
        (A, "bfyx", (2, 3, 2, 2), 0.9511627),
        (A, "yxfb", (2, 3, 2, 2), 0.9511627),
        (B, "bfzyx", (2, 3, 2, 2, 2), 0.9999518),
    ],
)
def test_cldnn_all(values, layout, sizes, largest, name, device):
    y, _ = cldnn(values.astype(name), layout, sizes, "all", device)
    assert_allclose(y.max(), largest, rtol=1e-3 if name == "float16" else 1e-6)


def test_idlf_workload(device):
    graph = bellmix.Graph()
    graph.output(graph.softmax("output", graph.input("input", (None, 10))))
    x = np.random.default_rng(0).random((3, 10), np.float32)
    with graph.compile(3, device) as workload:
        assert_accurate("softmax", workload.run({"input": x})["output"], x, -1)


def test_onnx(data_dir, device):
    paths = sorted((data_dir / "softmax").glob("*.input.npy"))
    assert len(paths) == 14
    for path in paths:
        name = path.name.removesuffix(".input.npy")
        function = bellmix.log_softmax if name.startswith("log") else bellmix.softmax
        got = function(np.load(path), int(name[-1]) if "_axis_" in name else -1, device=device)
        want = np.load(path.with_name(f"{name}.output.npy"))
        assert (got.shape, got.dtype) == (want.shape, want.dtype), name
        assert_allclose(got, want, rtol=1e-6, atol=1e-7, err_msg=name)


@pytest.mark.parametrize(
    ("kind", "x", "want"),
    [
        ("log_softmax", [1e8, 1e8], [-0.6931472] * 2),
        ("log_softmax", [-1e7] * 3, [-1.0986123] * 3),
        ("softmax", [-1e30, -1e30], [0.5, 0.5]),
        ("softmax", [-1000, -1001], [0.7310586, 0.2689414]),
        ("softmax", [3e38, -3e38], [1, 0]),
        ("softmax", [2.5, 7, INF, -1, 0.5], [NAN] * 5),
        ("logsumexp", [-INF] * 5, -INF),
        ("logsumexp", [-INF], -INF),
    ],
)
def test_known_faults(kind, x, want, device):
    assert_allclose(getattr(bellmix, kind)(np.float32(x), device=device), want, rtol=2e-7)


@pytest.mark.parametrize("rows", [1, 3, 5])
def test_few_rows_on_many_threads(rows, device):
    for threads in range(1, 9):
        y = bellmix.softmax(np.zeros((rows, 7), np.float32), device=device, n_threads=threads)
        assert_array_equal(y, np.float32(1 / 7))


def test_rows_more_than_four_billion_elements_apart(device):
    gap = 2**32 + 16
    memory = mmap.mmap(
        -1, 4 * (gap + 100), mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | 0x4000
    )  # NORESERVE
    x = np.ndarray((2, 100), np.float32, memory, strides=(4 * gap, 4))
    assert_allclose(bellmix.softmax(x, out=x, device=device), 0.01, rtol=1e-6)
    assert_allclose(bellmix.logsumexp(x, 0, device=device), 0.01 + np.log(2), rtol=1e-6)
    assert_array_equal(bellmix.squared_difference(x, 0.5, out=x, device=device) > 0.24, True)


@pytest.mark.parametrize("name", FLOATS)
@pytest.mark.parametrize(("n", "axis"), [(3, 1), (3, 0), (301, 1), (3001, 0), (40001, 1)])
def test_special_values(name, n, axis, device):
    """Groups are -inf but for their ends, so long ones have pieces that hold nothing else."""
    ends = [
        (NAN, 0),
        (0, NAN),
        (-INF, NAN),
        (INF, NAN),
        (INF, 0),
        (0, INF),
        (INF, INF),
        (-INF, -INF),
        (3, -INF),
        (-INF, -7),
    ]
    x = np.full((len(ends), n), -INF)
    x[:, [0, -1]] = ends
    want = {kind: np.full(x.shape, NAN) for kind in KINDS}
    want["softmax"][8:] = np.isfinite(x[8:])
    want["log_softmax"][8:] = np.where(np.isfinite(x[8:]), 0, -INF)
    want["logsumexp"] = np.array([NAN] * 4 + [INF] * 3 + [-INF, 3, -7])
    x = (x if axis else x.T).astype(numpy_type(name), order="C")
    for kind in KINDS:
        got = getattr(bellmix, kind)(x, axis, device=device)
        assert_same_values(got if axis else got.T, want[kind].astype(x.dtype))
