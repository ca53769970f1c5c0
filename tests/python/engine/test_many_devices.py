"""Many small fits on each device."""

import pytest
from sklearn.exceptions import FitFailedWarning

import bellmix
from reference import normal


def test_each_has_the_bits_of_a_separate_fit(mixture, device):
    arrays = [normal(seed, (40 + 30 * seed, 2)) for seed in range(4)]
    arrays[2] = arrays[2][:1]
    with pytest.warns(FitFailedWarning):
        fits = bellmix.fit_many(arrays, 2, algorithm="em", random_state=0, device=device)
    assert list(fits.failures) == [2]
    for i in 0, 1, 3:
        assert (fits.means[i] == mixture(2, algorithm="em").fit(arrays[i]).means_).all()
