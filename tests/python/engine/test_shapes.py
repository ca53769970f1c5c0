"""Sizes that leave tails in every loop."""

import os
import subprocess
import sys

import numpy as np
import pytest

from measure import instruction_sets
from reference import check_evaluation, check_exact, check_update, random_case


@pytest.mark.parametrize(
    ("n", "d", "k"),
    [
        (2, 1, 1),
        (331, 1, 3),
        (1025, 1, 100),
        (2111, 1, 2048),
        (65, 7, 1),
        (1000, 7, 3),
        (767, 7, 100),
        (2049, 7, 2048),
        (129, 39, 1),
        (513, 39, 3),
        (1001, 39, 100),
        (301, 200, 1),
        (701, 200, 3),
        (20_011, 2, 5),
    ],
)
def test_odd_shapes(n, d, k, covariance_type, dtype, device):
    model, X = random_case(n, n, d, k, covariance_type)
    check_exact(model.set_params(device=device), X.astype(dtype), reg_covar=1e-2)


@pytest.mark.parametrize(
    ("d", "k", "covariance_type"),
    [(39, 2048, "diag"), (200, 100, "diag"), (200, 100, "tied"), (200, 100, "spherical")],
)
def test_many_distant_components(d, k, covariance_type, dtype, device):
    model, X = random_case(0, max(k, 500) + 3, d, k, covariance_type, separation=12)
    check_exact(model.set_params(device=device), X.astype(dtype), reg_covar=1e-2)


@pytest.mark.parametrize(("d", "k"), [(200, 100), (39, 2048)])
def test_many_large_matrices(d, k, dtype, device):
    model, X = random_case(0, 37, d, k, "full", separation=8)
    check_evaluation(model.set_params(device=device), X.astype(dtype))


def test_a_row_scores_alike_in_any_batch(covariance_type, dtype, device):
    model, X = random_case(0, 130, 9, 6, covariance_type)
    model.set_params(device=device)
    for n in (1, 2, 15, 16, 17, 63, 64, 65, 129):
        check_evaluation(model, X[-n:].astype(dtype))


def test_rows_with_a_stride(covariance_type, dtype, device):
    model, X = random_case(0, 500, 5, 4, covariance_type)
    padded = np.full((500, 13), np.nan, dtype)
    padded[:, 3:8] = X
    check_exact(model.set_params(device=device), padded[:, 3:8])


@pytest.mark.parametrize("isa", sorted({"scalar", *instruction_sets()} - {instruction_sets()[0]}))
def test_narrower_instruction_sets(isa, request):
    """The cap is read once in a process, so a new one runs the tests."""
    files = [request.path, request.path.with_name("test_hard_cases.py")]
    chosen = "cpu and not many_ and not 2048 and not 1001 and not million"
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", chosen, *files]
    environment = {**os.environ, "BELLMIX_ISA": isa}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-4000:]


@pytest.mark.parametrize("covariance_type", ["diag", "spherical"])
def test_thousands_of_components_that_move_far(covariance_type, given):
    """Each mean moves by about 60 of its new deviations, which float32 sums could not bear."""
    rng, k, d = np.random.default_rng(0), 2100, 5
    means = 10 * rng.standard_normal((k, d))
    X = np.repeat(means + 0.06, 6, axis=0) + 1e-3 * rng.standard_normal((6 * k, d))
    variances = np.full((k, d) if covariance_type == "diag" else k, 0.01)
    model = given(np.full(k, 1 / k), means, variances, covariance_type)
    check_update(model, rng.permutation(X).astype(np.float32), 1e-9, rng.uniform(1, 2, len(X)))
