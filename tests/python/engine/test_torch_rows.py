"""The estimators on PyTorch's tensors: on the card for CUDA, and otherwise on the CPU."""

import math
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import bellmix
from bellmix._input.arrays import Rows
from reference import assert_same_fit
from reference_gradient import KINDS, case, check_gradient, whole_covariances

torch = pytest.importorskip("torch")

METHODS = ("score_samples", "predict", "predict_proba", "predict_log_proba", "mahalanobis")
TYPES = ("float64", "float32", "float16", "bfloat16")


@pytest.fixture
def put(device):
    def make(array, dtype="float64"):
        place = device if device.startswith("cuda") else "cpu"
        return torch.tensor(array, device=place).to(getattr(torch, dtype))

    return make


def as_computed(x):
    """The array that the library should take a tensor for."""
    is_short = x.dtype in (torch.float32, torch.float16, torch.bfloat16)
    return (x.float() if is_short else x.double()).numpy(force=True)


def assert_tensor(got, like, want):
    assert (type(got), got.device) == (torch.Tensor, like.device)
    assert_array_equal(got.numpy(force=True), want, strict=True)


def runnable(kind, device, **shape):
    if "student" in kind and device != "cpu":
        pytest.skip("Student's t runs on the CPU")
    model, X = case(kind, **shape)
    return model.set_params(device=device), X


@pytest.mark.parametrize("dtype", [*TYPES, "int32"])
def test_results_are_tensors(dtype, put, device):
    model, X = runnable("full", device)
    x = put(3 * X, dtype)
    X = as_computed(x)
    for method in METHODS:
        assert_tensor(getattr(model, method)(x), x, getattr(model, method)(X))
    for got, want in zip(model.top_components(x, 2), model.top_components(X, 2), strict=True):
        assert_tensor(got, x, want)
    assert model.score(x) == model.score(X)
    fits = [bellmix.GaussianMixture(2, random_state=0, device=device) for _ in range(2)]
    assert_tensor(fits[0].fit_predict(x), x, fits[1].fit_predict(X))
    assert_same_fit(*fits)


@pytest.mark.parametrize("dtype", ["float64", "bfloat16"])
def test_results_that_the_host_computes_are_tensors_too(dtype, put):
    model, X = case("diag")
    x = put(X, dtype).requires_grad_()
    X = as_computed(x)
    assert_tensor(model.regress(x[:, 1:], 0), x, model.regress(X[:, 1:], 0))
    assert_tensor(model.denoise(x, errors=x.abs()), x, model.denoise(X, errors=abs(X)))
    holes, want = x.where(x < 1, math.nan), np.where(X < 1, X, np.nan)
    results = (model.impute(rows, return_variance=True) for rows in (holes, want))
    for pair in zip(*results, strict=True):
        assert_tensor(pair[0], x, pair[1])


def test_fisher_vectors_are_tensors(put, device):
    model, X = runnable("diag", device)
    x = put(X, "float32").reshape(3, 50, 5)
    for pick in (lambda sets: sets, lambda sets: sets[0], list):
        got, want = (bellmix.fisher_vector(pick(sets), model) for sets in (x, as_computed(x)))
        assert_tensor(got, x, want)


def test_the_classifier_gives_tensors_unless_classes_are_text(put):
    X, y = case("full")[1].astype("float32"), np.arange(150) % 3
    x = put(X, "float32")
    model = bellmix.MixtureClassifier(1, covariance_types="diag").fit(x, put(y, "int64"))
    assert_tensor(model.predict(x), x, model.predict(X))
    assert_tensor(model.predict_proba(x), x, model.predict_proba(X).astype("float32"))
    assert_tensor(model.predict_log_proba(x), x, model.predict_log_proba(X).astype("float32"))
    assert model.score(x, put(y, "int64")) == np.mean(model.predict(X) == y)
    assert_array_equal(model.fit(x, y.astype(str)).predict(x), model.predict(X), strict=True)


@pytest.mark.parametrize("dtype", TYPES[:2])
@pytest.mark.parametrize("view", [np.s_[:], np.s_[::2], np.s_[3:, 1:4]], ids=str)
def test_rows_are_read_in_place(view, dtype, put):
    x = put(case("full")[1], dtype).requires_grad_()[view]
    rows = Rows(x).struct
    assert (rows.data, rows.stride) == (x.data_ptr(), x.stride(0))


def test_bad_tensors_are_named(put):
    model, X = case("full")
    for needs_gradient in False, True:
        x = put(X).requires_grad_(needs_gradient)
        with pytest.raises(ValueError, match="2D array"):
            model.score_samples(x[0])
        with pytest.raises(ValueError, match="X has 4 features"):
            model.score_samples(x[:, :4])
        with pytest.raises(ValueError, match="Complex data"):
            model.score_samples(x * 1j)
        with pytest.raises(ValueError, match="infinity at row 0, column 0"):
            model.score_samples(x / 0)


def plain_log_density(model, x):
    """The textbook's formula, in PyTorch's float64."""
    if isinstance(model, bellmix.BayesianGaussianMixture):
        theirs, means = model.to_sklearn(), model.means_
        peaks = np.diag(theirs._estimate_log_prob(means)) + theirs._estimate_log_weights()
    else:
        log_dets = np.linalg.slogdet(2 * np.pi * whole_covariances(model))[1]
        peaks = np.log(model.weights_) - log_dets / 2
    e, d = x[:, None] - x.new_tensor(model.means_), x.shape[1]
    precisions = x.new_tensor(np.linalg.inv(whole_covariances(model)))
    squared = torch.einsum("nka,kab,nkb->nk", e, precisions, e)
    logs = -squared / 2
    if hasattr(model, "df_"):
        half = x.new_tensor(model.df_) / 2
        logs = (half + d / 2).lgamma() - half.lgamma() - d / 2 * half.log()
        logs = logs - (half + d / 2) * (squared / half / 2).log1p()
    density = (x.new_tensor(peaks) + logs).logsumexp(1)
    if not model.noise_weight_:
        return density
    height = model.noise_weight_ / np.diff(model.noise_box_, axis=0).prod()
    return density.logaddexp(x.new_tensor(math.log(height)))


