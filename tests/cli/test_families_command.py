"""Mixtures beyond plain Gaussians, from the command."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

OPTIONS = {"noise": ["--noise"], "student": ["--student"], "factor": ["--factors", 1]}


@pytest.fixture(params=OPTIONS)
def family(request):
    return OPTIONS[request.param]


def save_rows(bellmix, n):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, 4)) + rng.standard_t(4, (n, 1)) + 6 * np.eye(4)[np.arange(n) % 2]
    np.save(bellmix.folder / "rows.npy", X)


def test_rows_beyond_memory_give_the_same_fit(bellmix, family):
    save_rows(bellmix, 100000)
    held = bellmix.json("fit", "rows.npy", "-k", 2, *family)
    streamed = bellmix.json("fit", "rows.npy", "-k", 2, *family, "--memory", "4M")
    assert "each pass reads them from disk" in bellmix.notes
    assert streamed["bic"] == pytest.approx(held["bic"], rel=1e-9)
    assert_allclose(streamed["means"], held["means"], atol=1e-6)


def test_a_model_is_chosen_saved_and_used(bellmix, family):
    save_rows(bellmix, 1000)
    chosen = bellmix.json("select", "rows.npy", "-k", "1..2", *family, "-o", "model.bmx")
    assert chosen["n_components"] == 2
    scores = bellmix.csv("score", "model.bmx", "rows.npy")["log_density"]
    assert scores.sum() == pytest.approx(chosen["log_likelihood"])
    bellmix.write(bellmix("show", "model.bmx", "--json"), "shown.json")
    again = bellmix.json("fit", "rows.npy", "--init", "shown.json")
    assert again["bic"] == pytest.approx(chosen["bic"], abs=0.01)
    assert len(bellmix.csv("sample", "model.bmx", "-n", 7)) == 7
    bellmix("plot", "model.bmx", "rows.npy", "-o", "model.svg")
    assert "nan" not in (bellmix.folder / "model.svg").read_text()


def test_what_does_not_combine_is_refused(bellmix, family):
    save_rows(bellmix, 100)
    fit = "fit", "rows.npy", "-k", 2, *family
    assert "a fit with a prior cannot" in bellmix.error(*fit, "--weight-prior", "dirichlet-process")
    assert "only plain Gaussians" in bellmix.error(*fit, "-o", "final.ubm")


def test_noise_is_component_minus_1(bellmix):
    x = np.append(np.random.default_rng(0).standard_normal(200), 1e4)
    bellmix.write("x\n" + "\n".join(map(str, x)))
    fit = bellmix.csv("fit", "data.csv", "-k", 1, "--noise", "-o", "model.bmx")
    assert list(fit["component"]) == [0, -1]
    assert fit["weight"].sum() == pytest.approx(1)
    rows = bellmix.csv("predict", "model.bmx", "data.csv", "--proba", "--uncertainty")
    assert list(rows.iloc[-1]) == [-1, 0, 0, 1]
    assert_allclose(rows["p0"] + rows["p_noise"], 1)
    assert_allclose(rows["uncertainty"], rows[["p0", "p_noise"]].min(axis=1), atol=1e-15)
    assert set(bellmix.csv("sample", "model.bmx", "-n", 9000, "--labels")["component"]) == {-1, 0}


def test_degrees_of_freedom_are_given_or_estimated(bellmix):
    save_rows(bellmix, 1000)
    fit = "fit", "rows.npy", "-k", 2
    free, given = bellmix.json(*fit, "--student"), bellmix.json(*fit, "--df", 3, "-o", "three.json")
    assert (given["df"], given["fixed_df"], "fixed_df" in free) == ([3, 3], True, False)
    penalties = [each["bic"] + 2 * each["log_likelihood"] for each in (free, given)]
    assert penalties[0] - penalties[1] == pytest.approx(2 * np.log(1000))
    assert bellmix.json("fit", "rows.npy", "--init", "three.json")["df"] == [3, 3]
    assert "more than 0" in bellmix.error(*fit, "--df", 0, status=2)


def test_factor_covariance_needs_its_number_of_factors(bellmix):
    save_rows(bellmix, 100)
    factor = "rows.npy", "--covariance", "factor"
    for command in "fit", "select":
        assert "needs --factors Q" in bellmix.error(command, *factor, "-k", 2, status=2)
    assert "cannot test factor" in bellmix.error("lrt", *factor, status=2)
    bellmix("fit", *factor, "-k", 2, "--factors", 1, "-o", "model.bmx")
    assert "loadings" in bellmix.json("fit", *factor, "--init", "model.bmx")
