"""Blocks of rows, each opened on the device for each pass."""

import numpy as np
import pytest

from reference import normal

da = pytest.importorskip("dask.array")
pytest.importorskip("distributed")


def test_chunks_on_the_device_give_the_fit_of_the_whole(mixture, covariance_type, dtype):
    from bellmix.dask import GaussianMixture

    X = (normal(0, (3000, 5)) + np.repeat([[0], [3], [6]], 1000, axis=0) + 1e3).astype(dtype)
    whole = mixture(3, covariance_type=covariance_type, max_iter=2, means_init=X[::1000]).fit(X)
    chunked = GaussianMixture(**whole.get_params()).fit(da.from_array(X, ((1, 0, 1999, 1000), 5)))
    tolerance = 1e-9 if X.dtype == np.float64 else 1e-4
    np.testing.assert_allclose(chunked.means_, whole.means_, 0, tolerance)
    np.testing.assert_allclose(chunked.covariances_, whole.covariances_, 0, tolerance)
