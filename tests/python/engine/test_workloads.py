"""The exactness table on real data, wherever the data lies and whatever its units."""

from functools import cache

import pytest

import workloads
from reference import check_exact, moved

ROWS = 14_000  # to fit a model
CHECKED_ROWS = 1500

MOVES = {
    "as it is": lambda dtype: (1.0, 0.0),
    "shifted": lambda dtype: (1.0, 1e4 if dtype == "float32" else 1e9),
    "shrunk": lambda dtype: (1e-5, 0.0),
    "enlarged": lambda dtype: (1e5, 0.0),
}


@cache
def workload(name, covariance_type):
    """The workload's own number of components for its own type, and 12 for the other three."""
    shape = workloads.WORKLOADS[name]
    if covariance_type != shape.covariance_type:
        shape = workloads.Shape(12, covariance_type)
    return workloads.fit_model(name, ROWS, shape), workloads.load(name, ROWS)[:CHECKED_ROWS]


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize("name", workloads.WORKLOADS)
def test_exactness(name, move, covariance_type, dtype, device):
    model, X = workload(name, covariance_type)
    scale, shift = MOVES[move](dtype)
    X = (X.astype("float64") * scale + shift).astype(dtype)
    check_exact(moved(model, scale, shift).set_params(device=device), X, model.reg_covar * scale**2)
