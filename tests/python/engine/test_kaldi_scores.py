"""Kaldi's models on its features, against what Kaldi itself computed."""

import numpy as np
import pytest

import bellmix


@pytest.mark.parametrize(
    ("name", "features"),
    [
        ("vosk-en-us.dubm", "vosk-feats.ark"),
        ("ami-diag8.dubm", "ami-feats.ark"),
        ("ami-diag8.dubm.txt", "ami-feats.ark"),
        ("ami-full7.ubm", "ami-feats.ark"),
        ("ami-full7.ubm.txt", "ami-feats.ark"),
    ],
)
def test_likelihoods_and_best_components(data_dir, device, name, features):
    folder, stem = data_dir / "kaldi", name.split(".")[0]
    model = bellmix.load(folder / name).set_params(device=device)
    X = np.concatenate([rows for _, rows in bellmix.read_archive(folder / features)])
    theirs = np.hstack([row for _, row in bellmix.read_archive(folder / f"{stem}.loglikes.txt")])
    np.testing.assert_allclose(model.score_samples(X), theirs[0], rtol=0, atol=2e-3)
    words = (folder / f"{stem}.gselect5.txt").read_text().split()
    assert model.top_components(X, 5)[0].ravel().tolist() == [int(w) for w in words if w.isdigit()]
