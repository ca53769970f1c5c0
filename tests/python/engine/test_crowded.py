"""Many overlapping diagonal components, which CUDA scores and sums a tile at a time."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from reference import assert_same_fit, check_update, moved, one_step, random_case


@pytest.fixture(autouse=True)
def _only_cuda(device):
    if not device.startswith("cuda"):
        pytest.skip("these shapes are for a CUDA kernel")


@pytest.mark.parametrize("separation", [3, 9, 14])
@pytest.mark.parametrize(
    ("n", "d", "k", "covariance_type"),
    [
        (3001, 13, 250, "diag"),
        (2500, 25, 130, "spherical"),
        (5003, 64, 256, "diag"),
        (1031, 61, 513, "diag"),
        (1500, 100, 90, "diag"),
    ],
)
def test_every_width_and_crowding(n, d, k, covariance_type, separation, device):
    model, X = random_case(0, n, d, k, covariance_type, separation)
    check_update(model.set_params(device=device), X.astype(np.float32), 1e-2)


@pytest.mark.parametrize(("separation", "shift"), [(3, 0), (10, 1e4)])
def test_many_tiles_of_weighted_rows(separation, shift, device):
    model, X = random_case(1, 90_001, 30, 129, "diag", separation)
    model, X = moved(model.set_params(device=device), shift=shift), (X + shift).astype(np.float32)
    weights = np.random.default_rng(1).lognormal(0, 2, len(X))
    weights[1000:3000] = weights[::7] = 0
    first = check_update(model, X, 1e-2, weights)
    assert_same_fit(one_step(model, X, 1e-2, weights), first)


@pytest.mark.parametrize("distance", np.arange(4.5, 7.5, 0.25))
def test_small_shares_that_add_up_are_kept(distance, given):
    """A light, distant component has the same small responsibility for nearly all the rows."""
    rng, k, d = np.random.default_rng(2), 100, 40
    means = 50 * rng.standard_normal((k, d))
    means[1] = means[0] + distance * np.eye(d)[0]
    weights = np.r_[0.9, np.full(k - 1, 0.1 / (k - 1))]
    X = np.repeat(means, np.r_[20_000, np.full(k - 1, 20)], axis=0)
    X[20_000:] += rng.standard_normal((len(X) - 20_000, d))
    model = given(weights, means, np.ones((k, d)), "diag")
    check_update(model, rng.permutation(X).astype(np.float32), 1e-2)


def test_threads_share_a_kernel_at_different_sizes(device):
    """The number of components sets how much shared memory each launch asks for."""

    def step_often(k):
        model, X = random_case(k, 600, 64, k, "diag")
        model.set_params(device=device, n_threads=1, warm_start=True, max_iter=500, tol=0)
        return model.set_params(reg_covar=0.1).fit(X.astype(np.float32)).means_.tobytes()

    sizes = [100, 130, 200, 256]
    with ThreadPoolExecutor(len(sizes)) as pool:
        assert list(pool.map(step_often, sizes)) == list(map(step_often, sizes))
