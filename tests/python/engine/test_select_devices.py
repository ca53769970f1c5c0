"""A selection's fits to all the rows run on the device."""

import numpy as np
import pytest

import bellmix
from reference import normal


def test_a_device_chooses_as_the_cpu_does(device, dtype):
    X = (normal(0, (4500, 2)) + np.repeat([[0, 0], [7, 0], [0, 7]], 1500, axis=0)).astype(dtype)
    ours, theirs = (bellmix.select(X, [2, 3], "diag", device=name) for name in (device, "cpu"))
    assert ours.best.n_components == 3
    assert ours.best.device == device
    assert ours.table[0]["bic"] == pytest.approx(theirs.table[0]["bic"], abs=0.01)
