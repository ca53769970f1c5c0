"""--errors, --error-covariances and --denoise."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

GAIA = "--errors", "e_Plx,e_pmRA,e_pmDE"


def test_the_gaia_cluster_is_deconvolved_and_denoised(bellmix, data_dir):
    stars = data_dir / "tables/gaia-cluster.csv"
    fit = bellmix.json("fit", stars, "-k", 1, "--columns", "Plx,pmRA,pmDE", *GAIA, "-o", "m.bmx")
    assert_allclose(np.sqrt(np.diag(fit["covariances"][0])), [0.062, 0.570, 0.479], atol=5e-4)
    scores = bellmix.csv("score", "m.bmx", stars, *GAIA)["log_density"]
    assert scores.sum() == pytest.approx(fit["log_likelihood"])
    assert bellmix.json("summary", "m.bmx", stars, *GAIA)["bic"] == pytest.approx(fit["bic"])
    rows = bellmix.csv("predict", "m.bmx", stars, *GAIA, "--denoise", "--keep", "e_Plx")
    assert (rows["sd_Plx"] < rows["e_Plx"]).all()
    total = rows["mean_Plx"].var(ddof=0) + (rows["sd_Plx"] ** 2).mean()
    assert total == pytest.approx(fit["covariances"][0][0][0], rel=1e-3)


def test_a_missing_value_needs_no_error(bellmix, data_dir):
    stars = data_dir / "tables/gaia-cluster.csv"
    chosen = bellmix.json("select", stars, "-k", 1, "--columns", "Plx,RV", "--errors", "e_Plx,e_RV")
    assert "marginalized" in bellmix.notes
    assert chosen["n_rows"] == 1428


@pytest.mark.parametrize("weighted", [False, True])
def test_covariances_and_rows_beyond_memory_give_the_same_fit(bellmix, weighted):
    rng, n = np.random.default_rng(0), 100000
    errors = rng.uniform(0.1, 2, (n, 2))
    X = rng.normal(5 * (np.arange(n) % 2)[:, None], np.hypot(1, errors))
    np.save(bellmix.folder / "sd.npy", np.c_[X, errors, np.ones(n)])
    np.save(bellmix.folder / "cov.npy", np.c_[errors[:, 0] ** 2, np.zeros(n), errors[:, 1] ** 2, X])
    given = "sd.npy", "--errors", "3,4", *(["--weights", 5] if weighted else ["--exclude", 5])
    held = bellmix.json("fit", *given, "-k", 2)
    assert_allclose(held["covariances"], [np.eye(2)] * 2, atol=0.04)
    for other in given, ("cov.npy", "--error-covariances", "1..3"):
        streamed = bellmix.json("fit", *other, "-k", 2, "--memory", "4M")
        assert "each pass reads them from disk" in bellmix.notes
        assert streamed["bic"] == pytest.approx(held["bic"], rel=1e-9)


@pytest.mark.parametrize(
    ("cell", "says"), [("-1", "error is negative"), ("", "error is missing"), ("inf", "infinite")]
)
def test_a_bad_error_is_named(bellmix, cell, says):
    bellmix.write(f"x,e\n1.5,0.5\n2.5,{cell}\n4.5,0.25\n")
    message = bellmix.error("fit", "data.csv", "-k", 1, "--errors", "e")
    assert "line 3, column 2 (e)" in message
    assert says in message


def test_the_errors_must_match_the_columns(bellmix):
    bellmix.write("x,y,e\n1.5,2.5,0.5\n2.5,1.5,0.5\n4.5,3.5,0.25\n")
    fit = "fit", "data.csv", "-k", 1
    assert "2 modelled columns need 2 in --errors, not 1" in bellmix.error(*fit, "--errors", "e")
    assert "need 3 in --error-covariances" in bellmix.error(*fit, "--error-covariances", "e")
    assert "needs --errors" in bellmix.error("predict", "m.bmx", "data.csv", "--denoise", status=2)
