"""`to_torch`, as a distribution. tests/python/engine/test_torch_rows.py checks its scores."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.exceptions import NotFittedError

from bellmix import GaussianMixture, StudentMixture
from reference import normal
from reference_gradient import case

torch = pytest.importorskip("torch")

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

KINDS = (
    *("full", "tied", "diag", "spherical", "factor", "bayesian full"),
    *("student full", "student tied", "student spherical", "noisy diag", "noisy student full"),
)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if "bayesian" not in kind])
def test_samples_and_moments_are_the_models(kind):
    model, _ = case(kind, d=3)
    if "student" in kind:
        model.df_ += 4  # so that sample variances settle
    mixture = model.to_torch()
    torch.manual_seed(0)
    got = mixture.sample((40_000,)).numpy()
    want, _ = model.set_params(random_state=0).sample(40_000)
    for direction in normal(0, (4, 3)):
        assert stats.ks_2samp(got @ direction, want @ direction).pvalue > 1e-4
    assert_allclose((mixture.mean.numpy() - want.mean(0)) / want.std(0), 0, atol=0.02)
    assert_allclose(mixture.variance, want.var(0), rtol=0.06)


@pytest.mark.parametrize("kind", KINDS)
def test_batches_pickles_and_second_derivatives(kind):
    model, X = case(kind, d=3)
    mixture, x = pickle.loads(pickle.dumps(model.to_torch())), torch.tensor(X[1:7])
    assert (mixture.batch_shape, mixture.event_shape, mixture.sample().shape) == ((), (3,), (3,))
    pair = mixture.expand((2,))
    assert pair.sample((4,)).shape == (4, 2, 3)
    assert_allclose(pair.log_prob(x.reshape(3, 2, 3)).ravel(), model.score_samples(X[1:7]))
    assert_allclose(pair.variance, mixture.variance.expand(2, 3))
    assert torch.autograd.gradgradcheck(mixture.log_prob, x[:2].requires_grad_())


def test_plain_gaussians_need_only_pytorchs_classes():
    for kind in "full", "diag", "factor":
        assert b"bellmix" not in pickle.dumps(case(kind)[0].to_torch())


def test_a_component_of_no_weight_has_no_density():
    model = GaussianMixture.from_parameters([1, 0], [[0], [50]], [1, 1], "spherical")
    assert_allclose(model.to_torch().log_prob(torch.tensor([50.0])), stats.norm.logpdf(50))


@pytest.mark.parametrize("df", [0.5, 1.5, 1999, 2001, 1e6, 1e15])
def test_any_degrees_of_freedom(df):
    model = StudentMixture.from_parameters([1], np.zeros((1, 30)), [2], "spherical", df)
    mixture, X = model.to_torch(), normal(0, (5, 30))
    assert_allclose(mixture.log_prob(torch.tensor(X)), model.score_samples(X), rtol=0, atol=1e-9)
    assert mixture.mean.isnan().all() == (df < 1)
    assert mixture.variance.isfinite().all() == (df > 2)


def test_it_is_a_copy():
    model, X = case("full")
    mixture, want = model.to_torch(), model.score_samples(X)
    mixture.component_distribution.loc += 1
    assert_allclose(model.score_samples(X), want)


def test_bad_arguments():
    with pytest.raises(NotFittedError):
        GaussianMixture().to_torch()
    with pytest.raises(TypeError, match=r"dtype must be torch.float32 or torch.float64, not 'f4'"):
        case("full")[0].to_torch("f4")
