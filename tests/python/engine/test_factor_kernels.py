"""Factor covariance on every device."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from bellmix import GaussianMixture
from reference_families import check_exact, factor_case, with_noise


@pytest.mark.parametrize(("n", "d", "q"), [(301, 2, 1), (2500, 12, 7), (400, 131, 11)])
def test_outputs_and_a_step_are_exact(device, dtype, n, d, q):
    model, X = factor_case(d, n, d, 3, q)
    check_exact(model.set_params(device=device), X.astype(dtype))


def test_far_from_zero_and_with_noise(device):
    model, X = factor_case(0, 500, 6, 3, 2)
    with_noise(model, X)
    model.means_ += 1e9
    model.noise_box_ += 1e9
    check_exact(model.set_params(device=device), X + 1e9)


def test_a_fit_finds_the_groups(device):
    X, labels = factor_case(0, 1, 20, 3, 2, separation=0)[0].sample(900)
    model = GaussianMixture(3, covariance_type="factor", n_factors=2, device=device, random_state=0)
    assert adjusted_rand_score(labels, model.fit_predict(X.astype(np.float32))) > 0.7
