"""Tensor operations on PyTorch's and CuPy's arrays, where they lie."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bellmix
from tensor_reference import KINDS, assert_accurate, assert_same_values, logits


@pytest.fixture(params=["torch", "cupy"])
def library(request, device):
    if request.param == "cupy" and not device.startswith("cuda"):
        pytest.skip("CuPy's arrays are on CUDA")
    return pytest.importorskip(request.param)


@pytest.fixture
def put(library, device):
    if library.__name__ == "cupy":
        return library.asarray
    return lambda array: library.tensor(array, device=device if "cuda" in device else "cpu")


def fetch(array):
    return array.get() if hasattr(array, "get") else array.cpu().numpy()


@pytest.mark.parametrize("name", ["float16", "float32", "float64"])
def test_views_and_results_stay_where_they_are(name, put, device):
    values = logits(0, (6, 40, 75), name)
    for cut in (lambda a: a, lambda a: a[1:, ::3, 1:].swapaxes(0, 2), lambda a: a[2, :, 3:70]):
        x = cut(put(values))
        for kind in KINDS:
            for axis in (0, -1, None):
                got = getattr(bellmix, kind)(x, axis, device=device)
                assert (type(got), got.device) == (type(x), x.device)
                assert_accurate(kind, fetch(got), cut(values), axis)
        want = (cut(values) - cut(values)[0]) ** 2
        assert_same_values(fetch(bellmix.squared_difference(x, x[0], device=device)), want)
        assert_same_values(
            fetch(bellmix.squared_difference(cut(values)[0], x, device=device)), want
        )
        assert bellmix.softmax(x, out=x, device=device) is x
        assert_accurate("softmax", fetch(x), cut(values), -1)


def test_overlap_and_empty_arrays(put, device):
    x = put(logits(1, (4, 10), "float32"))
    with pytest.raises(ValueError, match="out overlaps x"):
        bellmix.softmax(x[:, :6], out=x[:, 4:], device=device)
    bellmix.softmax(x[:, :5], out=x[:, 5:], device=device)
    assert_accurate("softmax", fetch(x)[:, 5:], fetch(x)[:, :5], -1)
    assert fetch(bellmix.logsumexp(x[:, :0], device=device)).tolist() == [-np.inf] * 4


def test_graph(put, device):
    graph = bellmix.Graph()
    graph.output(graph.softmax("y", graph.input("x", (None, 33))))
    values = logits(2, (33, 20), "float32")
    x = put(values).T
    got = graph.compile(20, device).run({"x": x})["y"]
    assert (type(got), got.device) == (type(x), x.device)
    assert_accurate("softmax", fetch(got), values.T, -1)


def test_torch_bfloat16(device):
    torch = pytest.importorskip("torch")
    x = torch.linspace(-9, 9, 600, device=device if "cuda" in device else "cpu").reshape(20, 30)
    x = x.bfloat16().requires_grad_()
    got = bellmix.softmax(x, device=device)
    assert (got.dtype, got.requires_grad) == (torch.bfloat16, True)
    assert_allclose(
        fetch(got.detach().double()), fetch(x.detach().double().softmax(-1)), rtol=2**-7
    )
    assert torch.equal(bellmix.squared_difference(x, 1.5, device=device), (x - 1.5) ** 2)
    with pytest.raises(ValueError, match="needs no gradient"):
        bellmix.softmax(got.detach(), out=x, device=device)


def test_work_follows_the_current_stream(device):
    if not device.startswith("cuda"):
        pytest.skip("only CUDA has streams")
    torch = pytest.importorskip("torch")
    with torch.cuda.stream(torch.cuda.Stream()):
        x = torch.zeros(4096, 4096, device=device)
        for _ in range(20):
            x = x @ x
        x[:, 7] = 100
        assert bellmix.softmax(x)[:, 7].min().item() == 1
