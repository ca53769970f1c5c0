"""What the C interface offers on every device and the estimator does not use."""

import numpy as np

from bellmix import _capi
from bellmix._capi.mixture import Outputs
from bellmix._input.arrays import Rows, address
from reference import BOUNDS, Evaluation, assert_within, moved, random_case

BMX_UINT8 = 2


def evaluate(mixture, rows, device, **outputs):
    compute = _capi.Compute(device=device.encode())
    _capi.lib.bmx_evaluate(mixture._model().handle, rows, compute, Outputs(**outputs))


def test_rows_of_bytes_with_a_stride(covariance_type, device):
    model, X = random_case(0, 333, 19, 40, covariance_type, separation=8)
    model, X = moved(model, 40, 128), np.clip(X * 40 + 128, 0, 255).astype("uint8")
    padded, got = np.pad(X, [(0, 0), (0, 4)]), np.empty(333, "float32")
    rows = _capi.Rows(data=address(padded), dtype=BMX_UINT8, n_rows=333, n_columns=19, stride=23)
    evaluate(model, rows, device, log_density=address(got))
    assert_within(got, Evaluation(model, X).log_density, BOUNDS["float32"].density_absolute, "row")


def test_the_posterior_without_mixture_weights(covariance_type, dtype, device):
    model, X = random_case(0, 333, 19, 40, covariance_type)
    rows, got = Rows(X.astype(dtype)), np.empty((333, 40), dtype)
    evaluate(model, rows.struct, device, responsibilities=address(got), ignore_weights=True)
    model.weights_[:] = 1
    want = Evaluation(model, X.astype(dtype)).responsibilities
    assert_within(got, want, BOUNDS[dtype].responsibility, "responsibility")
