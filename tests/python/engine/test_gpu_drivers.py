"""What the drivers' and array libraries' own rules ask of us."""

import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bellmix
from reference import assert_same_fit, random_case

PRELUDE = """
import os, signal, sys
import numpy as np
import bellmix
device = sys.argv[1]
X = np.random.default_rng(0).standard_normal((500, 3), "float32")
def fit(device=device):
    return bellmix.GaussianMixture(2, max_iter=2, random_state=0, device=device).fit(X)
"""


def run(script, device, **environment):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script), device]
    environment = os.environ | environment
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


@pytest.fixture
def cuda(device):
    if not device.startswith("cuda"):
        pytest.skip("not a CUDA device")
    return device


@pytest.fixture
def jax(cuda, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    module = pytest.importorskip("jax")
    if module.default_backend() != "gpu":
        pytest.skip("this JAX has no CUDA")
    return module


def test_many_short_calls_from_several_processes_all_return(device):
    script = """
        logits = np.tile(X, (20, 1))
        print(sum(bellmix.logsumexp(logits, 1, device=device).size for _ in range(500)))
    """
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, [script] * 4, [device] * 4)) == [["5000000"]] * 4


def test_a_forked_child_is_told_why_it_has_no_gpu(device):
    if device == "cpu":
        pytest.skip("not a GPU back end")
    script = """
        graph = bellmix.Graph()
        graph.output(graph.softmax("y", graph.input("x", X.shape, "float32")))
        program, want = graph.compile(device=device), fit().score(X)
        if os.fork() == 0:
            signal.alarm(60)
            calls = lambda: bellmix.softmax(X, device=device), lambda: program.run({"x": X})
            for call in fit, *calls:
                try:
                    call()
                except RuntimeError as error:
                    print("was forked" in str(error) or error, flush=True)
            program.close()
            fit("cpu")
            os._exit(0)
        print(os.wait()[1], fit().score(X) == want)
    """
    assert run(script, device) == ["True"] * 3 + ["0 True"]


def test_a_card_without_memory_pools(cuda):
    script = "print(fit().predict_proba(X).tolist(), bellmix.softmax(X, 0, device=device).tolist())"
    assert run(script, cuda, BELLMIX_CUDA_POOL="0") == run(script, cuda)


def test_a_thread_without_a_context_is_left_without(cuda):
    script = """
        import ctypes
        fit(), bellmix.softmax(X, device=device)
        context = ctypes.c_void_p(1)
        print(ctypes.CDLL("libcuda.so.1").cuCtxGetCurrent(ctypes.byref(context)), context.value)
    """
    assert run(script, cuda) == ["0 None"]


def test_arrays_on_a_card_that_is_not_current(cuda, monkeypatch):
    """With one card, PyTorch is made to believe that another is current outside its guards."""
    torch = pytest.importorskip("torch")
    model, X = random_case(0, 50, 3, 2, "diag")
    on_gpu, guard, inside = torch.asarray(X, device=cuda), torch.cuda.device, []

    class Guard(guard):
        def __enter__(self):
            inside.append(self.idx)
            super().__enter__()

        def __exit__(self, *error):
            inside.pop()
            return super().__exit__(*error)

    monkeypatch.setattr(torch.cuda, "device", Guard)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: inside[-1] if inside else 99)
    with pytest.raises(BufferError):
        on_gpu.__dlpack__()
    assert_array_equal(model.predict(on_gpu).cpu(), model.predict(X))
    assert_allclose(bellmix.softmax(on_gpu).cpu(), bellmix.softmax(X), rtol=1e-14)


@pytest.mark.parametrize("view", [np.s_[::-1], np.s_[:, ::-1], np.s_[::-2, ::-1]], ids=str)
def test_cupy_views_that_run_backwards(view, cuda):
    cupy = pytest.importorskip("cupy")
    model, X = random_case(0, 50, 3, 2, "diag")
    on_gpu = cupy.asarray(X)[view]
    assert_array_equal(model.predict(on_gpu).get(), model.predict(X[view]))
    assert_allclose(bellmix.softmax(on_gpu).get(), bellmix.softmax(X[view]), rtol=1e-14)
    bellmix.squared_difference(on_gpu, 1.0, out=on_gpu)
    assert_array_equal(on_gpu.get(), (X[view] - 1) ** 2)


@pytest.mark.parametrize("kind", ["float32", "float16", "int32"])
def test_jax_rows(kind, jax, mixture):
    X = (3 * random_case(0, 500, 4, 3, "full")[1]).astype(kind)
    same, on_gpu = X.astype("float64" if kind == "int32" else "float32"), jax.numpy.asarray(X)
    model = mixture(3).fit(on_gpu)
    assert_same_fit(model, mixture(3).fit(same))
    results = {name: getattr(model, name)(on_gpu) for name in ("predict", "predict_proba")}
    model.predict_proba(on_gpu + 1)  # which must not write over an earlier result
    for name, got in results.items():
        assert isinstance(got, jax.Array)
        assert_array_equal(np.asarray(got), getattr(model, name)(same), strict=True)
    assert (results["predict"] == 0).sum() == (model.predict(same) == 0).sum()


def test_jax_tensors(jax):
    x = np.random.default_rng(0).standard_normal((40, 7), "float32")
    on_gpu = jax.numpy.asarray(x)
    got = bellmix.softmax(on_gpu)
    assert isinstance(got, jax.Array)
    assert_allclose(got, bellmix.softmax(x), rtol=1e-6)
    assert_allclose(bellmix.logsumexp(on_gpu, None), bellmix.logsumexp(x, None), rtol=1e-6)
    assert_array_equal(bellmix.squared_difference(on_gpu, 3.0), (x - 3) ** 2)
    with pytest.raises(TypeError, match="out is JAX's"):
        bellmix.softmax(on_gpu, out=on_gpu)


def test_a_cuda_graph_captures_a_difference_from_a_number(cuda):
    """Capture fails on any call that waits."""
    torch = pytest.importorskip("torch")
    x = torch.zeros(1003, device=cuda)
    bellmix.squared_difference(x, 1.0)  # loads the kernels
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = bellmix.squared_difference(5, bellmix.squared_difference(x, 3.0))
    x.copy_(torch.arange(1003.0))
    graph.replay()
    assert torch.equal(y, (5 - (x - 3) ** 2) ** 2)
