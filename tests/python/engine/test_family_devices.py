"""Models that only the CPU has kernels for."""

import pytest

from bellmix import GaussianMixture, StudentMixture
from reference import normal


def test_a_device_that_lacks_a_kernel_says_so(device):
    if device == "cpu":
        pytest.skip("it has them all")
    with pytest.raises(RuntimeError, match="has no kernel for Student-t components"):
        StudentMixture(2, device=device).fit(normal(0, (100, 2)))
    with pytest.raises(RuntimeError, match="has no kernel for measurement errors"):
        GaussianMixture(2, device=device).fit(normal(0, (100, 2)), errors=normal(0, (100, 2)) ** 2)
