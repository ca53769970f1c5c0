"""Replicates are fitted on the model's device."""

from numpy.testing import assert_allclose

import bellmix


def test_a_device_gives_the_cpus_replicates(mixture, device, blobs):
    model = mixture(3).fit(blobs)
    ours = bellmix.bootstrap(model, blobs, n_replicates=5).replicates
    theirs = bellmix.bootstrap(model.set_params(device="cpu"), blobs, n_replicates=5).replicates
    assert_allclose(ours.means, theirs.means, atol=1e-6)
    assert 0.02 < ours.means.std(0).mean() < 0.3
