"""The caller's rounding and flush-to-zero modes change no result, and are left as they were."""

import ctypes
import platform
from contextlib import contextmanager

import numpy as np
import pytest
from numpy.testing import assert_equal

import bellmix
from bellmix import BayesianGaussianMixture, GaussianMixture
from reference import random_case

libm = ctypes.CDLL("libm.so.6")

# Which 32-bit word of fenv_t is the control register, and the bits that select each mode.
WORD, MODES = {
    "x86_64": (7, {"down": 0x2000, "up": 0x4000, "to zero": 0x6000, "flush": 0x8040}),
    "aarch64": (0, {"down": 2 << 22, "up": 1 << 22, "to zero": 3 << 22, "flush": 1 << 24}),
}.get(platform.machine(), (0, {}))


def environment():
    words = (ctypes.c_uint32 * 16)()
    libm.fegetenv(words)
    return words


@contextmanager
def mode(name):
    usual, changed = environment(), environment()
    changed[WORD] |= MODES[name]
    libm.fesetenv(changed)
    try:
        yield
        assert environment()[WORD] & MODES[name] == MODES[name]
    finally:
        libm.fesetenv(usual)


def results(X, with_missing, logits, path):
    def fitted(model):
        return model.weights_, model.means_, model.covariances_, model.precisions_cholesky_

    options = {"max_iter": 3, "random_state": 0, "n_threads": 3}
    model = GaussianMixture(4, covariance_type="diag", **options).fit(X)
    full = GaussianMixture(4, missing="marginalize", **options).fit(with_missing)
    model.save(path)
    return {
        "fit": fitted(model),
        "missing": fitted(full),
        "bayesian": fitted(BayesianGaussianMixture(n_components=3, **options).fit(X)),
        "online": fitted(GaussianMixture(3, random_state=0).partial_fit(X).partial_fit(X)),
        "select": fitted(bellmix.select(X[:300], [1, 2], random_state=0).best),
        "adapt": fitted(model.adapt(X[:500])),
        "scores": (model.score_samples(X), model.predict_proba(X), model.bic(X), model.aic(X)),
        "sample": model.sample(50),
        "impute": full.impute(with_missing),
        "condition": fitted(full.condition([0], [0.3])),
        "fisher": bellmix.fisher_vector(X, model),
        "softmax": bellmix.softmax(logits),
        "file": (path.read_text(), fitted(bellmix.load(path))),
    }


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", MODES)
def test_no_result_depends_on_the_mode(name, dtype, tmp_path):
    X = random_case(0, 12_000, 6, 4, "full")[1].astype(dtype)
    with_missing = np.where(np.random.default_rng(0).random(X.shape) < 0.05, np.nan, X)
    logits = np.linspace(-800, 0, 5000).astype(dtype)  # some results are subnormal
    with mode(name):
        got = results(X, with_missing, logits, tmp_path / "model.json")
    assert_equal(got, results(X, with_missing, logits, tmp_path / "model.json"))