@pytest.mark.parametrize("kind", KINDS)
def test_gradients_are_autograds_of_the_formula(kind, put, device):
    model, X = runnable(kind, device)
    x, outer = put(X).requires_grad_(), put(np.linspace(-1, 2, len(X)))
    got, want = model.score_samples(x), plain_log_density(model, x)
    torch.testing.assert_close(got, want, rtol=1e-12, atol=1e-9)
    got, want = (torch.autograd.grad(scores, x, outer) for scores in (got, want))
    torch.testing.assert_close(got, want, rtol=1e-9, atol=1e-9)
    few = put(X[1:4]).requires_grad_()
    assert torch.autograd.gradcheck(model.score_samples, few, check_forward_ad=True)


@pytest.mark.parametrize("dtype", TYPES[1:])
def test_gradients_have_the_rows_type(dtype, covariance_type, put, device):
    model, X = runnable(covariance_type, device, d=20, k=40)
    x = put(X, dtype).T.contiguous().T.requires_grad_()
    single = x.detach().float().requires_grad_()
    for rows in x, single:
        model.score_samples(rows).sum().backward()
    check_gradient(model, as_computed(x), as_computed(single.grad))
    assert torch.equal(x.grad, single.grad.to(x.dtype))


def test_functional_transforms(put, device):
    model, X = runnable("full", device)
    x, plain = put(X[:12]), partial(plain_log_density, model)

    def each_row(score):
        return torch.func.vmap(torch.func.grad(lambda row: score(row[None])[0]))

    def two_tables(score):
        return lambda x: torch.func.vmap(score, in_dims=1)(x.reshape(6, 2, 5))

    for transform in torch.func.jacrev, torch.func.jacfwd, each_row, two_tables:
        torch.testing.assert_close(transform(model.score_samples)(x), transform(plain)(x))


@pytest.mark.filterwarnings("error:Dynamo")
def test_a_compiled_function_may_call_the_library(put, device):
    model, X = runnable("diag", device)

    def loss(x):
        spread = bellmix.squared_difference(bellmix.softmax(model.predict_proba(2 * x)), 0.5)
        return (model.score_samples(2 * x) * spread.sum(1) + bellmix.logsumexp(x)).mean()

    compiled = torch.compile(loss, backend="aot_eager")
    for n in 9, 20:
        x = put(X[:n]).requires_grad_()
        got, want = (torch.autograd.grad(function(x), x) for function in (compiled, loss))
        torch.testing.assert_close(got, want)


def test_the_gradient_is_of_what_was_scored(put, device):
    model, X = runnable("full", device)
    x = put(X).requires_grad_()
    scores, want = model.score_samples(x), torch.autograd.grad(plain_log_density(model, x).sum(), x)
    model.means_ += 1
    torch.testing.assert_close(torch.autograd.grad(scores.sum(), x), want)
    moving = x.clone()
    scores = model.score_samples(moving)
    moving += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        scores.sum().backward()
    with torch.no_grad():
        assert not model.score_samples(x).requires_grad


def test_what_has_no_gradient_is_scored_and_then_refused(put):
    model, X = case("full")
    x = put(X).requires_grad_()
    (first,) = torch.autograd.grad(model.score_samples(x).sum(), x, create_graph=True)
    with pytest.raises(NotImplementedError, match="a first derivative only"):
        first.sum().backward()
    scores = model.score_samples(x.cpu(), errors=np.ones_like(X))
    with pytest.raises(ValueError, match="a gradient cannot take measurement errors"):
        scores.sum().backward()
    X[17, 2] = np.nan
    scores = model.set_params(missing="marginalize").score_samples(put(X).requires_grad_())
    with pytest.raises(ValueError, match="row 17, column 2, but a gradient needs every value"):
        scores.sum().backward()


def test_a_gradient_follows_the_current_stream(put, device):
    if not device.startswith("cuda"):
        pytest.skip("only CUDA has streams")
    model, X = case("full", n=200_000, d=16)
    x, busy = put(X, "float32").requires_grad_(), torch.ones(1 << 27, device=device)
    (want,) = torch.autograd.grad(model.score_samples(x).sum(), x)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(200):
            busy += 1
        late = x.detach().clone().requires_grad_()
        assert torch.equal(torch.autograd.grad(model.score_samples(late).sum(), late)[0], want)
    check_gradient(model, as_computed(x), as_computed(want))


@pytest.mark.parametrize("kind", KINDS)
def test_to_torch_scores_alike(kind, put):
    model, X = case(kind)
    x = put(X)
    mixture = model.to_torch(device=x.device)
    assert isinstance(mixture, torch.distributions.MixtureSameFamily)
    want = put(model.score_samples(X))
    torch.testing.assert_close(mixture.log_prob(x), want, rtol=1e-12, atol=1e-9)
    got = model.to_torch(torch.float32, x.device).log_prob(x.float())
    torch.testing.assert_close(got, want.float(), rtol=4e-6, atol=1e-3)
    assert mixture.sample((2,)).device == x.device
