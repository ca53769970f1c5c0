"""`bellmix fit`, against scikit-learn and published results."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture

COVARIANCE_TYPES = ["full", "diag", "tied", "spherical"]


@pytest.mark.parametrize("options", ["--tol 1e-10", "--tol 1e-8 --restarts 10"])
def test_faithful_reaches_the_likelihood_that_mclust_reports(bellmix, faithful, options):
    """Some starts cross a plateau at -1140.07, where a lone run at 1e-8 stops."""
    fit = bellmix.json("fit", faithful, "-k", 3, "--covariance", "tied", *options.split())
    assert fit["converged"]
    assert fit["log_likelihood"] >= -1126.33
    assert fit["bic"] == pytest.approx(-2 * fit["log_likelihood"] + 11 * np.log(272), rel=1e-12)
    assert (fit["n_rows"], fit["columns"]) == (272, ["eruptions", "waiting"])


def test_the_log_likelihood_is_the_final_models(bellmix, faithful):
    fit = bellmix.json("fit", faithful, "-k", 3, "--max-iter", 1)
    rows = pd.read_csv(faithful)
    components = zip(fit["weights"], fit["means"], fit["covariances"], strict=True)
    density = sum(w * multivariate_normal(mean, cov).pdf(rows) for w, mean, cov in components)
    assert fit["log_likelihood"] == pytest.approx(np.log(density).sum(), rel=1e-12)
    assert (fit["n_iter"], fit["converged"]) == (1, False)
    assert "not converged after 1 iteration" in bellmix.notes


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("form", COVARIANCE_TYPES)
def test_em_from_a_saved_start_is_scikit_learns(bellmix, faithful, form):
    options = "--reg-covar", 1e-4, "--tol", 0, "--max-iter"
    start = bellmix.json("fit", faithful, "-k", 3, "--covariance", form, *options, 0, "-o", "s.bmx")
    ours = bellmix.json("fit", faithful, "--init", "s.bmx", *options, 5)
    invert = np.linalg.inv if form in ("full", "tied") else np.reciprocal
    theirs = GaussianMixture(
        3,
        covariance_type=form,
        reg_covar=1e-4,
        tol=0,
        max_iter=5,
        weights_init=start["weights"],
        means_init=start["means"],
        precisions_init=invert(start["covariances"]),
    ).fit(pd.read_csv(faithful))
    assert ours["covariance_type"] == form
    for name in "weights", "means", "covariances":
        assert_allclose(ours[name], getattr(theirs, f"{name}_"), rtol=1e-9, strict=True)
    assert ours["bic"] == pytest.approx(theirs.bic(pd.read_csv(faithful)), rel=1e-11)


@pytest.mark.parametrize("form", COVARIANCE_TYPES)
@pytest.mark.parametrize(
    ("name", "columns"),
    [("points/autzen-utm.csv", ["X", "Y", "Z"]), ("tables/usgs-earthquakes.csv", ["time"])],
)
def test_data_far_from_the_origin_fit_as_they_do_centred(bellmix, data_dir, name, columns, form):
    rows = pd.read_csv(data_dir / name)[columns]
    centre = rows.mean().round()
    centred = bellmix.write((rows - centre).to_csv(index=False))
    options = "-k", 3, "--covariance", form, "--columns", ",".join(columns), "--algorithm", "em"
    far, near = (bellmix.json("fit", path, *options) for path in (data_dir / name, centred))
    scale = rows.std().to_numpy()
    assert far["n_iter"] == near["n_iter"]
    assert far["log_likelihood"] == pytest.approx(near["log_likelihood"], rel=1e-10)
    assert_allclose((far["means"] - centre.to_numpy()) / scale, near["means"] / scale, atol=1e-9)
    assert_allclose(far["covariances"], near["covariances"], atol=1e-9 * scale.max() ** 2)


def test_whole_weights_give_the_fit_of_repeated_rows(bellmix, faithful):
    rows = pd.read_csv(faithful)
    counts = np.random.default_rng(0).integers(0, 4, len(rows))
    bellmix.write(rows.assign(count=counts)[["count", *rows]].to_csv(index=False), "weighted.csv")
    bellmix.write(rows.loc[rows.index.repeat(counts)].to_csv(index=False), "repeated.csv")
    bellmix("fit", faithful, "-k", 3, "--max-iter", 0, "-o", "start.bmx")
    weighted = bellmix.json(
        "fit", "weighted.csv", "--init", "start.bmx", "--weights", "count", "--tol", 1e-6
    )
    repeated = bellmix.json("fit", "repeated.csv", "--init", "start.bmx", "--tol", 1e-6)
    for name in "weights", "means", "covariances", "log_likelihood", "bic", "total_weight":
        assert_allclose(weighted[name], repeated[name], rtol=1e-9)
    assert bellmix.summary("weighted.csv", "--weights", "count")["columns"] == list(rows)


@pytest.mark.parametrize("frozen", ["weights", "means", "covariances", "means,weights"])
def test_frozen_parameters_stay_and_the_others_move(bellmix, faithful, frozen):
    start = bellmix.json("fit", faithful, "-k", 2, "--max-iter", 0, "-o", "start.bmx")
    fit = bellmix.json("fit", faithful, "--init", "start.bmx", "--freeze", frozen)
    for name in "weights", "means", "covariances":
        assert np.allclose(fit[name], start[name], rtol=1e-13, atol=0) == (name in frozen)


def test_the_seed_and_the_start_decide_the_fit_and_threads_do_not(bellmix, penguins):
    def fit(*options):
        return bellmix("fit", penguins, "-k", 6, "--missing", "drop", "--max-iter", 2, *options)

    assert fit("--threads", 1) == fit("--threads", 2) == fit("--threads", 7) != fit("--seed", 1)
    starts = "kmeans", "kmeans++", "random-rows", "random"
    assert len({fit("--start", start) for start in starts}) == 4


def test_restarts_keep_the_best(bellmix, penguins):
    options = "fit", penguins, "-k", 6, "--missing", "drop", "--columns", "3..6", "--tol", 1e-6
    once, often = (bellmix.json(*options, "--restarts", count) for count in (1, 10))
    assert often["log_likelihood"] > once["log_likelihood"]


def test_what_is_left_out_is_noted(bellmix, penguins):
    fit = bellmix.summary(penguins, "--missing", "drop")
    numbers = pd.read_csv(penguins).select_dtypes("number").dropna()
    assert (fit["columns"], fit["n_rows"]) == (list(numbers), 342)
    assert_allclose(fit["means"], [numbers.mean()], rtol=1e-13)
    assert "left out text: species, island, sex" in bellmix.notes
    assert "dropped 2 of 344 rows" in bellmix.notes


def test_a_collapsed_component_is_noted(bellmix):
    bellmix("fit", bellmix.write("x\n" + "5\n" * 9 + "100\n103\n109\n"), "-k", 2)
    assert "collapsed" in bellmix.notes


def test_a_starved_component_is_noted(bellmix):
    bellmix("fit", bellmix.write("x\n1\n2\n4\n900\n902\n"), "-k", 2, "-o", "start.bmx")
    bellmix("fit", bellmix.write("x\n1\n2\n4\n"), "--init", "start.bmx", "--freeze", "means")
    assert "starved" in bellmix.notes


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,w\n1,1\n\n2,-1\n", "-k 1 --weights w", "line 4, column 2 (w): the weight is negative"),
        ("a,w\n1,1\n2,3\n", "-k 1 --weights w --columns a,w", "column w is chosen twice"),
        ("a,b\n1,2\n3,4\n", "-k 1 --columns a,c", '"c", which --columns names; it has a, b'),
        ("a,b\n1,2\n3,4\n", "-k 1 --columns 1..3", 'no column "1..3"'),
        ("a,b\n1,2\n3,4\n", "-k 3", "3 components"),
        ("a,b\n1,2\n3,4\n", "-k 1 --device abacus", "abacus"),
        ("a,b\n1,\n,4\n", "-k 1 --missing drop", "has no complete rows"),
    ],
)
def test_an_impossible_fit_says_why(bellmix, text, options, message):
    assert message in bellmix.error("fit", bellmix.write(text), *options.split())


def test_a_start_of_another_shape_is_refused(bellmix, model, penguins):
    for option in ("-k", 2), ("--covariance", "diag"):
        message = bellmix.error("fit", penguins, "--init", model, *option)
        assert "has 3 components with full covariance" in message


def test_a_collapse_is_in_the_json_and_in_a_note_with_its_column(bellmix):
    rows = (f"{np.sin(i) + i % 2 * 9:.6f},{i % 2}" for i in range(200))
    fit = bellmix.json("fit", bellmix.write("\n".join(["depth,flag", *rows])), "-k", 2)
    assert (fit["collapsed"], fit["starved"]) == ([True, True], [False, False])
    assert 'one value of column "flag", which has only 2' in bellmix.notes
